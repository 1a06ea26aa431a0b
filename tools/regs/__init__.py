"""Generates RTL, Python and reference pages from the SystemRDL in rtl/regs."""

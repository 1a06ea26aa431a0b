"""Rows in which the pipeline and Open vSwitch get the same random rules and frames."""

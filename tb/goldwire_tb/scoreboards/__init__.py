"""Checks that hold a design to its model, and the report of a mismatch."""

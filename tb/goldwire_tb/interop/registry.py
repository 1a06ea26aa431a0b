"""Every row of `make interop`, in the order in which they run."""

from goldwire_tb.interop.row import Row

ROWS: list[Row] = []

"""`make interop`: the model and the RTL against programs that others wrote."""

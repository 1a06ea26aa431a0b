"""`make coverage`: functional, RTL and model coverage against their targets."""

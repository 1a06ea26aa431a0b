"""`make mutants`: plants random faults in the RTL, and counts those that the tests catch."""

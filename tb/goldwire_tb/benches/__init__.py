"""The simulations that `make sim` runs."""

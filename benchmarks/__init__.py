"""Speed measurements, each printed beside its target. `make bench` runs them."""

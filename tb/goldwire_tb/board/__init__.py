"""A board's top in simulation, at its pins."""

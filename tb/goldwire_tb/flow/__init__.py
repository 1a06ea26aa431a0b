"""The flow pipeline's testbench: environment, scoreboard, stimulus and simulated tests."""

"""pyuvm environments: a design with its agents and scoreboard."""

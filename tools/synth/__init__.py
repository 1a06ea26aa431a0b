"""Synthesis, and place-and-route on the ECP5, with open tools."""

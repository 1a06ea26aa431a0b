"""Directed and random stimulus."""

"""What the Makefile runs in a checkout. None of it is installed."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent

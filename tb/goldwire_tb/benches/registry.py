"""Every bench that `make sim` runs."""

from goldwire_tb.benches.bench import Bench

BENCHES: list[Bench] = []

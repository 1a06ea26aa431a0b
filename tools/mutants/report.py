"""Prints the survivors, the score of each block and kind, and the figures beside their targets."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from benchmarks.verdict import report
from tools.mutants.mutant import Mutant

LEAST_MUTANTS = 150
LEAST_KILLED_PERCENT = 90


def print_survivors(
    mutants: Mapping[int, Mutant], killed: Collection[int], seen: Collection[int], root: Path
) -> None:
    for number, mutant in mutants.items():
        if number not in killed:
            fate = "survived" if number in seen else "survived, and never changed a value"
            print(f"{fate}: {mutant.describe(root)}")


def print_score(mutants: Mapping[int, Mutant], killed: Collection[int]) -> bool:
    """Return whether the targets are met."""
    blocks = {number: f"rtl/{mutant.block}" for number, mutant in mutants.items()}
    kinds = {number: str(mutant.kind) for number, mutant in mutants.items()}
    for groups in (blocks, kinds):
        print()
        dead = Counter(group for number, group in groups.items() if number in killed)
        for group, drawn in sorted(Counter(groups.values()).items()):
            print(f"{group:<20}{dead[group]:>4} of {drawn:>3} killed")

    print()
    count, kills = len(mutants), sum(number in killed for number in mutants)
    are_enough = count >= LEAST_MUTANTS
    are_killed = 100 * kills >= LEAST_KILLED_PERCENT * count
    report("Mutants that compile", str(count), f"{LEAST_MUTANTS} or more", are_enough)
    share = f"{100 * kills / count:.1f}%"
    report(f"Killed, {kills} of {count}", share, f"{LEAST_KILLED_PERCENT}% or more", are_killed)
    return are_enough and are_killed

"""How every benchmark prints a figure."""


def report(figure: str, measured: str, target: str, holds: bool) -> bool:
    print(f"{figure:<46}{measured:>12}   target {target:<18}{'ok' if holds else 'MISSED'}")
    return holds

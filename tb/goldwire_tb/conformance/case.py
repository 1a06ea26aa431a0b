"""A named test, the rule that it holds a core to, and what it needs of that core."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from inspect import getdoc
from random import Random
from typing import NamedTuple

from goldwire import wire
from goldwire.verbs import WrOpcode
from goldwire_tb.conformance.core import Core
from goldwire_tb.conformance.declaration import Declaration
from goldwire_tb.conformance.needs import COMPLETIONS, Need, path_mtu, sends, serves
from goldwire_tb.conformance.operations import NAMES, WITH_IMMEDIATE
from goldwire_tb.conformance.trial import Trial

Body = Callable[..., Awaitable[None]]


class Variant(NamedTuple):
    """One of several tests with one body, which gets `argument`."""

    suffix: str
    argument: object
    needs: tuple[Need, ...] = ()


@dataclass(frozen=True)
class Case:
    body: Body
    needs: tuple[Need, ...]
    variant: Variant | None

    @property
    def name(self) -> str:
        return self.body.__name__ + (f"_{self.variant.suffix}" if self.variant else "")

    @property
    def rule(self) -> str:
        return " ".join((getdoc(self.body) or "").split())

    def unmet_needs(self, declaration: Declaration) -> list[str]:
        return [need.text for need in self.needs if not need.is_met(declaration)]

    async def run(self, core: Core, seed: int) -> None:
        """Raise Nonconformance unless the core passes."""
        await core.call(core.adapter.reset)
        trial = Trial(core, Random(f"{seed} {self.name}"))
        await self.body(trial, *([self.variant.argument] if self.variant else []))
        await trial.finish()


class Cases(list[Case]):
    """The tests of one module, which all need `needs`."""

    def __init__(self, *needs: Need) -> None:
        super().__init__()
        self._needs = needs

    def add(self, *needs: Need, each: Iterable[Variant] = ()) -> Callable[[Body], Body]:
        """Decorate a test. Its docstring is its rule."""

        def decorate(body: Body) -> Body:
            shared = (*self._needs, *needs)
            variants = [Case(body, (*shared, *variant.needs), variant) for variant in each]
            self.extend(variants or [Case(body, shared, None)])
            return body

        return decorate


PATH_MTUS = [Variant(str(mtu), mtu, (path_mtu(mtu),)) for mtu in wire.PATH_MTUS]


def served(*operations: WrOpcode) -> list[Variant]:
    variants = []
    for one in operations:
        # Immediate data shows nowhere but in a completion.
        needs = (serves(one), COMPLETIONS) if one in WITH_IMMEDIATE else (serves(one),)
        variants.append(Variant(NAMES[one], one, needs))
    return variants


def sent(*operations: WrOpcode) -> list[Variant]:
    return [Variant(NAMES[one], one, (sends(one),)) for one in operations]

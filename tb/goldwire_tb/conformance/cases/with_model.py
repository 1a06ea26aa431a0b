"""Whole exchanges with the golden model, over a clean link and over a faulty one."""

from collections.abc import Callable
from typing import Any

from goldwire.fabric import Fault, Link
from goldwire.verbs import QpType
from goldwire.wire import PSN_MASK
from goldwire_tb.conformance.case import Cases, Variant
from goldwire_tb.conformance.declaration import Capability
from goldwire_tb.conformance.failure import Nonconformance, require
from goldwire_tb.conformance.model_partner import ModelPartner
from goldwire_tb.conformance.needs import (
    CONNECTED,
    IPV6,
    RC,
    RETRANSMISSION,
    SENDS_DATA,
    SERVES_DATA,
    UC,
    Need,
    capable,
)
from goldwire_tb.conformance.operations import SEND_INV
from goldwire_tb.conformance.trial import Trial

cases = Cases()

Changes = Callable[[Trial], dict[str, Any]]
Strike = Callable[..., Fault]

_SERVES = Need("an operation in serves", lambda declared: set(declared.serves) - {SEND_INV})
_SENDS = Need("an operation in sends", lambda declared: set(declared.sends) - {SEND_INV})
_VLAN, _ROCE_V1 = capable(Capability.VLAN), capable(Capability.ROCE_V1)
_FRAMES_AT_RISK = 12
# Each fault, and whether it strikes the requester's frames or the responder's.
_FAULTS = [
    Variant("lost_request", (Link.drop, True)),
    Variant("lost_response", (Link.drop, False)),
    Variant("corrupt_request", (Link.corrupt, True)),
    Variant("corrupt_response", (Link.corrupt, False)),
    Variant("repeated_request", (Link.duplicate, True)),
    Variant("repeated_response", (Link.duplicate, False)),
    Variant("reordered_request", (Link.reorder, True)),
]


def _paths(carries_data: Need) -> list[Variant]:
    return [
        Variant("rc", lambda trial: {}, (RC,)),
        Variant("uc", lambda trial: {"qp_type": QpType.UC}, (UC, carries_data)),
        Variant("ipv6", lambda trial: trial.addresses(trial.declaration.ipv6), (CONNECTED, IPV6)),
        Variant("vlan", lambda trial: {"vlan": 100}, (CONNECTED, _VLAN)),
        Variant("roce_v1", lambda trial: {"roce_v1": True}, (CONNECTED, _ROCE_V1)),
    ]


def _require_no_resend(trial: Trial) -> None:
    for remark in trial.core.wire.remarks:
        if remark.rule == "retransmission":
            raise Nonconformance(f"frame {remark.frame}, on a clean link: {remark.message}")


async def _run_with_fault(
    trial: Trial, strike: Strike, on_requests: bool, *, inbound: bool
) -> None:
    partner = await _recovering_partner(trial)
    sender = partner.model if on_requests == inbound else partner.port
    fault = strike(partner.link, sender=sender, skip=1 if on_requests else 0)
    await partner.run(inbound=inbound, outbound=not inbound)
    require(fault.hits, "the scripted fault found no frame to strike")


async def _recovering_partner(trial: Trial) -> ModelPartner:
    """The PSNs wrap while the faults strike."""
    psns = {"sq_psn": PSN_MASK - 1, "rq_psn": PSN_MASK - 1}
    return await trial.with_model(timeout=trial.timing.short_timeout, **psns)


@cases.add(_SERVES, each=_paths(SERVES_DATA))
async def model_to_core(trial: Trial, changes: Changes) -> None:
    """Every operation that the core serves moves the right data, once and in order."""
    partner = await trial.with_model(**changes(trial))
    await partner.run(inbound=True)


@cases.add(_SENDS, each=_paths(SENDS_DATA))
async def core_to_model(trial: Trial, changes: Changes) -> None:
    """Every operation that the core sends moves the right data, with no resend on a clean link."""
    partner = await trial.with_model(**changes(trial))
    await partner.run(outbound=True)
    _require_no_resend(trial)


@cases.add(RC, _SERVES, each=_FAULTS)
async def model_to_core_with(trial: Trial, fault: tuple[Strike, bool]) -> None:
    """As a responder on RC, the core executes each message once, whatever the link does."""
    await _run_with_fault(trial, *fault, inbound=True)


@cases.add(RC, _SENDS, RETRANSMISSION, each=_FAULTS)
async def core_to_model_with(trial: Trial, fault: tuple[Strike, bool]) -> None:
    """As a requester on RC, the core delivers each message once, whatever the link does."""
    await _run_with_fault(trial, *fault, inbound=False)


@cases.add(CONNECTED, _SENDS, _SERVES)
async def both_ways(trial: Trial) -> None:
    """A QP is requester and responder at once."""
    partner = await trial.with_model()
    await partner.run(inbound=True, outbound=True)


@cases.add(RC, _SENDS, _SERVES, RETRANSMISSION)
async def both_ways_with_random_faults(trial: Trial) -> None:
    """Both directions recover at once from loss, corruption, repeats and reordering."""
    partner = await _recovering_partner(trial)
    link = partner.link
    for sender in (partner.model, partner.port):
        for strike in (link.drop, link.corrupt, link.duplicate, link.reorder):
            strike(sender=sender, skip=trial.random.randrange(_FRAMES_AT_RISK))
    await partner.run(inbound=True, outbound=True)

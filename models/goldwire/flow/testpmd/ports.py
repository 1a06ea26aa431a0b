"""Parses and applies the commands that set up ports, meters and the pipeline's switches."""

from dataclasses import replace
from typing import Any

from goldwire.flow.meter import Rate
from goldwire.flow.pipeline import Pipeline
from goldwire.flow.ports import BondMode
from goldwire.flow.rule import check_port
from goldwire.flow.testpmd.text import Words

SETTINGS = (
    "promisc",
    "allmulti",
    "link-up",
    "link-down",
    "bond",
    "meter",
    "port-rate",
    "tunnel-port",
    "verify-checksums",
)


def configure_port(words: Words, pipeline: Pipeline) -> None:
    """`port config`, then `mtu PORT BYTES` or `PORT udp_tunnel_port add TUNNEL NUMBER`."""
    words.choose(["config"])
    if (words.peek() or "").isdigit():
        check_port(words.number(16), pipeline.settings.ports)
        words.choose(["udp_tunnel_port"])
        words.choose(["add"])
        _set_tunnel_port(words, pipeline)
    else:
        words.choose(["mtu"])
        _change(pipeline, words.number(16), mtu=words.number(16))


def set_mac(words: Words, pipeline: Pipeline) -> None:
    """`mac_addr set PORT ADDRESS`"""
    words.choose(["set"])
    _change(pipeline, words.number(16), mac=words.value("mac", 48))


def apply_setting(setting: str, words: Words, pipeline: Pipeline) -> None:
    """`set`, followed by one of SETTINGS."""
    match setting:
        case "promisc" | "allmulti":
            chosen = range(pipeline.settings.ports) if words.skip("all") else [words.number(16)]
            change = {"promiscuous" if setting == "promisc" else "all_multicast": _is_on(words)}
            for port in chosen:
                _change(pipeline, port, **change)
        case "link-up" | "link-down":
            words.choose(["port"])
            pipeline.set_link(words.number(16), up=setting == "link-up")
        case "bond":
            _set_bond(words, pipeline)
        case "meter":
            pipeline.set_meter(words.number(), _rate(words))
        case "port-rate" if words.skip("default"):
            _configure(pipeline, default_rate=_rate(words))
        case "port-rate":
            _change(pipeline, words.number(16), rate=_rate(words))
        case "tunnel-port":
            _set_tunnel_port(words, pipeline)
        case "verify-checksums":
            _configure(pipeline, verify_checksums=_is_on(words))


def _set_tunnel_port(words: Words, pipeline: Pipeline) -> None:
    tunnel = words.choose(["vxlan", "geneve"])
    _configure(pipeline, **{f"{tunnel}_port": words.number(16)})


def _set_bond(words: Words, pipeline: Pipeline) -> None:
    port = words.number(16)
    mode = BondMode(words.choose([mode.value for mode in BondMode]))
    members = [words.number(16)]
    while words.peek() is not None:
        members.append(words.number(16))
    if mode is BondMode.ACTIVE_BACKUP and members != sorted(members):
        words.warn("the active member is the live one with the lowest number, not the first named")
    _change(pipeline, port, bond=tuple(members), bond_mode=mode)


def _change(pipeline: Pipeline, port: int, **changes: Any) -> None:
    pipeline.configure_port(port, replace(pipeline.port_config(port), **changes))


def _configure(pipeline: Pipeline, **changes: Any) -> None:
    pipeline.configure(replace(pipeline.settings, **changes))


def _is_on(words: Words) -> bool:
    return words.choose(["on", "off"]) == "on"


def _rate(words: Words) -> Rate:
    values = words.arguments({"bps": ("number", 64), "burst": ("number", 32)}, optional=["burst"])
    return Rate(values["bps"], values["burst"]) if "burst" in values else Rate(values["bps"])

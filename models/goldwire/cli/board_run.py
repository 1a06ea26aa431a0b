"""What each subcommand of `goldwire board` does. Each yields its report line by line."""

import os
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, cast

from goldwire.board import Board, rping, traffic
from goldwire.board.errors import CheckFailed
from goldwire.board.phy import Phy
from goldwire.board.pipeline import PipelineCounters
from goldwire.board.port import present_ports
from goldwire.board.selftest import Loop, check_loop, check_memory
from goldwire.cli.output import print_lines
from goldwire.driver.flow.limits import Limits
from goldwire.driver.hca.capabilities import read_capabilities
from goldwire.errors import InputError
from goldwire.flow import Console, Pipeline
from goldwire.flow.testpmd.text import read_rules
from goldwire.regs import hca
from goldwire.regs.board import CONTROL, IDENTITY, Window
from goldwire.text import counted, duration_text
from goldwire.verbs.address import mac_bytes

_CHECK_FAILED = 1
_PORT_VARIABLE = "GOLDWIRE_PORT"
_WIRED_PORTS = (0, 1)
_ARP_LIMIT_NS = 5_000_000_000
_HELD = "The core is held in reset. `selftest` releases it."

_Report = Generator[str, None, None]


def run(
    action: Callable[..., _Report], line: Mapping[str, Any], arguments: Mapping[str, object]
) -> None:
    settings = {"port": os.environ.get(_PORT_VARIABLE), **line}
    if not settings["port"]:
        raise InputError(f"name a serial port with --port or ${_PORT_VARIABLE}; {present_ports()}")
    try:
        with Board(**settings) as board, closing(action(board, **arguments)) as report:
            for text in report:
                print_lines([text])
    except CheckFailed as failure:
        _note(f"FAILED: {failure}")
        sys.exit(_CHECK_FAILED)


def info(board: Board) -> Iterator[str]:
    revision = board.registers.get(IDENTITY)["revision"]
    yield f"Board     {board.name}, interface revision {revision}"
    yield f"Core      {board.core.name.lower()}, at {board.build['core_mhz']} MHz"
    yield f"Memory    {board.memory.size // 1024} KiB"
    yield _address_line(board)
    if _is_held(board):
        yield _HELD
        return
    if board.has(Window.HCA):
        attr = read_capabilities(board.bus(Window.HCA))
        sizes = f"{attr.max_qp} QPs, {attr.max_cq} CQs, {attr.max_mr} regions"
        yield f"HCA       {sizes}, path MTU up to {attr.max_mtu}"
    if board.has(Window.FLOW):
        table = Limits.of_device(board.bus(Window.FLOW)).main
        exact = table.exact_ways * table.rows
        yield f"Pipeline  {exact} exact and {table.wildcard_ways} wildcard rules"


def status(board: Board, with_zeros: bool) -> Iterator[str]:
    phy = Phy.find(board)
    yield f"Link      {board.link}"
    yield f"PHY       {phy.describe() if phy else 'none answers on MDIO'}"
    yield _address_line(board)
    if board.registers.get(CONTROL)["loopback"]:
        yield "The internal loopback is on, so the link is cut off. `selftest` turns it off."
    yield from _counter_lines("Board", board.counters(), with_zeros=True)
    if _is_held(board):
        yield _HELD
        return
    if board.has(Window.HCA):
        counts = board.bus(Window.HCA).get_all(hca.COUNTERS, max(hca.Counter) + 1)
        named = {counter.name.lower(): counts[counter] for counter in hca.Counter}
        yield from _counter_lines("HCA", named, with_zeros=with_zeros)
    if board.has(Window.FLOW):
        yield from _counter_lines("Pipeline", _pipeline_counts(board), with_zeros=with_zeros)


def address(board: Board, ip: IPv4Address, mac: str | None) -> Iterator[str]:
    if ip.is_multicast or ip.is_unspecified or ip.is_reserved or ip.is_loopback:
        raise InputError(f"{ip} cannot be the address of a host on a link")
    if mac is not None:
        packed = mac_bytes(mac, "--mac")
        if packed[0] & 1:
            raise InputError(f"--mac {mac} is a multicast address: its first byte is odd")
        board.mac = packed
    board.address = ip
    yield _address_line(board)


def memtest(board: Board, length: int | None) -> Iterator[str]:
    size = board.memory.size
    if length is not None and length > size:
        raise InputError(f"--bytes {length}: the memory has only {size}")
    for passed in check_memory(board, length or size):
        yield f"passed: {passed}"


def selftest(
    board: Board, loops: Sequence[str], count: int, size: int, wait: float
) -> Iterator[str]:
    length = size - traffic.FCS_BYTES
    for loop in map(Loop, loops):
        try:
            for passed in check_loop(
                board, loop, frames=count, length=length, timeout_ns=_ns(wait)
            ):
                yield f"passed: {loop} loop: {passed}"
        except CheckFailed as failure:
            raise CheckFailed(f"{loop} loop: {failure}") from failure


def generate(
    board: Board,
    host: IPv4Address,
    mac: str | None,
    count: int,
    size: int,
    rate: float,
    pipeline: bool,
    wait: float,
) -> Iterator[str]:
    host_mac = None if mac is None else mac_bytes(mac, "--mac")
    if pipeline:
        board.bus(Window.FLOW)  # refuses a design without one
    if not (pipeline and host_mac):
        traffic.require_link(board)
    host_mac = host_mac or traffic.resolve(board, host, _ns(wait))
    frame = traffic.udp_frame(board, host, host_mac, size - traffic.FCS_BYTES)
    start_ns = board.clock.now_ns
    traffic.generate(board, frame, count, mbps=rate, into_core=pipeline)
    took = duration_text(board.clock.now_ns - start_ns)
    yield f"{counted(count, 'frame')} of {size} bytes for {host} at {host_mac.hex(':')}, in {took}"


def rules(board: Board, file: Path, watch: float | None) -> Iterator[str]:
    board.bus(Window.FLOW)  # refuses a design without one
    text = read_rules(file)
    # The model finds most mistakes while the board's present rules still stand.
    Console(Pipeline()).run(text, source=str(file))
    driver = board.open_pipeline()
    console = Console(cast(Pipeline, driver), note=_note)
    try:
        console.run(text, source=str(file))
    except InputError as error:
        board.reset_core()
        raise InputError(f"{error}\nThe pipeline now has no rules.") from error
    yield f"{counted(len(console.rules), 'rule')} loaded"
    if watch is not None:
        board.clock.sleep(_ns(watch))
        yield f"{'Hits':>12} {'Bytes':>15}  Rule"
        for created in console.rules:
            counts = driver.query(created.rule)
            yield f"{counts.hits:>12} {counts.bytes:>15}  {created.text}"


def connect(
    board: Board, host: IPv4Address | None, service: int, count: int, size: int, wait: float
) -> Iterator[str]:
    board.bus(Window.HCA)  # refuses a design without one
    traffic.require_link(board)
    context, timeout_ns = board.open_hca(), _ns(wait)
    if host is None:
        yield _address_line(board)
        yield from rping.run_server(context, service, timeout_ns=timeout_ns)
        return
    context.neighbours[host] = mac = traffic.resolve(board, host, min(timeout_ns, _ARP_LIMIT_NS))
    yield f"{host} is at {mac.hex(':')}"
    yield from rping.run_client(
        context, host, service, rounds=count, size=size, timeout_ns=timeout_ns
    )


def mdio(board: Board, register: int, value: int | None) -> Iterator[str]:
    phy = Phy.require(board)
    if value is not None:
        phy.write(register, value)
    yield f"{phy.read(register):#06x}"


def _pipeline_counts(board: Board) -> dict[str, int]:
    counters = PipelineCounters(board.bus(Window.FLOW))
    counts = {
        f"port {port} {fate}": amount.hits
        for port in _WIRED_PORTS
        for fate, amount in counters.port_counts(port)._asdict().items()
    }
    return counts | {f"dropped: {why.value}": count for why, count in counters.drops().items()}


def _counter_lines(title: str, counts: Mapping[str, int], *, with_zeros: bool) -> Iterator[str]:
    shown = {name: count for name, count in counts.items() if count or with_zeros}
    yield ""
    yield f"{title} counters{'' if shown else ': all zero'}"
    yield from (f"{count:>12}  {name}" for name, count in shown.items())


def _address_line(board: Board) -> str:
    return f"Address   {board.address} at {board.mac.hex(':')}"


def _is_held(board: Board) -> bool:
    return bool(board.registers.get(CONTROL)["hold"])


def _ns(seconds: float) -> int:
    return round(seconds * 1e9)


def _note(message: str) -> None:
    print(f"goldwire: {message}", file=sys.stderr)

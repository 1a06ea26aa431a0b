"""What a pair of NICs must do, whether the first is the model or the RTL."""

from collections.abc import Callable
from random import Random
from typing import NoReturn

from goldwire.fabric import Device, Fabric
from goldwire.nic import Nic
from goldwire.regs.nic import NicPort
from goldwire.telemetry import read_block, restore
from goldwire.wire.fields import describe
from goldwire_tb.nic.overlay import RDMA_VNI, Guests, Site, build_tunnels, trace_rdma
from goldwire_tb.scoreboards.hca_oracle import Oracle
from goldwire_tb.sequences.hca_traffic import RandomTraffic, TrafficPlan

_PLAN = TrafficPlan(connections=4, messages_per_round=24, timeouts=(12,))
_EXCHANGES = 40
_CHAT_NS = 400_000
_PATIENCE_NS = 10_000_000


class NicPair:
    """`device` is NIC 1, and a model is NIC 2. Only VXLAN passes between them."""

    def __init__(
        self,
        fabric: Fabric,
        device: Device,
        site: Site,
        random: Random,
        fail: Callable[[str], NoReturn],
    ) -> None:
        peer = Nic(2)
        self._fabric = fabric
        self._sites = site, model_site(peer)
        hosts = fabric.add_host(device=device), fabric.add_host(device=peer)
        self._vnis: set[int | None] = set()
        fabric.link(*hosts).tap(lambda _time, _sender, frame: self._note_vni(frame))
        build_tunnels(*self._sites)
        build_tunnels(*self._sites[::-1])
        self._guests = Guests(fabric, self._sites, random)
        self._oracle = Oracle(fail)
        self._traffic = RandomTraffic(fabric, hosts, _PLAN, self._oracle, random)

    def guests_talk(self) -> None:
        """Every frame arrives, and RSS keeps each flow on one pair while it uses both."""
        guests = self._guests
        for _ in range(_EXCHANGES):
            guests.exchange()
            assert self._fabric.run_until(guests.collect, _PATIENCE_NS), "a frame was lost"
        assert guests.delivered == 4 * _EXCHANGES
        assert all(len(pairs) == 1 for pairs in guests.pairs.values())
        for site in self._sites:
            for vnic, expected in enumerate([{0}, {0, 1}]):
                used = [
                    pairs for key, pairs in guests.pairs.items() if key[:2] == (site.number, vnic)
                ]
                assert set().union(*used) == expected
        assert self._vnis == {200, 201}

    def rdma_is_traced(self, *, inline: bool) -> None:
        """RDMA in both directions, beside the guests' frames, and its path in the reports."""
        guests, delivered = self._guests, self._oracle.messages_delivered
        guests.reports.clear()
        for site in self._sites:
            trace_rdma(site, ratio=4, inline=inline)
        guests.chat(on=True)
        self._fabric.call_at(self._fabric.now_ns + _CHAT_NS, lambda: guests.chat(on=False))
        self._traffic.run_round()
        self._fabric.run(_CHAT_NS + _PATIENCE_NS)
        guests.collect()
        assert self._oracle.messages_delivered >= delivered + _PLAN.messages_per_round
        assert self._vnis == {RDMA_VNI, 200, 201}
        for source, sink in (self._sites, self._sites[::-1]):
            self._check_reports(source, sink, inline)

    def _check_reports(self, source: Site, sink: Site, inline: bool) -> None:
        path = [
            (source.number, NicPort.HCA, source.mac_port),
            (sink.number, sink.mac_port, NicPort.HCA),
        ]
        reports = self._guests.reports[sink.number]
        assert reports, f"NIC {sink.number} reported nothing"
        for report in reports:
            assert report.block.is_probe != inline
            assert [(h.node, h.ingress_port, h.egress_port) for h in report.block.hops] == path
            assert _vni(restore(report.probe)) == RDMA_VNI

    def _note_vni(self, frame: bytes) -> None:
        self._vnis.add(_vni(restore(frame) if read_block(frame) else frame))


def model_site(nic: Nic) -> Site:
    return Site(nic.switch.node_id, nic.switch, nic.switch.pipeline.create, nic.virtio)


def _vni(frame: bytes) -> int | None:
    return next((field.value for field in describe(frame) if field.name == "vxlan.vni"), None)

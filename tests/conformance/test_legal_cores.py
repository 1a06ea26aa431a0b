"""The kit passes the model, and cores that make every other legal choice or support far less."""

from collections import deque
from dataclasses import replace
from itertools import count
from zlib import crc32

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import ARP, Ether

from goldwire.verbs import QpType, WcOpcode, WcStatus, WrOpcode
from goldwire.wire import (
    OPCODES,
    Aeth,
    Framing,
    Opcode,
    Packet,
    Route,
    Vlan,
    cnp,
    decode,
    encode,
    packet_count,
    psn_add,
    psn_distance,
)
from goldwire_tb.conformance import Adapter, Capability, Declaration
from goldwire_tb.layers import BTH
from tests.conformance.model_core import BY_NAME, ModelCore, PacketCore, failures, supported
from tests.conformance.verbs_adapter import EVERYTHING

WRITE, SEND, READ = WrOpcode.RDMA_WRITE, WrOpcode.SEND, WrOpcode.RDMA_READ
ARP_REQUEST = bytes(Ether(src=EVERYTHING.mac, dst="ff:ff:ff:ff:ff:ff") / ARP(psrc="192.0.2.1"))


def is_rc_request(packet):
    return packet.opcode in set(Opcode) and not OPCODES[packet.opcode].is_response


def is_ack(packet):
    return packet.opcode == Opcode.ACKNOWLEDGE and packet.aeth.syndrome < 0x20


def route_of(connection):
    is_ipv4 = connection.local_ip.version == 4
    return Route(
        Framing.ROCE_V2_IPV4 if is_ipv4 else Framing.ROCE_V2_IPV6,
        src=connection.local_ip.packed,
        dst=connection.remote_ip.packed,
        src_mac=connection.local_mac,
        dst_mac=connection.remote_mac,
        vlans=(Vlan(connection.vlan),) if connection.vlan else (),
        src_port=0x11,
    )


class OtherHeaders(ModelCore):
    """Fills every free field unlike the model, pads its frames, and sends ARP and CNPs too."""

    ids = count(1)

    def outward(self, frame):
        route, packet, _ = decode(frame)
        route = route._replace(src_port=0x11, ip_id=next(self.ids), traffic_class=0x6A, hop_limit=1)
        packet.mig_req = False
        if packet.aeth and packet.aeth.syndrome < 0x20:
            packet.aeth = Aeth(packet.psn % 31, packet.aeth.msn)
        if packet.opcode == Opcode.FETCH_ADD:
            packet.atomic_eth = packet.atomic_eth._replace(compare=0xBAD)
        if packet.reth and packet.reth.length == 0:
            packet.reth = packet.reth._replace(address=0, rkey=0)
        frame = encode(route, packet)
        if len(packet.payload) % 4:
            frame = self.with_dirty_pad_and_udp_checksum(frame)
        frame = frame.ljust(60, b"\0")
        fcs = crc32(frame).to_bytes(4, "little")
        return [ARP_REQUEST, frame + fcs, encode(route, cnp(packet.dest_qp))]

    def with_dirty_pad_and_udp_checksum(self, frame):
        layers = Ether(frame[:-5] + b"\xee" + frame[-4:])
        layers[BTH].icrc = layers[UDP].chksum = None
        return bytes(layers)


class Eager(PacketCore):
    """Acknowledges every packet, twice, announces credits unasked, and always sets AckReq."""

    async def reset(self):
        await super().reset()
        self.sent = []

    async def connect(self, connection):
        if connection.qp_type is QpType.RC and not connection.roce_v1:
            ack = Packet(Opcode.ACKNOWLEDGE, connection.dest_qp_num, 0, pkey=connection.pkey)
            ack.psn, ack.aeth = psn_add(connection.rq_psn, -1), Aeth(5, 0)
            self.sent.append(encode(route_of(connection), ack))
        return await super().connect(connection)

    def outward(self, frame):
        route, packet, _ = decode(frame)
        return super().outward(encode(route._replace(src_port=0x11), packet))

    def on_receive(self, packet):
        packet.ack_request |= is_rc_request(packet)
        return [packet]

    def on_transmit(self, packet):
        return self.on_receive(packet) * (2 if is_ack(packet) else 1)

    async def send_frame(self, frame):
        await super().send_frame(frame)
        self.sent += await super().take_frames()

    async def take_frames(self):
        frames, self.sent = self.sent, []
        return frames + await super().take_frames()


class Reluctant(PacketCore):
    """Takes nearly its whole latency, runs its timers four times too slowly, and never asks for
    an ACK. A READ counts at its last response, and is retried whole."""

    slowness = 3.99

    async def reset(self):
        await super().reset()
        self.delayed = deque()
        self.reads = []
        self.invalidations = set()

    def on_receive(self, packet):
        if packet.invalidate_key is not None:
            self.invalidations.add(packet.psn)
        return [packet]

    def on_transmit(self, packet):
        packet.ack_request = False
        if packet.opcode == Opcode.READ_RESPONSE_FIRST:
            packet.aeth = packet.aeth._replace(msn=packet.aeth.msn - 1)
        if packet.opcode == Opcode.READ_REQUEST:
            return [self.whole_read(packet)]
        is_bad_key_nak = packet.opcode == Opcode.ACKNOWLEDGE and packet.psn in self.invalidations
        return [] if is_bad_key_nak else [packet]

    def whole_read(self, packet):
        for read in self.reads:
            if 0 <= psn_distance(packet.psn, read.psn) < packet_count(read.reth.length, 256):
                return read
        self.reads.append(packet)
        return packet

    async def take_frames(self):
        due_ns = self.time_ns + EVERYTHING.latency_ns * 3 // 4
        self.delayed.extend((due_ns, frame) for frame in await super().take_frames())
        frames = []
        while self.delayed and self.delayed[0][0] <= self.time_ns:
            frames.append(self.delayed.popleft()[1])
        return frames

    async def poll(self):
        completions = await super().poll()
        for wc in completions:
            is_datagram = self.qps[wc.qp_num].qp_type is QpType.UD
            if is_datagram and wc.status is WcStatus.LOC_LEN_ERR:
                wc.status, wc.opcode = WcStatus.SUCCESS, WcOpcode.SEND
        return completions


class StopAndWait(PacketCore):
    """Sends a packet only when the one before it is acknowledged."""

    async def reset(self):
        await super().reset()
        self.waiting = deque()
        self.unacknowledged = None

    def on_receive(self, packet):
        if packet.psn == self.unacknowledged:
            self.unacknowledged = None
        return [packet]

    def on_transmit(self, packet):
        return [replace(packet, ack_request=True)]

    async def take_frames(self):
        self.waiting += await super().take_frames()
        if not self.waiting or self.unacknowledged is not None:
            return []
        self.unacknowledged = decode(self.waiting[0]).packet.psn
        return [self.waiting.popleft()]


class TransmitOnly(ModelCore):
    send_frame = Adapter.send_frame
    post_recv = Adapter.post_recv
    poll = Adapter.poll


def test_the_model_supports_every_test():
    assert supported(EVERYTHING) == list(BY_NAME)


@pytest.mark.parametrize(
    ("adapter", "seed"), [(ModelCore, 1), (OtherHeaders, 2), (Eager, 3), (Reluctant, 4)]
)
def test_legal_choices_pass(tmp_path, adapter, seed):
    assert failures(tmp_path, adapter=adapter, seed=seed) == {}


SMALLER_CORES = {
    "transmit-only": (TransmitOnly, Declaration(sends={WRITE}), 11),
    "transmit-only UC": (TransmitOnly, Declaration(sends={SEND}, qp_types={QpType.UC}), 12),
    "stop and wait": (
        StopAndWait,
        Declaration(sends={SEND}, capabilities=Capability.COMPLETIONS),
        20,
    ),
    "WRITE-only responder": (ModelCore, Declaration(serves={WRITE}, path_mtus={4096}), 60),
    "SEND-only responder": (ModelCore, Declaration(serves={SEND}), 55),
    "READ-only": (ModelCore, Declaration(sends={READ}, serves={READ}), 24),
    "UC over IPv6": (
        ModelCore,
        Declaration(
            sends={WRITE}, serves={WRITE}, qp_types={QpType.UC}, ipv4=None, ipv6="2001:db8::8"
        ),
        40,
    ),
    "UD-only": (ModelCore, Declaration(sends={SEND}, serves={SEND}, qp_types={QpType.UD}), 8),
    "immediates and one timeout": (
        ModelCore,
        replace(
            EVERYTHING,
            sends={WrOpcode.RDMA_WRITE_WITH_IMM},
            serves={WrOpcode.RDMA_WRITE_WITH_IMM},
            qp_types={QpType.RC},
            max_sge=2,
            timeouts={6},
        ),
        100,
    ),
}


@pytest.mark.parametrize("kind", SMALLER_CORES)
def test_a_core_that_supports_little_passes_what_it_declares(tmp_path, kind):
    adapter, declaration, least_tests = SMALLER_CORES[kind]
    assert len(supported(declaration)) >= least_tests
    assert failures(tmp_path, adapter=adapter, declaration=declaration) == {}

"""The bridge, with the test in QEMU's place at the other end of the socket."""

import socket
import threading
import time

import pytest
from scapy.layers.inet6 import (
    ICMPv6ND_NA,
    ICMPv6ND_NS,
    ICMPv6NDOptDstLLAddr,
    ICMPv6NDOptSrcLLAddr,
    IPv6,
)
from scapy.layers.l2 import ARP, Dot1Q, Ether

from goldwire.bridge import Bridge, BridgeError
from goldwire.fabric import RawPort
from goldwire.verbs import Access, AHAttr, SendWR, VerbsError, WaitTimeout, WrOpcode
from goldwire.wire import Aeth, Opcode, Packet, decode, encode

OURS, PEER = "02:00:00:00:00:01", "02:00:00:00:00:99"
MS, PATIENCE = 10**6, 60 * 10**9


class Rig:
    def __init__(self, bridge, listener):
        self.bridge = bridge
        self.host = bridge.add_host("192.0.2.1", mac=OURS)
        self.host.add_gid("2001:db8::1")
        self.host.add_gid("198.51.100.1", vlan=7)
        self.port = bridge.connect_qemu(listener.getsockname())
        self.qemu = listener.accept()[0]
        self.frames, self._unread = [], b""
        self.on_frame = lambda frame: None
        bridge.watch(self.qemu, self._read)

    def send(self, frame):
        self.qemu.sendall(framed(frame))

    def answers_to(self, *frames):
        """A question that is always answered shows that the frames have been dealt with."""
        self.frames.clear()
        for frame in [*frames, arp_request("192.0.2.1", psrc="192.0.2.254")]:
            self.send(frame)

        def is_done():
            return self.frames and getattr(Ether(self.frames[-1]), "pdst", "") == "192.0.2.254"

        assert self.bridge.run_until(is_done, PATIENCE)
        return self.frames[:-1]

    def _read(self):
        self._unread += self.qemu.recv(1 << 20)
        while len(self._unread) >= (end := 4 + int.from_bytes(self._unread[:4])):
            frame, self._unread = self._unread[4:end], self._unread[end:]
            self.frames.append(frame)
            self.on_frame(frame)


@pytest.fixture
def rig(tmp_path_factory):
    with socket.socket(socket.AF_UNIX) as listener, Bridge() as bridge:
        listener.bind(str(tmp_path_factory.mktemp("q") / "s"))
        listener.listen()
        rig = Rig(bridge, listener)
        with rig.qemu:
            yield rig


def framed(frame):
    return len(bytes(frame)).to_bytes(4) + bytes(frame)


def arp_request(target, psrc="192.0.2.2", vlan=None):
    link = Ether(src=PEER, dst="ff:ff:ff:ff:ff:ff")
    if vlan:
        link /= Dot1Q(vlan=vlan)
    return link / ARP(hwsrc=PEER, psrc=psrc, pdst=target)


def solicitation(target, source="2001:db8::2", hlim=255, **fields):
    link = Ether(src=PEER, dst="33:33:ff:00:00:01")
    return (
        link / IPv6(src=source, dst="ff02::1:ff00:1", hlim=hlim) / ICMPv6ND_NS(tgt=target, **fields)
    )


def test_a_write_crosses_the_socket_and_completes_on_the_peers_ack(rig):
    def acknowledge(frame):
        request = decode(frame)
        route = request.route
        back = route._replace(
            src_mac=route.dst_mac, dst_mac=route.src_mac, src=route.dst, dst=route.src
        )
        ack = Packet(Opcode.ACKNOWLEDGE, qp.qp_num, request.packet.psn, aeth=Aeth(0x1F, 1))
        rig.send(encode(back, ack))

    rig.bridge.link(rig.host, rig.port)
    rig.on_frame = acknowledge
    qp = rig.host.pd.create_qp()
    qp.to_rts(ah_attr=AHAttr(dgid="192.0.2.2", dmac=PEER), dest_qp_num=5, timeout=22)
    source = rig.host.pd.reg_mr(b"over the bridge!", Access.LOCAL_WRITE)
    qp.post_send(SendWR(opcode=WrOpcode.RDMA_WRITE, sg_list=[source.sge()], rkey=1))
    assert qp.send_cq.wait(timeout_ns=PATIENCE)[0].status.name == "SUCCESS"
    assert [decode(frame).packet.payload for frame in rig.frames] == [b"over the bridge!"]


def test_frames_are_found_however_the_stream_is_cut(rig):
    inside = RawPort()
    rig.bridge.link(inside, rig.port)
    frames = [bytes([size % 256]) * size for size in (60, 1, 9000, 14)]
    stream = b"".join(map(framed, frames))
    for start, end in zip((0, 1, 3, 66, 5000), (1, 3, 66, 5000, None), strict=True):
        rig.qemu.sendall(stream[start:end])
        rig.bridge.run(MS)
    assert inside.take() == frames


def test_a_peer_that_reads_late_stalls_nothing_and_loses_nothing(rig):
    inside = RawPort()
    rig.bridge.link(inside, rig.port)
    rig.bridge.watch(rig.qemu, None)
    frames = [number.to_bytes(2) * 2000 for number in range(500)]
    for frame in frames:
        inside.send(frame)
    rig.bridge.run(MS)
    rig.bridge.watch(rig.qemu, rig._read)
    assert rig.bridge.run_until(lambda: len(rig.frames) == len(frames), PATIENCE)
    assert rig.frames == frames


def test_arp_is_answered_and_teaches_the_askers_address(rig):
    reply = ARP(op=2, hwsrc=OURS, psrc="192.0.2.1", hwdst=PEER, pdst="192.0.2.2")
    expected = bytes(Ether(src=OURS, dst=PEER) / reply).ljust(60, b"\0")
    assert rig.answers_to(arp_request("192.0.2.1")) == [expected]
    assert rig.host.neighbours["192.0.2.2"].hex(":") == PEER


def test_an_address_on_a_vlan_is_answered_for_on_that_vlan_alone(rig):
    questions = [arp_request("198.51.100.1", vlan=vlan) for vlan in (None, 8, 7)]
    (answer,) = map(Ether, rig.answers_to(*questions, arp_request("192.0.2.1", vlan=7)))
    assert (answer[Dot1Q].vlan, answer[ARP].psrc) == (7, "198.51.100.1")


@pytest.mark.parametrize(
    ("asker", "to", "to_mac", "solicited"),
    [("2001:db8::2", "2001:db8::2", PEER, 1), ("::", "ff02::1", "33:33:00:00:00:01", 0)],
)
def test_a_neighbour_solicitation_is_answered(rig, asker, to, to_mac, solicited):
    expected = (
        Ether(src=OURS, dst=to_mac)
        / IPv6(src="2001:db8::1", dst=to, hlim=255)
        / ICMPv6ND_NA(R=0, S=solicited, O=1, tgt="2001:db8::1")
        / ICMPv6NDOptDstLLAddr(lladdr=OURS)
    )
    assert rig.answers_to(solicitation("2001:db8::1", asker)) == [bytes(expected)]
    assert (asker in rig.host.neighbours) == bool(solicited)


def test_other_addresses_and_unsound_questions_draw_no_answer(rig):
    sound = [bytes(arp_request("192.0.2.1")), bytes(solicitation("2001:db8::1"))]
    assert not rig.answers_to(
        arp_request("192.0.2.3"),
        solicitation("2001:db8::3"),
        solicitation("2001:db8::1", hlim=254),
        solicitation("2001:db8::1", cksum=1),
        *(frame[:length] for frame in sound for length in range(len(frame))),
    )


def test_a_claim_to_our_own_address_is_not_believed(rig):
    rig.answers_to(arp_request("192.0.2.1", psrc="192.0.2.1"))
    assert rig.host.neighbours["192.0.2.1"].hex(":") == OURS


def test_a_further_address_is_answered_for(rig):
    rig.port.answer_for("203.0.113.1", "02:00:00:00:00:aa")
    (answer,) = rig.answers_to(arp_request("203.0.113.1"))
    assert Ether(answer)[ARP].hwsrc == "02:00:00:00:00:aa"


@pytest.mark.parametrize("address", ["192.0.2.2", "2001:db8::2"])
def test_resolve_asks_again_until_the_peer_answers(rig, address):
    def answer_the_second(frame):
        asked = Ether(frame)
        if Dot1Q in asked:
            return
        questions.append(asked)
        if len(questions) < 2:
            return
        link = Ether(src=PEER, dst=OURS)
        if ARP in asked:
            assert (asked.psrc, asked.pdst) == ("192.0.2.1", address)
            rig.send(link / ARP(op=2, hwsrc=PEER, psrc=address, hwdst=OURS, pdst=asked.psrc))
        else:
            assert (asked.dst, asked[IPv6].dst) == ("33:33:ff:00:00:02", "ff02::1:ff00:2")
            assert asked[ICMPv6NDOptSrcLLAddr].lladdr == OURS
            rig.send(link / IPv6(src=address, dst="2001:db8::1") / ICMPv6ND_NA(tgt=asked.tgt))

    questions = []
    rig.on_frame = answer_the_second
    assert rig.port.resolve(address, timeout_ns=PATIENCE).hex(":") == PEER
    assert rig.host.neighbours[address].hex(":") == PEER


def test_resolve_says_why_it_cannot(rig):
    with pytest.raises(WaitTimeout, match=r"nobody answered for '192\.0\.2\.2'"):
        rig.port.resolve("192.0.2.2", timeout_ns=MS)
    with pytest.raises(VerbsError, match="must be an IP address"):
        rig.port.resolve("guest")
    rig.host.del_gid(1)
    with pytest.raises(VerbsError, match="no host has an IPv6 address"):
        rig.port.resolve("2001:db8::2")
    rig.port.close()
    with pytest.raises(BridgeError, match="closed"):
        rig.port.resolve("192.0.2.2")


def test_waiting_takes_real_time_and_computing_takes_no_virtual_time(rig):
    started = time.monotonic_ns()
    rig.bridge.call_at(10 * MS, lambda: time.sleep(0.05))
    rig.bridge.run(20 * MS)
    assert time.monotonic_ns() - started >= 70 * MS
    assert rig.bridge.now_ns == 20 * MS


def test_a_frame_ends_a_long_wait(rig):
    inside = RawPort()
    rig.bridge.link(inside, rig.port)
    sender = threading.Timer(0.02, rig.send, [bytes(60)])
    sender.start()
    assert rig.bridge.run_until(lambda: inside.pending, PATIENCE)
    sender.join()
    assert rig.bridge.now_ns < PATIENCE // 2


def test_a_service_is_run_when_it_asks_to_be(rig):
    calls = []
    rig.bridge.services.append(lambda: calls.append(rig.bridge.now_ns) or 5 * MS)
    assert rig.bridge.run_until(lambda: 5 * MS in calls, PATIENCE)


def test_a_peer_that_hangs_up_is_reported(rig):
    rig.bridge.watch(rig.qemu, None)
    rig.qemu.close()
    with pytest.raises(BridgeError, match="QEMU has closed the socket"):
        rig.bridge.run(PATIENCE)


def test_another_kind_of_socket_is_reported(rig):
    rig.qemu.sendall(b'{"QMP": {"version": {}}}\n')
    with pytest.raises(BridgeError, match="no -netdev stream socket"):
        rig.bridge.run(PATIENCE)


@pytest.mark.parametrize("name", ["absent", "x" * 200])
def test_a_missing_socket_is_reported(tmp_path, name):
    with pytest.raises(BridgeError, match=r"cannot connect: .*QEMU must listen there"):
        Bridge().connect_qemu(tmp_path / name)


def test_closing_the_bridge_hangs_up(rig):
    rig.bridge.close()
    assert rig.qemu.recv(1) == b""

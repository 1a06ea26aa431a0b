import pytest

from goldwire.capture import CaptureReader
from goldwire.fabric import Fabric, RawPort
from goldwire.verbs import Access, WcStatus, connect_qps
from goldwire.wire import Framing, Opcode, Packet, Route, encode
from tests.verbs.helpers import write

ROUTE = Route(Framing.ROCE_V2_IPV4, bytes(4), bytes(4), bytes(6), bytes(6))
FRAMES = [encode(ROUTE, Packet(Opcode.SEND_ONLY, 5, psn)) for psn in range(400)]


class Wire:
    def __init__(self, **options):
        self.fabric = Fabric()
        self.near, self.far = RawPort(), RawPort()
        self.link = self.fabric.link(self.near, self.far, **options)

    def carry(self, frames):
        for frame in frames:
            self.near.send(frame)
        self.fabric.run(1_000_000)
        return self.far.take()

    def psns(self, psns):
        return [FRAMES.index(frame) for frame in self.carry([FRAMES[psn] for psn in psns])]


def test_a_frame_arrives_after_the_delay():
    wire = Wire(delay_ns=750)
    wire.near.send(b"any bytes")
    assert wire.fabric.run_until(lambda: wire.far.pending, 10_000)
    assert (wire.fabric.now_ns, wire.far.take()) == (750, [b"any bytes"])


def test_a_rate_spaces_frames_by_their_length_on_the_wire():
    wire = Wire(delay_ns=100, rate_gbps=100)
    for _ in range(1000):
        wire.near.send(bytes(42))
    wire.fabric.run_until(lambda: wire.far.pending == 1000, 1_000_000)
    assert wire.fabric.now_ns in (6819, 6820)  # 84 bytes each: 6.72 ns, and then the delay


def test_a_psn_is_dropped_twice():
    wire = Wire()
    fault = wire.link.drop(psn=1, times=2)
    assert wire.psns([0, 1, 2, 1, 1]) == [0, 2, 1]
    assert fault.hits == 2


def test_a_fault_can_skip_frames_and_be_cancelled():
    wire = Wire()
    fault = wire.link.drop(opcode=Opcode.SEND_ONLY, skip=2, times=None)
    assert wire.psns([0, 1, 2, 3]) == [0, 1]
    fault.cancel()
    assert wire.psns([4]) == [4]


def test_a_fault_strikes_only_its_sender():
    wire = Wire()
    wire.link.drop(sender=wire.far)
    assert wire.psns([0]) == [0]
    wire.far.send(FRAMES[0])
    wire.fabric.run(10_000)
    assert wire.near.take() == []


def test_scripted_duplication_reordering_and_delay():
    wire = Wire()
    wire.link.duplicate(psn=0)
    wire.link.reorder(psn=1)
    wire.link.delay(500, where=lambda frame: frame == FRAMES[3])
    assert wire.psns(range(6)) == [0, 0, 2, 1, 4, 5, 3]


def test_a_reordered_frame_arrives_even_if_none_follows():
    wire = Wire()
    wire.link.reorder(times=2)
    assert wire.psns([7, 8]) == [7, 8]


def test_scripted_corruption_flips_one_bit():
    wire = Wire()
    wire.link.corrupt(byte=1, bit=7)
    assert wire.carry([b"\0\0\0", b"\0\0\0"]) == [b"\0\x80\0", b"\0\0\0"]


def test_each_chance_does_its_own_harm_at_about_its_rate():
    assert 280 < len(Wire(loss=0.2).carry(FRAMES)) < 360
    assert 440 < len(Wire(duplication=0.2).carry(FRAMES)) < 520
    assert 40 < len(set(Wire(corruption=0.2).carry(FRAMES)) - set(FRAMES)) < 120
    shuffled = Wire(reordering=0.2).carry(FRAMES)
    assert shuffled != FRAMES and sorted(shuffled) == sorted(FRAMES)


def test_jitter_keeps_the_order():
    wire = Wire(jitter_ns=5000)
    wire.near.send(FRAMES[0])
    wire.fabric.run_until(lambda: wire.far.take(), 10_000)
    assert 1000 < wire.fabric.now_ns <= 6000
    assert wire.carry(FRAMES) == FRAMES


def test_a_seed_repeats_its_faults():
    def run(seed):
        chances = dict.fromkeys(["loss", "duplication", "reordering", "corruption"], 0.1)
        return Wire(seed=seed, **chances).carry(FRAMES)

    assert run(1) == run(1) != run(2)


def test_the_capture_has_frames_as_sent_with_their_times(tmp_path):
    wire = Wire(pcap=tmp_path / "link.pcap")
    with wire.fabric:
        wire.link.drop()
        assert wire.psns([0]) + wire.psns([1]) == [1]
    records = [(record.time_ns, record.data) for record in CaptureReader(tmp_path / "link.pcap")]
    assert records == [(0, FRAMES[0]), (1_000_000, FRAMES[1])]


def test_a_closed_link_carries_nothing_and_frees_its_ends():
    wire = Wire()
    with pytest.raises(ValueError, match="already has a link"):
        wire.fabric.link(wire.near, RawPort())
    wire.link.close()
    assert wire.psns([0]) == []
    wire.fabric.link(wire.near, wire.far)
    assert wire.psns([1]) == [1]


def test_a_host_linked_to_itself_reaches_its_own_qps():
    fabric = Fabric()
    host = fabric.add_host("192.0.2.1")
    fabric.link(host, host)
    qp = host.pd.create_qp()
    connect_qps(qp, host.pd.create_qp())
    sink = host.pd.reg_mr(4, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
    qp.post_send(write(None, sink, inline_data=b"self"))
    assert (qp.send_cq.wait()[0].status, sink.read()) == (WcStatus.SUCCESS, b"self")


@pytest.mark.parametrize(
    ("name", "value"),
    [("loss", 1.5), ("corruption", -0.1), ("delay_ns", 0), ("jitter_ns", -1), ("rate_gbps", 0)],
)
def test_an_impossible_link_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        Wire(**{name: value})


@pytest.mark.parametrize(
    "selection", [{"psn": 1 << 24}, {"sender": RawPort()}, {"times": -1}, {"pns": 3}]
)
def test_a_fault_that_could_never_strike_is_refused(selection):
    with pytest.raises((TypeError, ValueError), match=next(iter(selection))):
        Wire().link.drop(**selection)

"""A stand-in for the HCA's control: it works the datapath's streams and checks what comes of it."""

from collections import deque
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from pyuvm import uvm_root

from goldwire.wire import first_difference
from goldwire_tb.agents import Harness, MemoryAgent, Stalls, StreamSink
from tests.common.ports import Receiver, Sender, work
from tests.datapath.packets import PACKET_BITS, Packet, Verdict

PAGE = 4096
# Memory lies across a carry out of the low 32 address bits.
FIRST_ADDRESS = (1 << 40) - 4 * PAGE
FETCH_BYTES, STORE_BYTES = 128, 32
SCATTER_WORD = b"any word"


class Range(NamedTuple):
    address: int
    length: int

    @property
    def packed(self):
        return self.address << 16 | self.length


class Source(IntEnum):
    PAYLOAD = 0
    NETWORK = 1
    WORD = 2


class Piece(NamedTuple):
    """Bytes and their place in host memory."""

    address: int
    data: bytes
    source: Source = Source.PAYLOAD

    @property
    def range(self):
        return Range(self.address, len(self.data))


class Control:
    def __init__(self, dut):
        uvm_root().clear_children()
        self.dut, self.harness = dut, Harness(dut, "batched")
        self.rng = self.harness.random("stimulus")
        self.lanes, self.max_mtu = int(dut.DataW.value) // 8, int(dut.MaxMtu.value)
        self.memory = MemoryAgent("memory", None, self.harness, dut.memory, size=1 << 48)
        self.sink = StreamSink("sink", None, self.harness, dut.sink)
        self.frames_sent, self.writes = [], []
        self.sink.subscribe(self.frames_sent.append)
        self.memory.subscribe(self.writes.append)
        self.expected_frames, self.expected_writes = [], []
        self._arrivals, self._departures = deque(), deque()
        self._next_address = FIRST_ADDRESS
        self._make_ports()

    def _make_ports(self):
        def sender(name, *fields):
            return Sender(self.dut, f"{name}_valid_i", f"{name}_ready_o", fields)

        def receiver(name, *fields):
            return Receiver(self.dut, f"{name}_valid_o", f"{name}_ready_i", fields)

        beat = [f"s_axis_rx_t{name}" for name in ("data", "keep", "last", "user")]
        self.wire = Sender(self.dut, "s_axis_rx_tvalid", "s_axis_rx_tready", beat)
        self.rx = receiver("rx", "rx_desc_o")
        self.scatter = sender("scatter", "scatter_i")
        self.scattered = receiver("scattered", "scattered_error_o")
        self.gather = sender("gather", "gather_i")
        self.gathered = receiver("gathered", "gathered_error_o")
        self.tx = sender("tx", "tx_desc_i")
        self.fetch = sender("fetch", "fetch_i")
        self.fetched = receiver("fetched", "fetched_data_o", "fetched_last_o", "fetched_error_o")
        self.store = sender("store", "store_i", "store_data_i")
        self.stored = receiver("stored", "stored_error_o")
        self.senders = [self.wire, self.scatter, self.gather, self.tx, self.fetch, self.store]
        self.receivers = [self.rx, self.scattered, self.gathered, self.fetched, self.stored]
        self.rx.on_item, self.gathered.on_item = self._on_descriptor, self._on_gathered

    @classmethod
    async def start(cls, dut, *, pause=0.3, latency=(0, 30)):
        control = cls(dut)
        await control.harness.start()
        ports = [*control.receivers, *control.senders]
        for port in ports:
            port.pause = pause
        control.memory.stalls = control.sink.stalls = Stalls(pause / 4, longest=6)
        control.memory.set_latency(*latency)
        work(dut.clk_i, ports, control.harness.random("pauses"))
        return control

    def place(self, data, *, offset=None, source=Source.PAYLOAD):
        """Fresh memory for `data`: at this offset in a page, or anywhere, often across two."""
        if offset is None:
            anywhere, near_end = self.rng.randrange(PAGE), PAGE - self.rng.randint(0, len(data))
            offset = self.rng.choice([anywhere, near_end % PAGE])
        piece = Piece(self._next_address + offset, data, source)
        self._next_address += (offset + len(data)) // PAGE * PAGE + PAGE
        return piece

    def split(self, data, most=4, *, source=Source.PAYLOAD):
        """Up to `most` pieces, of which some may be empty."""
        cuts = [self.rng.randint(0, len(data)) for _ in range(self.rng.randrange(most))]
        ends = pairwise([0, *sorted(cuts), len(data)])
        return [self.place(data[start:end], source=source) for start, end in ends]

    def beats_of(self, frame, *, damaged=False):
        for start in range(0, len(frame), self.lanes):
            data = frame[start : start + self.lanes]
            last = start + self.lanes >= len(frame)
            with_junk = data + self.rng.randbytes(self.lanes - len(data))
            yield int.from_bytes(with_junk, "little"), (1 << len(data)) - 1, last, damaged and last

    def receive(self, packet, pieces=None, *, frame=None):
        """A good frame arrives. Its payload goes to `pieces`, or to random ones."""
        pieces = self.split(packet.payload) if pieces is None else pieces
        self.expected_writes += pieces
        self.arrive(self.beats_of(frame or packet.frame()), Verdict.GOOD, packet, pieces)

    def arrive(self, beats, verdict, subject, pieces=()):
        """`subject` is the packet that the descriptor must match, or a name for the frame."""
        self.wire.queue.extend(beats)
        self._arrivals.append((verdict, subject, pieces))

    def _on_descriptor(self, descriptor):
        verdict, subject, pieces = self._arrivals.popleft()
        assert Verdict(descriptor >> PACKET_BITS) == verdict, subject
        if isinstance(subject, Packet):
            subject.assert_parsed_as(descriptor)
        pieces = pieces or [Piece(self.rng.getrandbits(64), b"")]
        for number, piece in enumerate(pieces, start=1):
            command = (piece.range.packed << 2 | piece.source) << 64
            command |= int.from_bytes(SCATTER_WORD, "little")
            self.scatter.send(command << 2 | (number == len(pieces)))

    def transmit(self, packet, pieces=None, *, discard=False, frame=None):
        """Gather the payload, and give the descriptor once that is whole. No pieces, no gather."""
        pieces = self.split(packet.payload) if pieces is None else pieces
        for number, piece in enumerate(pieces, start=1):
            self.memory.write(piece.address, piece.data)
            self.gather.send(piece.range.packed << 1 | (number == len(pieces)))
        gathered = bool(pieces)
        flags = gathered << 1 | discard
        self._departures.append((gathered, flags << PACKET_BITS | packet.descriptor))
        self._send_ungathered()
        if not discard:
            self.expected_frames.append(frame or packet.sent_frame())

    def _on_gathered(self, _error):
        self.tx.send(self._departures.popleft()[1])
        self._send_ungathered()

    def _send_ungathered(self):
        while self._departures and not self._departures[0][0]:
            self.tx.send(self._departures.popleft()[1])

    def store_record(self, piece):
        junk = self.rng.randbytes(STORE_BYTES - len(piece.data))
        self.store.send(piece.range.packed, int.from_bytes(piece.data + junk, "little"))

    async def finish(self):
        """Wait for the datapath to be idle, then check that it did all it had to and no more."""

        def done():
            return not any(port.queue for port in self.senders) and self.dut.idle_o.value

        await self.harness.until(done, "the datapath to finish", every=8)
        assert not self._arrivals
        assert not self._departures
        for expected, frame in zip(self.expected_frames, self.frames_sent, strict=True):
            assert frame.data == expected, str(first_difference(expected, frame.data))
        for piece in self.expected_writes:
            assert self.memory.read(*piece.range) == piece.data, piece.range
        written = sum(len(write.data) for write in self.writes)
        assert written == sum(len(piece.data) for piece in self.expected_writes)

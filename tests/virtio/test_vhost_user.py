"""The vhost-user back end under a small front end. `make interop` puts QEMU and Linux on it."""

import mmap
import os
import socket
import struct
from contextlib import ExitStack

import pytest

from goldwire.vhost_user import SharedMemory, VhostUserError, VhostUserServer
from goldwire.virtio import Virtio
from tests.virtio.rig import frame, open_device

GET_FEATURES, SET_FEATURES, SET_MEM_TABLE = 1, 2, 5
SET_NUM, SET_ADDR, SET_BASE, GET_BASE, SET_KICK, SET_CALL, SET_ERR = range(8, 15)
GET_QUEUE_NUM, SET_ENABLE = 17, 18
FEATURES = 1 << 32 | 1 << 30 | 1 << 29 | 1 << 15
RAM_BYTES, FILE_OFFSET = 0x20000, 0x1000
GUEST, OWN = 0x10_0000, 0x7F00_0000_0000  # where the guest and the front end see the RAM
BUFFERS = 0x10000
FIRST_INDEX = 0xFFFF


class FrontEnd:
    """Ring n has its descriptors, available and used rings in page n."""

    def __init__(self, server, path, stack):
        self.server = server
        self._stack = stack
        self.socket = stack.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.connect(str(path))
        server.poll()
        self.file = self._closing(os.memfd_create("ram"))
        os.ftruncate(self.file, FILE_OFFSET + RAM_BYTES)
        self.ram = mmap.mmap(self.file, RAM_BYTES, offset=FILE_OFFSET)
        self.events = {}

    def _closing(self, descriptor):
        self._stack.callback(os.close, descriptor)
        return descriptor

    def tell(self, request, layout="", *values, files=(), flags=1):
        payload = struct.pack("=" + layout, *values)
        header = struct.pack("=III", request, flags, len(payload))
        socket.send_fds(self.socket, [header + payload], list(files))
        return self.server.poll()

    def ask(self, request, answer_layout, *arguments):
        self.tell(request, *arguments)
        return struct.unpack("=III" + answer_layout, self.socket.recv(100))[3:]

    def share_ram(self, guest=GUEST, size=RAM_BYTES):
        self.tell(SET_MEM_TABLE, "IIQQQQ", 1, 0, guest, size, OWN, FILE_OFFSET, files=[self.file])

    def start(self, rings):
        self.tell(SET_FEATURES, "Q", FEATURES)
        self.share_ram()
        for ring in rings:
            page = OWN + 0x1000 * ring
            for index in (0x402, 0x802):
                struct.pack_into("<H", self.ram, 0x1000 * ring + index, FIRST_INDEX)
            struct.pack_into("<H", self.ram, 0x1000 * ring + 0x414, FIRST_INDEX)  # used_event
            self.tell(SET_NUM, "II", ring, 8)
            self.tell(SET_BASE, "II", ring, FIRST_INDEX)
            self.tell(SET_ADDR, "IIQQQQ", ring, 0, page, page + 0x800, page + 0x400, 0)
            for request in (SET_KICK, SET_CALL, SET_ERR):
                self.events[request, ring] = self._closing(os.eventfd(0, os.EFD_NONBLOCK))
                self.tell(request, "Q", ring, files=[self.events[request, ring]])
            self.tell(SET_ENABLE, "II", ring, 1)

    def offer(self, ring, address, length):
        page = 0x1000 * ring
        (index,) = struct.unpack_from("<H", self.ram, page + 0x402)
        head, flags = index % 8, 0 if ring % 2 else 2
        struct.pack_into("<QIHH", self.ram, page + 16 * head, GUEST + address, length, flags, 0)
        struct.pack_into("<H", self.ram, page + 0x404 + 2 * head, head)
        struct.pack_into("<H", self.ram, page + 0x402, (index + 1) & 0xFFFF)
        os.eventfd_write(self.events[SET_KICK, ring], 1)
        return self.server.poll()

    def send(self, ring, data):
        self.ram[BUFFERS : BUFFERS + 12 + len(data)] = bytes(12) + data
        return self.offer(ring, BUFFERS, 12 + len(data))

    def kick_with_a_plain_file(self):
        self.tell(SET_KICK, "Q", 1, files=[self._closing(os.memfd_create("empty"))])
        self.server.poll()

    def raised(self, request):
        """The rings whose event of this kind has been raised since the last call."""
        rings = []
        for (kind, ring), event in self.events.items():
            if kind == request:
                os.eventfd_write(event, 1)
                rings += [ring] * (os.eventfd_read(event) > 1)
        return rings


class Bench:
    def __init__(self, kind, folder, stack):
        if kind == "model":
            self.device = Virtio(SharedMemory(), vnics=2, pairs=2)
        else:
            self.device = stack.enter_context(open_device(kind, check=False))
        self.paths = [folder / "a", folder / "b"]
        self.server = stack.enter_context(VhostUserServer(self.device, self.paths))
        self._stack = stack

    def connect(self, number=0):
        return FrontEnd(self.server, self.paths[number], self._stack)


@pytest.fixture
def open_bench(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda kind="model": Bench(kind, tmp_path_factory.mktemp("vhost"), stack)


def test_frames_pass_through_the_front_ends_own_memory(kind, open_bench):
    bench = open_bench(kind)
    front = bench.connect(1)
    assert front.ask(GET_FEATURES, "Q")[0] & FEATURES == FEATURES
    assert front.ask(GET_QUEUE_NUM, "Q") == (2,)
    front.start(range(4))
    assert front.send(3, frame(99)) == [(1, frame(99))]
    assert front.raised(SET_CALL) == [3]
    front.offer(2, BUFFERS + 0x1001, 200)
    bench.device.receive(1, frame(77), 1)
    bench.server.poll()
    assert front.ram[BUFFERS + 0x100D :][:77] == frame(77)
    assert front.raised(SET_CALL) == [2]
    assert bench.server.vnic(1).counters()["rx_bytes"] == 77
    assert [front.ask(GET_BASE, "II", "II", ring, 0)[1] for ring in range(4)] == [
        65535,
        65535,
        0,
        0,
    ]
    assert bench.server.vnic(1) is None


def test_a_disabled_pair_gets_no_frames(open_bench):
    bench = open_bench()
    front = bench.connect()
    front.start(range(4))
    front.offer(0, BUFFERS, 200)
    for ring in (2, 3):
        front.tell(SET_ENABLE, "II", ring, 0)
    bench.device.receive(0, frame(), 1)
    assert front.ram[BUFFERS + 12 :][:60] == frame()


def test_a_buffer_outside_the_guests_memory_raises_the_error_event(open_bench):
    bench = open_bench()
    front = bench.connect()
    front.start([0, 1])
    assert front.offer(1, RAM_BYTES - 50, 99) == []
    assert (front.raised(SET_ERR), bench.server.vnic(0).fault) == ([0, 1], "window")


def test_a_front_end_may_go_and_another_come(open_bench):
    bench = open_bench()
    first = bench.connect()
    first.start([0, 1])
    first.socket.close()
    bench.server.poll()
    assert bench.device.present == 0
    second = bench.connect()
    second.start([0, 1])
    assert second.send(1, frame()) == [(0, frame())]


@pytest.mark.parametrize(
    ("act", "complaint"),
    [
        (lambda front: front.tell(99), "request 99 is not supported"),
        (lambda front: front.tell(GET_FEATURES, flags=2), "speaks version 2"),
        (lambda front: front.tell(SET_FEATURES, "I", 0), "SET_FEATURES has 4 of 8 bytes"),
        (lambda front: front.tell(SET_FEATURES, "300s", b""), "cannot have 300 bytes"),
        (lambda front: front.tell(SET_FEATURES, "Q", 1 << 34), "0x400000000 were not offered"),
        (lambda front: front.tell(SET_FEATURES, "Q", 0), "legacy"),
        (lambda front: front.tell(SET_NUM, "II", 4, 8), "no ring 4"),
        (lambda front: front.tell(SET_NUM, "II", 0, 2048), "1024 at most"),
        (lambda front: front.tell(SET_NUM, "II", 0, 6), "rings cannot be used"),
        (lambda front: front.tell(SET_ADDR, "IIQQQQ", 0, 0, 16, 16, 16, 0), "in no region"),
        (lambda front: front.tell(SET_KICK, "Q", 0x100), "needs a file"),
        (FrontEnd.kick_with_a_plain_file, "the file for the kicks of ring 1 has ended"),
        (lambda front: front.tell(SET_MEM_TABLE, "II", 1, 0), "1 regions came with 0 files"),
        (lambda front: front.share_ram(size=2 * RAM_BYTES), "beyond the end of its file"),
        (lambda front: front.share_ram(guest=1 << 40), "not whole pages below"),
    ],
)
def test_a_front_end_that_breaks_the_protocol_is_dropped_alone(open_bench, act, complaint):
    bench = open_bench()
    bad, good = bench.connect(0), bench.connect(1)
    bad.start([0, 1])
    good.start([0, 1])
    with pytest.raises(VhostUserError, match=f"vNIC 0: .*{complaint}"):
        act(bad)
    assert bench.device.present == 0b10
    assert good.send(1, frame()) == [(1, frame())]


def test_a_path_that_is_taken_is_refused_and_left_alone(tmp_path):
    (tmp_path / "b").write_text("mine")
    with pytest.raises(VhostUserError, match="b: cannot listen there"):
        VhostUserServer(Virtio(SharedMemory()), [tmp_path / "a", tmp_path / "b"])
    assert [path.name for path in tmp_path.iterdir()] == ["b"]

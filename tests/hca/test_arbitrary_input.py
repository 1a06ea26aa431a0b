"""Seeded nonsense on the wire, in WQEs and in registers: no exception, and no stray access."""

from random import Random

import pytest

from goldwire.driver import HostMemory
from goldwire.hca import INFINIBAND_FEATURES, Hca, HcaConfig, activation_frames
from goldwire.regs import hca as regs
from goldwire.verbs import SGE, QpState, QpType, RecvWR
from goldwire.wire import (
    OPCODES,
    Aeth,
    AtomicEth,
    Deth,
    Framing,
    Packet,
    Reth,
    encode,
    icrc,
    vcrc,
)
from tests.hca.memories import WatchedMemory
from tests.hca.packets import QKEY, add, read, send, write
from tests.hca.rig import FULL_ACCESS, Rig

ADDRESS, LENGTH = 0x1_0F80, 600
#: The region's bytes lie at the end of one page and the start of another, far from every ring.
PAGES = (0x3000_5000, 0x3000_2000)
IN_REGION = (range(PAGES[0] + 0xF80, PAGES[0] + 0x1000), range(PAGES[1], PAGES[1] + LENGTH - 0x80))
RECORD_SIZES = {"read": {128, 64}, "write": {32, 8}}
RINGS_END = 0x20_0000


class WatchedHca(Hca):
    def __init__(self):
        self._host_memory = HostMemory()
        self.watched = WatchedMemory(self._host_memory)
        super().__init__(self.watched)

    @property
    def memory(self):
        return self._host_memory


class Target:
    """A device with a QP of each type and one region, which random values keep just missing."""

    def __init__(self, seed):
        self.random, self.device = Random(seed), WatchedHca()
        self.rig = Rig(self.device)
        buffer = self.rig.host.alloc_buffer(LENGTH, addr=ADDRESS, pages=PAGES)
        self.region = self.rig.region(buffer, FULL_ACCESS)
        self.qps = [self.rig.connect(qp_type) for qp_type in QpType]

    def restart(self, tested):
        tested.qp.modify(qp_state=QpState.RESET)
        tested.qp.send_cq.poll()
        tested.qp.recv_cq.poll()
        tested.bring_up()
        tested.qp.post_recv([RecvWR(sg_list=[self.entry(), self.entry()]) for _ in range(3)])

    def usually(self, value, *others):
        return value if self.random.random() < 0.8 else self.random.choice(others)

    def length(self):
        return self.random.choice([0, 8, 8, 256, 256, 300, 512, self.random.randrange(700)])

    def place(self):
        near = ADDRESS + self.random.randrange(-8, LENGTH + 8)
        address = self.usually(self.random.choice([ADDRESS, ADDRESS + 296]), near, near, 2**64 - 8)
        return address, self.usually(self.region.rkey, self.region.rkey + 1, 0)

    def entry(self):
        address, key = self.place()
        return SGE(address, self.length(), key)

    def packet(self, tested, turn):
        random = self.random
        service = {QpType.RC: 0x00, QpType.UC: 0x20, QpType.UD: 0x60}[tested.qp.qp_type]
        row = random.choice([row for row in OPCODES.values() if row.service == service])
        length = self.length()
        headers = {
            "reth": Reth(*self.place(), self.usually(length, 512, 600, 2**32 - 1)),
            "aeth": Aeth(self.usually(0x1F, 0x21, 0x60, random.randrange(256)), 0),
            "atomic_eth": AtomicEth(*self.place(), random.randrange(2**64)),
            "deth": Deth(QKEY, 1),
        }
        return Packet(
            self.usually(row.opcode, row.opcode, random.randrange(256)),
            tested.qp.qp_num,
            (500 if row.is_response else 100) + random.randint(0, turn),
            random.randbytes(length if row.has_payload else self.usually(0, 4)),
            ack_request=random.random() < 0.5,
            **{name: headers.get(name, 7) for name in row.extensions},
        )

    def mutated(self, frame):
        """Change a few header bytes, or the length. Mostly repair the ICRC, to get further in."""
        random, changed = self.random, bytearray(frame[:-4])
        for _ in range(random.randint(1, 3)):
            changed[random.randrange(min(len(changed), 80))] = random.randrange(256)
        changed += self.usually(icrc(Framing.ROCE_V2_IPV4, bytes(changed[14:])), b"", bytes(4))
        return changed[: self.usually(len(changed), random.randrange(len(changed)))]

    def wqe(self):
        random, (address, key) = self.random, self.place()
        header = regs.SendHeader(
            random.randrange(11),
            *(random.random() < 0.2 for _ in range(4)),
            num_sge=self.usually(1, 0, 2, 4, 5),
            inline_length=random.randrange(70),
            remote_address=address,
            remote_key=key,
        )
        entries = b"".join(regs.GatherEntry(*self.entry()).pack() for _ in range(4))
        segment = self.usually(bytes(10) + b"\xff\xff" + bytes(20), random.randbytes(32))
        return self.usually(header.pack() + segment + entries, random.randbytes(128))

    def check_accesses(self):
        """Every access was to a record in a ring, or inside the region. Many were the latter."""
        inside = 0
        for kind, address, length in self.device.watched.accesses:
            if address >= RINGS_END:
                assert any(address in span and address + length <= span.stop for span in IN_REGION)
                inside += 1
            else:
                assert length in RECORD_SIZES[kind]
                assert address % length == 0
        assert inside > 20


@pytest.mark.parametrize("seed", range(12))
def test_arbitrary_packets_stay_inside_the_region(seed):
    target = Target(seed)
    random, sge = target.random, target.region.sge
    for _ in range(150):
        tested = random.choice([*target.qps, target.qps[0]])
        target.restart(tested)
        if tested.qp.qp_type == QpType.RC:
            work = [
                write(1, sge(300)),
                read(2, sge(512, 88)),
                add(3, sge(8, 592)),
                send(4),
                read(5),
            ]
            tested.post(*random.sample(work, 3))
        for turn in range(5):
            frame = encode(target.rig.route, target.packet(tested, turn))
            noise = random.randbytes(random.randrange(100))
            target.rig.inject_frames(target.usually(frame, target.mutated(frame), noise))
    target.check_accesses()


@pytest.mark.parametrize("seed", range(6))
def test_arbitrary_wqes_stay_inside_the_region_and_all_come_back(seed):
    target = Target(seed)
    for _ in range(200):
        tested = target.random.choice(target.qps)
        target.restart(tested)
        for wr_id in range(3):
            tested.qp.post_raw_wqe(target.wqe(), wr_id=wr_id)
        target.rig.wait()
        tested.move(QpState.ERR)
        tested.qp.post_raw_wqe(b"", wr_id=3)
        returned = [wc.wr_id for wc in tested.completions()]
        assert (returned, returned[-1]) == (sorted(set(returned)), 3)
    target.check_accesses()


def plausible_word(random):
    small = [random.randrange(8), random.randrange(8) << 24 | random.randrange(0x11, 0x14), 0, 0]
    return random.choice([*small, random.randrange(2**32), 0x11_0000 + random.randrange(0x3_0004)])


@pytest.mark.parametrize("seed", range(12))
def test_arbitrary_register_writes_never_raise(seed):
    target = Target(seed)
    random, device = target.random, target.device
    doorbells = range(regs.SEND_DOORBELL.offset, regs.EVENT_DOORBELL.offset + 4, 4)
    results = set()
    for turn in range(600):
        for word in range(16):
            device.write32(regs.COMMAND_ARGS.at(word), plausible_word(random))
        device.write32(regs.COMMAND_START.offset, random.choice([random.randrange(21), 15]))
        results.add(regs.COMMAND_STATUS.decode(device.read32(regs.COMMAND_STATUS.offset))["result"])
        device.write32(random.choice(doorbells), random.randrange(0x14) << 16 | random.randrange(4))
        device.write32(random.randrange(0x500), plausible_word(random))
        assert 0 <= device.read32(random.randrange(0x500)) < 2**32
        device.receive(encode(target.rig.route, target.packet(random.choice(target.qps), turn % 3)))
        device.advance_to(device.now_ns + random.randrange(10**6))
        device.run(8)
    assert len(results) >= 5


@pytest.mark.parametrize("seed", range(4))
def test_arbitrary_native_packets_never_raise_and_are_all_counted(seed):
    random, device = Random(seed), Hca(HostMemory(), HcaConfig(features=INFINIBAND_FEATURES))
    originals = activation_frames(7)
    for _ in range(800):
        frame = bytearray(random.choice(originals)[:-6])
        for _ in range(random.randrange(4)):
            frame[random.randrange(150)] = random.choice([0, 1, 2, 0x17, random.randrange(256)])
        frame += icrc(Framing.IB_LOCAL, bytes(frame))
        frame += vcrc(frame)
        device.receive(frame if random.random() < 0.9 else frame[: random.randrange(len(frame))])
    replies = len(device.run())
    counters = device.counters
    assert 0 < replies == counters.pop(regs.Counter.SENT_PKTS)
    del counters[regs.Counter.EVENT_OVERFLOW]
    assert sum(counters.values()) >= 800

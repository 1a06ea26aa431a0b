"""One random guest on one vNIC, with the checks that need no model: nothing lost or doubled."""

from collections import Counter
from random import Random

from goldwire.driver.virtio import GuestDriver, HostDriver, Vnic
from goldwire.driver.virtio.layout import RandomLayout
from goldwire.regs.virtio import VnicFault
from goldwire.virtio.limits import MOST_PAIRS, PAGE_BYTES
from goldwire.virtio.spec import Feature
from goldwire_tb.scoreboards.report import Report
from goldwire_tb.virtio.device import SimulatedVirtio
from goldwire_tb.virtio.hostility import break_a_ring
from goldwire_tb.virtio.traffic import UNICAST, random_command, random_frame

_MEMORY_BYTES = 1 << 21
_CHANCE_OF_A_FEATURE = 0.8


class Tenant:
    """Each public method is one thing that its guest, its host or the network may do next."""

    vnic: Vnic
    guest: GuestDriver
    _behaves: bool
    _received: int  # by its guests, less those that an earlier device delivered

    def __init__(
        self, random: Random, device: SimulatedVirtio, host: HostDriver, number: int, report: Report
    ) -> None:
        self._random = random
        self._device = device
        self._host = host
        self._number = number
        self._report = report
        #: The frames sent towards this vNIC number that no guest has received.
        self._unreceived: Counter[bytes] = Counter()
        self._add()

    def transmit(self) -> None:
        random = self._random
        for _ in range(random.randint(1, 8) if self._behaves else 0):
            frame = random_frame(random, self.vnic.mtu)
            checksum = None
            if Feature.CSUM in self.guest.features and random.random() < 0.5:
                start = random.randrange(min(len(frame), random.choice([64, len(frame)])))
                checksum = start, random.choice([6, 16, random.randrange(len(frame) - start)])
            pair = random.randrange(len(self.guest.transmit_queues))
            self.guest.send(frame, pair=pair, checksum=checksum)

    def arrive(self) -> None:
        for _ in range(self._random.randint(1, 8)):
            frame = random_frame(self._random, self.vnic.mtu)
            self._unreceived[frame] += 1
            self._device.receive(self._number, frame, self._random.randrange(MOST_PAIRS))

    def harvest(self) -> None:
        if not self._behaves:
            return
        for received in self.guest.receive(refill=self._random.random() < 0.8):
            self._unreceived[received.frame] -= 1
            self._received += 1
            if self._unreceived[received.frame] < 0:
                self._report.fail(f"guest {self._number} got a frame twice, or one never sent")

    def take_interrupt(self) -> None:
        if self._behaves:
            self.guest.handle_interrupt()
            for queue in (*self.guest.receive_queues, *self.guest.transmit_queues):
                queue.interrupt_after(self._random.choice([None, 1, 1, 2, 5]))

    def command(self) -> None:
        if self._behaves and self.guest.control_queue:
            self.guest.command(*random_command(self._random, len(self.guest.receive_queues)))

    def change_limit(self) -> None:
        random = self._random
        limit = random.choice([None, None, 10**7, 10**9]), random.choice([500, 5000])
        if random.random() < 0.5:
            self.vnic.set_limit(*limit)
        else:
            self.vnic.use_default_limit()
            self._host.set_default_limit(*limit)

    def use_log(self) -> None:
        if self.vnic.memory.dirty_pages is None:
            self.vnic.start_log()
        elif self._random.random() < 0.7:
            self.vnic.take_dirty_pages()
        else:
            self.vnic.stop_log()

    def pause(self) -> None:
        self.arrive()
        self.transmit()
        self.vnic.suspend()
        self.transmit()
        self.vnic.resume()

    def move(self) -> None:
        """Save the vNIC in mid-traffic, and restore it with its memory at another address."""
        self.arrive()
        self.transmit()
        old = self.vnic
        old.suspend()
        state, memory = old.save(), old.memory.read(old.memory.start, _MEMORY_BYTES)
        self._received -= old.counters()["rx_delivered"]
        old.remove()
        self.vnic = self._host.restore_vnic(state, host_address=self._place(), number=self._number)
        self.vnic.memory.write(old.memory.start, memory)
        self.guest.move_to(self.vnic.registers, self.vnic.memory)
        self.vnic.resume()
        if Feature.GUEST_ANNOUNCE in self.guest.features:
            self.vnic.announce()

    def restart(self) -> None:
        """Reset the device in mid-traffic, and start a driver of another kind."""
        self.arrive()
        self.transmit()
        self.guest.reset()
        self._received = self.vnic.counters()["rx_delivered"]
        self._start()

    def replace(self) -> None:
        self.arrive()
        self.transmit()
        self.vnic.remove()
        self.arrive()
        self._add()

    def misbehave(self, fault: VnicFault) -> None:
        if self._behaves:
            self.harvest()
            self.transmit()
            self._behaves = False
            break_a_ring(self._random, self.vnic, self.guest, fault)

    def check(self) -> None:
        """With the device at rest: a guest that kept the rules has had all that it was due."""
        if not self._behaves:
            return
        self.harvest()
        delivered = self.vnic.counters()["rx_delivered"]
        if self.vnic.fault or self._received != delivered:
            counts = f"received {self._received} of {delivered} frames"
            self._report.fail(f"guest {self._number} {counts}; its fault is {self.vnic.fault}")
        for queue in self.guest.transmit_queues:
            queue.take_used()
            if queue.outstanding:
                self._report.fail(f"guest {self._number} has {queue.outstanding} frames unsent")

    def _place(self) -> int:
        """Each vNIC has a range of its own, with most bits of an address in use."""
        return (self._number + 1 << 43) + self._random.getrandbits(30) * PAGE_BYTES

    def _add(self) -> None:
        random = self._random
        self.vnic = self._host.add_vnic(
            UNICAST[0],
            mtu=random.choice([576, 1500, 1500, self._host.max_mtu]),
            pairs=random.randint(1, self._host.max_pairs),
            memory_bytes=_MEMORY_BYTES,
            guest_address=random.choice([0, random.getrandbits(51) * PAGE_BYTES]),
            host_address=self._place(),
            number=self._number,
        )
        self._received = 0
        self._start()

    def _start(self) -> None:
        random, vnic = self._random, self.vnic
        features = Feature(sum(each for each in Feature if random.random() < _CHANCE_OF_A_FEATURE))
        has_pairs = Feature.MQ in features and Feature.CTRL_VQ in features
        self.guest = GuestDriver(
            vnic.registers,
            vnic.memory,
            features=features,
            pairs=vnic.pairs if has_pairs else 1,
            queue_size=random.choice([4, 16, 32] if vnic.mtu > 1500 else [4, 16, 64, 128]),
            layout=RandomLayout(
                random,
                most_pieces=random.choice([1, 3, 3, 20]),
                least_buffer=random.choice([12, 200]),
            ),
        )
        self._behaves = True
        if Feature.CTRL_RX in self.guest.features and random.random() < 0.4:
            self.guest.set_promiscuous(False)

"""Random guests, with one fault planted between the RTL's pins and the scoreboard."""

import pyuvm

from goldwire.virtio.lockstep import Kind, Step
from goldwire_tb.virtio import bench_tests


def flipped(event):
    return [event._replace(data=event.data[:-1] + bytes([event.data[-1] ^ 1]))]


def late_entries():
    """Each used entry lands only after the next index."""
    held = []

    def spoil(write):
        held.insert(0, write)
        while held and len(write.data) != 8:
            yield held.pop(0)

    return spoil


def unlogged(write):
    is_log = write.address < 1 << 43  # every window lies higher
    return [] if is_log else [write]


def without_signals(sample):
    return [] if Step.unpack(sample.word).kind is Kind.SIGNAL else [sample]


def without_interrupts(access):
    return [access._replace(value=0) if access.offset & 0x20FFF == 0x20060 else access]


#: The scoreboard's input, and what becomes of each event on it.
FAULTS = {
    "wrong_frame": ("on_frame_out", flipped),
    "wrong_write": ("on_memory_write", lambda w: flipped(w) if len(w.data) > 20 else [w]),
    "late_entry": ("on_memory_write", late_entries()),
    "unlogged": ("on_memory_write", unlogged),
    "stray_read": ("on_memory_read", lambda read: [read._replace(address=read.address ^ 1 << 47)]),
    "no_signal": ("on_step", without_signals),
    "no_interrupt": ("on_register", without_interrupts),
}


@pyuvm.test()
class PlantedFault(bench_tests.RandomGuests):
    actions = bench_tests.HostUpsets.actions
    required = ()

    def build_phase(self):
        super().build_phase()
        name, spoil = FAULTS[self.settings["fault"]]
        check = getattr(self.env.scoreboard, name)
        setattr(self.env.scoreboard, name, lambda event: [check(each) for each in spoil(event)])

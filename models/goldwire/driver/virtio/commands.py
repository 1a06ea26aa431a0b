"""Gives the device the host's commands."""

from goldwire.driver.bus import RegisterBus
from goldwire.driver.virtio.errors import VirtioError, check_range
from goldwire.regs.layout import REGISTER_BYTES
from goldwire.regs.virtio import ANSWER, COMMAND, RECORD, STATUS, Limit, VnicCommand, VnicResult
from goldwire.virtio.limits import RATE_SCALE, TICK_NS

DEFAULT_BURST_BYTES = 32_768

_NANOBITS_PER_BYTE = 8 * 10**9
_LEAST_BITS_PER_SECOND = 1000  # below it the device's steps are too coarse
_MOST_BITS_PER_SECOND = 125 * 10**9
_LEAST_BURST_BYTES = 64
_LARGEST_BURST_BYTES = (1 << 24) - 1

_WRONG_STATES = {
    VnicCommand.ADD: "it exists already",
    VnicCommand.SET_MTU: "its driver has started, and an MTU cannot change after that",
    VnicCommand.START_LOG: "it is logging already",
    VnicCommand.SUSPEND: "it is suspended already",
    VnicCommand.ANNOUNCE: "it has no running driver with GUEST_ANNOUNCE",
}
_REFUSALS = {
    VnicResult.INVALID: "a value is out of range",
    VnicResult.NO_VNIC: "it does not exist",
    VnicResult.WRONG_STATE: "it is not suspended",
    VnicResult.INCOMPATIBLE: "the state is of another version, MTU or number of pairs",
}


def execute(
    bus: RegisterBus, command: VnicCommand, vnic: int, *, index: int = 0, record: bytes = b""
) -> None:
    for word, start in enumerate(range(0, len(record), REGISTER_BYTES)):
        value = int.from_bytes(record[start : start + REGISTER_BYTES], "little")
        bus.write32(RECORD.at(word), value)
    bus.write32(COMMAND.offset, COMMAND.encode(opcode=command, vnic=vnic, index=index))
    result = VnicResult(STATUS.decode(bus.read32(STATUS.offset))["result"])
    if result is not VnicResult.OK:
        reason = _REFUSALS[result]
        if result is VnicResult.WRONG_STATE:
            reason = _WRONG_STATES.get(command, reason)
        raise VirtioError(f"the device refused {command.name} for vNIC {vnic}: {reason}")


def read_answer(bus: RegisterBus, length: int) -> bytes:
    words = (bus.read32(ANSWER.at(word)) for word in range(length // REGISTER_BYTES))
    return b"".join(word.to_bytes(REGISTER_BYTES, "little") for word in words)


def limit_record(bits_per_second: int | None, burst_bytes: int) -> bytes:
    if bits_per_second is None:
        return Limit().pack()
    check_range("bits_per_second", bits_per_second, _LEAST_BITS_PER_SECOND, _MOST_BITS_PER_SECOND)
    check_range("burst_bytes", burst_bytes, _LEAST_BURST_BYTES, _LARGEST_BURST_BYTES)
    rate = round(bits_per_second * TICK_NS * RATE_SCALE / _NANOBITS_PER_BYTE)
    # Tokens come once in a tick, so a bucket that cannot hold a tick's worth would spill some.
    return Limit(rate, max(burst_bytes, 2 * rate // RATE_SCALE)).pack()

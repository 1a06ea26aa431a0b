import re

import pytest

from goldwire.regs import board, flow, hca, switch, virtio

RECORDS = [
    each
    for module in (board, flow, hca, switch, virtio)
    for each in vars(module).values()
    if isinstance(each, type) and hasattr(each, "_fields") and hasattr(each, "pack")
]


def test_record_fields_land_at_their_little_endian_offsets():
    entry = hca.GatherEntry(address=0x0102030405060708, length=0x0A0B0C0D, lkey=0x11223344)
    assert entry.pack().hex() == "08070605040302010d0c0b0a44332211"


def test_byte_strings_keep_their_wire_order():
    vector = hca.AddressVector(dgid=bytes(range(16)), dmac=b"ABCDEF", hop_limit=64)
    assert vector.pack() == bytes(range(16)) + b"ABCDEF" + bytes(7) + b"\x40" + bytes(2)
    assert hca.AddressVector.unpack(b"skip" + vector.pack(), 4) == vector


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (hca.GatherEntry(length=1 << 32), "gather_entry.length = 4294967296 does not fit in 32"),
        (hca.GatherEntry(lkey=-1), "gather_entry.lkey = -1 does not fit"),
        (hca.AddressVector(dmac=b"short"), "address_vector.dmac takes 6 bytes, not 5"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_name(record, message):
    with pytest.raises(ValueError, match=message):
        record.pack()


@pytest.mark.parametrize("record", RECORDS)
def test_every_number_fills_bits_of_its_own_and_refuses_more(record):
    taken = 0
    for name, default in record()._asdict().items():
        if not isinstance(default, int):
            continue
        with pytest.raises(ValueError, match=rf"\.{name} = -1 does not fit") as refusal:
            record(**{name: -1}).pack()
        width = int(re.search(r"in (\d+)", str(refusal.value))[1])
        with pytest.raises(ValueError, match=name):
            record(**{name: 1 << width}).pack()
        full = record(**{name: (1 << width) - 1})
        assert record.unpack(full.pack()) == full
        bits = int.from_bytes(full.pack())
        assert (bits.bit_count(), bits & taken) == (width, 0)
        taken |= bits


def test_register_fields_encode_and_decode():
    assert hca.SEND_DOORBELL.encode(producer=0x1234, queue=5) == 0x0005_1234
    assert hca.SEND_DOORBELL.decode(0x0005_1234) == {"producer": 0x1234, "queue": 5}
    with pytest.raises(ValueError, match=r"send_doorbell\.producer = 65536"):
        hca.SEND_DOORBELL.encode(producer=0x10000)


def test_register_arrays_are_bounded():
    assert hca.COMMAND_ARGS.at(15) == 0x07C
    with pytest.raises(IndexError, match="command_args has 16 registers"):
        hca.COMMAND_ARGS.at(16)

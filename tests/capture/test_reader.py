import gzip
import shutil
import subprocess
from struct import pack

import pytest

from goldwire.capture import CaptureReader, LinkType, ethernet_frame, read_frames, write_pcap
from goldwire.errors import InputError
from tests.capture import formats
from tests.capture.formats import FORMATS, block, enhanced_packet, interface, option, section
from tests.check.traces import native, recording
from tests.wire.captures import extra_captures

TRACE = recording("rc_rnr_nak_send")
FRAME = TRACE[0].frame
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")


@pytest.fixture
def reader_of(tmp_path):
    def make(data):
        (tmp_path / "capture").write_bytes(data)
        return CaptureReader(tmp_path / "capture")

    return make


def tshark_rows(path, *fields):
    command = ["tshark", "-n", "-r", str(path), "-Tfields", *(f"-e{field}" for field in fields)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split("\t") for line in output.splitlines()]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_frames_and_their_times(name, reader_of):
    reader = reader_of(FORMATS[name](TRACE))
    records = list(reader)
    assert [record.number for record in records] == [1, 2, 3, 4, 5, 6]
    assert [record.time_ns // 1000 for record in records] == [time // 1000 for time, _ in TRACE]
    assert [ethernet_frame(record)[12:] for record in records] == [frame[12:] for _, frame in TRACE]
    assert reader.cut_off is None


@pytest.mark.parametrize("name", ["pcap", "pcapng", "pcap gzip", "pcapng gzip", "ERF file"])
def test_a_cut_file_is_read_up_to_the_cut(name, reader_of):
    data = FORMATS[name](TRACE)
    counts = []
    for length in range(len(data) // 2, len(data), 7):
        reader = reader_of(data[:length])
        records = list(reader)
        assert all(FRAME in record.data for record in records[:1])
        counts.append(len(records))
    assert counts == sorted(counts)
    assert reader.cut_off == f"the file is cut off after {counts[-1]} whole frames"


PCAP_HEADER = formats.pcap([])
PCAPNG_START = section() + interface()
UNUSABLE = {
    "empty": b"",
    "not a pcap": b"This is a text file, and no capture at all.\n",
    "starts with 00 00 00 00": bytes(4096),
    "starts with 74 65 78 74": gzip.compress(b"text, though gzipped" * 9),
    "ends inside its header": PCAP_HEADER[:10],
    "compressed with zstd": b"\x28\xb5\x2f\xfd" + bytes(40),
    "damaged gzip": gzip.compress(PCAP_HEADER)[:10] + b"\xff" * 40,
    "pcap version 9": PCAP_HEADER[:4] + b"\x09" + PCAP_HEADER[5:],
    "after frame 6: a record claims an absurd length of 4294967280": formats.pcap(TRACE)
    + pack("<4I", 0, 0, 0xFFFFFFF0, 60),
    "absurd length of 2147483644": PCAPNG_START + pack("<3I", 6, 0x7FFFFFFC, 0),
    "absurd length of 0": PCAPNG_START + pack("<3I", 6, 0, 0),
    "absurd length of 999": PCAPNG_START + block(6, pack("<5I", 0, 0, 0, 999, 999)),
    "ends with another": PCAPNG_START + enhanced_packet(0, 0, FRAME)[:-1] + b"\1",
    "interface 3": PCAPNG_START + enhanced_packet(3, 0, FRAME),
    "too short for its own fields": PCAPNG_START + block(6, bytes(4)),
    "no byte-order mark": section()[:8] + bytes(20),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_file_is_named_with_its_cause(cause, reader_of):
    with pytest.raises(InputError, match=f"capture: .*{cause}"):
        list(reader_of(UNUSABLE[cause]))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        read_frames(tmp_path / "absent")
    with pytest.raises(InputError, match="Is a directory"):
        read_frames(tmp_path)
    with pytest.raises(InputError, match="cannot be written"):
        write_pcap(tmp_path / "absent" / "out.pcap", [])


def test_a_snap_length_shows_in_the_wire_length(reader_of):
    record = next(iter(reader_of(formats.pcap(TRACE, snap_length=64))))
    assert (len(record.data), record.wire_length) == (64, len(FRAME))


ODD_BLOCKS = (
    section()
    + interface(options=option(9, b"\x8a") + option(14, pack("<q", 100)))
    + enhanced_packet(0, 1536, FRAME)
    + block(3, pack("<I", len(FRAME)) + FRAME)
    + block(0xBAD, bytes(8))
    + block(4, bytes(4))
    + block(2, pack("<HHIIII", 0, 0, 0, 0, len(FRAME), len(FRAME)) + FRAME)
)


def test_rare_pcapng_blocks_and_binary_times(reader_of):
    records = list(reader_of(ODD_BLOCKS))
    assert [record.data for record in records] == [FRAME, FRAME, b"", FRAME]
    assert [record.time_ns for record in records] == [101_500_000_000, None, None, 100 * 10**9]


@needs_tshark
def test_frames_are_numbered_as_wireshark_does(reader_of):
    reader = reader_of(ODD_BLOCKS)
    rows = tshark_rows(reader.name, "frame.number", "infiniband.bth.psn")
    assert [int(number) for number, psn in rows if psn] == [1, 2, 4]
    assert [record.number for record in reader if record.data] == [1, 2, 4]


@pytest.mark.parametrize("link_type", [LinkType.ETHERNET, LinkType.INFINIBAND])
def test_written_files_read_back(link_type, tmp_path):
    trace = native(TRACE) if link_type == LinkType.INFINIBAND else TRACE
    write_pcap(tmp_path / "out", trace, link_type=link_type)
    records = list(CaptureReader(tmp_path / "out"))
    assert [(record.time_ns, record.data) for record in records] == trace
    assert {record.link_type for record in records} == {link_type}


@needs_tshark
@pytest.mark.parametrize("link_type", [LinkType.ETHERNET, LinkType.INFINIBAND])
def test_wireshark_dissects_written_files(link_type, tmp_path):
    trace = native(TRACE) if link_type == LinkType.INFINIBAND else TRACE
    write_pcap(tmp_path / "out", trace, link_type=link_type)
    rows = tshark_rows(tmp_path / "out", "infiniband.bth.psn")
    assert [int(psn) for (psn,) in rows] == [sent.packet.psn for sent in TRACE]


def test_further_captures_are_read_to_their_end():
    for path in extra_captures():
        reader = CaptureReader(path)
        assert all(len(record.data) <= record.wire_length for record in reader), path
        assert reader.cut_off is None, path

from itertools import pairwise
from random import Random

import pytest

from goldwire.driver import HostMemory
from goldwire.driver.allocator import Allocator
from goldwire.verbs import Access, VerbsError, WcStatus, inc_rkey
from tests.verbs.helpers import ALL_ACCESS, write


def test_a_region_has_the_address_key_and_pages_that_were_chosen(pair):
    qp, _ = pair.connect(qp_num=0xABCDE)
    buffer = pair.b.alloc_buffer(4100, addr=0x5555_0FFE, pages=[0x900000, 0x300000, 0x700000])
    sink = pair.b.pd.reg_mr(buffer, ALL_ACCESS, key=0x12345678)
    data = b"ab" + b"c" * 4096 + b"de"
    qp.post_send(write(pair.a.pd.reg_mr(data), sink))
    assert qp.send_cq.wait()[0].status == WcStatus.SUCCESS
    first = pair.sent[0].packet
    assert (first.dest_qp, first.reth) == (0xABCDE, (0x5555_0FFE, 0x12345678, 4100))
    memory = pair.b.device.memory
    assert memory.read(0x900FFD, 4) == b"\0ab\0"
    assert memory.read(0x300000, 4097) == b"c" * 4096 + b"\0"
    assert memory.read(0x700000, 3) == b"de\0"
    assert sink.read() == data


def test_no_page_of_a_buffer_follows_its_neighbour(pair):
    pages = pair.a.alloc_buffer(5 * 4096).pages
    assert len(pages) == 5
    assert all(after != before + 4096 for before, after in pairwise(pages))


def test_a_region_may_be_a_part_of_a_buffer(pair):
    qp, _ = pair.connect()
    buffer = pair.b.alloc_buffer(3 * 4096)
    sink = pair.b.pd.reg_mr(buffer, ALL_ACCESS, offset=8190, length=4)
    qp.post_send(write(None, sink, inline_data=b"part"))
    qp.send_cq.wait()
    assert buffer.read() == bytes(8190) + b"part" + bytes(4094)


def test_a_new_buffer_is_zeroed_when_its_pages_were_used_before(pair):
    with pair.a.pd.reg_mr(b"secret") as first:
        pages = first.buffer.pages
    second = pair.a.alloc_buffer(6)
    assert (second.pages, second.read()) == (pages, bytes(6))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda host: host.pd.reg_mr(8, Access.REMOTE_WRITE), "needs LOCAL_WRITE"),
        (lambda host: host.pd.reg_mr(8, 0x100), "^access"),
        (lambda host: host.pd.reg_mr(-1), "^length"),
        (lambda host: host.pd.reg_mr("text"), "^memory"),
        (lambda host: host.pd.reg_mr(8, addr=2**64 - 4), "^addr"),
        (lambda host: host.pd.reg_mr(8, key=1 << 32), "^key"),
        (lambda host: host.pd.reg_mr(8, key=0x4299), "key 0x4299 needs the table slot that MR"),
        (lambda host: host.pd.reg_mr(8, offset=4, length=5), "offset 4 and length 5 leave"),
        (lambda host: host.pd.alloc_mw(key=0x4201), "in its tag alone"),
        (lambda host: host.alloc_buffer(8192, pages=[0x800000]), "spans 2 pages"),
        (lambda host: host.alloc_buffer(8192, pages=[0x800000] * 2), r"pages\[1\]"),
        (lambda host: host.alloc_buffer(8, pages=[0x800010]), r"pages\[0\]"),
        (lambda host: host.alloc_buffer(8, pages=[1 << 40]), r"pages\[0\]"),
        (lambda host: host.alloc_buffer(1 << 30), "no room"),
    ],
)
def test_a_refused_allocation_keeps_no_memory(pair, call, message):
    pair.a.pd.reg_mr(8, key=0x4200)
    with pair.a.alloc_buffer(1) as probe:
        next_page = probe.pages
    with pytest.raises(VerbsError, match=message):
        call(pair.a)
    assert pair.a.alloc_buffer(1).pages == next_page
    pair.a.alloc_buffer(1, pages=[0x800000])


def test_access_beyond_a_region_is_refused(pair):
    region = pair.a.pd.reg_mr(b"12345678")
    for call in (lambda: region.read(9), lambda: region.write(b"xx", 7), lambda: region.sge(1, -1)):
        with pytest.raises(VerbsError, match="leave the 8 bytes"):
            call()
    assert region.read() == b"12345678"


def test_a_key_tag_wraps_within_its_byte():
    assert [inc_rkey(0x1200), inc_rkey(0x12FF)] == [0x1201, 0x1200]


@pytest.mark.parametrize(("address", "length"), [(-1, 1), (4096, 1), (4090, 7)])
def test_host_memory_refuses_what_lies_outside(address, length):
    memory = HostMemory(4096)
    with pytest.raises(IndexError, match="outside memory"):
        memory.read(address, length)
    with pytest.raises(IndexError, match="outside memory"):
        memory.write(address, bytes(length))


@pytest.mark.parametrize("seed", range(5))
def test_the_allocator_never_overlaps_and_merges_what_is_freed(seed):
    random, allocator, held, taken = Random(seed), Allocator(1000), [], set()
    for _ in range(500):
        length, alignment = random.randint(1, 60), random.choice([1, 8, 64])
        if held and random.random() < 0.45:
            span = held.pop(random.randrange(len(held)))
            allocator.free(span.start, len(span))
            taken -= set(span)
        elif (start := allocator.allocate(length, alignment=alignment)) is not None:
            held.append(range(start, start + length))
            assert start % alignment == 0 and start + length <= 1000
            assert taken.isdisjoint(held[-1])
            taken |= set(held[-1])
    for span in held:
        allocator.free(span.start, len(span))
    assert allocator.allocate(1000) == 0

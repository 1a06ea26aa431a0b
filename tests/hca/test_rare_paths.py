"""Corners that random traffic all but never reaches."""

from goldwire.regs.hca import COUNTERS
from tests.hca.packets import pattern, read_request, write_only
from tests.hca.rig import on_both


def test_a_counter_that_does_not_exist_reads_as_zero(rig, device):
    rig.connect().inject(write_only(100, rig.region(), b"data"))
    assert [device.read32(COUNTERS.at(index)) for index in (0, 64, 127)] == [1, 0, 0]


@on_both
def test_a_new_read_takes_the_record_of_one_that_is_being_answered_again(rig):
    depth, packets = rig.attr.max_qp_rd_atom, 64
    rc, region = rig.connect(max_dest_rd_atomic=depth), rig.region(pattern(packets * 256))
    oldest = read_request(100, region, region.length)
    new_psn = 100 + packets + depth - 1
    rc.inject(oldest, *(read_request(psn, region, 4) for psn in range(100 + packets, new_psn)))
    rc.expect_psns(*range(100, new_psn))

    rc.inject_burst(oldest, read_request(new_psn, region, 4))
    *repeated, last = rc.sent()
    assert [each.psn for each in repeated] == list(range(100, 100 + len(repeated)))
    assert (last.psn, last.payload) == (new_psn, pattern(4))
    rc.inject(oldest)
    rc.expect_silence()

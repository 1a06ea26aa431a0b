"""Every kind of response against everything that can be wrong with it."""

from dataclasses import replace

import pytest

from tests.hca.packets import ack, add, atomic_ack, nak, pattern, read, read_response, write

FULL = pattern(256)
# Each is for PSN 501.
DATA = [
    read_response(0x0D, 501, FULL),
    read_response(0x0E, 501, FULL),
    read_response(0x0F, 501, FULL),
    read_response(0x10, 501, FULL),
    atomic_ack(501, 7),
]
FATAL_NAKS = {0x61: "REM_INV_REQ_ERR", 0x62: "REM_ACCESS_ERR", 0x63: "REM_OP_ERR"}
RNR_NAK, SEQUENCE_NAK, RESERVED = nak(0x21, 501), nak(0x60, 501), nak(0x65, 501)
PASSING = [*DATA, ack(501), *(nak(syndrome, 501) for syndrome in FATAL_NAKS)]
EVERY = [*PASSING, RNR_NAK, SEQUENCE_NAK, RESERVED]


@pytest.fixture
def region(rig):
    return rig.region()


def reading(rig, region, **attributes):
    """A QP with a READ outstanding at PSN 500, and a WRITE at 501."""
    rc = rig.connect(**attributes)
    rc.post(read(1, region.sge(4)), write(2, region.sge(4, 512)))
    rc.expect_psns(500, 501)
    return rc


@pytest.mark.parametrize(
    ("fields", "counter"),
    [({"pkey": 0x8001}, "bad_pkey_cntr"), ({"psn": 502}, "rx_drop_unexpected_response")],
    ids=["foreign", "ghost"],
)
def test_a_foreign_or_ghost_response_changes_nothing(rig, region, fields, counter):
    rc = reading(rig, region)
    rc.inject(*(replace(response, **fields) for response in EVERY))
    rc.expect_silence()
    assert rig.counters() == {counter: len(EVERY)}
    rc.inject(read_response(0x10, 500, b"data"), ack(501))
    rc.expect_completions((1, "SUCCESS"), (2, "SUCCESS"))


def test_a_response_that_passes_an_unanswered_read_implies_a_nak(rig, region):
    for response in PASSING:
        rc = reading(rig, region)
        rc.inject(response)
        rc.expect_psns(500, 501)
        rc.expect_completions()
        rc.qp.close()
    assert rig.counters() == {"implied_nak_seq_err": len(PASSING)}


def test_a_response_that_asks_for_a_retry_fails_a_qp_that_has_none(rig, region):
    for response in [*PASSING, SEQUENCE_NAK, RNR_NAK]:
        rc = reading(rig, region, retry_cnt=0, rnr_retry=0)
        rc.inject(response)
        status = "RNR_RETRY_EXC_ERR" if response is RNR_NAK else "RETRY_EXC_ERR"
        rc.expect_completions((1, status), (2, "WR_FLUSH_ERR"))
        rc.expect_silence()
        rc.qp.close()


def test_data_of_the_wrong_kind_is_a_bad_response(rig, region):
    for response in DATA:
        rc = rig.connect(sq_psn=501)
        rc.post((add if response.payload else read)(1, region.sge(8)))
        rc.inject(response)
        rc.expect_completions((1, "BAD_RESP_ERR"))
    assert region.read() == bytes(1024)


def test_each_fatal_nak_has_its_status(rig, region):
    for syndrome, status in FATAL_NAKS.items():
        rc = reading(rig, region)
        rc.inject(nak(syndrome, 500))
        rc.expect_completions((1, status), (2, "WR_FLUSH_ERR"))

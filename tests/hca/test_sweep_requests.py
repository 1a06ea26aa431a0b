"""Every request opcode against every row of the responder's checks that can apply to it."""

from contextlib import ExitStack

import pytest

from goldwire.wire import Service
from tests.hca.packets import nak, request
from tests.hca.trials import REQUESTS, has_rkey, is_send, takes_receive, try_request


def every(_row):
    return True


# Fault: the opcodes that can have it, the syndrome that it draws, and the QP's state after it.
RELIABLE = {
    "none": (every, 0x1F, "RTS"),
    "bad_pkey": (every, None, "RTS"),
    "ahead": (every, 0x60, "RTS"),
    "out_of_order": (every, 0x61, "ERR"),
    "not_allowed": (lambda row: not is_send(row), 0x61, "ERR"),
    "too_deep": (lambda row: not row.has_payload, 0x61, "ERR"),
    "no_receive": (takes_receive, 0x2C, "RTS"),
    "bad_length": (every, 0x61, "ERR"),
    "bad_rkey": (has_rkey, 0x62, "ERR"),
    "overflow": (is_send, 0x61, "ERR"),
    "bad_lkey": (is_send, 0x63, "ERR"),
}
# Fault: the opcodes that can have it, the counter that it moves, and the QP's state after it.
UNRELIABLE = {
    "bad_pkey": (every, "bad_pkey_cntr", "RTS"),
    "bad_qkey": (lambda row: row.service is Service.UD, "qkey_viol_cntr", "RTS"),
    "out_of_order": (lambda row: not row.starts, "rx_drop_unreliable", "RTS"),
    "ahead": (lambda row: not row.starts, "rx_drop_unreliable", "RTS"),
    "no_receive": (takes_receive, "out_of_buffer", "RTS"),
    "bad_rkey": (has_rkey, "rx_drop_unreliable", "RTS"),
    "overflow": (is_send, "rx_drop_unreliable", "RTS"),
    "bad_lkey": (is_send, "rx_drop_unreliable", "ERR"),
}


def trials(rig, fault, applies, *, reliable):
    for row in REQUESTS:
        if applies(row) and reliable == (row.service is Service.RC):
            with ExitStack() as closing:
                yield row, *try_request(rig, row, fault, closing)


@pytest.mark.parametrize("fault", RELIABLE)
def test_rc_answers_a_fault_alike_for_every_opcode(rig, fault):
    applies, syndrome, state = RELIABLE[fault]
    for row, rc, psn in trials(rig, fault, applies, reliable=True):
        answers = [(answer.psn, answer.aeth.syndrome) for answer in rc.sent()]
        assert (answers, rc.state) == ([(psn, syndrome)] if syndrome else [], state), row.name


def test_rc_acknowledges_a_duplicate_unless_it_is_an_unknown_read_or_atomic(rig):
    for row, rc, psn in trials(rig, "duplicate", every, reliable=True):
        answers = [(answer.psn, answer.aeth.syndrome) for answer in rc.sent()]
        assert answers == ([(psn - 1, 0x1F)] if row.has_payload else []), row.name
        rc.expect_receives()


def test_a_reserved_opcode_meets_the_checks_of_address_and_sequence_first(rig):
    rc = rig.connect()
    rc.inject(request(0x15, 100, pkey=0x8001), request(0x15, 99), request(0x15, 101))
    rc.expect(nak(0x60, 100))
    assert rig.counters() == {"bad_pkey_cntr": 1, "duplicate_request": 1, "out_of_sequence": 1}


def test_uc_and_ud_complete_a_receive_only_at_the_end_of_a_message_that_uses_one(rig):
    for row, tested, _ in trials(rig, "none", every, reliable=False):
        completes = row.ends and (is_send(row) or takes_receive(row))
        tested.expect_receives(*[(1, "SUCCESS")] * completes)
        tested.expect_silence()


@pytest.mark.parametrize("fault", UNRELIABLE)
def test_uc_and_ud_drop_and_count_a_fault_alike_for_every_opcode(rig, fault):
    applies, counter, state = UNRELIABLE[fault]
    for count, (row, tested, _) in enumerate(trials(rig, fault, applies, reliable=False), 1):
        tested.expect_silence()
        tested.expect_receives(*[(1, "LOC_PROT_ERR")] * (state == "ERR"))
        assert (rig.counters()[counter], tested.state) == (count, state), row.name

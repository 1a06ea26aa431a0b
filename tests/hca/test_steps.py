"""The model in lockstep: each step does one thing, and an illegal one is refused."""

from dataclasses import replace

import pytest

from goldwire.driver import HostMemory
from goldwire.hca import INFINIBAND_FEATURES, Hca, HcaConfig, IllegalStep
from goldwire.regs.hca import (
    Access,
    Command,
    Counter,
    PageArgs,
    PkeyArgs,
    QpArgs,
    RegionArgs,
    StepKind,
)
from goldwire.verbs import SGE, QpState, SendFlags
from goldwire.wire import decode
from tests.hca.packets import (
    ack,
    fetch_add,
    nak,
    pattern,
    read,
    read_request,
    read_response,
    request,
    write,
    write_only,
)
from tests.hca.registers import command, command_result, start_command
from tests.hca.rig import Rig

SLOT = 0x11


class Stepped(Hca):
    """Takes commands when the driver waits for them. Every other step is the test's."""

    def __init__(self):
        super().__init__(HostMemory(), HcaConfig(max_rd_atomic=4), lockstep=True)

    def wait(self, duration_ns):
        self.step(StepKind.COMMAND)

    def run(self, max_frames=None):
        return []

    def take(self, *names):
        """Take these steps, and return the opcode and PSN of each packet sent."""
        frames = [self.step(StepKind[name], SLOT) for name in names]
        return [(each.packet.opcode, each.packet.psn) for each in map(decode, filter(None, frames))]

    def owed_names(self):
        return [kind.name for kind, _ in self.owed()]


@pytest.fixture
def device():
    return Stepped()


@pytest.fixture
def rc(rig):
    return rig.connect(timeout=4)


def test_write_takes_one_step_for_each_thing_that_happens(device, rig, rc):
    rc.post(write(1, rig.region(300).sge()))
    assert device.owed() == [(StepKind.DOORBELL, 0)]
    assert device.take("DOORBELL", "TRANSMIT") == [(0x06, 500)]
    assert (device.owed(), device.open_wqes(SLOT)) == ([(StepKind.TRANSMIT, SLOT)], 1)
    assert device.take("TRANSMIT") == [(0x08, 501)]
    rc.inject(ack(501))
    assert device.owed_names() == ["RECEIVE_RESPONSE"]
    device.take("RECEIVE_RESPONSE")
    assert (device.owed_names(), rc.completions()) == (["COMPLETE"], [])
    device.take("COMPLETE")
    assert (device.owed(), device.open_wqes(SLOT)) == ([], 0)
    rc.expect_completions((1, "SUCCESS"))


@pytest.mark.parametrize("kind", StepKind, ids=lambda kind: kind.name)
def test_every_step_is_illegal_on_an_idle_qp(device, rc, kind):
    with pytest.raises(IllegalStep, match=kind.name):
        device.step(kind, SLOT)
    assert (device.owed(), any(device.counters.values())) == ([], False)


def test_step_on_an_empty_slot_is_illegal(device):
    with pytest.raises(IllegalStep, match="slot 3: it holds no QP"):
        device.step(StepKind.TRANSMIT, 3)
    assert (device.deadline_ns(3), device.open_wqes(3)) == (None, 0)


def test_command_is_busy_until_its_step_and_ignores_another(device):
    start_command(device, Command.QUERY_QP, QpArgs(qpn=9))
    start_command(device, Command.SET_PKEY, PkeyArgs())
    assert (command_result(device), device.owed_names()) == ("BUSY", ["COMMAND"])
    device.take("COMMAND")
    assert (command_result(device), device.owed()) == ("NOT_FOUND", [])


def test_timeout_is_illegal_a_nanosecond_early(device, rig, rc):
    rc.post(write(1))
    device.take("DOORBELL", "TRANSMIT")
    deadline_ns = device.now_ns + 65_536
    assert device.deadline_ns(SLOT) == device.next_deadline_ns() == deadline_ns
    device.advance_to(deadline_ns - 1)
    with pytest.raises(IllegalStep, match=f"deadline is {deadline_ns} ns"):
        device.take("TIMEOUT")
    device.advance_to(deadline_ns)
    assert device.owed_names() == ["TIMEOUT"]
    assert device.take("TIMEOUT", "TRANSMIT") == [(0x0A, 500)]


def test_refusal_to_transmit_names_what_holds_the_wqe(device, rc):
    rc.post(read(1), write(2, send_flags=SendFlags.FENCE))
    device.take("DOORBELL", "TRANSMIT")
    with pytest.raises(IllegalStep, match="fenced"):
        device.take("TRANSMIT")
    rc.inject(read_response(0x10, 500, b""))
    assert device.take("RECEIVE_RESPONSE", "TRANSMIT") == [(0x0A, 501)]


def test_at_most_half_the_psn_space_is_outstanding(device, rig, rc):
    region = RegionArgs(length=2**31, key=0x100, access=Access.LOCAL_WRITE)
    assert command(device, Command.REG_MR, region) == "OK"
    assert command(device, Command.SET_PAGE, PageArgs(0x3000_0000)) == "OK"
    rc.post(read(1, SGE(0, 2**31, 0x100)), write(2))
    assert device.take("DOORBELL", "TRANSMIT") == [(0x0C, 500)]
    with pytest.raises(IllegalStep, match="PSN window"):
        device.take("TRANSMIT")
    rc.inject(read_response(0x0D, 500, pattern(256)))
    assert device.take("RECEIVE_RESPONSE", "TRANSMIT") == [(0x0A, 0x80_01F4)]


def test_ack_that_overtakes_a_rewind_moves_the_cursor_on(device, rig, rc):
    rc.post(write(1, rig.region(600).sge()))
    device.take("DOORBELL", *["TRANSMIT"] * 3)
    rc.inject(nak(0x60, 500), ack(501))
    assert device.take("RECEIVE_RESPONSE", "RECEIVE_RESPONSE", "TRANSMIT") == [(0x08, 502)]


def test_drain_lets_a_half_sent_message_finish(device, rig, rc):
    rc.post(write(1, rig.region(300).sge()), write(2))
    device.take("DOORBELL", "TRANSMIT")
    rc.move(QpState.SQD)
    assert device.take("TRANSMIT") == [(0x08, 501)]
    with pytest.raises(IllegalStep, match="in SQD"):
        device.take("TRANSMIT")


def test_acks_before_a_read_may_be_forgotten_and_those_after_it_must_wait(device, rig, rc):
    region = rig.region()
    writes = {psn: write_only(psn, region, b"data") for psn in (100, 101, 103)}
    rc.inject(writes[100], writes[101], read_request(102, region, 4), writes[103])
    assert device.oldest_request() == replace(writes[100], dest_qp=0x11)
    device.take(*["RECEIVE_REQUEST"] * 4, "COALESCE", "COALESCE")
    for illegal in ("COALESCE", "RESPOND"):
        with pytest.raises(IllegalStep):
            device.take(illegal)
    assert device.take("ANSWER", "RESPOND") == [(0x10, 102), (0x11, 103)]
    assert (device.owed(), device.oldest_request()) == ([], None)


def test_coalescing_keeps_a_nak_over_the_ack_of_a_duplicate(device, rig, rc):
    region = rig.region()
    rc.inject(*(write_only(psn, region, b"data") for psn in (100, 102, 100)))
    assert device.take(*["RECEIVE_REQUEST"] * 3, "COALESCE", "COALESCE", "RESPOND") == [(0x11, 101)]
    assert device.owed() == []


def test_duplicate_read_restarts_its_answer_ahead_of_later_ones(device, rig, rc):
    region = rig.region(2048)
    rc.inject(read_request(100, region, 1024), fetch_add(104, region, 1))
    device.take(*["RECEIVE_REQUEST"] * 2, *["ANSWER"] * 3)
    rc.inject(
        read_request(101, region, 768, offset=256), read_request(102, region, 512, offset=512)
    )
    sent = device.take(*["RECEIVE_REQUEST"] * 2, *["ANSWER"] * 4)
    assert sent == [(0x0D, 101), (0x0E, 102), (0x0F, 103), (0x12, 104)]
    assert device.owed() == []


def test_answer_to_a_duplicate_does_not_count_against_the_read_depth(device, rig):
    rc, region = rig.connect(max_dest_rd_atomic=1), rig.region()
    rc.inject(*(read_request(psn, region, 4) for psn in (100, 100, 101)))
    sent = device.take("RECEIVE_REQUEST", "ANSWER", *["RECEIVE_REQUEST"] * 2, *["ANSWER"] * 2)
    assert sent == [(0x10, 100), (0x10, 100), (0x10, 101)]


def test_answer_to_a_duplicate_gives_way_when_the_device_has_no_room_for_it(device, rig):
    rc, region = rig.connect(max_dest_rd_atomic=4), rig.region()
    rc.inject(*(read_request(psn, region, 4) for psn in (100, 100, 101, 102, 103, 104)))
    device.take("RECEIVE_REQUEST", "ANSWER", *["RECEIVE_REQUEST"] * 5)
    assert [psn for _, psn in device.take(*["ANSWER"] * 4)] == [101, 102, 103, 104]


@pytest.mark.parametrize(("state", "owed"), [(QpState.ERR, ["RESPOND"]), (QpState.RESET, [])])
def test_owed_responses_survive_an_error_but_not_a_reset(device, rc, state, owed):
    rc.inject(request(0x04, 100))
    device.take("RECEIVE_REQUEST")
    rc.move(state)
    assert device.owed_names() == owed


def test_receives_are_flushed_one_step_each(device, rc):
    rc.post_recv(1)
    rc.post_recv(2)
    rc.move(QpState.ERR)
    device.take("DOORBELL", "DOORBELL", "FLUSH_RECEIVE")
    rc.expect_receives((1, "WR_FLUSH_ERR"))
    assert device.owed_names() == ["DOORBELL", "FLUSH_RECEIVE"]


def test_lost_frame_is_only_counted(device):
    device.lose_frame(Counter.RX_DROP_OVERFLOW)
    assert Rig(device).counters() == {"rx_drop_overflow": 1}


def test_the_two_ways_to_drive_the_model_exclude_each_other():
    with pytest.raises(IllegalStep, match="lockstep"):
        Hca(HostMemory(), lockstep=True).run()
    with pytest.raises(IllegalStep, match="lockstep=True"):
        Hca(HostMemory()).step(StepKind.COMMAND)
    with pytest.raises(ValueError, match="InfiniBand"):
        Hca(HostMemory(), HcaConfig(features=INFINIBAND_FEATURES), lockstep=True)

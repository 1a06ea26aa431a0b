"""The register interface beneath the driver: refused commands, bad doorbells and capabilities."""

import pytest

from goldwire.hca import HcaConfig
from goldwire.regs import hca as regs
from goldwire.regs.hca import (
    Command,
    CreateQpArgs,
    Feature,
    GidArgs,
    ModifyQpArgs,
    PageArgs,
    PkeyArgs,
    QpArgs,
    QpState,
    QpType,
    RegionArgs,
    RingArgs,
)
from tests.hca.packets import ack, write
from tests.hca.registers import command
from tests.hca.rig import on_fast

GROUP = bytes.fromhex("ff0e0000000000000000000000000001")
NEEDS = {
    Command.ALLOC_MW: [Feature.WINDOWS],
    Command.DEALLOC_MW: [Feature.WINDOWS],
    Command.CREATE_EQ: [Feature.EVENTS],
    Command.CREATE_SRQ: [Feature.SRQ],
    Command.ARM_SRQ: [Feature.SRQ],
    Command.DESTROY_SRQ: [Feature.SRQ],
    Command.ATTACH_MCAST: [Feature.MULTICAST],
    Command.DETACH_MCAST: [Feature.MULTICAST],
}
# The device has QP 0x11 in RTS, CQs 0 and 1, and a region with the key 0x100.
REFUSALS = [
    (0, RingArgs(), "UNSUPPORTED"),
    (200, RingArgs(), "UNSUPPORTED"),
    (Command.SET_GID, GidArgs(index=255, kind=2), "BAD_ARGUMENT"),
    (Command.SET_GID, GidArgs(index=0, kind=3), "UNSUPPORTED"),
    (Command.SET_PKEY, PkeyArgs(index=255), "BAD_ARGUMENT"),
    (Command.SET_PAGE, PageArgs(index=2**31), "BAD_ARGUMENT"),
    (Command.REG_MR, RegionArgs(address=2**64 - 4, length=5, key=0x200), "BAD_ARGUMENT"),
    (Command.REG_MR, RegionArgs(length=2**40, key=0x200), "BAD_ARGUMENT"),
    (Command.REG_MR, RegionArgs(length=1, first_page=2**31, key=0x200), "BAD_ARGUMENT"),
    (Command.REG_MR, RegionArgs(key=0x200, access=2), "BAD_ARGUMENT"),
    (Command.REG_MR, RegionArgs(key=0x1FF), "IN_USE"),
    (Command.DEREG_MR, RegionArgs(key=0x101), "NOT_FOUND"),
    (Command.DEALLOC_MW, RegionArgs(key=0x100), "NOT_FOUND"),
    (Command.CREATE_EQ, RingArgs(base=64), "BAD_ARGUMENT"),
    (Command.CREATE_CQ, RingArgs(base=64, queue=2), "BAD_ARGUMENT"),
    (Command.CREATE_CQ, RingArgs(queue=1), "IN_USE"),
    (Command.DESTROY_CQ, RingArgs(queue=2), "NOT_FOUND"),
    (Command.CREATE_SRQ, RingArgs(queue=0xFFFF), "BAD_ARGUMENT"),
    (Command.ARM_SRQ, RingArgs(), "NOT_FOUND"),
    (Command.DESTROY_SRQ, RingArgs(), "NOT_FOUND"),
    (Command.CREATE_QP, CreateQpArgs(qpn=0x12, qp_type=1), "BAD_ARGUMENT"),
    (Command.CREATE_QP, CreateQpArgs(qpn=0, qp_type=QpType.RC), "BAD_ARGUMENT"),
    (Command.CREATE_QP, CreateQpArgs(qpn=1, qp_type=QpType.RC), "BAD_ARGUMENT"),
    (Command.CREATE_QP, CreateQpArgs(qpn=0xFF_FFFF, qp_type=QpType.RC), "BAD_ARGUMENT"),
    (Command.CREATE_QP, CreateQpArgs(qpn=0x12, qp_type=QpType.RC, send_base=8), "BAD_ARGUMENT"),
    (Command.CREATE_QP, CreateQpArgs(qpn=0x12, qp_type=QpType.RC, send_cq=2), "NOT_FOUND"),
    (Command.CREATE_QP, CreateQpArgs(qpn=0x10_0011, qp_type=QpType.RC), "IN_USE"),
    (Command.MODIFY_QP, ModifyQpArgs(qpn=0x10_0011, state=QpState.ERR), "NOT_FOUND"),
    (Command.MODIFY_QP, ModifyQpArgs(qpn=0x11, state=7, path_mtu=1), "BAD_TRANSITION"),
    (Command.MODIFY_QP, ModifyQpArgs(qpn=0x11, state=QpState.RTS, path_mtu=0), "BAD_ARGUMENT"),
    (Command.MODIFY_QP, ModifyQpArgs(qpn=0x11, state=QpState.RTS, path_mtu=6), "BAD_ARGUMENT"),
    (Command.MODIFY_QP, ModifyQpArgs(0x11, QpState.RTS, 0, 1, pkey_index=255), "BAD_ARGUMENT"),
    (Command.QUERY_QP, QpArgs(qpn=0x12), "NOT_FOUND"),
    (Command.DESTROY_QP, QpArgs(qpn=0x10_0011), "NOT_FOUND"),
    (Command.ATTACH_MCAST, QpArgs(qpn=0x11, gid=GROUP), "BAD_ARGUMENT"),
    (Command.DETACH_MCAST, QpArgs(qpn=0x11, gid=GROUP), "NOT_FOUND"),
]


def expect_working(rc, *sg_list):
    rc.post(write(1, *sg_list))
    rc.expect_psns(500)
    rc.inject(ack(500))
    rc.expect_completions((1, "SUCCESS"))


@pytest.mark.parametrize(
    ("opcode", "arguments", "result"),
    REFUSALS,
    ids=[f"{getattr(row[0], 'name', row[0])}-{row[2]}" for row in REFUSALS],
)
def test_refused_command_names_its_reason_and_changes_nothing(
    device, rig, opcode, arguments, result
):
    if not rig.attr.features.issuperset(NEEDS.get(opcode, [])):
        result = "UNSUPPORTED"
    rc, region = rig.connect(), rig.region(4, key=0x100)
    assert command(device, opcode, arguments) == result
    expect_working(rc, region.sge())


@pytest.mark.parametrize(
    ("old", "allowed"),
    [
        (QpState.RESET, {"RESET", "INIT", "ERR"}),
        (QpState.INIT, {"RESET", "INIT", "RTR", "ERR"}),
        (QpState.RTR, {"RESET", "RTS", "ERR"}),
        (QpState.RTS, {"RESET", "RTS", "SQD", "ERR"}),
        (QpState.SQD, {"RESET", "RTS", "SQD", "ERR"}),
        (QpState.ERR, {"RESET", "ERR"}),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_device_itself_refuses_unlisted_transitions(device, rig, old, allowed):
    rig.needs(Feature.DRAIN)
    rc = rig.create()

    def move(state):
        return command(device, Command.MODIFY_QP, ModifyQpArgs(0x11, state, path_mtu=1))

    for new in QpState:
        for state in [QpState.RESET, old] if old == QpState.ERR else range(old + 1):
            assert move(state) == "OK"
        expected = ("OK", new.name) if new.name in allowed else ("BAD_TRANSITION", old.name)
        assert (move(new), rc.state) == expected


@pytest.mark.parametrize(
    ("doorbell", "is_for_qp", "index"),
    [
        (regs.SEND_DOORBELL, False, 1),
        (regs.SEND_DOORBELL, True, 65),
        (regs.SEND_DOORBELL, True, 0xFFFF),
        (regs.RECEIVE_DOORBELL, False, 1),
        (regs.RECEIVE_DOORBELL, True, 65),
        (regs.SRQ_DOORBELL, False, 1),
        (regs.CQ_DOORBELL, False, 0),
        (regs.CQ_ARM, False, 0),
        (regs.EVENT_DOORBELL, False, 1),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_bad_doorbell_is_counted_and_ignored(device, rig, doorbell, is_for_qp, index):
    rc = rig.connect()
    queue = 0x11 % rig.attr.max_qp if is_for_qp else 5
    device.write32(doorbell.offset, queue << 16 | index)
    rc.expect_silence()
    assert rig.counters() == {"bad_doorbell": 1}
    expect_working(rc)


def test_consumer_index_cannot_pass_the_producer(device, rig):
    rc = rig.connect()
    device.write32(regs.CQ_DOORBELL.offset, rc.qp.send_cq.cqn << 16 | 1)
    expect_working(rc)
    assert rig.counters() == {"bad_doorbell": 1}


def test_send_doorbell_before_rts_is_bad(device, rig):
    rc = rig.create().bring_up(QpState.RTR)
    device.write32(regs.SEND_DOORBELL.offset, 0x11 % rig.attr.max_qp << 16 | 1)
    rc.expect_silence()
    assert rig.counters() == {"bad_doorbell": 1}


def test_qp_whose_completion_queue_is_gone_fails(device, rig):
    rc = rig.connect()
    assert command(device, Command.DESTROY_CQ, RingArgs(queue=rc.qp.send_cq.cqn)) == "OK"
    rc.post(write(1))
    rc.inject(ack(500))
    rig.expect_events("QP_FATAL")
    assert (rc.state, rig.counters()) == ("ERR", {"cq_overflow": 1})


def test_registers_identify_the_device_and_keep_its_mac(device, rig):
    offsets = [regs.IDENTITY.offset, regs.MAC_LOW.offset, regs.MAC_HIGH.offset]
    assert [device.read32(offset) for offset in offsets] == [0x4748_0001, 0x02, 0x0200]
    assert device.read32(regs.PORT_STATUS.offset) == 0x4_0000
    assert HcaConfig.of(device).qps == rig.attr.max_qp


@on_fast
def test_destroyed_qp_leaves_its_multicast_groups(device, rig):
    rig.needs(Feature.MULTICAST)
    ud = rig.connect(QpType.UD)
    member = QpArgs(qpn=ud.qp.qp_num, gid=GROUP)
    assert command(device, Command.ATTACH_MCAST, member) == "OK"
    ud.qp.close()
    rig.create(QpType.UD, qp_num=member.qpn)
    assert command(device, Command.DETACH_MCAST, member) == "NOT_FOUND"

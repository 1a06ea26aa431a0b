"""The model's own interface: its configuration, its scheduler and its time."""

import pytest

from goldwire.driver import HostMemory
from goldwire.hca import Hca, HcaConfig
from goldwire.regs.hca import Command, CreateQpArgs, Feature, GidArgs, RingArgs, SendHeader
from goldwire.verbs import AHAttr, Context, QpState, QpType, WrOpcode
from goldwire.wire import Packet, Reth, decode, encode
from tests.hca.packets import ack, nak, write, write_only
from tests.hca.registers import command
from tests.hca.rig import PEER_MAC, Rig


@pytest.fixture
def device():
    return Hca(HostMemory())


def lone_qps(device, count, **attributes):
    """Return QPs of a device that is on no fabric. The nth sends to QP 0x100 + n."""
    context = Context(device, device.memory)
    context.add_gid("192.0.2.2")
    qps = [context.pd.create_qp() for _ in range(count)]
    for number, qp in enumerate(qps):
        path = AHAttr(dgid="192.0.2.1", dmac=PEER_MAC)
        qp.to_rts(ah_attr=path, dest_qp_num=0x100 + number, path_mtu=256, **attributes)
    return qps


def destinations(frames):
    return [decode(frame).packet.dest_qp for frame in frames]


def test_capability_registers_give_the_configuration_back():
    config = HcaConfig(
        features=Feature.RC_WRITE,
        qps=2,
        cqs=4,
        srqs=1,
        regions=8,
        windows=16,
        pages=32,
        max_mtu=512,
    )
    assert HcaConfig.of(Hca(HostMemory(), config)) == config


@pytest.mark.parametrize(
    "setting",
    [
        {"qps": 3},
        {"qps": 2**16},
        {"pages": 0},
        {"max_sge": 5},
        {"max_mtu": 1500},
        {"features": 2**20},
    ],
    ids=str,
)
def test_impossible_configuration_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        HcaConfig(**setting)


def test_device_with_few_features_refuses_the_others():
    device = Hca(HostMemory(), HcaConfig(features=Feature.RC_WRITE))
    rig = Rig(device)
    sender, receiver = rig.connect(), rig.connect()
    sender.qp.post_raw_wqe(SendHeader(opcode=WrOpcode.SEND).pack(), wr_id=1)
    sender.expect_completions((1, "LOC_QP_OP_ERR"))
    rig.inject_frames(encode(rig.route, Packet(0x0C, 0x12, 100, reth=Reth(0, 0, 0))))
    receiver.expect(nak(0x61, 100))
    for opcode, arguments in [
        (Command.CREATE_EQ, RingArgs()),
        (Command.CREATE_QP, CreateQpArgs(qpn=0x20, qp_type=QpType.UD)),
        (Command.SET_GID, GidArgs(gid=bytes(range(16)), kind=2)),
        (Command.SET_GID, GidArgs(kind=1)),
    ]:
        assert command(device, opcode, arguments) == "UNSUPPORTED"


def test_qps_take_turns_packet_by_packet_within_the_frame_budget(device):
    long, short = lone_qps(device, 2)
    long.post_send(write(1, long.pd.reg_mr(1024).sge()))
    short.post_send([write(2), write(3)])
    assert destinations(device.run(3)) == [0x100, 0x101, 0x100]
    assert device.busy
    assert destinations(device.run()) == [0x101, 0x100, 0x100]
    assert not device.busy


def test_only_the_write_that_ends_idleness_wakes_the_owner(device):
    [qp] = lone_qps(device, 1)
    wakes = []
    device.on_wake = lambda: wakes.append(device.busy)
    qp.post_send(write(1))
    qp.post_send(write(2))
    assert wakes == [True]


def test_next_deadline_is_the_earliest_of_the_running_timers(device):
    early, late = lone_qps(device, 2, timeout=4)
    early.post_send(write(1))
    device.run()
    device.advance_to(1000)
    late.post_send(write(2))
    device.run()
    assert device.next_deadline_ns() == 65_536
    early.modify(qp_state=QpState.ERR)
    assert device.next_deadline_ns() == 66_536
    late.close()
    assert device.next_deadline_ns() is None


def test_lone_device_keeps_what_it_sent_while_the_driver_waited(device):
    [qp] = lone_qps(device, 1, timeout=4, retry_cnt=2)
    qp.post_send(write(1))
    assert qp.send_cq.wait()[0].status.name == "RETRY_EXC_ERR"
    assert [len(device.run(2)), len(device.run()), len(device.run())] == [2, 1, 0]


def test_interrupt_is_high_while_events_are_unread(device, rig):
    rig.connect().move(QpState.SQD, en_sqd_async_notify=True)
    assert device.interrupt
    rig.expect_events("SQ_DRAINED")
    assert not device.interrupt


def test_transfer_survives_a_link_that_goes_down_and_up(device, rig):
    rc = rig.connect(timeout=4)
    device.set_link(up=False)
    rc.post(write(1))
    rc.inject(write_only(100, rig.region(), b"data"))
    rc.expect_silence()
    assert rig.counters() == {"port_xmit_discards": 1, "rx_drop_port_state": 1}
    device.set_link(up=True)
    rig.expect_events("PORT_ERR", "PORT_ACTIVE")
    rig.expect_after(65_536)
    rc.inject(ack(500))
    rc.expect_completions((1, "SUCCESS"))


def test_misuse_raises(device):
    device.advance_to(10)
    with pytest.raises(ValueError, match="back from 10 ns to 9 ns"):
        device.advance_to(9)
    with pytest.raises(ValueError, match="32-bit"):
        device.write32(0x40, 2**32)

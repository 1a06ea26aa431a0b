"""The driver on devices other than the default one, and the life of its objects."""

import pytest

from goldwire.driver import HostMemory
from goldwire.fabric import Fabric
from goldwire.hca import INFINIBAND_FEATURES, Hca, HcaConfig, activation_frames
from goldwire.regs.hca import COMMAND_STATUS
from goldwire.verbs import (
    AHAttr,
    Context,
    DeviceError,
    Feature,
    GidType,
    PortAttr,
    PortState,
    QpState,
    QpType,
    RecvWR,
    SendWR,
    VerbsError,
    WcStatus,
    WrOpcode,
    connect_qps,
)
from goldwire.wire import decode
from tests.verbs.helpers import ALL_ACCESS, Pair, write

TINY = HcaConfig(features=Feature.RC_WRITE, qps=2, cqs=4, regions=2, pages=4, max_mtu=512, gids=2)


def tiny_pair():
    return Pair(devices=[Hca(HostMemory(1 << 17), TINY) for _ in range(2)])


@pytest.mark.parametrize(
    ("feature", "call"),
    [
        ("UC", lambda qp: qp.pd.create_qp(QpType.UC)),
        ("UD", lambda qp: qp.pd.create_qp(QpType.UD)),
        ("SRQ", lambda qp: qp.pd.create_srq()),
        ("WINDOWS", lambda qp: qp.pd.alloc_mw()),
        ("EVENTS", lambda qp: qp.send_cq.req_notify()),
        ("DRAIN", lambda qp: qp.modify(qp_state=QpState.SQD)),
        ("IPV6", lambda qp: qp.context.add_gid("2001:db8::1")),
        ("VLAN", lambda qp: qp.context.add_gid("192.0.2.9", vlan=5)),
        ("ROCE_V1", lambda qp: qp.context.add_gid("fe80::1", gid_type=GidType.ROCE_V1)),
        ("RC_SEND", lambda qp: qp.post_recv(RecvWR())),
        ("RC_SEND", lambda qp: qp.post_send(SendWR())),
        ("RC_READ", lambda qp: qp.post_send(SendWR(opcode=WrOpcode.RDMA_READ))),
        ("ATOMICS", lambda qp: qp.post_send(SendWR(opcode=WrOpcode.ATOMIC_FETCH_AND_ADD))),
        ("IMMEDIATE", lambda qp: qp.post_send(SendWR(opcode=WrOpcode.RDMA_WRITE_WITH_IMM))),
        ("INLINE", lambda qp: qp.post_send(SendWR(opcode=WrOpcode.RDMA_WRITE, inline_data=b"x"))),
    ],
)
def test_what_the_device_lacks_is_refused_by_name(feature, call):
    with pytest.raises(VerbsError, match=f"needs the feature {feature},"):
        call(tiny_pair().connect()[0])


@pytest.mark.parametrize(
    ("allocate", "count", "message"),
    [
        (lambda host: host.pd.create_qp(), 2, "all 2 QPs"),
        (lambda host: host.create_cq(), 4, "all 4 CQs"),
        (lambda host: host.pd.reg_mr(1), 2, "all 2 MRs"),
        (lambda host: host.pd.reg_mr(3 * 4096), 1, "page table has no room"),
    ],
)
def test_a_full_table_refuses_until_something_is_closed(allocate, count, message):
    host = tiny_pair().a
    for _ in range(50):  # far more than the memory would hold if anything leaked
        held = [allocate(host) for _ in range(count)]
        with pytest.raises(VerbsError, match=message):
            allocate(host)
        for each in held:
            each.close()


def test_qp_numbers_that_share_a_slot_exclude_each_other():
    host = tiny_pair().a
    host.pd.create_qp(qp_num=0x40)
    with pytest.raises(VerbsError, match="qp_num 0x42 needs the table slot that QP 0x40 has"):
        host.pd.create_qp(qp_num=0x42)


def test_a_connection_fits_the_smaller_device():
    pair = Pair(devices=[None, Hca(HostMemory(), TINY)])
    qp, _ = pair.connect()
    sink = pair.b.pd.reg_mr(600, ALL_ACCESS)
    qp.post_send(write(pair.a.pd.reg_mr(b"x" * 600), sink))
    assert qp.send_cq.wait()[0].status == WcStatus.SUCCESS
    assert [len(sent.packet.payload) for sent in pair.sent] == [512, 88, 0]


def test_an_object_in_use_does_not_close_and_a_closed_one_does_not_work(pair):
    pd, cq = pair.a.alloc_pd(), pair.a.create_cq()
    qp = pd.create_qp(send_cq=cq, recv_cq=cq)
    for used in (pd, cq):
        with pytest.raises(VerbsError, match="is still used by QP 0x11"):
            used.close()
    for each in (qp, qp, cq, pd):
        each.close()
    for call in (lambda: qp.post_send(SendWR()), cq.poll, lambda: pd.reg_mr(1)):
        with pytest.raises(VerbsError, match="is closed"):
            call()


def test_another_device_s_objects_are_refused(pair):
    with pytest.raises(VerbsError, match="send_cq must be this device's CQ"):
        pair.a.pd.create_qp(send_cq=pair.b.create_cq())
    with pytest.raises(VerbsError, match="this device's Buffer"):
        pair.a.pd.reg_mr(pair.b.alloc_buffer(1))


def test_a_lone_device_needs_no_fabric():
    device = Hca(HostMemory())
    context = Context(device, device.memory, mac="02:00:00:00:00:07")
    context.add_gid("192.0.2.7")
    context.neighbours["192.0.2.8"] = "02:00:00:00:00:08"
    qp = context.pd.create_qp()
    qp.to_rts(ah_attr=AHAttr(dgid="::ffff:192.0.2.8"), dest_qp_num=0xC4, timeout=4, retry_cnt=2)
    qp.post_send(SendWR())
    assert qp.send_cq.wait()[0].status == WcStatus.RETRY_EXC_ERR
    routes = [decode(frame).route for frame in device.run()]
    assert [(route.dst_mac.hex(), route.src_port) for route in routes] == [
        ("020000000008", 0xCD04)
    ] * 3


def test_two_infiniband_ports_connect_by_their_lids():
    fabric, hosts = Fabric(), []
    for lid in (7, 9):
        device = Hca(HostMemory(), HcaConfig(features=INFINIBAND_FEATURES))
        for frame in activation_frames(lid):
            device.receive(frame)
        device.run()
        hosts.append(fabric.add_host(device=device))
    assert hosts[1].query_port() == PortAttr(state=PortState.ACTIVE, lid=9)
    lost = fabric.link(*hosts).drop(psn=0)
    ours, theirs = (host.pd.create_qp() for host in hosts)
    connect_qps(ours, theirs)
    sink = hosts[1].pd.reg_mr(2, ALL_ACCESS)
    ours.post_send(write(None, sink, inline_data=b"ib"))
    assert (ours.send_cq.wait()[0].status, sink.read(), lost.hits) == (WcStatus.SUCCESS, b"ib", 1)


class Stuck(Hca):
    def read32(self, offset):
        return 1 if offset == COMMAND_STATUS.offset else super().read32(offset)


class Absent(Hca):
    def read32(self, offset):
        return 0xFFFF_FFFF


@pytest.mark.parametrize(("kind", "message"), [(Stuck, "still busy"), (Absent, "not a Goldwire")])
def test_a_dead_device_is_an_error_and_no_hang(kind, message):
    device = kind(HostMemory())
    with pytest.raises(DeviceError, match=message):
        Context(device, device.memory)

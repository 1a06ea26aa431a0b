"""An argument of the wrong type or value is refused by name, and nothing changes."""

from array import array

import pytest

from goldwire.capture import CaptureReader
from goldwire.cm import ConnectionManager, ConnParam
from goldwire.driver import HostMemory
from goldwire.fabric import Fabric, RawPort
from goldwire.hca import Hca, HcaConfig
from goldwire.verbs import (
    AHAttr,
    Feature,
    GidType,
    QpState,
    QpType,
    RecvWR,
    SendWR,
    VerbsError,
    connect_qps,
)
from tests.verbs.helpers import Pair

GROUP = "239.1.2.3"
MISUSES = {
    "data must be bytes": lambda host, qp, mr: mr.write("text"),
    "data must be bytes, not 4": lambda host, qp, mr: mr.buffer.write(4),
    "offset and length must be integers": lambda host, qp, mr: mr.read(1.5),
    "must be integers, not '1'": lambda host, qp, mr: mr.sge(offset="1"),
    "pages must be a list": lambda host, qp, mr: host.alloc_buffer(8192, pages=[1 << 28, "x"]),
    "num_entries must be an integer": lambda host, qp, mr: qp.send_cq.poll("all"),
    "count must be an integer": lambda host, qp, mr: qp.send_cq.wait(1e6),
    "wqe must be bytes": lambda host, qp, mr: qp.post_raw_wqe(SendWR()),
    "must be QPs": lambda host, qp, mr: connect_qps(qp, host),
    "sgid_index": lambda host, qp, mr: AHAttr(sgid_index="0"),
    "names an empty entry": lambda host, qp, mr: host.query_gid([]),
    "retry_count": lambda host, qp, mr: ConnParam(retry_count=None),
    "qp_type must be a QpType": lambda host, qp, mr: host.pd.create_qp("RC"),
    "qp_state must be a QpState": lambda host, qp, mr: qp.modify(qp_state="ERR"),
    "must be a RecvWR": lambda host, qp, mr: qp.post_recv([SendWR()]),
    "ah_attr must be an AHAttr": lambda host, qp, mr: connect_qps(qp, fresh(host), ah_attr="far"),
    "not RC and UC": lambda host, qp, mr: connect_qps(qp, fresh(host, QpType.UC)),
    "is both ends": lambda host, qp, mr: connect_qps(qp, qp),
    "sets dest_qp_num itself": lambda host, qp, mr: connect_qps(qp, fresh(host), dest_qp_num=5),
    "addr cannot move": lambda host, qp, mr: host.pd.reg_mr(mr.buffer, addr=4096),
    "qp_num 1 needs qp_type UD": lambda host, qp, mr: host.pd.create_qp(qp_num=1),
    "wqe has at most": lambda host, qp, mr: qp.post_raw_wqe(bytes(4096)),
    "post there": lambda host, qp, mr: fresh(host, srq=host.pd.create_srq()).post_recv(RecvWR()),
    "attach_mcast needs qp_type UD": lambda host, qp, mr: qp.attach_mcast(GROUP),
    "not a multicast address": lambda host, qp, mr: fresh(host, QpType.UD).attach_mcast("10.0.0.1"),
    "is not attached": lambda host, qp, mr: fresh(host, QpType.UD).detach_mcast(GROUP),
    "is multicast; attach a QP": lambda host, qp, mr: host.add_gid(GROUP),
    "gid_type must be": lambda host, qp, mr: host.add_gid("10.0.0.1", gid_type=GidType.INFINIBAND),
}


def fresh(host, qp_type=QpType.RC, **options):
    return host.pd.create_qp(qp_type, **options)


@pytest.mark.parametrize("message", MISUSES)
def test_a_wrong_argument_is_refused_by_name(pair, message):
    qp, _ = pair.connect()
    mr = pair.a.pd.reg_mr(b"same")
    with pytest.raises(VerbsError, match=message):
        MISUSES[message](pair.a, qp, mr)
    assert (mr.read(), qp.state) == (b"same", QpState.RTS)
    assert pair.a.alloc_buffer(1, pages=[1 << 28]).pages == (1 << 28,)


def test_a_full_gid_table_takes_another_address_once_one_is_deleted(pair):
    for host in range(1, pair.a.query_device().gid_tbl_len):
        pair.a.add_gid(f"10.0.0.{host}")
    with pytest.raises(VerbsError, match="entries of the GID table are in use"):
        pair.a.add_gid("10.0.1.1")
    pair.a.del_gid(1)
    assert pair.a.add_gid("10.0.1.1") == 1


def test_a_qp_in_a_group_is_not_destroyed(pair):
    qp = fresh(pair.a, QpType.UD)
    qp.attach_mcast(GROUP)
    with pytest.raises(VerbsError, match=GROUP):
        qp.close()
    qp.detach_mcast(GROUP)
    qp.close()


def test_an_array_is_measured_in_bytes(pair):
    buffer = pair.a.alloc_buffer(16)
    mr = pair.a.pd.reg_mr(buffer, length=4)
    with pytest.raises(VerbsError, match="length 16"):
        mr.write(array("I", [1, 2, 3, 4]))
    mr.write(array("B", b"four"))
    assert buffer.read() == b"four" + bytes(12)


def test_the_drivers_keys_go_round_those_that_the_program_chose(pair):
    window = pair.a.pd.alloc_mw(key=0x100)
    region = pair.a.pd.reg_mr(8, key=0x8000_0000)
    assert pair.a.pd.reg_mr(8).lkey >> 8 != window.rkey >> 8
    assert pair.a.pd.alloc_mw().rkey >> 8 != region.lkey >> 8


def test_a_connection_needs_a_conn_param(pair):
    qp = pair.a.pd.create_qp()
    with pytest.raises(VerbsError, match="param must be a ConnParam"):
        ConnectionManager(pair.a).connect(qp, "192.0.2.2", 7471, b"private")
    assert qp.state == QpState.RESET


def test_a_device_with_datagrams_and_no_connected_send_can_be_connected():
    config = HcaConfig(features=Feature.RC_WRITE | Feature.UD)
    pair = Pair(devices=[Hca(HostMemory(), config) for _ in range(2)])
    client, server = ConnectionManager(pair.a), ConnectionManager(pair.b)
    server.listen(7471)
    client.connect(pair.a.pd.create_qp(), "192.0.2.2", 7471)
    server.get_event().id.accept(pair.b.pd.create_qp())
    assert client.get_event().id.qp.state == QpState.RTS


def test_times_may_be_written_as_floats(tmp_path):
    pair = Pair(delay_ns=1e3, jitter_ns=1e1, pcap=tmp_path / "run.pcap")
    qp, _ = pair.connect()
    pair.a.wait(1e6)
    qp.post_send(SendWR())
    pair.fabric.run(0.5)
    pair.fabric.close()
    assert [record.time_ns for record in CaptureReader(tmp_path / "run.pcap")] == [1_000_000]
    assert pair.fabric.now_ns == 1_000_001


@pytest.mark.parametrize("time_ns", [-1, None, "1", float("inf"), float("nan")])
def test_an_impossible_time_is_refused(pair, time_ns):
    with pytest.raises(ValueError, match="a time to wait must be a finite number"):
        pair.a.wait(time_ns)
    assert pair.fabric.now_ns == 0


def test_a_host_cannot_be_on_two_fabrics(pair):
    other = Fabric()
    with pytest.raises(ValueError, match="belongs to another fabric"):
        other.link(pair.a, RawPort())
    with pytest.raises(ValueError, match="belongs to another fabric"):
        other.add_host(device=pair.a.device)
    with pytest.raises(TypeError, match="neither a Host nor an Endpoint"):
        other.link(RawPort(), "192.0.2.1")


@pytest.mark.parametrize(
    ("selection", "error"),
    [({"where": 5}, TypeError), ({"opcode": "ACK"}, ValueError), ({"times": 1.5}, ValueError)],
)
def test_a_fault_that_could_never_strike_is_refused(pair, selection, error):
    with pytest.raises(error, match=next(iter(selection))):
        pair.link.drop(**selection)

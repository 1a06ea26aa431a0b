"""Native InfiniBand: the subnet management agent, port states, lanes and addressing."""

import pytest

from goldwire.driver import HostMemory
from goldwire.fabric import Fabric, RawPort
from goldwire.hca import INFINIBAND_FEATURES, Hca, HcaConfig, activation_frames
from goldwire.regs.hca import PORT_STATUS
from goldwire.verbs import AHAttr, QpType, RecvWR, WcFlags
from goldwire.wire import Deth, Framing, Packet, Reth, Route, decode_native, encode, vcrc
from tests.hca.packets import QKEY, pattern, read, send, write
from tests.hca.rig import FULL_ACCESS, OWN_MAC, REMOTE_ACCESS

GET, SET = 0x01, 0x02
NODE_INFO, PORT_INFO, SL_TO_VL = 0x11, 0x15, 0x17
DOWN, INIT, ARMED, ACTIVE = 1, 2, 3, 4
GUID = "000000fffe000002"
OWN_GID = bytes.fromhex("fe80000000000000" + GUID)
PEER_GID = bytes.fromhex("fe800000000000000000000000000001")
GLOBAL = {"framing": Framing.IB_GLOBAL, "src": PEER_GID, "dst": OWN_GID}


def native_device():
    return Hca(HostMemory(), HcaConfig(features=INFINIBAND_FEATURES))


def laid_out(size, fields):
    """Return a record from hex strings by their byte offsets."""
    record = bytearray(size)
    for offset, text in fields.items():
        record[offset : offset + len(text) // 2] = bytes.fromhex(text)
    return bytes(record)


def smp(method, attribute, data=b"", header=None):
    """A directed-route SMP that has come one hop."""
    fields = {0: f"018101{method:02x}", 6: "0101", 8: "1122334455667788", 16: f"{attribute:04x}"}
    fields |= {32: "ffffffff", 64: data.hex(), 129: "07"}
    return laid_out(256, fields | (header or {}))


def port_info(*, lid=7, state=0, **fields):
    offsets = {"m_key": 0, "sm_lid": 18, "lmc": 34, "mtu": 36, "vls": 43}
    usual = {8: "fe80", 16: f"{lid:04x}", 32: f"{state:02x}"}
    return laid_out(64, usual | {offsets[name]: text for name, text in fields.items()})


class Subnet:
    """One native device, with the test as its neighbour at LID 1 and as its subnet manager."""

    def __init__(self):
        self.fabric, self.device, self._wire = Fabric(), native_device(), RawPort()
        self.host = self.fabric.add_host(mac=OWN_MAC, device=self.device)
        self.fabric.link(self.host, self._wire)

    def exchange(self, *frames):
        for frame in frames:
            self._wire.send(frame)
        self.fabric.run(3000)
        return self._wire.take()

    def inject(self, packet, **route):
        return self.exchange(
            encode(Route(Framing.IB_LOCAL, slid=1, dlid=7)._replace(**route), packet)
        )

    def manage(self, mad, **route):
        """Return the MAD that answers, or None."""
        route = {"slid": 0xFFFF, "dlid": 0xFFFF, "virtual_lane": 15} | route
        replies = self.inject(Packet(0x64, 0, 0, mad, deth=Deth(0, 0)), **route)
        return decode_native(replies[0]).packet.payload if replies else None

    def set_port(self, **fields):
        """Return the status of the Set, without its direction bit."""
        return int.from_bytes(self.manage(smp(SET, PORT_INFO, port_info(**fields)))[4:6]) & 0x7FFF

    def activate(self, **fields):
        assert [self.set_port(state=state, **fields) for state in (ARMED, ACTIVE)] == [0, 0]
        return self

    @property
    def state(self):
        return PORT_STATUS.decode(self.device.read32(PORT_STATUS.offset))["state"]

    def connect(self, **path):
        qp = self.host.pd.create_qp()
        qp.to_rts(ah_attr=AHAttr(dlid=1, **path), dest_qp_num=0x456, qp_access_flags=REMOTE_ACCESS)
        return qp

    def counters(self):
        counters = self.host.query_counters().items()
        return {name: n for name, n in counters if n and not name.endswith(("_pkts", "_requests"))}

    def events(self):
        return [event.event_type.name for event in self.host.get_async_events()]


@pytest.fixture
def subnet():
    return Subnet()


def empty_write(psn=0):
    return Packet(0x0A, 0x11, psn, ack_request=True, reth=Reth(0, 0, 0))


def test_node_info_comes_back_along_the_directed_route(subnet):
    mad = Packet(0x64, 0, 0, smp(GET, NODE_INFO), deth=Deth(0, 0))
    [frame] = subnet.inject(mad, slid=0xFFFF, dlid=0xFFFF, virtual_lane=15)
    assert frame[:28].hex() == "f002ffff0048ffff" + "6400ffff0000000000000000" + "00" * 8
    node_info = f"01010101{GUID * 3}0010" + "00" * 6 + "01"
    expected = smp(0x81, NODE_INFO, bytes.fromhex(node_info), {4: "8000", 193: "01"})
    assert decode_native(frame).packet.payload == expected


def test_port_info_after_link_up_and_after_a_set(subnet):
    fixed = {8: "fe80", 20: "00000040", 28: "01020202", 33: "50", 35: "11", 37: "50", 41: "05"}
    fresh = {32: "12", 36: "50", 43: "50", 50: "10"}
    assert subnet.manage(smp(GET, PORT_INFO))[64:128] == laid_out(64, fixed | fresh)
    change = port_info(lid=8, state=ARMED, sm_lid="0001", lmc="02", mtu="43", vls="30")
    changed = {16: "00080001", 32: "13", 34: "02", 36: "43", 43: "30", 50: "10"}
    assert subnet.manage(smp(SET, PORT_INFO, change))[64:128] == laid_out(64, fixed | changed)
    assert subnet.device.read32(PORT_STATUS.offset) == 0x3_0008


def test_lid_routed_smp_is_answered_to_its_sender(subnet):
    subnet.activate()
    mad = Packet(0x64, 0, 0, smp(GET, NODE_INFO, header={1: "01", 6: "0000"}), deth=Deth(0, 0))
    [(route, reply, _)] = map(decode_native, subnet.inject(mad, virtual_lane=15))
    assert (route.slid, route.dlid, route.virtual_lane) == (7, 1, 15)
    assert reply.payload[:8].hex() == "0101018100000000"


@pytest.mark.parametrize(
    ("mad", "status"),
    [
        (smp(SET, NODE_INFO), "800c"),
        (smp(GET, 0x12), "800c"),
        (smp(0x03, NODE_INFO), "8008"),
        (smp(GET, NODE_INFO, header={2: "02"}), "8004"),
        (smp(GET, PORT_INFO, header={23: "02"}), "801c"),
        (smp(SET, PORT_INFO, port_info(lid=0)), "801c"),
        (smp(SET, PORT_INFO, port_info(lid=0xC000)), "801c"),
        (smp(SET, PORT_INFO, port_info(mtu="60")), "801c"),
        (smp(SET, PORT_INFO, port_info(vls="60")), "801c"),
        (smp(SET, PORT_INFO, port_info(state=ACTIVE)), "801c"),
        (smp(SET, PORT_INFO, port_info(state=5)), "801c"),
    ],
    ids=range(11),
)
def test_refused_smp_has_its_status_and_changes_nothing(subnet, mad, status):
    assert subnet.manage(mad)[3:6].hex() == "81" + status
    assert subnet.device.read32(PORT_STATUS.offset) == 0x2_0000


@pytest.mark.parametrize(
    ("mad", "route"),
    [
        (smp(GET, NODE_INFO)[:252], {}),
        (smp(0x81, NODE_INFO), {}),
        (smp(GET, NODE_INFO, header={1: "07"}), {}),
        (smp(GET, NODE_INFO, header={4: "80"}), {}),
        (smp(GET, NODE_INFO, header={6: "0102"}), {}),
        (smp(GET, NODE_INFO, header={6: "4040"}), {}),
        (smp(GET, NODE_INFO), {"virtual_lane": 0}),
        (smp(GET, NODE_INFO, header={1: "01"}), {"dlid": 9}),
    ],
    ids=["short", "response", "class", "returning", "passing", "64-hops", "data-lane", "other-lid"],
)
def test_smp_that_is_no_request_for_this_port_is_dropped(subnet, mad, route):
    assert subnet.manage(mad, **route) is None
    assert subnet.counters() == {"vl15_dropped": 1}


@pytest.mark.parametrize(
    ("level", "shown"), [("00", "00000000000000aa"), ("40", "00" * 8), ("80", None)]
)
def test_m_key_guards_sets_and_by_its_protection_level_gets(subnet, level, shown):
    subnet.set_port(m_key="00000000000000aa", lmc=level)
    assert subnet.manage(smp(SET, PORT_INFO, port_info(lid=9))) is None
    reply = subnet.manage(smp(GET, PORT_INFO))
    assert (reply and reply[64:72].hex()) == shown
    info = subnet.manage(smp(GET, PORT_INFO, header={31: "aa"}))[64:128]
    assert (info[16:18].hex(), info[44:46].hex()) == ("0007", "0001" if shown else "0002")


@pytest.mark.parametrize(
    ("states", "receives", "sends"),
    [([], False, False), ([ARMED], True, False), ([ARMED, ACTIVE], True, True)],
    ids=["init", "armed", "active"],
)
def test_port_state_admits_data(subnet, states, receives, sends):
    for state in [0, *states]:
        subnet.set_port(state=state)
    subnet.connect()
    assert len(subnet.inject(empty_write())) == sends
    assert subnet.host.query_counters()["rx_write_requests"] == receives
    assert subnet.events() == ["PORT_ACTIVE"] * sends


def test_port_goes_back_to_init_when_set_down_or_replugged(subnet):
    subnet.activate().set_port(state=DOWN)
    assert (subnet.state, subnet.events()) == (INIT, ["PORT_ACTIVE", "PORT_ERR"])
    subnet.activate().device.set_link(up=False)
    assert (subnet.state, subnet.manage(smp(GET, NODE_INFO))) == (DOWN, None)
    subnet.device.set_link(up=True)
    assert subnet.state == INIT


def test_service_level_picks_the_lane_and_fifteen_discards(subnet):
    table = bytes.fromhex("0f3e000000000001")
    assert subnet.activate(vls="30").manage(smp(SET, SL_TO_VL, table))[64:72] == table
    assert subnet.manage(smp(GET, SL_TO_VL))[64:128] == table + bytes(56)
    for level in (0, 1, 2, 3, 15):
        subnet.connect(sl=level).post_send(write(1))
    assert [frame[:2].hex() for frame in subnet.exchange()] == ["0002", "3022", "10f2"]
    assert subnet.counters() == {"port_xmit_discards": 2}


def test_local_and_global_packets_have_their_headers_and_vcrc(subnet):
    subnet.activate().connect().post_send(write(1))
    subnet.connect(dgid=PEER_GID, hop_limit=0, traffic_class=0x6A, flow_label=5).post_send(write(2))
    local, routed = subnet.exchange()
    assert local[:20].hex() == "00020001000a0007" + "0a40ffff0000045680000000"
    assert routed[:48] == bytes.fromhex("000300010014000766a0000500201b00") + OWN_GID + PEER_GID
    assert [frame[-2:] for frame in (local, routed)] == [vcrc(local[:-2]), vcrc(routed[:-2])]


@pytest.mark.parametrize(
    ("path", "route", "counter"),
    [
        ({}, {"dlid": 8}, "rx_drop_address"),
        ({}, {"slid": 2}, "rx_drop_source"),
        ({}, {"virtual_lane": 15}, "vl15_dropped"),
        ({}, {"virtual_lane": 4}, "rx_drop_malformed"),
        ({}, GLOBAL, "rx_drop_address"),
        ({"dgid": PEER_GID}, GLOBAL | {"dst": PEER_GID}, "rx_drop_address"),
        ({"dgid": PEER_GID}, GLOBAL | {"src": OWN_GID}, "rx_drop_source"),
    ],
    ids=["dlid", "slid", "vl15", "lane-not-operational", "stray-grh", "dgid", "sgid"],
)
def test_misdirected_packet_is_dropped(subnet, path, route, counter):
    subnet.activate(vls="30").connect(**path)
    assert subnet.inject(empty_write(), **route) == []
    assert subnet.counters() == {counter: 1}
    assert len(subnet.inject(empty_write(), **GLOBAL if path else {})) == 1


def test_bad_vcrc_and_bad_icrc_count_apart(subnet):
    subnet.activate().connect()
    frame = encode(Route(Framing.IB_LOCAL, slid=1, dlid=7), empty_write())
    damaged = frame[:20] + b"\x01" + frame[21:-2]
    assert subnet.exchange(damaged + frame[-2:], damaged + vcrc(damaged), frame[:-3]) == []
    assert subnet.counters() == {
        "rx_drop_vcrc": 1,
        "rx_icrc_encapsulated": 1,
        "rx_drop_malformed": 1,
    }


def test_lmc_gives_the_port_a_range_of_lids(subnet):
    subnet.activate(lid=8, lmc="02").connect()
    assert [len(subnet.inject(empty_write(), dlid=lid)) for lid in (7, 8, 11, 12)] == [0, 1, 1, 0]


def test_port_info_counts_key_violations_until_a_set_clears_them(subnet):
    subnet.activate().connect()
    subnet.inject(Packet(0x04, 0x11, 0, pkey=0x8123))
    assert subnet.manage(smp(GET, PORT_INFO))[108:114].hex() == "000000010000"
    subnet.set_port()
    assert subnet.manage(smp(GET, PORT_INFO))[108:114] == bytes(6)


def test_datagram_has_a_grh_only_if_it_was_sent_with_one(subnet):
    qp, region = subnet.activate().host.pd.create_qp(QpType.UD), subnet.host.pd.reg_mr(b"\xee" * 88)
    qp.to_rts(qkey=QKEY)
    qp.attach_mcast("ff12::1")
    qp.post_recv([RecvWR(sg_list=[region.sge(44, offset)]) for offset in (0, 44)])
    subnet.inject(Packet(0x64, 0x11, 0, b"near", deth=Deth(QKEY, 9)), service_level=3)
    group = GLOBAL | {"dst": bytes.fromhex("ff12" + "00" * 13 + "01")}
    for dlid in (8, 0xC001):
        subnet.inject(Packet(0x64, 0xFF_FFFF, 0, b"afar", deth=Deth(QKEY, 9)), dlid=dlid, **group)
    origins = [(wc.byte_len, wc.wc_flags, wc.slid, wc.sl) for wc in qp.recv_cq.poll()]
    assert origins == [(44, WcFlags.NONE, 1, 3), (44, WcFlags.GRH, 1, 0)]
    grh = bytes.fromhex("60000000001c1b40") + PEER_GID + group["dst"]
    assert region.read() == b"\xee" * 40 + b"near" + grh + b"afar"


def test_two_native_devices_move_data_over_a_lossy_link():
    fabric = Fabric()
    hosts = [fabric.add_host(device=native_device()) for _ in range(2)]
    for lid, host in enumerate(hosts, 1):
        for frame in activation_frames(lid):
            host.device.receive(frame)
    fabric.link(*hosts, loss=0.1, seed=1)
    near, far = (host.pd.create_qp() for host in hosts)
    for qp, dlid in [(near, 2), (far, 1)]:
        qp.to_rts(ah_attr=AHAttr(dlid=dlid), dest_qp_num=0x11, qp_access_flags=REMOTE_ACCESS)
    source, copy = near.pd.reg_mr(pattern(20_000)), near.pd.reg_mr(20_000)
    sink = far.pd.reg_mr(20_000, FULL_ACCESS)
    far.post_recv(RecvWR(sg_list=[sink.sge()]))
    near.post_send(
        [send(1, source.sge()), read(2, copy.sge(), remote_addr=sink.addr, rkey=sink.rkey)]
    )
    assert [wc.status.name for wc in near.send_cq.wait(2)] == ["SUCCESS", "SUCCESS"]
    assert copy.read() == pattern(20_000)


def test_activation_needs_a_unicast_lid():
    with pytest.raises(ValueError, match="0xc000"):
        activation_frames(0xC000)

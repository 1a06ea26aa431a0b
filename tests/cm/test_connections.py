from ipaddress import ip_address
from random import Random

import pytest

from goldwire.cm import CMEventType, CMState, ConnectionManager, ConnParam, RejectReason
from goldwire.cm.messages import Drep, Dreq, Rej, Rep, Req, Rtu, unpack_message
from goldwire.fabric import Fabric, RawPort
from goldwire.verbs import QpState, QpType, VerbsError, WaitTimeout, WcStatus
from goldwire.wire import Deth, Malformed, Packet, decode, encode
from tests.verbs.helpers import ALL_ACCESS, Pair, write

PORT = 7174
PERIOD_NS = 4096 << 8
REQUEST, CONNECT_ERROR, UNREACHABLE, REJECTED, ESTABLISHED, DISCONNECTED = CMEventType


def message_in(frame):
    try:
        return unpack_message(decode(frame).packet.payload)
    except Malformed:
        return None


class Ends(Pair):
    def __init__(self, max_retries=3, **options):
        super().__init__(**options)
        self.client, self.server = (
            ConnectionManager(host, response_timeout=8, max_retries=max_retries)
            for host in (self.a, self.b)
        )
        self.listener = self.server.listen(PORT)

    def request(self, param=None, qp_type=QpType.RC, port=PORT, **options):
        address = self.b.query_gid().gid
        return self.client.connect(self.a.pd.create_qp(qp_type), address, port, param, **options)

    def establish(self, qp_type=QpType.RC, **options):
        active = self.request(qp_type=qp_type, **options)
        passive = expect(self.server, REQUEST).id
        passive.accept(self.b.pd.create_qp(qp_type))
        expect(self.client, ESTABLISHED)
        expect(self.server, ESTABLISHED)
        return active, passive

    def lose(self, kind, times=1):
        return self.link.drop(where=lambda frame: isinstance(message_in(frame), kind), times=times)

    def messages(self):
        messages = (unpack_message(sent.packet.payload) for sent in self.sent)
        return [type(message) for message in messages if message]

    def assert_quiet(self):
        self.fabric.run(40 * PERIOD_NS)
        assert self.client.poll_events() == self.server.poll_events() == []

    def assert_carries_data(self, connection):
        sink = self.b.pd.reg_mr(4, ALL_ACCESS)
        connection.qp.post_send(write(None, sink, inline_data=b"data"))
        assert connection.qp.send_cq.wait()[0].status == WcStatus.SUCCESS
        self.fabric.run(10_000)
        assert sink.read() == b"data"


def expect(manager, event_type):
    event = manager.get_event()
    assert event.event_type == event_type
    return event


@pytest.mark.parametrize("qp_type", [QpType.RC, QpType.UC], ids=lambda kind: kind.name)
@pytest.mark.parametrize("addresses", [("192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2")])
def test_a_connection_is_set_up_used_and_torn_down(addresses, qp_type):
    ends = Ends(addresses=addresses)
    active, passive = ends.establish(qp_type, source_port=40_000)
    assert passive.peer_address == active.local_address == (ip_address(addresses[0]), 40_000)
    assert passive.local_address == active.peer_address == (ip_address(addresses[1]), PORT)
    ends.assert_carries_data(active)
    passive.disconnect()
    assert expect(ends.client, DISCONNECTED).id is active
    assert expect(ends.server, DISCONNECTED).id is passive
    active.disconnect()
    ends.assert_quiet()
    assert active.qp.state == passive.qp.state == QpState.ERR
    assert ends.messages() == [Req, Rep, Rtu, Dreq, Drep]


def test_each_parameter_reaches_the_qp_that_it_is_for():
    ends = Ends()
    offer = ConnParam(
        private_data=b"question",
        responder_resources=2,
        initiator_depth=4,
        retry_count=3,
        rnr_retry_count=5,
        starting_psn=0x111,
    )
    active = ends.request(offer, path_mtu=2048, ack_timeout=9, traffic_class=0x68, source_port=3)
    request = expect(ends.server, REQUEST)
    assert request.listener is ends.listener
    assert request.private_data == b"question".ljust(56, b"\0")
    assert (request.param.responder_resources, request.param.initiator_depth) == (4, 2)
    answer = ConnParam(
        private_data=b"answer", responder_resources=3, rnr_retry_count=6, starting_psn=0x222
    )
    request.id.accept(ends.b.pd.create_qp(), answer)
    assert expect(ends.client, ESTABLISHED).private_data == b"answer".ljust(196, b"\0")
    ours, theirs = active.qp.query(), request.id.qp.query()
    assert (ours.rq_psn, ours.sq_psn) == (theirs.sq_psn, theirs.rq_psn) == (0x111, 0x222)
    assert (ours.max_rd_atomic, ours.max_dest_rd_atomic, ours.rnr_retry) == (3, 2, 6)
    assert (theirs.max_rd_atomic, theirs.max_dest_rd_atomic, theirs.rnr_retry) == (2, 3, 5)
    for attr in (ours, theirs):
        assert (attr.path_mtu, attr.timeout, attr.retry_cnt) == (2048, 9, 3)
        assert (attr.ah_attr.traffic_class, attr.ah_attr.flow_label) == (0x68, 31 * 3 + PORT)


@pytest.mark.parametrize(
    ("lost", "expected"),
    [
        (Req, [Req, Req, Rep, Rtu, Dreq, Drep]),
        (Rep, [Req, Rep, Req, Rep, Rep, Rtu, Rtu, Dreq, Drep]),
        (Rtu, [Req, Rep, Rtu, Rep, Rtu, Dreq, Drep]),
        (Dreq, [Req, Rep, Rtu, Dreq, Dreq, Drep]),
        (Drep, [Req, Rep, Rtu, Dreq, Drep, Dreq, Drep]),
    ],
)
def test_a_lost_message_is_made_up_for(lost, expected):
    ends = Ends()
    ends.lose(lost)
    active, _ = ends.establish()
    ends.assert_carries_data(active)
    active.disconnect()
    expect(ends.client, DISCONNECTED)
    expect(ends.server, DISCONNECTED)
    ends.assert_quiet()
    assert ends.messages() == expected


def test_an_unanswered_request_ends_after_its_retries():
    ends = Ends()
    ends.lose(Req, times=None)
    active = ends.request()
    expect(ends.client, UNREACHABLE)
    assert ends.fabric.now_ns == 4 * PERIOD_NS
    assert ends.messages().count(Req) == 4
    assert ends.client.query_counters()["cm_tx_retries"] == 3
    assert (active.state, active.qp.state) == (CMState.CLOSED, QpState.ERR)


def test_an_unanswered_reply_ends_both_sides():
    ends = Ends()
    ends.lose(Rtu, times=None)
    ends.request()
    expect(ends.server, REQUEST).id.accept(ends.b.pd.create_qp())
    expect(ends.client, ESTABLISHED)
    assert expect(ends.server, UNREACHABLE).id.qp.state == QpState.ERR
    assert expect(ends.client, REJECTED).status == RejectReason.TIMEOUT
    assert ends.messages().count(Rep) == 4


def test_a_disconnect_ends_even_if_the_peer_is_gone():
    ends = Ends()
    active, _ = ends.establish()
    ends.link.close()
    active.disconnect()
    expect(ends.client, DISCONNECTED)


def test_disconnects_may_cross():
    ends = Ends()
    for connection in ends.establish():
        connection.disconnect()
    expect(ends.client, DISCONNECTED)
    expect(ends.server, DISCONNECTED)
    ends.assert_quiet()


def test_a_port_without_a_listener_is_rejected():
    ends = Ends()
    ends.listener.close()
    ends.request()
    assert expect(ends.client, REJECTED).status == 8
    ends.assert_quiet()


def test_a_listener_on_one_address_ignores_the_others():
    ends = Ends()
    ends.b.add_gid("192.0.2.3")
    ends.server.listen(99, address="192.0.2.3")
    ends.request(port=99)
    assert expect(ends.client, REJECTED).status == 8
    ends.client.connect(ends.a.pd.create_qp(), "192.0.2.3", 99)
    assert expect(ends.server, REQUEST).id.local_address == (ip_address("192.0.2.3"), 99)


def test_a_rejection_is_repeated_with_its_private_data():
    ends = Ends()
    ends.lose(Rej)
    ends.request()
    expect(ends.server, REQUEST).id.reject(b"busy")
    event = expect(ends.client, REJECTED)
    assert (event.status, event.private_data) == (28, b"busy".ljust(148, b"\0"))
    ends.assert_quiet()


def test_a_slow_server_sees_a_repeated_request_once():
    ends = Ends()
    ends.request()
    passive = expect(ends.server, REQUEST).id
    with pytest.raises(WaitTimeout):
        ends.server.get_event(timeout_ns=2 * PERIOD_NS + 10_000)
    assert ends.server.query_counters()["cm_rx_duplicates"] == 2
    passive.accept(ends.b.pd.create_qp())
    expect(ends.client, ESTABLISHED)


def test_a_withdrawn_request_cannot_be_accepted():
    ends = Ends()
    active = ends.request()
    passive = expect(ends.server, REQUEST).id
    active.close()
    assert expect(ends.server, REJECTED).id is passive
    with pytest.raises(VerbsError, match="no accept in state CLOSED"):
        passive.accept(ends.b.pd.create_qp())


def test_a_request_beyond_the_backlog_gets_in_on_a_retry():
    ends = Ends()
    ends.server.listen(99, backlog=1)
    ends.request(port=99)
    ends.request(port=99)
    ends.fabric.run(10_000)
    (first,) = ends.server.poll_events()
    first.id.reject()
    assert expect(ends.server, REQUEST).id is not first.id


def test_a_reused_qp_ends_its_stale_connection():
    ends = Ends()
    active, passive = ends.establish()
    ends.lose(Dreq)
    active.disconnect()
    active.qp.modify(qp_state=QpState.RESET)
    ends.client.connect(active.qp, "192.0.2.2", PORT)
    ends.fabric.run(10_000)
    assert RejectReason.STALE_CONNECTION in [event.status for event in ends.client.poll_events()]
    assert expect(ends.server, DISCONNECTED).id is passive


def test_a_qp_that_is_closed_while_connecting_fails_both_sides():
    ends = Ends()
    ends.request().qp.close()
    expect(ends.server, REQUEST).id.accept(ends.b.pd.create_qp())
    expect(ends.client, CONNECT_ERROR)
    expect(ends.server, REJECTED)


@pytest.mark.parametrize("seed", range(4))
def test_many_connections_come_up_once_each_over_a_bad_link(seed):
    ends = Ends(max_retries=15, loss=0.15, duplication=0.1, reordering=0.1, seed=seed)
    actives = [ends.request() for _ in range(50)]
    established = []
    while len(established) < 50:
        event = ends.server.get_event()
        if event.event_type == REQUEST:
            event.id.accept(ends.b.pd.create_qp())
        else:
            assert event.event_type == ESTABLISHED
            established.append(event.id.qp.query().dest_qp_num)
    assert sorted(established) == [active.qp.qp_num for active in actives]
    assert [event.event_type for event in ends.client.poll_events()] == [ESTABLISHED] * 50
    ends.assert_quiet()


def test_damaged_messages_never_raise():
    recorded = Ends()
    recorded.establish()[0].disconnect()
    recorded.fabric.run(10_000)
    fabric, port, random = Fabric(), RawPort(), Random(1)
    host = fabric.add_host("192.0.2.2", mac=recorded.b.mac)
    fabric.link(host, port)
    server = ConnectionManager(host, response_timeout=8)
    server.listen(PORT)
    for _ in range(600):
        mad = bytearray(random.choice(recorded.sent).packet.payload)
        for _ in range(random.randrange(12)):
            mad[random.randrange(len(mad))] = random.randrange(256)
        length = random.choice([256, 256, 256, random.randrange(256)])
        packet = Packet(0x64, 1, 0, bytes(mad[:length]), deth=Deth(0x8001_0000, 1))
        port.send(encode(recorded.sent[0].route, packet))
        fabric.run(5000)
        for event in server.poll_events():
            event.id.close()
    counters = server.query_counters()
    assert counters["cm_rx_msgs"] == 600
    assert counters["cm_rx_dropped"] > 100


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ends: ends.server.listen(PORT), "already has a listener"),
        (lambda ends: ends.server.listen(70_000), "^port"),
        (lambda ends: ends.server.listen(1, address="192.0.2.9"), "not an address of this port"),
        (lambda ends: ends.request(ConnParam(private_data=bytes(57))), "room for 56 bytes"),
        (lambda ends: ends.request(ConnParam(initiator_depth=255)), "^initiator_depth"),
        (lambda ends: ends.request(ConnParam(retry_count=8)), "^retry_count"),
        (lambda ends: ends.request(path_mtu=1500), "^path_mtu"),
        (lambda ends: ends.request(qp_type=QpType.UD), "must be RC or UC"),
        (lambda ends: ends.client.connect(ends.b.pd.create_qp(), "192.0.2.2", 1), "this device"),
        (lambda ends: ends.client.connect(ends.connect()[0], "192.0.2.2", 1), "not RTS"),
        (lambda ends: ends.client.connect(ends.a.pd.create_qp(), "192.0.2.9", 1), "neighbour"),
        (lambda ends: ends.client.connect(ends.a.pd.create_qp(), "2001:db8::2", 1), "no address"),
        (lambda ends: ConnectionManager(ends.a), "qp_num 0x1 needs the table slot"),
    ],
)
def test_a_refused_call_sends_nothing(call, message):
    ends = Ends()
    with pytest.raises(VerbsError, match=message):
        call(ends)
    ends.assert_quiet()
    assert ends.sent == []


def test_a_refused_accept_can_be_tried_again():
    ends = Ends()
    ends.request()
    passive, qp = expect(ends.server, REQUEST).id, ends.b.pd.create_qp()
    with pytest.raises(VerbsError, match="for qp_type RC"):
        passive.accept(ends.b.pd.create_qp(QpType.UC))
    with pytest.raises(VerbsError, match="room for 196 bytes"):
        passive.accept(qp, ConnParam(private_data=bytes(197)))
    assert qp.state == QpState.RESET
    passive.accept(qp)
    expect(ends.client, ESTABLISHED)


def test_a_manager_gives_back_qp1_once_its_connections_are_over():
    ends = Ends()
    active, _ = ends.establish()
    with pytest.raises(VerbsError, match="in state ESTABLISHED"):
        ends.client.close()
    active.disconnect()
    expect(ends.client, DISCONNECTED)
    ends.client.close()
    ends.client = ConnectionManager(ends.a, seed=1)
    expect(ends.server, DISCONNECTED)
    ends.establish()

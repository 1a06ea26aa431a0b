"""The state table: which attributes each transition needs, allows and refuses."""

from itertools import pairwise

import pytest

from goldwire.verbs import (
    SGE,
    AHAttr,
    MigState,
    QPChanges,
    QpState,
    QpType,
    RecvWR,
    SendWR,
    VerbsError,
    connect_qps,
)
from tests.verbs.helpers import Pair

RESET, INIT, RTR, RTS, SQD, SQE, ERR = QpState
RC, UC, UD = QpType

PATH = AHAttr(dgid="192.0.2.2")
VALUES = {
    "en_sqd_async_notify": True,
    "pkey_index": 0,
    "port_num": 1,
    "qp_access_flags": 6,
    "qkey": 0x1234,
    "ah_attr": PATH,
    "alt_ah_attr": PATH,
    "path_mig_state": MigState.REARM,
    "path_mtu": 512,
    "dest_qp_num": 0x55,
    "rq_psn": 7,
    "sq_psn": 9,
    "max_rd_atomic": 2,
    "max_dest_rd_atomic": 2,
    "min_rnr_timer": 3,
    "timeout": 10,
    "retry_cnt": 4,
    "rnr_retry": 5,
}
PEER = "ah_attr path_mtu dest_qp_num rq_psn"
RUNNING = "cur_qp_state alt_ah_attr qp_access_flags path_mig_state"
DRAINED = "ah_attr alt_ah_attr qp_access_flags pkey_index path_mig_state"
TIMERS = "timeout retry_cnt rnr_retry max_rd_atomic"

# Required and optional attributes.
TABLE = {
    (UD, RESET, INIT): ("pkey_index port_num qkey", ""),
    (UC, RESET, INIT): ("pkey_index port_num qp_access_flags", ""),
    (RC, RESET, INIT): ("pkey_index port_num qp_access_flags", ""),
    (UD, INIT, INIT): ("", "pkey_index port_num qkey"),
    (UC, INIT, INIT): ("", "pkey_index port_num qp_access_flags"),
    (RC, INIT, INIT): ("", "pkey_index port_num qp_access_flags"),
    (UD, INIT, RTR): ("", "pkey_index qkey"),
    (UC, INIT, RTR): (PEER, "alt_ah_attr qp_access_flags pkey_index"),
    (RC, INIT, RTR): (
        f"{PEER} max_dest_rd_atomic min_rnr_timer",
        "alt_ah_attr qp_access_flags pkey_index",
    ),
    (UD, RTR, RTS): ("sq_psn", "cur_qp_state qkey"),
    (UC, RTR, RTS): ("sq_psn", RUNNING),
    (RC, RTR, RTS): (f"sq_psn {TIMERS}", f"{RUNNING} min_rnr_timer"),
    (UD, SQD, SQD): ("", "pkey_index qkey"),
    (UC, SQD, SQD): ("", DRAINED),
    (RC, SQD, SQD): ("", f"{DRAINED} port_num {TIMERS} max_dest_rd_atomic min_rnr_timer"),
    (UD, SQE, RTS): ("", "cur_qp_state qkey"),
    (UC, SQE, RTS): ("", "cur_qp_state qp_access_flags"),
}
for qp_type in QpType:
    TABLE[qp_type, RTS, SQD] = ("", "en_sqd_async_notify")
    for old in (RTS, SQD):
        TABLE[qp_type, old, RTS] = ("", TABLE[qp_type, RTR, RTS][1])
    for old in QpState:
        TABLE[qp_type, old, RESET] = ("", "")
        if old != RESET:
            TABLE[qp_type, old, ERR] = ("", "")
REACHABLE = [(kind, state) for kind in QpType for state in QpState if (kind, state) != (RC, SQE)]
LISTED = [(kind, old, new) for kind, old, new in TABLE if (kind, old) in REACHABLE]


def names(cell):
    return "-".join(member.name for member in cell)


def values(words, state):
    return {name: VALUES.get(name, state) for name in words.split()}


def qp_in(qp_type, state):
    qp = Pair().a.pd.create_qp(qp_type)
    way = [RESET, INIT, RTR, RTS][: min(state, RTS) + 1] + [state] * (state in (SQD, ERR))
    for old, new in pairwise(way):
        qp.modify(qp_state=new, **values(TABLE[qp_type, old, new][0], old))
    if state == SQE:
        qp.post_send(SendWR(sg_list=[SGE(0, 1, 0xBAD)], ah=PATH))
        qp.send_cq.wait()
    assert qp.state == state
    return qp


def assert_refused(qp, message, **changes):
    before = qp.query()
    with pytest.raises(VerbsError, match=message):
        qp.modify(**changes)
    assert qp.query() == before


@pytest.mark.parametrize("cell", LISTED, ids=names)
def test_a_transition_takes_exactly_its_attributes(cell):
    qp_type, old, new = cell
    required, optional = (values(words, old) for words in TABLE[cell])
    qp = qp_in(qp_type, old)
    for name in required:
        rest = {other: value for other, value in required.items() if other != name}
        assert_refused(qp, f"needs {name}$", qp_state=new, **rest)
    for name in QPChanges.__annotations__.keys() - required.keys() - optional.keys():
        assert_refused(qp, f"not take {name}$", qp_state=new, **required, **values(name, old))
    qp.modify(qp_state=new, **required, **optional)
    attr = qp.query()
    assert attr.qp_state == new
    for name in (required | optional).keys() - {"cur_qp_state", "en_sqd_async_notify"}:
        assert getattr(attr, name) == VALUES[name]


@pytest.mark.parametrize("start", REACHABLE, ids=names)
def test_an_unlisted_transition_is_refused(start):
    qp = qp_in(*start)
    for new in QpState:
        if (*start, new) not in TABLE:
            assert_refused(qp, f"from {start[1].name} to {new.name}", qp_state=new)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("path_mtu", 1500),
        ("path_mtu", 3),
        ("dest_qp_num", 1 << 24),
        ("rq_psn", -1),
        ("rq_psn", "7"),
        ("min_rnr_timer", 32),
        ("max_dest_rd_atomic", 256),
        ("pkey_index", 200),
        ("qp_access_flags", 0x100),
        ("ah_attr", "192.0.2.2"),
    ],
)
def test_an_illegal_value_is_refused_by_name(name, value):
    changes = values(TABLE[RC, INIT, RTR][0], INIT) | {name: value}
    assert_refused(qp_in(RC, INIT), f"^{name} must", qp_state=RTR, **changes)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (AHAttr(), "needs a dgid"),
        (AHAttr(dgid="nowhere"), "dgid must be an IP address"),
        (AHAttr(dgid="192.0.2.99"), "192.0.2.99 is no known neighbour"),
        (AHAttr(dgid="192.0.2.99", dmac="02:00"), "dmac must be"),
        (AHAttr(dgid="2001:db8::2"), "different IP versions"),
        (AHAttr(dgid="192.0.2.2", sgid_index=1), "sgid_index 1 names an empty entry"),
    ],
)
def test_a_path_that_leads_nowhere_is_refused(path, message):
    changes = values(TABLE[UC, INIT, RTR][0], INIT) | {"ah_attr": path}
    assert_refused(qp_in(UC, INIT), message, qp_state=RTR, **changes)


def test_a_wrong_current_state_is_refused():
    assert_refused(qp_in(RC, RTS), "cur_qp_state .* is in RTS", cur_qp_state=SQD)


@pytest.mark.parametrize("state", [RESET, INIT, RTR], ids=lambda state: state.name)
def test_post_send_is_refused_before_rts(state):
    with pytest.raises(VerbsError, match=f"no post_send in {state.name}"):
        qp_in(RC, state).post_send(SendWR())


def test_post_recv_is_refused_in_reset():
    with pytest.raises(VerbsError, match="no post_recv in RESET"):
        qp_in(RC, RESET).post_recv(RecvWR())


def test_a_refused_bring_up_takes_no_step():
    qp = qp_in(RC, RESET)
    with pytest.raises(VerbsError, match="retry_cnt"):
        qp.to_rts(ah_attr=PATH, dest_qp_num=5, retry_cnt=8)
    with pytest.raises(VerbsError, match="takes qkey"):
        qp.to_rts(ah_attr=PATH, dest_qp_num=5, qkey=1)
    assert qp.state == RESET


def test_a_refused_connection_moves_neither_qp(pair):
    ours, theirs = pair.a.pd.create_qp(), pair.b.pd.create_qp()
    theirs.to_init()
    theirs.modify(qp_state=ERR)
    with pytest.raises(VerbsError, match="in ERR"):
        connect_qps(ours, theirs)
    assert ours.state == RESET


def test_connecting_crosses_the_psns(pair):
    ours, theirs = pair.connect(attributes={"sq_psn": 5, "rq_psn": 900})
    assert (theirs.query().rq_psn, theirs.query().sq_psn) == (5, 900)
    assert ours.query().dest_qp_num == theirs.qp_num


def test_migrating_puts_the_alternate_path_to_use(pair):
    ours, _ = pair.connect(UC)
    ours.modify(alt_ah_attr=AHAttr(dgid="192.0.2.2", traffic_class=0x68))
    for state in (MigState.REARM, MigState.MIGRATED):
        ours.modify(path_mig_state=state)
        ours.post_send(SendWR())
        ours.send_cq.wait()
    assert [sent.route.traffic_class for sent in pair.sent] == [0, 0x68]

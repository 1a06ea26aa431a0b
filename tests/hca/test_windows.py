"""Type 2 memory windows: binding, use and invalidation."""

import pytest

from goldwire.verbs import SGE, WC, Access, WcFlags, WcOpcode, WcStatus, inc_rkey
from goldwire.wire import Reth
from tests.hca.packets import ack, bind, invalidate, nak, read_response, request, write

BINDABLE = Access.LOCAL_WRITE | Access.MW_BIND


class Bound:
    """A window for remote writes, on bytes 16 to 79 of a region that itself allows none."""

    def __init__(self, rig):
        self.rc, self.region = rig.connect(), rig.region(128, BINDABLE)
        self.key = inc_rkey(rig.window().rkey)
        self.rc.post(bind(1, self.key, self.region, Access.REMOTE_WRITE, offset=16))
        assert self.rc.completions() == [WC(1, WcStatus.SUCCESS, 0x11, WcOpcode.BIND_MW)]
        self.rc.expect_silence()

    def write(self, psn, offset=16, key=None):
        return request(0x0A, psn, b"data", reth=Reth(self.region.addr + offset, key or self.key, 4))


@pytest.fixture
def bound(rig):
    return Bound(rig)


def test_window_grants_what_its_region_does_not(bound):
    bound.rc.inject(bound.write(100, offset=16), bound.write(101, offset=76))
    bound.rc.expect(ack(100, msn=1), ack(101, msn=2))
    assert bound.region.read() == bytes(16) + b"data" + bytes(56) + b"data" + bytes(48)


@pytest.mark.parametrize(
    "trespass",
    [
        lambda bound: bound.write(100, offset=15),
        lambda bound: bound.write(100, offset=77),
        lambda bound: bound.write(100, key=bound.key - 1),
        lambda bound: bound.write(100, key=bound.region.rkey),
        lambda bound: request(0x0C, 100, reth=Reth(bound.region.addr + 16, bound.key, 4)),
    ],
    ids=["below", "above", "old-tag", "regions-key", "read"],
)
def test_window_grants_nothing_else(bound, trespass):
    bound.rc.inject(trespass(bound))
    bound.rc.expect(nak(0x62, 100))
    assert bound.region.read() == bytes(128)


def test_window_serves_only_the_qp_that_bound_it(rig, bound):
    other = rig.connect()
    other.inject(bound.write(100))
    other.expect(nak(0x62, 100))


def test_window_key_is_no_lkey(bound):
    bound.rc.post(write(2, SGE(bound.region.addr + 16, 4, bound.key)))
    bound.rc.expect_completions((2, "LOC_PROT_ERR"))


def test_window_dies_with_its_region(bound):
    bound.region.close()
    bound.rc.inject(bound.write(100))
    bound.rc.expect(nak(0x62, 100))


def test_local_invalidate_frees_the_window_for_another_bind(bound):
    rc, key = bound.rc, inc_rkey(bound.key)
    rc.post(invalidate(2, bound.key), bind(3, key, bound.region, Access.REMOTE_READ))
    assert [wc.opcode for wc in rc.completions()] == [WcOpcode.LOCAL_INV, WcOpcode.BIND_MW]
    rc.inject(request(0x0C, 100, reth=Reth(bound.region.addr, key, 4)), bound.write(101))
    rc.expect(read_response(0x10, 100, bytes(4), msn=1), nak(0x62, 101, msn=1))


def test_send_with_invalidate_closes_the_window_and_reports_its_key(bound):
    rc = bound.rc
    rc.post_recv(2, bound.region.sge(4))
    rc.inject(request(0x17, 100, b"done", invalidate_key=bound.key), bound.write(101))
    rc.expect(ack(100, msn=1), nak(0x62, 101, msn=1))
    expected = WC(2, 0, 0x11, WcOpcode.RECV, 4, WcFlags.WITH_INV, invalidated_rkey=bound.key)
    assert rc.receives() == [expected]


@pytest.mark.parametrize("flaw", ["tag", "region", "other-qp"])
def test_send_with_a_bad_key_to_invalidate_fails_its_receive(rig, bound, flaw):
    rc = rig.connect() if flaw == "other-qp" else bound.rc
    key = {"tag": bound.key + 1, "region": bound.region.rkey}.get(flaw, bound.key)
    rc.post_recv(2, bound.region.sge(4))
    rc.inject(request(0x17, 100, b"done", invalidate_key=key))
    rc.expect(nak(0x62, 100))
    rc.expect_receives((2, "LOC_ACCESS_ERR"))
    assert bound.region.read() == bytes(128)


def test_bound_window_cannot_be_bound_again(bound):
    bound.rc.post(bind(2, inc_rkey(bound.key), bound.region, Access.REMOTE_READ), write(3))
    bound.rc.expect_completions((2, "MW_BIND_ERR"), (3, "WR_FLUSH_ERR"))


@pytest.mark.parametrize("flaw", ["tag", "region"])
def test_local_invalidate_needs_a_bound_windows_key(bound, flaw):
    bound.rc.post(invalidate(2, bound.key + 1 if flaw == "tag" else bound.region.lkey))
    bound.rc.expect_completions((2, "MW_BIND_ERR"))


@pytest.mark.parametrize(
    "flaw", ["no-mw-bind", "no-local-write", "range", "region-pd", "window-pd", "no-window"]
)
def test_bind_checks_window_region_and_range(rig, flaw):
    rc, window, foreign = rig.connect(), rig.window(), rig.host.alloc_pd()
    access = {"no-mw-bind": Access.LOCAL_WRITE, "no-local-write": Access.MW_BIND}.get(
        flaw, BINDABLE
    )
    region = (foreign if flaw == "region-pd" else rig.host.pd).reg_mr(64, access)
    if flaw == "window-pd":
        window = foreign.alloc_mw()
    if flaw == "no-window":
        window.close()
    rc.post(bind(1, inc_rkey(window.rkey), region, Access.REMOTE_WRITE, offset=flaw == "range"))
    rc.expect_completions((1, "MW_BIND_ERR"))
    assert rc.state == "ERR"


def test_bind_completes_in_order_and_a_rewind_does_not_repeat_it(rig):
    rc, region, key = rig.connect(), rig.region(), inc_rkey(rig.window().rkey)
    rc.post(write(1), bind(2, key, region, Access.REMOTE_READ), write(3))
    rc.inject(nak(0x60, 500))
    rc.expect_psns(500, 501, 500, 501)
    rc.expect_completions()
    rc.inject(ack(501))
    rc.expect_completions((1, "SUCCESS"), (2, "SUCCESS"), (3, "SUCCESS"))

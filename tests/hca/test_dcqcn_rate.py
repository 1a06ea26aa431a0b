"""The reaction point's rate, read from the device and held to the published equations."""

from random import Random

from goldwire.verbs import Dcqcn, QpState, QpType
from goldwire.wire import cnp
from tests.hca.dcqcn_equations import PublishedSender
from tests.hca.packets import write
from tests.hca.rig import TICK_NS

#: The bound that docs/congestion.md states, as a share of the line rate.
LARGEST_ERROR = 2e-4
PERIOD_TICKS = 14


class Follower:
    """Does the same to a QP and to the equations, and compares their rates after each event."""

    def __init__(self, rig, dcqcn):
        rig.host.set_dcqcn(dcqcn)
        self.rig, self.dcqcn = rig, dcqcn
        self.tested = rig.connect(QpType.UC, path_mtu=4096)
        self.equations = PublishedSender(dcqcn)
        self.worst_error = 0
        self._ticks_since_cnp = 0
        self._region = rig.region(4096)

    def cnp(self):
        self.tested.inject(cnp(0))
        self.equations.cnp()
        self._ticks_since_cnp = 0
        self.compare()

    def wait(self, ticks):
        fabric = self.rig.fabric
        fabric.run((fabric.now_ns // TICK_NS + ticks) * TICK_NS - fabric.now_ns)
        for _ in range(ticks):
            self._ticks_since_cnp += 1
            if self._ends(self.dcqcn.alpha_period_ns):
                self.equations.alpha_period_ends()
            if self._ends(self.dcqcn.increase_period_ns):
                self.equations.increase_period_ends()
        self.compare()

    def send_a_byte_period(self):
        self.tested.post(write(1, self._region.sge(self.dcqcn.increase_bytes - 82)))
        assert len(self.tested.sent()) == len(self.tested.completions()) == 1
        self.equations.byte_period_ends()
        self.compare()

    def compare(self):
        error = abs(self.tested.qp.query_rate_gbps() - self.equations.current)
        self.worst_error = max(self.worst_error, error / self.dcqcn.line_rate_gbps)
        assert self.worst_error < LARGEST_ERROR

    def _ends(self, period_ns):
        return self._ticks_since_cnp % -(-period_ns // TICK_NS) == 0


def test_first_cnp_halves_the_rate_and_each_period_halves_what_is_missing(rig):
    rig.host.set_dcqcn(Dcqcn(line_rate_gbps=40))
    rc, other = rig.connect(), rig.connect()
    assert rc.qp.query_rate_gbps() == 40
    rc.inject(cnp(0))
    rates = []
    for _ in range(4):
        rig.wait(PERIOD_TICKS * TICK_NS - TICK_NS)
        rates.append(rc.qp.query_rate_gbps())
        rig.wait(TICK_NS)
    assert rates == [20, 30, 35, 37.5]
    assert (other.qp.query_rate_gbps(), rig.counters()) == (40, {"rp_cnp_handled": 1})


def test_rate_follows_the_equations_with_the_published_parameters(rig):
    flow, random = Follower(rig, Dcqcn(line_rate_gbps=40)), Random(1)
    for _ in range(3):
        flow.cnp()
    for _ in range(60):
        flow.wait(random.choice([13, 14, 30, 80, 150, 300]))
        flow.cnp()
    assert flow.equations.alpha < 0.3
    print(f"worst error: {flow.worst_error:.1e} of the line rate")


def test_rate_follows_the_equations_through_byte_counter_and_hyper_increase(rig):
    dcqcn = Dcqcn(gain=1 / 16, alpha_period_ns=20_000, increase_bytes=2000, fast_recovery_steps=2)
    flow, random = Follower(rig, dcqcn), Random(2)
    for _ in range(8):
        flow.cnp()
        flow.cnp()
        for _ in range(random.randrange(3, 12)):
            flow.wait(random.randrange(2, 30))
            flow.send_a_byte_period()
    print(f"worst error: {flow.worst_error:.1e} of the line rate")


def test_rate_stays_between_the_floor_and_the_line_rate(rig):
    dcqcn = Dcqcn(min_rate_gbps=5, additive_step_gbps=30, fast_recovery_steps=1)
    flow = Follower(rig, dcqcn)
    for _ in range(6):
        flow.cnp()
    assert flow.tested.qp.query_rate_gbps() == 5
    flow.wait(30 * PERIOD_TICKS)
    assert flow.tested.qp.query_rate_gbps() == 100


def test_recovered_qp_needs_no_more_time_and_remembers_its_small_alpha(rig, device):
    flow = Follower(rig, Dcqcn(gain=1 / 2))
    flow.cnp()
    flow.wait(30 * PERIOD_TICKS)
    assert device.next_deadline_ns() is None
    flow.cnp()
    assert flow.tested.qp.query_rate_gbps() > 99.9
    flow.cnp()


def test_reset_returns_a_qp_to_the_line_rate_and_an_alpha_of_one(rig):
    rig.host.set_dcqcn(Dcqcn(gain=1 / 2))
    rc = rig.connect()
    rc.inject(cnp(0), cnp(0))
    rig.wait(3 * PERIOD_TICKS * TICK_NS)
    rc.move(QpState.RESET)
    assert rc.bring_up().qp.query_rate_gbps() == 100
    rc.inject(cnp(0))
    assert rc.qp.query_rate_gbps() == 50


def test_cnp_from_a_stranger_or_without_react_changes_no_rate(rig):
    rig.host.set_dcqcn(Dcqcn())
    rc = rig.connect()
    rc.inject(cnp(0), src=bytes([192, 0, 2, 9]))
    rig.host.set_dcqcn(Dcqcn(react=False))
    rc.inject(cnp(0))
    rig.host.set_dcqcn(Dcqcn())
    assert rc.qp.query_rate_gbps() == 100
    assert rig.counters() == {"rx_drop_source": 1, "rp_cnp_ignored": 1}

"""The C driver's cases, from the folder c, on the model and on the RTL."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from goldwire.driver import HostMemory
from goldwire.fabric import Fabric
from goldwire.firmware import build, run
from goldwire.hca import Hca, HcaConfig
from goldwire.hca.dcqcn import DCQCN_REGISTERS
from goldwire.regs.hca import EventType, Feature, QpState, WcStatus
from goldwire.verbs import Access, AHAttr, Dcqcn
from goldwire.wire import decode, default_flow_label, udp_source_port
from goldwire_tb.rtl_device import RtlDevice

SANITIZE = ["-fsanitize=undefined", "-fno-sanitize-recover"]
ERRORS = [status for status in WcStatus if status]
FAILS_THE_QP = {"QP_FATAL", "QP_REQ_ERR", "QP_ACCESS_ERR", "DEVICE_FATAL", "SRQ_ERR"}
PORT_DOWN, PORT_ACTIVE = 1, 4


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    sources = sorted(Path(__file__).parent.glob("c/*.c"))
    return build(sources, tmp_path_factory.mktemp("firmware") / "cases", flags=SANITIZE)


def model(**config):
    return Hca(HostMemory(), HcaConfig(**config))


def passes(program, case, parameter=0, *, hcas=None):
    hcas, fabric = hcas or [model(), model()], Fabric()
    fabric.link(*hcas)
    return run(program, hcas=hcas, fabric=fabric, arguments=[case, str(int(parameter))]) == 0


@pytest.fixture(params=["model", pytest.param("rtl", marks=pytest.mark.rtl)])
def hcas(request):
    with ExitStack() as stack:
        is_rtl = request.param == "rtl"
        yield [stack.enter_context(RtlDevice()) if is_rtl else model() for _ in range(2)]


@pytest.mark.parametrize(
    "case",
    [
        "every_rc_operation",
        "scattered_pages",
        "windows",
        "datagrams_to_qp1_over_ipv6_and_vlan",
        "only_solicited_messages_interrupt",
        "shared_receive_queue",
        "drain_and_resume",
        "marks_slow_the_sender_down",
        "recovery_loses_no_request",
        "unsignaled_successes_are_retired",
        "send_queue_error_keeps_receives",
        "reset_discards_only_its_own_completions",
    ],
)
def test_on_both(program, hcas, case):
    assert passes(program, case, hcas=hcas)


def test_rings_wrap(program, hcas):
    assert passes(program, "rings_wrap", 18, hcas=hcas)


@pytest.mark.parametrize(
    "case",
    [
        "multicast",
        "indices_wrap",
        "senseless_completion_is_reported",
        "bad_objects",
        "bad_attributes",
        "a_list_is_posted_whole_or_not_at_all",
        "dead_devices_end_in_errors",
    ],
)
def test_on_the_model(program, case):
    assert passes(program, case)


def test_an_unknown_case_fails(program):
    assert not passes(program, "unknown")


def test_tables_fill_and_are_used_again(program):
    hcas = [model(regions=16, pages=64), model()]
    assert passes(program, "tables_fill_and_are_used_again", hcas=hcas)


def test_dcqcn_defaults_are_those_of_the_python_driver(program):
    hcas, reference = [model(), model()], Fabric().add_host()
    reference.set_dcqcn(Dcqcn())
    assert passes(program, "default_dcqcn", hcas=hcas)
    for register in DCQCN_REGISTERS:
        assert hcas[0].read32(register.offset) == reference.device.read32(register.offset)


def test_missing_features_are_named(program):
    hcas = [model(features=Feature.RC_WRITE | Feature.EVENTS), model()]
    assert passes(program, "missing_features_are_named", hcas=hcas)


def test_c_writes_to_a_python_host_with_the_headers_that_it_asked_for(program):
    class Tapped(Hca):
        def receive(self, frame):
            frames.append(frame)
            super().receive(frame)

    frames, fabric, device = [], Fabric(), model()
    host = fabric.add_host("192.0.2.2", mac="02:00:00:00:00:02", device=Tapped(HostMemory()))
    fabric.link(device, host)
    target = host.pd.reg_mr(6, Access.LOCAL_WRITE | Access.REMOTE_WRITE, addr=0x5000)
    path = AHAttr(dgid="192.0.2.1", dmac="02:10:20:30:40:01")
    host.pd.create_qp(qp_num=9).to_rtr(ah_attr=path, dest_qp_num=0x12345, rq_psn=0xFFFFFE)

    arguments = ["write_to_python", str(target.rkey)]
    assert run(program, hcas=[device], fabric=fabric, arguments=arguments) == 0
    assert target.read() == b"from C"
    (frame,) = frames
    tos, ttl, source_port = frame[15], frame[22], int.from_bytes(frame[34:36])
    assert (tos, ttl, source_port) == (0x68, 17, udp_source_port(default_flow_label(0x12345, 9)))
    assert decode(frame).packet.psn == 0xFFFFFE


@pytest.mark.parametrize("side", ["send", "receive"])
@pytest.mark.parametrize("status", ERRORS, ids=lambda status: status.name)
def test_each_error_completion_can_be_injected_and_recovered_from(program, side, status):
    assert passes(program, f"injected_{side}_error", status)


@pytest.mark.parametrize("event", EventType, ids=lambda event: event.name)
def test_each_event_can_be_injected_with_its_effects(program, event, capfd):
    assert passes(program, "injected_event", event)
    qp_state, port_state = map(int, capfd.readouterr().out.split())
    assert qp_state == (QpState.ERR if event.name in FAILS_THE_QP else QpState.RTS)
    assert port_state == (PORT_DOWN if event is EventType.PORT_ERR else PORT_ACTIVE)


@pytest.mark.rtl
def test_the_rtl_takes_no_injection(program):
    with RtlDevice() as device:
        assert run(program, hcas=[device], arguments=["rtl_takes_no_injection"]) == 0

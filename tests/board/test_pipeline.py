"""The pipeline's board, at its pins: rules loaded by the command, and frames held to the model."""

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from goldwire.flow import Console, Pipeline
from goldwire_tb.board.peer import PEER_ADDRESS, PEER_MAC
from tests.board.command import BOARD_ADDRESS, BOARD_MAC, counters_in, run
from tools import CHECKOUT

pytestmark = pytest.mark.rtl
CORE = "flow"

REFLECT = """
flow create 0 ingress pattern eth / ipv4 / udp dst is 53 / end
    actions set_tp_dst port 5353 / port_id id 0 / end
flow create 0 ingress pattern eth / ipv4 / udp dst is 54 / end actions drop / end
"""


def datagram(port, payload):
    ip = IP(src=PEER_ADDRESS, dst=BOARD_ADDRESS)
    frame = Ether(dst=BOARD_MAC, src=PEER_MAC) / ip / UDP(sport=9, dport=port) / payload
    return bytes(frame).ljust(60, b"\0")


def modelled(rules, port, frame):
    pipeline = Pipeline()
    Console(pipeline).run(rules)
    return [emitted.data for emitted in pipeline.process(port, frame).emitted]


def test_loaded_rules_act_on_the_links_frames_and_outlive_the_command(simulated, tmp_path):
    (tmp_path / "reflect.rules").write_text(REFLECT)
    assert run("rules", tmp_path / "reflect.rules", port=simulated.port) == "2 rules loaded\n"
    (tmp_path / "typo.rules").write_text("flow create 0 ingress pattern ethh / end")
    assert "ethh" in run("rules", tmp_path / "typo.rules", port=simulated.port, status=2)

    for port in (53, 54, 55):
        simulated.send(datagram(port, bytes(range(101))))
    assert [frame.data for frame in simulated.settle()] == [datagram(5353, bytes(range(101)))]
    counts = counters_in(run("status", port=simulated.port))
    assert [counts[f"port 0 {fate}"] for fate in ("received", "sent", "upcalled")] == [3, 1, 1]
    assert sum(count for name, count in counts.items() if name.startswith("dropped")) == 1


def test_generated_frames_leave_inside_the_examples_tunnel(simulated):
    rules = CHECKOUT / "examples" / "vxlan.rules"
    report = run("rules", rules, "--watch", 1e-6, port=simulated.port)
    assert report.count(" 0  flow create") == 3
    options = ["--mac", PEER_MAC, "--count", 3, "--pipeline"]
    run("generate", PEER_ADDRESS, *options, port=simulated.port)
    sent = [frame.data for frame in simulated.settle()]
    inner = sent[0][50:]
    assert Ether(inner)[UDP].dport == 9
    assert sent == modelled(rules.read_text(), 1, inner) * 3


def test_a_rule_that_only_the_rtl_refuses_leaves_no_rules(simulated, tmp_path):
    (tmp_path / "down.rules").write_text("set link-down port 0\n")
    complaint = run("rules", tmp_path / "down.rules", port=simulated.port, status=2)
    assert "the cable decides" in complaint
    assert "now has no rules" in complaint

"""The manual's examples run, and it names all that is public."""

import re
from dataclasses import fields
from pathlib import Path

from goldwire import switch
from goldwire.switch.counters import Drop
from goldwire.telemetry import parse_report
from goldwire.verbs import RecvWR, SendWR, connect_qps

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_every_public_name_is_in_the_manual():
    spans = re.findall(r"`([^`\n]+)`", (DOCS / "switch.md").read_text())
    configs = [switch.Classifier, switch.Domain, switch.EcnMarking, switch.Pfc, switch.QueueConfig]
    model = switch.Switch(1)
    public = {*switch.__all__, *Drop, *model.counters()}
    public |= {name for name in dir(model) if not name.startswith("_")}
    public |= {field.name for config in configs for field in fields(config)}
    assert public <= set(re.findall(r"\w+", " ".join(spans)))


def test_the_switch_examples_run():
    names = {"Role": switch.Role}
    exec("".join(examples("switch.md")), names)
    assert len(names["switch"].pipeline.rules) == 2


def test_the_topology_example_reports_a_path():
    names = {}
    exec(examples("fabric.md")[1], names)
    sender, receiver = names["a"].pd.create_qp(), names["b"].pd.create_qp()
    connect_qps(sender, receiver)
    receiver.post_recv(RecvWR())
    sender.post_send(SendWR())
    sender.send_cq.wait()
    (report,) = map(parse_report, names["collector"].take())
    assert [hop.node for hop in report.block.hops] in ([1, 101, 2], [1, 102, 2])

"""A ladder diagram of the frames around a failure."""

from collections.abc import Sequence
from typing import NamedTuple

from goldwire.capture import Record
from goldwire.markup import Markup, element
from goldwire.wire.fields import describe
from goldwire.wire.opcodes import OPCODES
from goldwire_tb.agents import CYCLE_NS

_FRAMES_BEFORE, _FRAMES_AFTER = 14, 5
_MOST_RAILS = 5
_ENDS = ("eth.src", "eth.dst")
_OTHERS = "others"
_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 960, 290, 140, 34, 30
_ARROW_HEAD = 7
_SHOWN_FIELDS = {"vxlan.vni": "VNI", "bth.dest_qp": "QP", "bth.psn": "PSN", "aeth.syndrome": "AETH"}


class _Arrow(NamedTuple):
    record: Record
    source: str
    target: str
    label: str


def ladder(records: Sequence[Record], culprit: int | None) -> Markup:
    """`culprit` is the number of the frame that failed. Without one the last frames are shown."""
    centre = len(records) if culprit is None else culprit
    shown = records[max(centre - 1 - _FRAMES_BEFORE, 0) : centre + _FRAMES_AFTER]
    arrows = [_arrow(record) for record in shown]
    rails = _rails(arrows, culprit)
    height = _TOP + _ROW * (len(arrows) + 1)
    parts = []
    for name, x in rails.items():
        parts.append(element("text", name, x=x, y=_TOP - 14))
        parts.append(element("path", d=f"M{x} {_TOP - 6}V{height}", class_="grid"))
    for row, arrow in enumerate(arrows, 1):
        ends = [rails.get(end) or rails[_OTHERS] for end in (arrow.source, arrow.target)]
        is_culprit = arrow.record.number == culprit
        parts.append(_drawn(arrow, ends[0], ends[1], _TOP + _ROW * row, is_culprit))
    return element("svg", *parts, viewBox=f"0 0 {_WIDTH} {height}", class_="ladder", role="img")


def _rails(arrows: Sequence[_Arrow], culprit: int | None) -> dict[str, int]:
    """Where each address stands. Those of the failing frame come first, to be sure of a place."""
    ranked = sorted(arrows, key=lambda arrow: arrow.record.number != culprit)
    names = list(dict.fromkeys(end for arrow in ranked for end in (arrow.source, arrow.target)))
    if len(names) > _MOST_RAILS:
        names[_MOST_RAILS - 1 :] = [_OTHERS]
    gap = (_WIDTH - _LEFT - _RIGHT) // max(len(names) - 1, 1)
    return {name: _LEFT + gap * index for index, name in enumerate(names)}


def _drawn(arrow: _Arrow, start: int, end: int, y: int, is_culprit: bool) -> Markup:
    if start == end:
        end += 3 * _ARROW_HEAD
    back = end - _ARROW_HEAD if start < end else end + _ARROW_HEAD
    shape = f"M{start} {y}H{end}M{back} {y - 4}L{end} {y}L{back} {y + 4}"
    when = f"frame {arrow.record.number}, cycle {(arrow.record.time_ns or 0) // CYCLE_NS}"
    return element(
        "g",
        element("text", when, x=_LEFT - 120, y=y, class_="end"),
        element("text", arrow.label, x=(start + end) // 2, y=y - 7),
        element("path", d=shape, class_="line"),
        class_="slow" if is_culprit else "plain",
    )


def _arrow(record: Record) -> _Arrow:
    fields = {field.name.removeprefix("inner."): field for field in describe(record.data)}
    headers = [name.partition(".")[0] for name in fields if "." in name]
    words = [headers[-1].upper() if headers else "Runt"]
    if (opcode := fields.get("bth.opcode")) and opcode.value in OPCODES:
        words = [OPCODES[opcode.value].name]
    shown = [name for name in _SHOWN_FIELDS if name in fields]
    words += [f"{_SHOWN_FIELDS[name]} {fields[name].value}" for name in shown]
    source, target = (fields[end].text if end in fields else _OTHERS for end in _ENDS)
    return _Arrow(record, source, target, ", ".join([*words, f"{len(record.data)} B"]))

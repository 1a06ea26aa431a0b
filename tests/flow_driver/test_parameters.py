"""The parameters that gw_flow takes, and those that it refuses at elaboration."""

import pytest
from pyslang import DiagnosticEngine

from goldwire_tb.launcher import configuration
from tools.designs import NamedDesign, elaborate


def diagnostics(**changes):
    parameters = {**configuration("gw_flow", "small"), **changes}
    driver, compilation = elaborate(NamedDesign("gw_flow", "changed", parameters))
    errors = [found for found in compilation.getAllDiagnostics() if found.isError()]
    return DiagnosticEngine.reportAll(driver.sourceManager, errors)


@pytest.mark.parametrize(
    "changes",
    [
        {"DataW": 128, "Ports": 2, "SideExactRules": 64, "SideWildcardRules": 4},
        {"DataW": 256, "Ports": 16, "ParallelSearch": 1, "Stages": 3, "QueueDepth": 2},
    ],
)
def test_sizes_between_the_named_ones_elaborate(changes):
    assert diagnostics(**changes) == ""


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"DataW": 1024}, "DataW must be"),
        ({"Ports": 3}, "Ports must be"),
        ({"ExactRules": 300}, "must be powers of two"),
        ({"BufferBytes": 8192}, "BufferBytes must be"),
        ({"SideExactRules": 64}, "both kinds of rule"),
        ({"ParallelSearch": 1, "WildcardRules": 20}, "a multiple of 16"),
    ],
)
def test_an_illegal_size_is_named(changes, message):
    assert message in diagnostics(**changes)

"""Makes a cocotb test of each test of the kit."""

import atexit
import os
from contextlib import closing
from pathlib import Path
from typing import Any

import cocotb
import pytest
from cocotb.regression import TestGenerator
from cocotb.triggers import Timer, select

from goldwire.errors import InputError
from goldwire.text import duration_text
from goldwire_tb.conformance.adapter import Adapter, check_adapter
from goldwire_tb.conformance.case import Case
from goldwire_tb.conformance.cases import CASES
from goldwire_tb.conformance.core import Core
from goldwire_tb.conformance.declaration import Declaration
from goldwire_tb.conformance.failure import Nonconformance
from goldwire_tb.conformance.report import Report, Verdict
from goldwire_tb.conformance.wire import Wire

_CUT_SHORT = "the simulator or one of the adapter's tasks ended the test: see the simulator's log"


def conformance_tests(
    adapter: type[Adapter],
    declaration: Declaration,
    *,
    folder: str | os.PathLike[str] = "conformance",
) -> dict[str, TestGenerator]:
    """Return the kit's cocotb tests by name, for `globals().update` in a test module.

    The table, the JUnit file and the capture of each failure go into `folder`.
    """
    check_adapter(adapter, declaration)
    if all(case.unmet_needs(declaration) for case in CASES):
        raise InputError("the kit has no test for a core with this declaration")
    if not cocotb.is_simulation:  # as when pytest imports the module, which must cost no results
        return {}
    report = Report(CASES, declaration, Path(folder).resolve(), cocotb.RANDOM_SEED)
    atexit.register(lambda: print(report.table(), flush=True))
    return {case.name: _cocotb_test(case, adapter, declaration, report) for case in CASES}


def _cocotb_test(
    case: Case, adapter: type[Adapter], declaration: Declaration, report: Report
) -> TestGenerator:
    async def test(dut: Any) -> None:
        verdict, reason = report.results[case.name]
        if verdict is Verdict.NOT_SUPPORTED:
            pytest.skip(f"{verdict}: {reason}")
        report.record(case, Verdict.FAIL, _CUT_SHORT)  # which stands if nothing replaces it
        try:
            with closing(Wire(report.capture(case))) as wire:
                core = Core(adapter(dut), declaration, wire)
                await select(case.run(core, report.seed), _watch_for_hang(core))
        except Nonconformance as failure:
            report.record(case, Verdict.FAIL, str(failure))
            raise
        except Exception as error:
            report.record(case, Verdict.FAIL, f"{type(error).__name__}: {error}")
            raise
        report.record(case, Verdict.PASS)

    test.__doc__ = case.rule
    test.__module__ = __package__
    return cocotb.test(name=case.name)(test)


async def _watch_for_hang(core: Core) -> None:
    limit_ns = core.declaration.hang_limit_ns
    while True:
        call = core.latest_call
        await Timer(limit_ns, "ns", round_mode="ceil")
        if core.latest_call == call:
            raise Nonconformance(
                f"the core hangs: the adapter's {call[1]} has not returned "
                f"after {duration_text(limit_ns)} of simulated time"
            )

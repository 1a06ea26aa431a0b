"""The module that cocotb loads: the user's tests, each with a limit of simulated time."""

import ctypes
import gc
import signal
from importlib import import_module

from cocotb.regression import Test, TestGenerator

from goldwire_tb.launcher.context import RunContext

_PR_SET_PDEATHSIG = 1
_OBJECTS_PER_COLLECTION = 50_000


def _limited_tests(context: RunContext) -> dict[str, Test | TestGenerator]:
    members = vars(import_module(context.module)).items()
    tests = {name: test for name, test in members if isinstance(test, Test | TestGenerator)}
    for test in tests.values():
        if test.timeout is None and context.sim_limit_us is not None:
            test.timeout = (context.sim_limit_us, "us")
    return tests


# A simulator that outlived a killed launcher would write into the folder of the next run.
ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
# At its default pace, and with all that imports leave, the collector takes a tenth of a run.
gc.set_threshold(_OBJECTS_PER_COLLECTION)
globals().update(_limited_tests(RunContext.current()))
gc.freeze()

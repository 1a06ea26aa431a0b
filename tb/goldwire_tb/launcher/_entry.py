"""The module that cocotb loads: the user's tests, each with a limit of simulated time."""

from importlib import import_module

from cocotb.regression import Test, TestGenerator

from goldwire_tb.launcher.context import RunContext


def _limited_tests(context: RunContext) -> dict[str, Test | TestGenerator]:
    members = vars(import_module(context.module)).items()
    tests = {name: test for name, test in members if isinstance(test, Test | TestGenerator)}
    for test in tests.values():
        if test.timeout is None and context.sim_limit_us is not None:
            test.timeout = (context.sim_limit_us, "us")
    return tests


globals().update(_limited_tests(RunContext.current()))

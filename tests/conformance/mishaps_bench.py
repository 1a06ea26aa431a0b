"""The example's adapter, with another mishap in each test that runs."""

import os

import cocotb
from adapter import DECLARATION, ResponderAdapter
from cocotb.triggers import Event, Timer

from goldwire_tb.conformance import conformance_tests
from goldwire_tb.launcher import RunContext

_mishaps = iter(RunContext.current().settings["mishaps"])


class UnluckyAdapter(ResponderAdapter):
    async def reset(self):
        self.mishap = next(_mishaps)
        await super().reset()
        self.sink.pause = self.mishap == "silence"

    async def send_frame(self, frame):
        match self.mishap:
            case "hang":
                await Event().wait()
            case "exception":
                raise KeyError("a slip\x1b")
            case "failing task":
                cocotb.start_soon(self.fail_soon())
            case "crash":
                os.abort()
        await super().send_frame(frame)

    async def fail_soon(self):
        await Timer(100, "ns")
        raise AssertionError("a monitor objects")


globals().update(conformance_tests(UnluckyAdapter, DECLARATION, folder="unlucky"))

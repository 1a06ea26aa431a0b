"""cocotb tests that end in each way that the launcher must tell apart."""

import os
import time

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer

from goldwire_tb.launcher import RunContext


@cocotb.test()
async def passes(dut):
    await Timer(1, "ns")
    context = RunContext.current()
    assert dut.answer_o.value == context.settings["answer"]
    context.add_frames_compared(context.seed)


@cocotb.test()
async def fails(dut):
    raise AssertionError("a planned failure")


@cocotb.test()
async def crashes(dut):
    os.abort()


@cocotb.test()
async def exits_quietly(dut):
    os._exit(0)


@cocotb.test()
async def waits_for_ever(dut):
    Clock(dut.clk_i, 10, "ns").start()
    await RisingEdge(dut.never_o)


@cocotb.test()
async def stops_time(dut):
    time.sleep(60)

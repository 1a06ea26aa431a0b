"""cocotb tests that misbehave in real time."""

import os
import time
from pathlib import Path

import cocotb

from goldwire_tb.launcher import RunContext


@cocotb.test()
async def hangs(_dut):
    time.sleep(600)


@cocotb.test()
async def fails_with_markup(_dut):
    raise ValueError("<script>alert(1)</script>")


@cocotb.test()
async def waits_for_the_gate(_dut):
    """Seed 2 says who it is and stays until the file `open` is there. Every start is logged."""
    gate, seed = Path(os.environ["GATE"]), RunContext.current().seed
    with (gate / "starts").open("a") as starts:
        print(seed, file=starts)
    if seed == 2:
        (gate / "partial").write_text(f"{os.getpid()} {os.getppid()}")
        (gate / "partial").replace(gate / "waiting")
        while not (gate / "open").exists():
            time.sleep(0.05)

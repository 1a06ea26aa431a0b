"""What the pin-level agents that stand on cocotbext-axi share."""

import logging
import warnings
from typing import Any

from goldwire_tb.agents.harness import Agent


def silence(instance: Any) -> None:
    """cocotbext-axi logs every transfer and many warnings, which would bury a report."""
    warnings.filterwarnings("ignore", category=DeprecationWarning, module=r"cocotbext\.axi")
    logging.getLogger(f"cocotb.{instance._name}").setLevel(logging.ERROR)


async def stall_channels(agent: Agent, port: Any) -> None:
    """Apply the agent's stalls to each of the five channels of a master or slave."""
    write, read = port.write_if, port.read_if
    channels = (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel)
    while True:
        await agent.until_stalling()
        for channel in channels:
            channel.set_pause_generator(agent.pauses())
        await agent.until_stalling(False)
        for channel in channels:
            channel.clear_pause_generator()
            channel.pause = False

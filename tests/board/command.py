"""The installed `goldwire board`, run as a user runs it."""

import os
import re
import subprocess
import sys
from pathlib import Path

# A simulated board on a busy machine is some million times slower than a real one.
PATIENCE_S = 600
BOARD_ADDRESS = "192.0.2.2"
BOARD_MAC = "02:47:57:00:00:01"

_GOLDWIRE = Path(sys.executable).with_name("goldwire")


def start(*arguments, port=None):
    environment = {name: value for name, value in os.environ.items() if name != "GOLDWIRE_PORT"}
    line = [] if port is None else ["--port", str(port), "--timeout", str(PATIENCE_S)]
    command = [_GOLDWIRE, "board", *line, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, env=environment)


def finish(process, status=0):
    """Return what it printed: its report if it is to succeed, else its complaint."""
    try:
        report, complaint = process.communicate(timeout=PATIENCE_S)
    finally:
        process.kill()
    assert process.returncode == status, report + complaint
    assert "Traceback" not in complaint
    return complaint if status else report


def run(*arguments, port=None, status=0):
    return finish(start(*arguments, port=port), status)


def counters_in(report):
    return {name: int(count) for count, name in re.findall(r"^ +(\d+)  (.+)$", report, re.M)}

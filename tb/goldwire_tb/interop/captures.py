"""Holds the capture of a run to the wire checker, and to Wireshark's dissectors."""

import subprocess
from pathlib import Path

from goldwire.capture import CaptureReader
from goldwire.check import Checker, Severity
from goldwire_tb.interop.debian import require
from goldwire_tb.interop.errors import expect

# These guess at what an RDMA payload carries, and then find random bytes malformed.
_GUESSERS = {
    "--disable-protocol": "rpcordma smb_direct iser nvme-rdma smc lnet infiniband_sdp fcoib",
    "--disable-heuristic": "eth_over_ib mellanox_eoib",
}


def judge_capture(path: Path) -> int:
    """Fail on a violation, or on a frame that tshark misses or calls malformed.

    Return the number of RDMA packets. The checker's findings are left beside the capture.
    """
    require("tshark")
    checker = Checker()
    findings = [one for record in CaptureReader(path) for one in checker.feed_record(record)]
    findings += checker.finish()
    path.with_suffix(".findings.txt").write_text("".join(f"{one}\n" for one in findings))
    violations = [one for one in findings if one.severity is Severity.VIOLATION]
    expect(not violations, "\n".join([f"goldwire check fails {path}:", *map(str, violations[:3])]))

    command = ["tshark", "-n", "-r", str(path), "-T", "fields"]
    command += ["-e", "infiniband.bth.psn", "-e", "_ws.malformed"]
    command += [f"{flag}={name}" for flag, names in _GUESSERS.items() for name in names.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    expect(result.returncode == 0, f"tshark cannot read {path}: {result.stderr}")
    frames = [line.split("\t") for line in result.stdout.splitlines()]
    malformed = [number for number, (_, fault) in enumerate(frames, 1) if fault]
    expect(not malformed, f"tshark finds frames {malformed[:5]} of {path} malformed")
    seen = (len(frames), sum(bool(psn) for psn, _ in frames))
    expect(
        seen == (checker.frames, checker.rdma_packets),
        f"tshark sees {seen[0]} frames and {seen[1]} RDMA packets in {path}, "
        f"and the checker {checker.frames} and {checker.rdma_packets}",
    )
    return checker.rdma_packets

"""A private Open vSwitch: its own folder, dummy ports, no kernel module and no privileges."""

import json
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from goldwire.capture import CaptureReader
from goldwire_tb.interop import debian
from goldwire_tb.interop.child import child
from goldwire_tb.interop.errors import expect
from goldwire_tb.interop.guest.agent import PATIENCE_S
from goldwire_tb.interop.ovs.network import (
    LOCAL_MAC,
    PLAIN_PORTS,
    REMOTE_MAC,
    TUNNEL_ENDS,
    TUNNELS,
    UPLINK,
)
from goldwire_tb.launcher.cache import exclusive_folder
from goldwire_tb.paths import cache_root

_PROGRAMS = ["ovsdb-tool", "ovsdb-server", "ovs-vswitchd", "ovs-vsctl", "ovs-ofctl"]
_SCHEMA = "vswitch.ovsschema"
_PORTS = (UPLINK, *PLAIN_PORTS)
_BURST = 50  # a dummy port queues 100 frames, and loses the rest
_POLL_S = 0.02


class OpenVswitch:
    """The bridge `br0` has the plain ports and the tunnels, and `phy` has the uplink."""

    def __init__(self, programs: Path, folder: Path) -> None:
        self._programs, self._folder = programs, folder
        self._environment = {
            f"OVS_{kind}DIR": str(folder) for kind in ("RUN", "LOG", "DB", "SYSCONF")
        }
        self._frames_in = 0
        self._frames_out = dict.fromkeys(_PORTS, 0)

    def set_flows(self, path: Path) -> None:
        self._run("ovs-ofctl", "-O", "OpenFlow13", "del-flows", "br0")
        self._run("ovs-ofctl", "-O", "OpenFlow13", "add-flows", "br0", str(path))
        # What its datapath has cached would outlive the rules for a moment.
        self._control("revalidator/wait")
        self._control("revalidator/purge")
        for _, remote in TUNNEL_ENDS.values():
            self._control("tnl/neigh/set", "phy", remote, REMOTE_MAC)

    def process(self, frames: Sequence[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
        """Send frames into ports, and return what came out of which."""
        for port in _PORTS:
            texts = [frame.hex() for into, frame in frames if into == port]
            for burst in (texts[at : at + _BURST] for at in range(0, len(texts), _BURST)):
                self._control("netdev-dummy/receive", f"p{port}", *burst)
                self._frames_in += len(burst)
                _wait(lambda: self._taken_in() == self._frames_in, "take in every frame")
        outputs = []
        for port in _PORTS:
            records = list(CaptureReader(self._folder / f"p{port}.pcap"))
            outputs += [(port, record.data) for record in records[self._frames_out[port] :]]
            self._frames_out[port] = len(records)
        return outputs

    def _start(self, stack: ExitStack, logs: Path) -> None:
        folder = self._folder
        self._run("ovsdb-tool", "create", str(folder / "conf.db"), str(self._programs / _SCHEMA))
        isolated = ["--enable-dummy", "--disable-system", "--disable-system-route"]
        for name, options in [
            ("ovsdb-server", [f"--remote=punix:{folder}/db.sock", str(folder / "conf.db")]),
            ("ovs-vswitchd", isolated),
        ]:
            command = self._command(name, f"--unixctl={folder}/{name}.ctl", *options)
            stack.enter_context(child(command, logs / f"{name}.log", self._environment))
            _wait((folder / f"{name}.ctl").exists, f"start: see {logs}/{name}.log")
        self._run("ovs-vsctl", "--retry", *" -- ".join(self._layout()).split())
        self._socket = stack.enter_context(socket.socket(socket.AF_UNIX))
        self._socket.settimeout(PATIENCE_S)
        self._socket.connect(str(folder / "ovs-vswitchd.ctl"))
        for version, prefix in ((4, 24), (6, 64)):
            local = f"{TUNNEL_ENDS[version][0]}/{prefix}"
            self._control(f"netdev-dummy/ip{version}addr", "phy", local)
            self._control("ovs/route/add", local, "phy")
        self._run("ovs-ofctl", "add-flow", "phy", "in_port=LOCAL,actions=1")
        self._run("ovs-ofctl", "add-flow", "phy", "in_port=1,actions=LOCAL")
        # By default it hides the ports of a first fragment.
        self._run("ovs-ofctl", "set-frags", "br0", "nx-match")

    def _layout(self) -> Iterator[str]:
        yield "init"
        yield "set Open_vSwitch . other_config:vlan-limit=2"
        for bridge in ("br0", "phy"):
            yield f"add-br {bridge}"
            yield f"set Bridge {bridge} datapath_type=dummy fail-mode=secure"
        yield f"set Bridge phy other-config:hwaddr={LOCAL_MAC}"
        for port in _PORTS:
            yield f"add-port {'phy' if port == UPLINK else 'br0'} p{port}"
            yield f"set Interface p{port} type=dummy ofport_request={port or 1} mtu_request=9000"
            yield f"set Interface p{port} options:tx_pcap={self._folder}/p{port}.pcap"
        for tunnel in TUNNELS:
            remote = TUNNEL_ENDS[tunnel.ip_version][1]
            yield f"add-port br0 {tunnel.name}"
            yield f"set Interface {tunnel.name} type={tunnel.kind.removeprefix('nv')}"
            yield f"set Interface {tunnel.name} ofport_request={tunnel.ovs_port}"
            yield f'set Interface {tunnel.name} options:key=flow options:remote_ip="{remote}"'

    def _taken_in(self) -> int:
        """One thread forwards and answers, so a frame that is counted has been dealt with."""
        counts = re.findall(r": p\d .*\n *RX packets:(\d+)", self._control("dpctl/show", "-s"))
        return sum(map(int, counts))

    def _control(self, method: str, *parameters: str) -> str:
        """What ovs-appctl does, without a process for each frame."""
        self._socket.sendall(json.dumps({"id": 0, "method": method, "params": parameters}).encode())
        text = b""
        while True:
            data = self._socket.recv(1 << 16)
            expect(data, "ovs-vswitchd has stopped")
            text += data
            try:
                reply = json.loads(text)
            except json.JSONDecodeError:
                continue
            expect(not reply.get("error"), f"{method} failed: {reply.get('error')}")
            return str(reply["result"])

    def _command(self, name: str, *arguments: str) -> list[str]:
        loader = [str(self._programs / debian.LOADER), "--library-path", str(self._programs)]
        return [*loader, str(self._programs / name), *arguments]

    def _run(self, name: str, *arguments: str) -> None:
        result = subprocess.run(
            self._command(name, *arguments),
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )
        expect(result.returncode == 0, f"{name} failed: {result.stderr}")


@contextmanager
def open_vswitch(logs: Path) -> Iterator[OpenVswitch]:
    programs = _unpacked()
    logs.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        switch = OpenVswitch(programs, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        switch._start(stack, logs)
        yield switch


def _unpacked() -> Path:
    """Return a folder with the programs, all their libraries and the database's schema."""
    with exclusive_folder(cache_root() / "peers" / "openvswitch") as folder:
        if not (folder / _SCHEMA).exists():
            debian.require("readelf")
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                tree = Path(scratch)
                packages = debian.with_libraries(["openvswitch-switch", "openvswitch-common"])
                debian.unpack(packages, tree)
                files = {name: debian.find_program(tree, name) for name in _PROGRAMS}
                files |= debian.libraries_of(tree, files.values())
                for name, path in files.items():
                    shutil.copy(path, folder / name)
                next(tree.rglob(_SCHEMA)).rename(folder / _SCHEMA)
    return folder


def _wait(condition: Callable[[], bool], what: str) -> None:
    end = time.monotonic() + PATIENCE_S
    while not condition():
        expect(time.monotonic() < end, f"Open vSwitch did not {what}")
        time.sleep(_POLL_S)

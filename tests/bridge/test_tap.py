"""The bridge on a TAP device. Each test runs in a network namespace of its own."""

import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

UNSHARE = ["unshare", "--map-root-user", "--net"]
SET_UP = (
    "ip tuntap add tap0 mode tap && ip link set tap0 address 02:00:00:00:00:02 up"
    " && ip address add 192.0.2.2/24 dev tap0 && ip address add 2001:db8::2/64 dev tap0 nodad"
)
IMPORTS = """
import socket, subprocess
from goldwire.bridge import Bridge, BridgeError
from goldwire.verbs import AHAttr, QpType, RecvWR, SendWR, WrOpcode
from goldwire.wire import decode
"""


@pytest.fixture(scope="module")
def run_beside_tap():
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("needs unshare and ip")
    trial = subprocess.run([*UNSHARE, "sh", "-c", SET_UP], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"cannot make a TAP device in a namespace: {trial.stderr.strip()}")

    def run(program):
        shell = ["sh", "-c", f'{SET_UP} && exec "$@"', "sh"]
        command = [*UNSHARE, *shell, sys.executable, "-c", IMPORTS + dedent(program)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return run


@pytest.mark.parametrize(
    ("ours", "kernel", "family"),
    [("192.0.2.1", "192.0.2.2", "AF_INET"), ("2001:db8::1", "2001:db8::2", "AF_INET6")],
)
def test_the_kernel_and_the_bridge_find_each_other(run_beside_tap, ours, kernel, family):
    lines = run_beside_tap(f"""
        with Bridge() as bridge, socket.socket(socket.{family}, socket.SOCK_DGRAM) as udp:
            host, port = bridge.add_host("{ours}"), bridge.open_tap("tap0")
            seen = []
            bridge.link(host, port).tap(lambda time_ns, sender, frame: seen.append(frame))
            print(port.resolve("{kernel}", timeout_ns=10**11).hex(":"))
            subprocess.run(["ip", "neighbour", "flush", "dev", "tap0"], check=True)
            udp.sendto(b"from the kernel", ("{ours}", 9))
            ours = lambda: [frame for frame in seen if frame.endswith(b"from the kernel")]
            bridge.run_until(ours, 10**11)
            print(ours()[0][:6] == host.mac)
    """)
    assert lines == ["02:00:00:00:00:02", "True"]


def test_a_datagram_of_the_model_reaches_a_socket_of_the_kernel(run_beside_tap):
    lines = run_beside_tap("""
        with Bridge() as bridge, socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.bind(("192.0.2.2", 4791))
            host, port = bridge.add_host("192.0.2.1"), bridge.open_tap("tap0")
            bridge.link(host, port)
            port.resolve("192.0.2.2", timeout_ns=10**11)
            qp = host.pd.create_qp(QpType.UD)
            qp.to_rts()
            path = AHAttr(dgid="192.0.2.2")
            qp.post_send(SendWR(opcode=WrOpcode.SEND, inline_data=b"ping", ah=path, remote_qpn=5))
            received = []
            bridge.watch(udp, lambda: received.append(udp.recv(100)))
            bridge.run_until(lambda: received, 10**11)
            print(received[0][20:-4])
    """)
    assert lines == ["b'ping'"]


def test_a_device_that_cannot_be_used_is_reported(run_beside_tap):
    absent, loopback, busy, gone = run_beside_tap("""
        bridge = Bridge()
        bridge.open_tap("tap0")
        for name in ("tap1", "lo", "tap0"):
            try:
                bridge.open_tap(name)
            except BridgeError as error:
                print(error)
        subprocess.run(["ip", "link", "delete", "tap0"], check=True)
        try:
            bridge.run(10**11)
        except BridgeError as error:
            print(error)
    """)
    assert absent.startswith("there is no network device 'tap1': make it with `ip tuntap add")
    assert loopback.startswith("lo is no free TAP device")
    assert busy.startswith("tap0 is no free TAP device")
    assert gone.startswith("the TAP device tap0 has gone")

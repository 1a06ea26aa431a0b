"""Linux's own virtio_net driver on the rings of the model and of the RTL, through vhost-user.

The guest has two vNICs of one device, the second in a namespace of its own, and what one sends
the other receives. So Linux is the judge of every frame and checksum, at both ends.
"""

import re
import tempfile
import threading
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from goldwire.capture import write_pcap
from goldwire.vhost_user import SharedMemory, VhostUserServer
from goldwire.virtio import Feature, Virtio
from goldwire_tb.interop.captures import judge_capture
from goldwire_tb.interop.errors import expect
from goldwire_tb.interop.guest import Guest, boot
from goldwire_tb.interop.row import Row, Setting
from goldwire_tb.virtio import RtlVirtio

_MEMORY_MB = 256
_PAIRS = 2
_JUMBO_MTU = 9000
_POLL_S = 0.05
_PORTS = slice(34, 38)  # of TCP or UDP behind plain IPv4
_OPTIONAL = Feature.MRG_RXBUF | Feature.EVENT_IDX | Feature.INDIRECT_DESC | Feature.GUEST_CSUM
_FAR = "/usr/bin/ip netns exec far"

_BRING_UP = f"""
/usr/bin/ip link set eth1 netns far
ethtool -L eth0 combined {_PAIRS}
{_FAR} ethtool -L eth1 combined {_PAIRS}
/usr/bin/ip address add 192.0.2.1/24 dev eth0
/usr/bin/ip -n far address add 192.0.2.2/24 dev eth1
/usr/bin/ip link set eth0 mtu {_JUMBO_MTU} up
/usr/bin/ip -n far link set eth1 mtu {_JUMBO_MTU} up
"""


class _Loop(threading.Thread):
    """Serves both sockets, and hands each vNIC's frames to the other."""

    def __init__(self, device: Virtio | RtlVirtio, server: VhostUserServer) -> None:
        super().__init__(daemon=True)
        self.frames: list[bytes] = []
        self.counters: Counter[str] = Counter()
        self.failure: Exception | None = None
        self.is_wanted = True
        self._device = device
        self._server = server

    def run(self) -> None:
        try:
            while self.is_wanted:
                for sender, frame in self._server.poll(_POLL_S):
                    self.frames.append(frame)
                    self._device.receive(1 - sender, frame, zlib.crc32(frame[_PORTS]) % _PAIRS)
            for vnic in filter(None, map(self._server.vnic, (0, 1))):
                expect(vnic.fault is None, f"vNIC {vnic.number} needs a reset: {vnic.fault}")
                self.counters.update(vnic.counters())
        except Exception as error:  # which the row's own thread raises
            self.failure = error

    def finish(self) -> None:
        self.is_wanted = False
        self.join()
        if self.failure:
            raise self.failure


@contextmanager
def _back_end(side: str, sockets: list[Path]) -> Iterator[_Loop]:
    with ExitStack() as stack:
        device: Virtio | RtlVirtio
        if side == "rtl":
            # Linux changes its memory while the model would read it, so there is no lockstep.
            device = stack.enter_context(RtlVirtio(check=False))
        else:
            device = Virtio(SharedMemory(), vnics=2, pairs=_PAIRS)
        loop = _Loop(device, stack.enter_context(VhostUserServer(device, sockets)))
        loop.start()
        stack.callback(loop.finish)
        yield loop


def _qemu_arguments(sockets: list[Path]) -> list[str]:
    arguments = ["-object", f"memory-backend-memfd,id=ram,size={_MEMORY_MB}M,share=on"]
    arguments += ["-machine", "memory-backend=ram", "-smp", str(_PAIRS)]
    # The second has the simplest rings that there are. Without KVM, QEMU cannot give a
    # vhost-user device MSI-X vectors.
    options = ["", ",mrg_rxbuf=off,event_idx=off,indirect_desc=off,guest_csum=off"]
    for number, (path, more) in enumerate(zip(sockets, options, strict=True)):
        nic = f"virtio-net-pci,netdev=net{number},mq=on,vectors=0,romfile=,host_mtu={_JUMBO_MTU}"
        arguments += ["-chardev", f"socket,id=link{number},path={path}"]
        arguments += ["-netdev", f"vhost-user,id=net{number},chardev=link{number},queues={_PAIRS}"]
        arguments += ["-device", f"{nic},disable-legacy=on{more}"]
    return arguments


def _ping(guest: Guest) -> None:
    guest.run("until ping -c 1 -W 5 192.0.2.2; do :; done")
    for size in (1, 1472, _JUMBO_MTU - 28):
        report = guest.run(f"ping -A -c 5 -W 60 -s {size} 192.0.2.2")
        expect(" 5 packets received" in report and "DUP" not in report, report)


def _copy_file(guest: Guest, port: int) -> None:
    """Over TCP, from each side in turn and from each processor, which picks the queue."""
    near, far = ("", "192.0.2.1"), (_FAR, "192.0.2.2")
    (sender, _), (receiver, address) = (near, far) if port % 2 else (far, near)
    listener = guest.start(f"{receiver} nc -l -p {port} -e dd of=/copy")
    guest.run(f"until {receiver} netstat -ltn | grep -q :{port}; do usleep 20000; done")
    processor = f"taskset -c {port // 2 % _PAIRS}"
    guest.run(f"{sender} {processor} nc {address} {port} -e dd if=/original bs=64k status=none")
    listener.finish()
    guest.run("cmp /original /copy; rm /copy")


def _check_what_linux_used(guest: Guest) -> None:
    for place, nic, wanted in (("", "eth0", _OPTIONAL), (_FAR, "eth1", 0)):
        bits = guest.run(f"{place} cat /sys/class/net/{nic}/device/features").strip()
        features = int(bits[::-1], 2) & (_OPTIONAL | Feature.CSUM)
        expect(features == wanted | Feature.CSUM, f"{nic} negotiated the features {bits}")
        statistics = guest.run(f"{place} ethtool -S {nic}")
        kicks = re.findall(r"([rt]x)(\d)_kicks: (\d+)", statistics)
        expect(len(kicks) == 2 * _PAIRS and all(int(n) for *_, n in kicks), statistics)
        names, values = guest.run(f"{place} grep ^Tcp: /proc/net/snmp").splitlines()
        tcp = dict(zip(names.split(), values.split(), strict=True))
        expect(tcp["InCsumErrors"] == "0", f"{nic} received {tcp['InCsumErrors']} bad checksums")


def _run(side: str, kibibytes: int, setting: Setting) -> str:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        sockets = [Path(folder) / f"vnic{number}" for number in (0, 1)]
        loop = stack.enter_context(_back_end(side, sockets))
        stack.callback(lambda: write_pcap(setting.folder / "frames.pcap", enumerate(loop.frames)))
        guest = stack.enter_context(boot(setting.folder, _qemu_arguments(sockets)))
        guest.run("mkdir -p /run /var/run; /usr/bin/ip netns add far")
        guest.run(_BRING_UP)
        _ping(guest)
        # Unloading the driver stops the rings, and loading it starts them from nothing.
        guest.run("rmmod virtio_net; insmod /modules/*virtio_net*")
        guest.run(_BRING_UP)
        _ping(guest)
        guest.run(f"dd if=/dev/urandom of=/original bs=1k count={kibibytes}")
        for port in range(5001, 5009):
            _copy_file(guest, port)
        _check_what_linux_used(guest)
        loop.finish()
    judge_capture(setting.folder / "frames.pcap")
    counters = loop.counters
    expect(counters["tx_bytes"] > 8 * 1024 * kibibytes, f"the device counted only {counters}")
    expect(not counters["tx_malformed"], "the device found Linux's frames malformed")
    return f"{len(loop.frames):,} frames; ping, and 8 files of {kibibytes} KiB by TCP"


ROWS = [
    Row("virtio-model", partial(_run, "model", 1024)),
    Row("virtio-rtl", partial(_run, "rtl", 256)),
]

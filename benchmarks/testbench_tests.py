"""The cocotb tests behind `benchmarks.testbench`. Each times some rounds of prepared frames."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyuvm

from benchmarks.bare_script import ScriptRecorder
from benchmarks.cocotbext_streams import use_cocotbext_streams
from benchmarks.flow_traffic import flow_rule, udp_frame
from benchmarks.testbench import ROUNDS, SCRIPT_FILE, SECONDS_FILE
from goldwire.flow import Output
from goldwire.verbs import QP, RecvWR, SendWR, WcStatus, WrOpcode, connect_qps
from goldwire.wire import Aeth, Encoder, Framing, Opcode, Packet, Reth, Route
from goldwire.wire.syndrome import ACK_WITHOUT_CREDITS
from goldwire_tb.agents.harness import Agent
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.envs.hca_test import HcaTest
from goldwire_tb.flow.env import FlowTest
from goldwire_tb.launcher import RunContext
from goldwire_tb.sequences.hca_endpoint import FULL_ACCESS

_POLL_CYCLES = 128
_FLOWS = 64
_QPS = 16
_OVERHEADS = {Opcode.SEND_ONLY: 58, Opcode.WRITE_ONLY: 74}  # all headers and the ICRC
_OPCODE_AT = 42
_HCA_IP, _PEER_IP = bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2])
_HCA_MAC, _PEER_MAC = bytes.fromhex("020000000001"), bytes.fromhex("020000000002")


class _Timed(HarnessTest):
    """Leaves the CPU seconds of each round, and with the setting "record" the run's script."""

    def build_phase(self) -> None:
        use_cocotbext_streams()
        super().build_phase()
        self.length, self.frames = self.settings["length"], self.settings["frames"]
        self._seconds: list[float] = []
        self._recorder = ScriptRecorder(self.harness) if self.settings["record"] else None

    def start_of_simulation_phase(self) -> None:
        if self._recorder:
            inputs = [getattr(self.harness.dut, name) for name in self.settings["inputs"]]
            agents = [each for each in self.hierarchy if isinstance(each, Agent)]
            self._recorder.watch([*inputs, *(agent.instance.handle for agent in agents)])

    @contextmanager
    def timing(self) -> Iterator[None]:
        self._mark("begin")
        started = time.process_time()
        yield
        self._seconds.append(time.process_time() - started)
        self._mark("end")

    async def until(self, condition: Callable[[], object], what: str) -> None:
        await self.harness.until(condition, what, every=_POLL_CYCLES)

    def final_phase(self) -> None:
        folder = RunContext.current().folder
        (folder / SECONDS_FILE).write_text(json.dumps(self._seconds))
        if self._recorder:
            self._recorder.save(folder / SCRIPT_FILE)

    def _mark(self, verb: str) -> None:
        if self._recorder:
            self._recorder.add(verb)


@pyuvm.test()
class Pipeline(FlowTest, _Timed):
    """UDP frames of 64 flows, each of which an exact rule counts and forwards."""

    async def stimulate(self) -> None:
        env = self.env
        await env.install([env.model.create(flow_rule(n, [Output(1)])) for n in range(_FLOWS)])
        frames = [udp_frame(number % _FLOWS, self.length) for number in range(self.frames)]
        for _ in range(ROUNDS):
            with self.timing():
                await self._forward(frames)

    async def _forward(self, frames: list[bytes]) -> None:
        goal = self.report.frames_compared + len(frames)
        for frame in frames:
            self.env.sources[0].send(frame)
        await self.until(lambda: self.report.frames_compared == goal, "the frames")


@pyuvm.test()
class Hca(HcaTest, _Timed):
    """RC SENDs or WRITEs of one packet on 16 QPs, half of them each way. ACKs do not count."""

    under_pressure = False
    clean_link = True

    def program(self) -> None:
        self._opcode = Opcode[self.settings["opcode"]]
        self._payload = self.random.randbytes(self.length - _OVERHEADS[self._opcode])
        self._depth = self.frames // (2 * _QPS)
        self._connect()
        route = Route(Framing.ROCE_V2_IPV4, _PEER_IP, _HCA_IP, _PEER_MAC, _HCA_MAC, src_port=0xC000)
        self._peer = Encoder(route)
        for number in range(ROUNDS):
            self._round(range(number * self._depth, (number + 1) * self._depth))

    def _connect(self) -> None:
        host = self.fabric.add_host(".".join(map(str, _HCA_IP)), mac=_HCA_MAC, device=self.device)
        peer = self.fabric.add_host(".".join(map(str, _PEER_IP)), mac=_PEER_MAC)
        self._cq = host.create_cq(self.frames)
        self._source = host.pd.reg_mr(self._payload)
        self._target = host.pd.reg_mr(_QPS * len(self._payload), FULL_ACCESS)
        self._qps: list[QP] = []
        for _ in range(_QPS):
            qp = host.pd.create_qp(
                send_cq=self._cq, recv_cq=self._cq, max_send_wr=self._depth, max_recv_wr=self._depth
            )
            connect_qps(qp, peer.pd.create_qp(), path_mtu=2048, qp_access_flags=FULL_ACCESS)
            self._qps.append(qp)

    def _round(self, psns: range) -> None:
        requests = [self._request(index, psn) for psn in psns for index in range(_QPS)]
        self.env.bus.block_on(self.env.settle)
        aeth = Aeth(ACK_WITHOUT_CREDITS, psns.stop)
        acks = [
            self._peer.encode(Packet(Opcode.ACKNOWLEDGE, qp.qp_num, psns[-1], aeth=aeth))
            for qp in self._qps
        ]
        # The doorbells are posted writes, which reach the HCA only once the clock runs.
        is_send = self._opcode == Opcode.SEND_ONLY
        opcode = WrOpcode.SEND if is_send else WrOpcode.RDMA_WRITE
        work = SendWR(opcode=opcode, sg_list=[self._source.sge()])
        for qp in self._qps:
            qp.post_send([work] * self._depth)
        self.env.bus.block_on(self._exchange, requests, acks)
        completions = self._cq.wait(self.frames if is_send else self.frames // 2)
        assert all(completion.status == WcStatus.SUCCESS for completion in completions)
        assert self._target.read() == self._payload * _QPS

    def _request(self, index: int, psn: int) -> bytes:
        """A frame for one QP, and the receive if it needs one."""
        qp, size = self._qps[index], len(self._payload)
        place = self._target.sge(size, index * size)
        packet = Packet(self._opcode, qp.qp_num, psn, self._payload, ack_request=True)
        if self._opcode == Opcode.SEND_ONLY:
            qp.post_recv(RecvWR(sg_list=[place]))
        else:
            packet.reth = Reth(place.addr, self._target.rkey, size)
        return self._peer.encode(packet)

    async def _exchange(self, requests: list[bytes], acks: list[bytes]) -> None:
        env = self.env
        with self.timing():
            for frames in (requests, acks):
                for frame in frames:
                    env.rx.send(frame)
                await self.until(lambda: env.is_quiet, "the HCA to finish")
        sent = [frame for frame in env.take_frames() if frame[_OPCODE_AT] == self._opcode]
        assert [len(frame) for frame in sent] == [self.length] * len(requests)

"""The responder's cocotb test module: an adapter and a declaration, and the kit does the rest."""

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from goldwire.verbs import Access, WrOpcode
from goldwire_tb.conformance import Adapter, Connection, Declaration, Region, conformance_tests

QP_NUM = 0x123
REGION = Region(addr=0x7F00_0000_1000, rkey=0xC0FFEE)


class ResponderAdapter(Adapter):
    async def reset(self) -> None:
        dut = self.dut
        dut.bug_i.value = int(cocotb.plusargs.get("bug", 0))
        dut.rst_i.value, dut.connect_i.value = 1, 0
        Clock(dut.clk_i, 8, "ns", impl="gpi").start()
        await ClockCycles(dut.clk_i, 2)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "rx"), dut.clk_i)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "tx"), dut.clk_i)
        dut.rst_i.value = 0

    async def register(self, length: int, access: Access) -> Region:
        self.dut.region_address_i.value = REGION.addr
        self.dut.region_length_i.value = length
        self.dut.rkey_i.value = REGION.rkey
        return REGION

    async def read_memory(self, region: Region, offset: int, length: int) -> bytes:
        return bytes(int(self.dut.memory[at].value) for at in range(offset, offset + length))

    async def write_memory(self, region: Region, offset: int, data: bytes) -> None:
        for at, byte in enumerate(data, start=offset):
            self.dut.memory[at].value = byte
        await ClockCycles(self.dut.clk_i, 1)

    async def connect(self, connection: Connection) -> int:
        dut = self.dut
        dut.local_mac_i.value = int.from_bytes(connection.local_mac)
        dut.remote_mac_i.value = int.from_bytes(connection.remote_mac)
        dut.local_ip_i.value = int(connection.local_ip)
        dut.remote_ip_i.value = int(connection.remote_ip)
        dut.local_qpn_i.value = QP_NUM
        dut.remote_qpn_i.value = connection.dest_qp_num
        dut.first_psn_i.value = connection.rq_psn
        dut.log_mtu_i.value = connection.path_mtu.bit_length() - 1
        dut.connect_i.value = 1
        await ClockCycles(dut.clk_i, 2)
        dut.connect_i.value = 0
        return QP_NUM

    async def send_frame(self, frame: bytes) -> None:
        await self.source.send(frame)
        await self.source.wait()

    async def take_frames(self) -> list[bytes]:
        return [bytes(self.sink.recv_nowait()) for _ in range(self.sink.count())]


DECLARATION = Declaration(
    serves={WrOpcode.RDMA_WRITE, WrOpcode.RDMA_READ},
    path_mtus={256, 512, 1024},
    max_rd_atomic=4,
    latency_ns=10_000,
)

globals().update(conformance_tests(ResponderAdapter, DECLARATION))

"""Short ways to write the packets and work requests of a timeline."""

from goldwire.verbs import BindInfo, SendWR, WrOpcode
from goldwire.wire import Aeth, AtomicEth, Deth, Packet, Reth

QKEY = 0x1111_2222
PEER_QPN = 0x456
#: Where the device's own requests point. The test plays that memory.
FAR_ADDRESS = 0x7000_0000
FAR_KEY = 0xABCD


def pattern(length, start=0):
    """Bytes that are never zero and repeat at no power of two."""
    return bytes(1 + index % 251 for index in range(start, start + length))


def packet(opcode, psn, payload=b"", **fields):
    """A packet whose destination QP the rig fills in."""
    return Packet(opcode, 0, psn, payload, **fields)


def request(opcode, psn, payload=b"", **fields):
    return packet(opcode, psn, payload, ack_request=True, **fields)


def reth(region, length, offset=0):
    return Reth(region.addr + offset, region.rkey, length)


def far(length, offset=0):
    return Reth(FAR_ADDRESS + offset, FAR_KEY, length)


def write_only(psn, region, payload, offset=0):
    return request(0x0A, psn, payload, reth=reth(region, len(payload), offset))


def read_request(psn, region, length, offset=0):
    return request(0x0C, psn, reth=reth(region, length, offset))


def fetch_add(psn, region, addend, offset=0):
    return request(0x14, psn, atomic_eth=AtomicEth(region.addr + offset, region.rkey, addend))


def datagram(payload, *, opcode=0x64, psn=0, qkey=QKEY, **fields):
    return packet(opcode, psn, payload, deth=Deth(qkey, PEER_QPN), **fields)


def ack(psn, msn=0):
    return nak(0x1F, psn, msn)


def nak(syndrome, psn, msn=0):
    return packet(0x11, psn, aeth=Aeth(syndrome, msn))


def read_response(opcode, psn, payload, msn=0):
    return packet(opcode, psn, payload, aeth=None if opcode == 0x0E else Aeth(0x1F, msn))


def atomic_ack(psn, original, msn=0):
    return packet(0x12, psn, aeth=Aeth(0x1F, msn), atomic_ack=original)


def work(opcode, wr_id, *sg_list, **fields):
    fields = {"remote_addr": FAR_ADDRESS, "rkey": FAR_KEY} | fields
    return SendWR(opcode=opcode, wr_id=wr_id, sg_list=sg_list, **fields)


def write(wr_id, *sg_list, **fields):
    return work(WrOpcode.RDMA_WRITE, wr_id, *sg_list, **fields)


def send(wr_id, *sg_list, **fields):
    return work(WrOpcode.SEND, wr_id, *sg_list, **fields)


def read(wr_id, *sg_list, **fields):
    return work(WrOpcode.RDMA_READ, wr_id, *sg_list, **fields)


def add(wr_id, *sg_list, **fields):
    return work(WrOpcode.ATOMIC_FETCH_AND_ADD, wr_id, *sg_list, **fields)


def bind(wr_id, key, region, access, offset=0, length=64):
    info = BindInfo(region, region.addr + offset, length, access)
    return work(WrOpcode.BIND_MW, wr_id, rkey=key, bind_info=info)


def invalidate(wr_id, key):
    return work(WrOpcode.LOCAL_INV, wr_id, invalidate_rkey=key)

"""What the requester sends for each kind of work."""

from goldwire.verbs import SendFlags, WrOpcode
from goldwire.wire import IPV4_DONT_FRAGMENT, PSN_MASK
from goldwire_tb.conformance.case import PATH_MTUS, Cases, sent
from goldwire_tb.conformance.declaration import Capability
from goldwire_tb.conformance.failure import require, require_equal
from goldwire_tb.conformance.needs import (
    CONNECTED,
    IPV4,
    PIPELINING,
    RC,
    SENDS_DATA,
    at_least,
    capable,
    sends,
)
from goldwire_tb.conformance.operations import (
    ATOMICS,
    DATA_OPERATIONS,
    READ,
    SEND,
    SEND_INV,
    WRITE,
    WRITE_IMM,
)
from goldwire_tb.conformance.trial import Trial

cases = Cases(CONNECTED)

_FENCED = SendFlags.SIGNALED | SendFlags.FENCE
_FENCE = capable(Capability.FENCE)
_IPV4_FLAGS = slice(6, 8)
_TWO_ENTRIES = at_least("max_sge", 2)


@cases.add(each=sent(*DATA_OPERATIONS, SEND_INV))
async def requester_one_packet(trial: Trial, operation: WrOpcode) -> None:
    """A message that fits the path MTU is one Only packet, with its opcode's headers."""
    peer = await trial.as_requester()
    await peer.exchange(operation)


@cases.add(each=sent(*DATA_OPERATIONS, SEND_INV))
async def requester_many_packets(trial: Trial, operation: WrOpcode) -> None:
    """A long message is First, Middle and Last on consecutive PSNs, and a RETH has its length."""
    peer = await trial.as_requester()
    await peer.exchange(operation, peer.long + peer.mtu)
    await peer.exchange(operation)


@cases.add(SENDS_DATA, each=PATH_MTUS)
async def requester_path_mtu(trial: Trial, mtu: int) -> None:
    """First and Middle carry exactly the path MTU, and Last is never empty."""
    peer = await trial.as_requester(path_mtu=mtu)
    for length in (mtu, 2 * mtu, mtu + 64):
        await peer.exchange(length=length)


@cases.add(each=sent(WRITE, SEND, READ))
async def requester_zero_length(trial: Trial, operation: WrOpcode) -> None:
    """An empty message uses one PSN."""
    peer = await trial.as_requester()
    await peer.exchange(operation, 0)
    await peer.exchange(operation)


@cases.add(SENDS_DATA)
async def requester_icrc_covers_pad(trial: Trial) -> None:
    """A payload is padded to four bytes, PadCnt says by how many, and the ICRC covers them."""
    peer = await trial.as_requester()
    for length in (1, 2, 3, 61, peer.mtu - 1, peer.mtu + 1):
        await peer.exchange(length=length)


@cases.add(SENDS_DATA)
async def requester_any_alignment(trial: Trial) -> None:
    """A message may start at any address."""
    peer = await trial.as_requester()
    for misalignment in (1, 2, 7, 63):
        span = peer.memory.take(peer.mtu + 8, misalignment=misalignment)
        await peer.serve(await peer.post(length=span.length, spans=[span]))


@cases.add(SENDS_DATA)
async def requester_psn_wraps(trial: Trial) -> None:
    """PSN 0 follows PSN 0xFFFFFF."""
    peer = await trial.as_requester(sq_psn=PSN_MASK - 1)
    await peer.exchange(length=peer.long)
    await peer.exchange()


@cases.add(SENDS_DATA)
async def requester_back_to_back(trial: Trial) -> None:
    """Queued messages leave whole and in order, whatever their lengths."""
    peer = await trial.as_requester()
    works = [await peer.post(length=length) for length in (peer.long, 4, peer.mtu, 64)]
    for work in works:
        await peer.serve(work)


@cases.add(SENDS_DATA, _TWO_ENTRIES)
async def requester_gathers(trial: Trial) -> None:
    """A message is its gather entries in turn, and its length is their sum."""
    peer = await trial.as_requester()
    await peer.serve(await peer.post(length=peer.long, spans=peer.memory.take_unequal(peer.long)))


@cases.add(SENDS_DATA, at_least("max_qp", 2))
async def requester_interleaved_qps(trial: Trial) -> None:
    """Each QP has its own PSN and destination."""
    peers = [await trial.as_requester(), await trial.as_requester()]
    for _ in range(2):
        works = [await peer.post() for peer in peers]
        for peer, work in zip(peers, works, strict=True):
            await peer.serve(work)


@cases.add(SENDS_DATA)
async def requester_keeps_udp_source_port(trial: Trial) -> None:
    """The UDP source port is free, but constant for a connection."""
    peer = await trial.as_requester()
    await peer.exchange(length=peer.long)
    await peer.exchange()
    ports = sorted({seen.decoded.route.src_port for seen in peer.qp.history})
    require(len(ports) == 1, f"one connection used the source ports {ports}")


@cases.add(SENDS_DATA, IPV4)
async def requester_sets_dont_fragment(trial: Trial) -> None:
    """RoCEv2 over IPv4 sets DF."""
    peer = await trial.as_requester()
    await peer.exchange()
    for seen in peer.qp.history:
        flags = int.from_bytes(seen.decoded.network_header[_IPV4_FLAGS])
        require(flags & IPV4_DONT_FRAGMENT, f"{seen} has no DF")


@cases.add(SENDS_DATA, capable(Capability.PARTITIONS))
async def requester_sends_its_pkey(trial: Trial) -> None:
    """Packets carry the P_Key of their QP."""
    peer = await trial.as_requester(pkey=0x9234)
    await peer.exchange()


@cases.add(capable(Capability.SOLICITED), each=sent(SEND, WRITE_IMM))
async def requester_solicited(trial: Trial, operation: WrOpcode) -> None:
    """SE is set on the last packet of a solicited message, and on no other."""
    peer = await trial.as_requester()
    flags = SendFlags.SIGNALED | SendFlags.SOLICITED
    await peer.serve(await peer.post(operation, peer.long, flags=flags))
    await peer.exchange(operation)
    marks = [int(seen.packet.solicited) for seen in peer.qp.history if not seen.packet.aeth]
    require_equal("the list of the packets' SE bits", marks, [0, 0, 1, 0])


@cases.add(sends(READ))
async def requester_read(trial: Trial) -> None:
    """A READ is one request that uses a PSN for each response, and stores all their bytes."""
    peer = await trial.as_requester(sq_psn=PSN_MASK - 2)
    for length in (64, peer.long, peer.mtu, peer.mtu + 1, 3):
        await peer.exchange(READ, length)


@cases.add(sends(READ), _TWO_ENTRIES)
async def requester_read_scatters(trial: Trial) -> None:
    """A READ fills scatter entries of unequal size in turn."""
    peer = await trial.as_requester()
    await peer.serve(await peer.post(READ, peer.long, spans=peer.memory.take_unequal(peer.long)))


@cases.add(each=sent(*ATOMICS))
async def requester_atomic(trial: Trial, operation: WrOpcode) -> None:
    """Operands and result are big-endian on the wire. The result is stored in the core's order."""
    peer = await trial.as_requester()
    await peer.exchange(operation)
    await peer.exchange(operation)


@cases.add(sends(READ))
async def requester_keeps_read_depth(trial: Trial) -> None:
    """No more READs are outstanding than max_rd_atomic allows."""
    peer = await trial.as_requester(max_rd_atomic=1)
    first, second = await peer.start(READ), await peer.post(READ)
    await peer.expect_silence()
    await peer.finish(first)
    await peer.serve(second)


@cases.add(RC, sends(READ), SENDS_DATA, _FENCE)
async def requester_fence_waits_for_read(trial: Trial) -> None:
    """A fenced request waits until earlier READs are wholly answered."""
    peer = await trial.as_requester()
    read, fenced = await peer.start(READ, peer.long), await peer.post(flags=_FENCED)
    *early, last = peer.responses(read)
    await peer.send(*early)
    await peer.expect_silence()
    await peer.send(last)
    await peer.expect_success(read)
    await peer.serve(fenced)


@cases.add(RC, SENDS_DATA, _FENCE, PIPELINING)
async def requester_fence_ignores_other_work(trial: Trial) -> None:
    """A fenced request does not wait for earlier SENDs and WRITEs."""
    peer = await trial.as_requester()
    await peer.grant_credits()
    earlier, fenced = await peer.start(), await peer.post(flags=_FENCED)
    await peer.expect(*fenced.packets)
    await peer.finish(earlier)
    await peer.finish(fenced)

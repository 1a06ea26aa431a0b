"""The responder, given READs and atomics."""

from goldwire.verbs import WrOpcode
from goldwire.wire import PSN_MASK, psn_add
from goldwire_tb.conformance.case import PATH_MTUS, Cases, served
from goldwire_tb.conformance.failure import require, require_equal
from goldwire_tb.conformance.needs import RC, at_least, serves
from goldwire_tb.conformance.operations import ATOMICS, COMPARE_SWAP, FETCH_ADD, READ, WRITE
from goldwire_tb.conformance.trial import Trial
from goldwire_tb.layers import BTH

cases = Cases(RC)

_ALL_ONES = (1 << 64) - 1


@cases.add(serves(READ), each=PATH_MTUS)
async def responder_read_path_mtu(trial: Trial, mtu: int) -> None:
    """A READ is answered by Only, or by First, Middle and Last, on one PSN for each."""
    peer = await trial.as_responder(path_mtu=mtu)
    for length in (mtu, peer.long, 64):
        await peer.exchange(READ, length)


@cases.add(serves(READ))
async def responder_read_pads(trial: Trial) -> None:
    """A READ of any length and alignment is answered with its bytes and a pad under the ICRC."""
    peer = await trial.as_responder()
    for length in (1, 2, 3, peer.mtu + 1):
        span = peer.memory.take(length, misalignment=length % 8)
        await peer.deliver(await peer.message(READ, length, spans=[span]))


@cases.add(serves(READ))
async def responder_read_psn_wraps(trial: Trial) -> None:
    """The PSNs of READ responses wrap."""
    peer = await trial.as_responder(rq_psn=PSN_MASK)
    await peer.exchange(READ, peer.long)
    await peer.exchange(READ)


@cases.add(serves(READ))
async def responder_read_counts_once_in_msn(trial: Trial) -> None:
    """A READ counts once in the MSN, on acceptance or at its last response."""
    peer = await trial.as_responder()
    for count in (1, 2, 3):
        message = await peer.message(READ, peer.long)
        await peer.offer(*message.packets)
        for aeth in await peer.expect_read(message.psn, message.data):
            require(aeth.msn in (count - 1, count), f"READ number {count} has the MSN {aeth.msn}")


@cases.add(serves(READ), serves(WRITE))
async def responder_read_follows_write(trial: Trial) -> None:
    """A READ sees the WRITE just before it."""
    peer = await trial.as_responder()
    write = await peer.message(WRITE, peer.mtu)
    read = await peer.message(READ, peer.mtu, spans=write.spans)
    await peer.offer(*write.packets, *read.packets)
    await peer.expect_read(read.psn, write.data)
    await peer.expect_effects(write)


@cases.add(serves(READ), serves(WRITE))
async def responder_responses_keep_order(trial: Trial) -> None:
    """Responses leave in PSN order, so an ACK never passes the answer to a READ."""
    peer = await trial.as_responder()
    read, write = await peer.message(READ, 2 * peer.long), await peer.message(WRITE)
    await peer.offer(*read.packets, *write.packets)
    await peer.expect_response(read)
    await peer.expect_response(write)
    await peer.expect_effects(write)


@cases.add(serves(READ), at_least("max_rd_atomic", 2))
async def responder_reads_at_full_depth(trial: Trial) -> None:
    """As many READs as the QP's depth may be outstanding, and each gets its own answer."""
    peer = await trial.as_responder()
    depth = peer.qp.connection.max_rd_atomic
    reads = [await peer.message(READ, peer.mtu + 64) for _ in range(depth)]
    await peer.offer(*(read.packets[0] for read in reads))
    for read in reads:
        await peer.expect_response(read)


@cases.add(serves(READ))
async def responder_duplicate_read_reads_again(trial: Trial) -> None:
    """A duplicate READ is answered from memory as it is now."""
    peer = await trial.as_responder()
    read = await peer.exchange(READ, peer.long)
    fresh = trial.random.randbytes(peer.long)
    await read.spans[0].fill(fresh)
    await peer.repeat(*read.packets)
    await peer.expect_read(read.psn, fresh)
    await peer.exchange(READ)


@cases.add(serves(READ))
async def responder_resumed_read(trial: Trial) -> None:
    """A duplicate READ may start at any PSN of the original, and is answered from First or Only."""
    peer = await trial.as_responder()
    read = await peer.exchange(READ, peer.long)
    for skipped in (1, 2):
        read.packets[0][BTH].psn = psn = psn_add(read.psn, skipped)
        read.target.va += peer.mtu
        read.target.dlen -= peer.mtu
        await peer.repeat(*read.packets)
        await peer.expect_read(psn, read.data[skipped * peer.mtu :])
    await peer.exchange(READ)


@cases.add(serves(READ), serves(WRITE))
async def responder_duplicate_read_inside_write(trial: Trial) -> None:
    """A duplicate READ that arrives inside a WRITE is replayed, and the WRITE stays open."""
    peer = await trial.as_responder()
    read = await peer.exchange(READ)
    write = await peer.message(WRITE, peer.long)
    await peer.offer(write.packets[0])
    await peer.repeat(*read.packets)
    await peer.expect_response(read)
    await peer.deliver(write, start=1)


@cases.add(serves(WRITE), each=served(READ, FETCH_ADD))
async def responder_ack_never_stands_for(trial: Trial, operation: WrOpcode) -> None:
    """The ACK for a duplicate WRITE does not carry the PSN of a later READ or atomic."""
    peer = await trial.as_responder()
    write = await peer.exchange(WRITE)
    await peer.exchange(operation)
    await peer.repeat(*write.packets)
    await peer.expect_ack(write.psn)


@cases.add(serves(FETCH_ADD))
async def responder_fetch_add(trial: Trial) -> None:
    """FetchAdd returns the old value, adds modulo 2^64, and ignores its Compare field."""
    peer = await trial.as_responder()
    for original, addend in ((0x0102_0304_0506_0708, 0x10), (0xFFFF_FFFF, 1), (_ALL_ONES, 3)):
        await peer.deliver(await peer.atomic(FETCH_ADD, original, addend, compare=0x55))


@cases.add(serves(COMPARE_SWAP))
async def responder_compare_swap(trial: Trial) -> None:
    """CmpSwap returns the old value, and swaps only if all 64 bits are equal."""
    peer = await trial.as_responder()
    original = 0x0102_0304_0506_0708
    for difference in (0, 1, 1 << 63):
        compare = original ^ difference
        await peer.deliver(await peer.atomic(COMPARE_SWAP, original, 0xABCD, compare=compare))


@cases.add(each=served(*ATOMICS))
async def responder_duplicate(trial: Trial, operation: WrOpcode) -> None:
    """A duplicate atomic within the QP's depth gets the saved result, and is not executed."""
    peer = await trial.as_responder()
    atomics = [await peer.exchange(operation) for _ in range(peer.qp.connection.max_rd_atomic)]
    for atomic in atomics:
        await peer.repeat(*atomic.packets)
        await peer.expect_response(atomic)
    aeth = await peer.deliver(await peer.message(operation))
    require_equal("the MSN after the duplicates", aeth and aeth.msn, len(atomics) + 1)


@cases.add(serves(FETCH_ADD))
async def responder_unmatched_duplicate_atomic(trial: Trial) -> None:
    """A duplicate atomic with no saved result is dropped silently."""
    peer = await trial.as_responder()
    atomic = await peer.exchange(FETCH_ADD)
    atomic.packets[0][BTH].psn = psn_add(atomic.psn, -5)
    await peer.inject_void(*atomic.packets)
    await peer.expect_silence()
    await peer.exchange(FETCH_ADD)

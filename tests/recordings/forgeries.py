"""Every way of falsifying a recording in one place, by kind. Each is a function that edits it."""

from functools import partial

from goldwire.wire import PSN_MASK

NEXT_SYNDROME = {0x1F: 0x60, 0x60: 0x1F, 0x61: 0x62, 0x62: 0x63, 0x63: 0x61}


def _put(path, value, copy):
    place = copy.document
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value


def _change(number, fields, fix_icrc, copy):
    copy.change(number, fix_icrc=fix_icrc, **fields)


def _linux_sides(copy):
    return [side for side in "AB" if "memory" in copy.endpoint(side)]


def _linux_frames(copy):
    """A script's frames are no oracle: what it sends and Linux ignores cannot be known."""
    sides = _linux_sides(copy) or "AB"
    numbers = [entry["frame"] for entry in copy.document["frames"] if entry["from"] in sides]
    return [(number, copy.packet(number)) for number in numbers]


def hashes(copy):
    for side in _linux_sides(copy):
        digest = copy.endpoint(side)["memory"]["final_sha256"]
        other = digest[:-1] + ("1" if digest[-1] == "0" else "0")
        yield partial(_put, ["endpoints", side, "memory", "final_sha256"], other)


def final_states(copy):
    for side in _linux_sides(copy):
        other = "ERR" if copy.endpoint(side)["final_qp_state"] == "RTS" else "RTS"
        yield partial(_put, ["endpoints", side, "final_qp_state"], other)


def completions(copy):
    for side, entries in copy.document.get("completions", {}).items():
        for at, entry in enumerate(entries):
            yield partial(_put, ["completions", side], entries[:at] + entries[at + 1 :])
            yield partial(_put, ["completions", side], entries[: at + 1] + entries[at:])
            for status in ("SUCCESS", "WR_FLUSH_ERR", "REM_INV_REQ_ERR", "LOC_LEN_ERR"):
                if status != entry["status"]:
                    yield partial(_put, ["completions", side, at, "status"], status)
            for key, value in entry.items():
                if type(value) is int:
                    yield partial(_put, ["completions", side, at, key], value + 1)


def payloads(copy, fix_icrc=True):
    for number, packet in _linux_frames(copy):
        for at in {0, len(packet.payload) // 2, len(packet.payload) - 1} if packet.payload else ():
            payload = bytearray(packet.payload)
            payload[at] ^= 1
            yield partial(_change, number, {"payload": bytes(payload)}, fix_icrc)


def psns(copy, fix_icrc=True):
    if len(copy.frames) == 2 and copy.packet(1).dest_qp == 1:
        return  # QP1 is older than its recording, so its only MAD may have any PSN
    for number, packet in _linux_frames(copy):
        for step in (1, -1, 0x100):
            yield partial(_change, number, {"psn": packet.psn + step & PSN_MASK}, fix_icrc)


def acknowledgements(copy, fix_icrc=True):
    for number, packet in _linux_frames(copy):
        if aeth := packet.aeth:
            for syndrome in {aeth.syndrome ^ 1, NEXT_SYNDROME.get(aeth.syndrome, 0x1F)}:
                yield partial(_change, number, {"aeth": aeth._replace(syndrome=syndrome)}, fix_icrc)
            yield partial(_change, number, {"aeth": aeth._replace(msn=aeth.msn + 1)}, fix_icrc)


def other_headers(copy):
    for number, packet in _linux_frames(copy):
        changes = [{"dest_qp": packet.dest_qp + 1}, {"pkey": 0x7FFF}]
        if packet.reth:
            changes.append({"reth": packet.reth._replace(address=packet.reth.address + 8)})
        for name in ("immediate", "atomic_ack", "invalidate_key"):
            if getattr(packet, name) is not None:
                changes.append({name: getattr(packet, name) ^ 1})
        for fields in changes:
            yield partial(_change, number, fields, True)


def stale_icrcs(copy):
    for kind in (payloads, psns, acknowledgements):
        yield from kind(copy, fix_icrc=False)


KINDS = [
    hashes,
    final_states,
    completions,
    payloads,
    psns,
    acknowledgements,
    other_headers,
    stale_icrcs,
]

"""Holds a response to the request that it answers."""

from goldwire.check.findings import Finding, Rule
from goldwire.check.packet import Packet
from goldwire.check.reads import Read
from goldwire.check.requests import Requests
from goldwire.check.responses import Responses
from goldwire.wire import Aeth, Nak, Operation, psn_distance

_ATOMICS = (Operation.COMPARE_SWAP, Operation.FETCH_ADD)
_READ, _READ_RESPONSE = Operation.READ, Operation.READ_RESPONSE
_ACKNOWLEDGE = Operation.ACKNOWLEDGE


def wrong_kind(
    requests: Requests, position: int, request: Packet, response: Packet
) -> Finding | None:
    """Return what is wrong with the kind of a response that is no NAK."""
    asked, given = request.info.operation, response.info.operation
    if given is _ACKNOWLEDGE and request.info.has_payload:
        return None
    if given is _READ_RESPONSE and asked is _READ:
        return None
    if given is Operation.ATOMIC_ACKNOWLEDGE and asked in _ATOMICS:
        return None
    if not requests.is_surely_used(position):
        return None
    rule = Rule.ACK_FOR_READ if given is _ACKNOWLEDGE else Rule.RESPONSE_TYPE
    message = f"{response.name} answers the {request.info.name} in frame {request.frame}"
    return response.finding(rule, message)


def wrong_size(read: Read, position: int, response: Packet, path_mtu: int) -> Finding | None:
    """Judge whether a READ response carries its share, and ends the reply where it should."""
    objection = read.objection_to_response(position, response, path_mtu)
    if objection is None:
        return None
    message = f"{response.name} {objection} (frame {read.request.frame})"
    return response.finding(Rule.READ_RESPONSE, message)


def wrong_start(read: Read, position: int, responses: Responses, packet: Packet) -> Finding | None:
    """Judge whether a READ response is right to be, or not to be, the start of a reply."""
    index, previous = position - read.position, responses.latest
    follows = previous is not None and psn_distance(packet.psn, previous.psn) == 1
    continues = follows and previous is not None and not previous.info.ends
    about = f"the READ of frame {read.request.frame}"
    if packet.info.starts:
        if index and continues and responses.step_to(packet) == 1 and index not in read.resumed_at:
            message = f"{packet.name} starts a reply in the middle of {about}"
            return packet.finding(Rule.OPCODE_ORDER, message)
    elif not index and read.is_original:
        if not responses.closed_before(packet):  # or else `Responses` reports it
            message = f"{packet.name} starts the reply to {about}, so it must be First or Only"
            return packet.finding(Rule.OPCODE_ORDER, message)
    elif not continues and (not index or index in read.resumed_at):
        message = f"{packet.name} starts a resumed reply to {about}, so it should be First or Only"
        return packet.finding(Rule.READ_RESUME_OPCODE, f"{message} (Linux rxe does this)")
    return None


def doubtful_nak_code(request: Packet | None, nak: Packet, aeth: Aeth) -> Finding | None:
    """Warn where Linux rxe is known to send the wrong NAK."""
    if aeth.syndrome != Nak.REMOTE_OPERATIONAL:
        return None
    if request is None or request.info.operation is not Operation.SEND:
        return None
    message = (
        f"the SEND in frame {request.frame} may just be longer than its receive buffer: that calls "
        "for NAK 0x61, but Linux rxe sends 0x63"
    )
    return nak.finding(Rule.SEND_NAK_CODE, message)

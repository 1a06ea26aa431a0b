"""Tells a new connection on an old QPN from a jump in PSN within the old connection."""

from enum import Enum, auto

from goldwire.check.exchange import Exchange
from goldwire.check.packet import Packet
from goldwire.check.requests import FAR, Requests
from goldwire.check.resends import are_unrelated
from goldwire.check.responses import Responses
from goldwire.wire import Service, psn_distance

#: Longer than the ACK timeouts in common use.
_LONG_SILENCE_NS = 10_000_000_000
#: Responders acknowledge more often than once in this many packets.
_LARGE_STEP = 256


class Verdict(Enum):
    """What a request that is out of sequence belongs to."""

    SAME = auto()
    NEW = auto()
    #: The next response will tell: a new connection counts its MSN from 0 again.
    UNSURE = auto()


def judge_request(exchange: Exchange, packet: Packet) -> Verdict:
    """Judge a request that does not plainly follow the ones before."""
    requests, responses = exchange.requests, exchange.responses
    position = requests.position_of(packet.psn)
    if position == requests.next or requests.follows_read(position):
        return Verdict.SAME
    original = requests.request_at(position)
    if packet.src_port != requests.latest.src_port:
        return Verdict.NEW
    if original is None and abs(position - requests.next) > FAR:
        return Verdict.NEW
    if original and _runs_into_older_connection(requests, position, packet):
        return Verdict.NEW
    if not packet.info.starts:
        return Verdict.SAME
    if position < requests.first <= requests.acknowledged:
        return Verdict.NEW
    if position <= requests.first and _after_silence(requests.latest, packet):
        return Verdict.NEW
    if original and not requests.objection_to_resend(position, packet):
        return Verdict.SAME
    if responses and responses.has_failed:
        return Verdict.NEW
    if original and _cannot_be_a_resend(exchange, position, original, packet):
        return Verdict.NEW
    return Verdict.UNSURE if responses and responses.msn.peak else Verdict.SAME


def _cannot_be_a_resend(
    exchange: Exchange, position: int, original: Packet, packet: Packet
) -> bool:
    if packet.info.service is Service.UC:
        return True
    requests = exchange.requests
    is_known_unanswered = exchange.responses and position > max(
        requests.acknowledged, requests.first
    )
    return not is_known_unanswered and are_unrelated(original, packet)


def _runs_into_older_connection(requests: Requests, position: int, packet: Packet) -> bool:
    """Say whether requests that began below the first PSN seen now contradict what was seen."""
    began_below = requests.request_at(requests.first - 1) is not None
    return began_below and requests.objection_to_resend(position, packet) is not None


def confirms_new_connection(exchange: Exchange, response: Packet) -> bool:
    """Say whether a response answers the waiting requests with an MSN that has started again."""
    return answers_waiting(exchange, response) and _has_lower_msn(exchange.responses, response)


def answers_waiting(exchange: Exchange, response: Packet) -> bool:
    """Say whether a response is to the waiting requests, and not to the ones before them."""
    if not exchange.waiting:
        return False
    requests = exchange.requests
    start = min(requests.position_of(exchange.waiting[0].psn), requests.next + 1)
    return requests.position_of(response.psn) >= start


def starts_new_responses(responses: Responses, packet: Packet) -> bool:
    """Judge a response by its own kind alone, since its requests are not in the capture."""
    latest, step = responses.latest, responses.step_to(packet)
    if latest is None:
        return False
    if abs(step) > FAR:
        return True
    is_suspect = packet.src_port != latest.src_port or _after_silence(latest, packet)
    aeth = packet.aeth
    if step < 1 and (is_suspect or (aeth and aeth.msn <= 1 and _has_lower_msn(responses, packet))):
        return True
    return (is_suspect or abs(step) > _LARGE_STEP) and _has_lower_msn(responses, packet)


def _has_lower_msn(responses: Responses | None, packet: Packet) -> bool:
    aeth = packet.aeth
    if aeth is None or responses is None or responses.msn.peak is None:
        return False
    return psn_distance(aeth.msn, responses.msn.peak) < 0


def _after_silence(earlier: Packet, packet: Packet) -> bool:
    if earlier.time_ns is None or packet.time_ns is None:
        return False
    return abs(packet.time_ns - earlier.time_ns) > _LONG_SILENCE_NS

"""Tells a new connection on an old QPN from a jump in PSN within the old connection."""

from enum import Enum, auto

from goldwire.check.exchange import Exchange
from goldwire.check.packet import Packet
from goldwire.check.requests import FAR, Requests
from goldwire.check.resends import are_unrelated
from goldwire.check.responses import Responses, is_nak
from goldwire.check.timing import elapsed_ns, is_long_silence, is_pause, is_too_soon_to_reconnect
from goldwire.wire import Operation, Service, psn_distance

#: Responders acknowledge more often than once in this many packets.
_LARGE_STEP = 256
#: A wait is a pause only if it is this many times longer than the last response took.
_LATENCIES_PER_PAUSE = 10


class Verdict(Enum):
    """What a request that is out of sequence, or follows a pause, belongs to."""

    SAME = auto()
    NEW = auto()
    #: What comes next will tell: a new connection counts its MSN from 0 again.
    UNSURE = auto()


def judge_request(exchange: Exchange, packet: Packet) -> Verdict:
    """Judge a request that does not plainly follow the ones before."""
    requests, responses = exchange.requests, exchange.responses
    position = requests.position_of(packet.psn)
    may_restart = packet.info.starts and _follows_pause(exchange, packet)
    if _is_next(requests, position):
        return Verdict.UNSURE if may_restart and responses else Verdict.SAME
    if _is_out_of_reach(requests, position, packet):
        return Verdict.NEW
    if not packet.info.starts:
        return Verdict.SAME
    original = requests.request_at(position)
    if original and not requests.objection_to_resend(position, packet):
        return Verdict.UNSURE if may_restart and position <= requests.first else Verdict.SAME
    if responses and responses.has_failed:
        return Verdict.NEW
    if original and _cannot_be_a_resend(exchange, position, original, packet):
        return Verdict.NEW
    return Verdict.UNSURE if may_restart or (responses and responses.msn.peak) else Verdict.SAME


def confirms_new_connection(exchange: Exchange, response: Packet) -> bool:
    """Say whether a response answers the waiting requests with an MSN that has started again."""
    aeth, responses = response.aeth, exchange.responses
    if not (aeth and responses and answers_waiting(exchange, response)):
        return False
    requests, first = exchange.requests, exchange.waiting[0]
    fresh_msns = _fresh_msns(exchange.waiting, response)
    is_fresh = aeth.msn in fresh_msns
    if _is_next(requests, requests.position_of(first.psn)):
        counts_on = psn_distance(aeth.msn, responses.msn.peak or 0) in fresh_msns
        return is_fresh and not counts_on
    if _has_lower_msn(responses, response):
        return True
    # The old connection's count stands just where a new one's would, so the requests decide.
    differing = _differing_positions(exchange)
    if not (is_fresh and differing):
        return False
    rewrites_the_past = len(differing) > 1 and max(differing) <= requests.acknowledged
    return rewrites_the_past or _follows_pause(exchange, first)


def is_new_without_response(exchange: Exchange) -> bool:
    """Judge waiting requests that nothing has answered."""
    is_after_pause = _follows_pause(exchange, exchange.waiting[0])
    return is_after_pause and bool(_differing_positions(exchange))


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
    is_suspect = packet.src_port != latest.src_port or is_long_silence(latest, packet)
    if abs(step) > FAR or (is_suspect and step < 1):
        return True
    aeth = packet.aeth
    if aeth is None or not _has_lower_msn(responses, packet):
        return False
    if is_suspect or abs(step) > _LARGE_STEP:
        return True
    return aeth.msn <= max(step, 1) and (step < 1 or is_pause(latest, packet))


def _is_next(requests: Requests, position: int) -> bool:
    return position == requests.next or requests.follows_read(position)


def _is_out_of_reach(requests: Requests, position: int, packet: Packet) -> bool:
    """Say whether the old connection could not have sent a request, whatever it holds."""
    if packet.src_port != requests.latest.src_port:
        return True
    if requests.request_at(position) is None:
        if abs(position - requests.next) > FAR:
            return True
    elif _runs_into_older_connection(requests, position, packet):
        return True
    if not packet.info.starts or position > requests.first:
        return False
    is_before_answered = position < requests.first <= requests.acknowledged
    return is_before_answered or is_long_silence(requests.latest, packet)


def _runs_into_older_connection(requests: Requests, position: int, packet: Packet) -> bool:
    """Say whether requests that began below the first PSN seen now contradict what was seen."""
    began_below = requests.request_at(requests.first - 1) is not None
    return began_below and requests.objection_to_resend(position, packet) is not None


def _cannot_be_a_resend(
    exchange: Exchange, position: int, original: Packet, packet: Packet
) -> bool:
    if packet.info.service is Service.UC:
        return True
    requests = exchange.requests
    is_inside_read = position not in requests.history
    if is_inside_read and is_too_soon_to_reconnect(requests.latest, packet):
        return False
    last_answerable = max(requests.acknowledged, requests.first)
    is_known_unanswered = exchange.responses and position > last_answerable
    return not is_known_unanswered and are_unrelated(original, packet)


def _follows_pause(exchange: Exchange, packet: Packet) -> bool:
    request = exchange.requests.latest
    if not is_pause(request, packet):
        return False
    response = exchange.responses.latest if exchange.responses else None
    latency_ns = elapsed_ns(request, response or request) or 0
    return (elapsed_ns(request, packet) or 0) > _LATENCIES_PER_PAUSE * latency_ns


def _differing_positions(exchange: Exchange) -> set[int]:
    """Return where the waiting requests contradict the ones before them."""
    requests = exchange.requests
    placed = ((requests.position_of(packet.psn), packet) for packet in exchange.waiting)
    return {place for place, packet in placed if requests.objection_to_resend(place, packet)}


def _fresh_msns(waiting: list[Packet], response: Packet) -> set[int]:
    """Return the MSNs that a response could have if its connection began with these requests."""
    distances = {psn_distance(response.psn, one.psn) for one in waiting if one.info.ends}
    before = sum(distance > 0 for distance in distances)
    through = before + (0 in distances)
    if is_nak(response.aeth):
        return {before}
    if response.info.operation is Operation.READ_RESPONSE:
        return {through - 1, through}  # a READ may count only at its last response
    return {through}


def _has_lower_msn(responses: Responses, packet: Packet) -> bool:
    aeth, peak = packet.aeth, responses.msn.peak
    return aeth is not None and peak is not None and psn_distance(aeth.msn, peak) < 0

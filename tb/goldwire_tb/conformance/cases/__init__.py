"""The kit's tests. Their names are public, and docs/conformance.md lists them."""

from goldwire_tb.conformance.cases import (
    requester_completions,
    requester_messages,
    requester_recovery,
    responder_errors,
    responder_headers,
    responder_messages,
    responder_reads,
    responder_sequence,
    unreliable,
    with_model,
)

CASES = [
    *responder_messages.cases,
    *responder_sequence.cases,
    *responder_reads.cases,
    *responder_errors.cases,
    *responder_headers.cases,
    *requester_messages.cases,
    *requester_completions.cases,
    *requester_recovery.cases,
    *unreliable.cases,
    *with_model.cases,
]

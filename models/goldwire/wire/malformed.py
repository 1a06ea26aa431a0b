"""The one exception that decoding raises."""

from enum import Enum

from goldwire.errors import GoldwireError


class Reason(Enum):
    """Why bytes could not be decoded."""

    TRUNCATED = "the frame ends inside a header, or before its stated length"
    NOT_RDMA = "the frame is not RDMA traffic"
    BAD_IP_HEADER = "the IP or GRH header has a wrong version or header length"
    BAD_IP_CHECKSUM = "the IPv4 header checksum is wrong"
    IP_OPTIONS = "RoCEv2 does not allow IPv4 options"
    IP_FRAGMENT = "RoCEv2 does not allow IPv4 fragments"
    BAD_LENGTH = "the length fields disagree, or leave no room for the headers"
    BAD_VCRC = "the VCRC is wrong"
    BAD_ICRC = "the ICRC is wrong"
    BAD_VERSION = "the link or transport header version is not 0"
    BAD_PAD = "the pad count does not fit the payload"


class Malformed(GoldwireError):
    """Bytes that are not the header or packet they were decoded as."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return self.reason.value

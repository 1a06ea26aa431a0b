"""Why a rule is refused, in rte_flow's terms."""

import errno
from enum import IntEnum

from goldwire.errors import GoldwireError


class ErrorType(IntEnum):
    """The part of a rule that is at fault, numbered as `enum rte_flow_error_type`."""

    NONE = 0
    UNSPECIFIED = 1
    HANDLE = 2
    ATTR_GROUP = 3
    ATTR_PRIORITY = 4
    ATTR_INGRESS = 5
    ATTR_EGRESS = 6
    ATTR_TRANSFER = 7
    ATTR = 8
    ITEM_NUM = 9
    ITEM_SPEC = 10
    ITEM_LAST = 11
    ITEM_MASK = 12
    ITEM = 13
    ACTION_NUM = 14
    ACTION_CONF = 15
    ACTION = 16
    STATE = 17


class FlowError(GoldwireError):
    """A refused call, which has changed nothing.

    `code` is EINVAL (malformed), ENOTSUP (beyond this pipeline), EEXIST (a duplicate), ENOMEM
    (a full table) or ENOENT (no such rule). `cause` is the item or action at fault, if one is.
    """

    def __init__(
        self, kind: ErrorType, message: str, *, code: int = errno.EINVAL, cause: object = None
    ) -> None:
        super().__init__(message)
        self.type = kind
        self.code = code
        self.cause = cause

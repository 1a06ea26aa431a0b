"""What the scripted requester and the scripted responder share."""

from random import Random

from goldwire_tb.conformance.queue_pair import QueuePair

#: The length of a message when it does not matter.
SHORT = 64


class ScriptedPartner:
    def __init__(self, qp: QueuePair, random: Random, first_psn: int) -> None:
        self.qp = qp
        self.core = qp.core
        self.memory = qp.memory
        self.mtu = qp.connection.path_mtu
        #: The length of three packets, the last of them short.
        self.long = 2 * self.mtu + SHORT
        #: For the next message.
        self.psn = first_psn
        self._random = random

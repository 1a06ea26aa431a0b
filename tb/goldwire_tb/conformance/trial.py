"""One run of one test: its core, its memory and its partners, and the checks that end it."""

from dataclasses import replace
from ipaddress import ip_address
from random import Random
from typing import Any

from goldwire.errors import InputError
from goldwire.verbs import Access
from goldwire.wire import MULTICAST_QPN
from goldwire_tb.conformance.adapter import Connection
from goldwire_tb.conformance.core import Core
from goldwire_tb.conformance.memory import Memory
from goldwire_tb.conformance.model_partner import ModelPartner
from goldwire_tb.conformance.operations import RIGHTS
from goldwire_tb.conformance.queue_pair import QueuePair
from goldwire_tb.conformance.scripted_requester import ScriptedRequester
from goldwire_tb.conformance.scripted_responder import ScriptedResponder

_DEEPEST = 4  # of READs and atomics under way
_REGION_MTUS, _REGION_EXTRA = 8, 2048
_FIRST_PARTNER_QPN = 0x5A_C3_11


class Trial:
    """Keywords of the methods that connect a QP change fields of its `Connection`."""

    def __init__(self, core: Core, random: Random) -> None:
        self.core = core
        self.declaration = declaration = core.declaration
        self.timing = core.timing
        self.random = random
        #: The remote rights that the declared operations need.
        self.rights = Access.NONE
        for operation in declaration.serves:
            self.rights |= RIGHTS.get(operation, Access.NONE)
        self._memory: Memory | None = None
        self._partners: list[ScriptedRequester | ScriptedResponder | ModelPartner] = []

    async def register(self, mtu: int, *, without: Access = Access.NONE) -> Memory:
        """Make the test's one region. The first QP does so unless the test has."""
        length = _REGION_MTUS * mtu + _REGION_EXTRA
        access = Access.LOCAL_WRITE | self.rights & ~without
        self._memory = await Memory.register(self.core, length, access, self.random)
        return self._memory

    async def as_responder(self, **changes: Any) -> ScriptedRequester:
        """Connect a QP of the core to a scripted requester."""
        partner = ScriptedRequester(await self._connect(changes), self.random)
        self._partners.append(partner)
        return partner

    async def as_requester(self, **changes: Any) -> ScriptedResponder:
        """Connect a QP of the core to a scripted responder."""
        partner = ScriptedResponder(await self._connect(changes), self.random)
        self._partners.append(partner)
        return partner

    async def with_model(self, **changes: Any) -> ModelPartner:
        partner = ModelPartner(await self._connect(changes), self.random)
        self._partners.append(partner)
        return partner

    @staticmethod
    def addresses(local: str | None) -> dict[str, Any]:
        """The changes that put a connection on this address of the core's, next to its partner."""
        local_ip = ip_address(local or "")
        return {"local_ip": local_ip, "remote_ip": local_ip + (1 if int(local_ip) % 2 else -1)}

    async def finish(self) -> None:
        """Nothing may have happened that the test did not expect."""
        await self.core.pause()
        for partner in self._partners:
            partner.check_leftovers()
            await partner.qp.require_no_completion()
        if self._memory:
            await self._memory.check()
        self.core.wire.finish()

    async def _connect(self, changes: dict[str, Any]) -> QueuePair:
        connection = replace(self._usual_connection(), **changes)
        memory = self._memory or await self.register(connection.path_mtu)
        number = await self.core.call(self.core.adapter.connect, connection)
        if not isinstance(number, int) or not 0 <= number < MULTICAST_QPN:
            raise InputError(f"the adapter's connect must return a QP number, not {number!r}")
        return QueuePair(self.core, memory, connection, number)

    def _usual_connection(self) -> Connection:
        declaration = self.declaration
        mac = bytes.fromhex(declaration.mac.replace(":", ""))
        return Connection(
            qp_type=min(declaration.qp_types),  # RC, or else UC, or else UD
            local_mac=mac,
            remote_mac=mac[:-1] + bytes([mac[-1] ^ 0x03]),
            **self.addresses(declaration.ipv4 or declaration.ipv6),
            dest_qp_num=_FIRST_PARTNER_QPN + len(self._partners),
            sq_psn=self.random.getrandbits(24),
            rq_psn=self.random.getrandbits(24),
            path_mtu=min(declaration.path_mtus),
            qp_access_flags=self.rights,
            timeout=self.timing.long_timeout,
            max_rd_atomic=min(declaration.max_rd_atomic, _DEEPEST),
            qkey=self.random.getrandbits(31),
        )

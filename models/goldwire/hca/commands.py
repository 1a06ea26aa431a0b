"""The commands of the mailbox. Each makes all its checks before it changes anything."""

from collections.abc import Callable

from goldwire.hca.config import code_of_mtu
from goldwire.hca.core import Core
from goldwire.hca.directory import Directory
from goldwire.hca.dma import PAGE_BITS, PAGE_OFFSET_MASK
from goldwire.hca.ethernet import is_ipv4
from goldwire.hca.protection import REMOTE_CHANGE, Region, Window
from goldwire.hca.qp import GSI_QPN, TRANSITIONS, QueuePair
from goldwire.hca.rings import CompletionQueue, OutputRing, ReceiveQueue
from goldwire.hca.work import SERVICES
from goldwire.regs.hca import (
    COMMAND_STATUS,
    MODIFY_QP_ARGS_SIZE,
    Access,
    AddressVector,
    Command,
    CommandResult,
    CreateQpArgs,
    Feature,
    GidArgs,
    GidType,
    ModifyQpArgs,
    PageArgs,
    PkeyArgs,
    QpArgs,
    QpState,
    QpType,
    RegionArgs,
    RingArgs,
)
from goldwire.wire import MULTICAST_QPN, gid_to_address

_RING_ALIGNMENT = 128
_ADDRESS_SPACE = 1 << 64
_IPV4_MULTICAST_NIBBLE = 0xE
_MULTICAST_GID_BYTE = 0xFF
_FEATURE_OF_QP_TYPE: dict[int, Feature] = {QpType.UC: Feature.UC, QpType.UD: Feature.UD}


class _Refused(Exception):
    def __init__(self, result: CommandResult) -> None:
        self.result = result


def _require(condition: object, result: CommandResult = CommandResult.BAD_ARGUMENT) -> None:
    if not condition:
        raise _Refused(result)


class Commands:
    def __init__(self, core: Core, directory: Directory) -> None:
        self._core = core
        self._config = core.config
        self._directory = directory
        #: What the latest command found, if it was a successful QUERY_QP.
        self.queried_rate = 0
        always = 0
        #: Each command's feature and handler. A handler may return bits of the status register.
        self._handlers: dict[int, tuple[int, Callable[[bytes], int | None]]] = {
            Command.SET_GID: (always, self._set_gid),
            Command.SET_PKEY: (always, self._set_pkey),
            Command.SET_PAGE: (always, self._set_page),
            Command.REG_MR: (always, self._reg_mr),
            Command.DEREG_MR: (always, self._dereg_mr),
            Command.ALLOC_MW: (Feature.WINDOWS, self._alloc_mw),
            Command.DEALLOC_MW: (Feature.WINDOWS, self._dealloc_mw),
            Command.CREATE_EQ: (Feature.EVENTS, self._create_eq),
            Command.CREATE_CQ: (always, self._create_cq),
            Command.DESTROY_CQ: (always, self._destroy_cq),
            Command.CREATE_SRQ: (Feature.SRQ, self._create_srq),
            Command.ARM_SRQ: (Feature.SRQ, self._arm_srq),
            Command.DESTROY_SRQ: (Feature.SRQ, self._destroy_srq),
            Command.CREATE_QP: (always, self._create_qp),
            Command.MODIFY_QP: (always, self._modify_qp),
            Command.QUERY_QP: (always, self._query_qp),
            Command.DESTROY_QP: (always, self._destroy_qp),
            Command.ATTACH_MCAST: (Feature.MULTICAST, self._attach_mcast),
            Command.DETACH_MCAST: (Feature.MULTICAST, self._detach_mcast),
        }

    def execute(self, opcode: int, mailbox: bytes) -> int:
        """Run a command, and return the new value of the status register."""
        self.queried_rate = 0
        try:
            _require(opcode in self._handlers, CommandResult.UNSUPPORTED)
            feature, handler = self._handlers[opcode]
            self._require_features(feature)
            return handler(mailbox) or 0
        except _Refused as refusal:
            return COMMAND_STATUS.encode(result=refusal.result)

    def _require_features(self, features: int) -> None:
        _require(self._config.features & features == features, CommandResult.UNSUPPORTED)

    def _set_gid(self, mailbox: bytes) -> None:
        entry = GidArgs.unpack(mailbox)
        _require(entry.index < self._config.gids)
        if entry.kind != GidType.UNUSED:
            is_native = entry.kind == GidType.INFINIBAND
            _require(is_native == self._core.has(Feature.INFINIBAND), CommandResult.UNSUPPORTED)
            self._require_features(_features_of_gid(entry))
        self._core.port.set_gid(entry)

    def _set_pkey(self, mailbox: bytes) -> None:
        entry = PkeyArgs.unpack(mailbox)
        _require(entry.index < self._config.pkeys)
        self._core.port.set_pkey(entry.index, entry.pkey)

    def _set_page(self, mailbox: bytes) -> None:
        entry = PageArgs.unpack(mailbox)
        _require(entry.index < self._config.pages)
        self._core.dma.pages[entry.index] = entry.address & ~PAGE_OFFSET_MASK

    def _reg_mr(self, mailbox: bytes) -> None:
        args, protection = RegionArgs.unpack(mailbox), self._core.protection
        end = args.address + args.length
        page_bias = args.first_page - (args.address >> PAGE_BITS)
        _require(end <= _ADDRESS_SPACE)
        _require(page_bias + (end + PAGE_OFFSET_MASK >> PAGE_BITS) <= self._config.pages)
        _require(args.access & Access.LOCAL_WRITE or not args.access & REMOTE_CHANGE)
        slot = protection.region_slot(args.key)
        _require(slot not in protection.regions, CommandResult.IN_USE)
        region = Region(args.key, args.pd, args.access, args.address, end, page_bias)
        protection.regions[slot] = region

    def _dereg_mr(self, mailbox: bytes) -> None:
        key, protection = RegionArgs.unpack(mailbox).key, self._core.protection
        slot = protection.region_slot(key)
        region = protection.regions.get(slot)
        _require(region and region.key == key, CommandResult.NOT_FOUND)
        del protection.regions[slot]

    def _alloc_mw(self, mailbox: bytes) -> None:
        args, protection = RegionArgs.unpack(mailbox), self._core.protection
        slot = protection.window_slot(args.key)
        _require(slot not in protection.windows, CommandResult.IN_USE)
        protection.windows[slot] = Window(args.key, args.pd)

    def _dealloc_mw(self, mailbox: bytes) -> None:
        key, protection = RegionArgs.unpack(mailbox).key, self._core.protection
        _require(protection.window_of_any_tag(key), CommandResult.NOT_FOUND)
        del protection.windows[protection.window_slot(key)]

    def _create_eq(self, mailbox: bytes) -> None:
        args, core = _ring_args(mailbox), self._core
        core.events.ring = OutputRing(core.dma, core.counters, args.base, args.log_size)

    def _create_cq(self, mailbox: bytes) -> None:
        args, core = _ring_args(mailbox), self._core
        _require(args.queue < self._config.cqs)
        _require(args.queue not in core.cqs, CommandResult.IN_USE)
        core.cqs[args.queue] = CompletionQueue(core.dma, core.counters, args.base, args.log_size)

    def _destroy_cq(self, mailbox: bytes) -> None:
        _require(self._core.cqs.pop(RingArgs.unpack(mailbox).queue, None), CommandResult.NOT_FOUND)

    def _create_srq(self, mailbox: bytes) -> None:
        args, srqs = _ring_args(mailbox), self._core.srqs
        _require(args.queue < self._config.srqs)
        _require(args.queue not in srqs, CommandResult.IN_USE)
        srqs[args.queue] = ReceiveQueue(args.base, args.log_size, args.pd, args.limit)

    def _arm_srq(self, mailbox: bytes) -> None:
        args = RingArgs.unpack(mailbox)
        _require(args.queue in self._core.srqs, CommandResult.NOT_FOUND)
        self._core.srqs[args.queue].limit = args.limit

    def _destroy_srq(self, mailbox: bytes) -> None:
        _require(self._core.srqs.pop(RingArgs.unpack(mailbox).queue, None), CommandResult.NOT_FOUND)

    def _create_qp(self, mailbox: bytes) -> None:
        args, core = CreateQpArgs.unpack(mailbox), self._core
        _require(args.qp_type in SERVICES and args.qpn not in (0, MULTICAST_QPN))
        _require(args.qpn != GSI_QPN or args.qp_type == QpType.UD)
        _require((args.send_base | args.receive_base) % _RING_ALIGNMENT == 0)
        self._require_features(_FEATURE_OF_QP_TYPE.get(args.qp_type, 0))
        self._require_features(Feature.SRQ if args.has_srq else 0)
        _require(args.send_cq in core.cqs and args.receive_cq in core.cqs, CommandResult.NOT_FOUND)
        _require(not args.has_srq or args.srq in core.srqs, CommandResult.NOT_FOUND)
        slot = self._directory.slot(args.qpn)
        _require(slot not in self._directory.qps, CommandResult.IN_USE)
        self._directory.install(QueuePair(core, args))

    def _modify_qp(self, mailbox: bytes) -> None:
        args = ModifyQpArgs.unpack(mailbox)
        qp = self._qp(args.qpn)
        if args.state == QpState.RESET:
            qp.close()
            self._directory.install(QueuePair(self._core, qp.setup))
        elif args.state == QpState.ERR:
            qp.enter_error()
        else:
            av = AddressVector.unpack(mailbox, MODIFY_QP_ARGS_SIZE)
            self._require_features(Feature.DRAIN if args.state == QpState.SQD else 0)
            _require(args.state in TRANSITIONS[qp.state], CommandResult.BAD_TRANSITION)
            self._check_attributes(qp, args, av)
            qp.modify(args, av)

    def _check_attributes(self, qp: QueuePair, args: ModifyQpArgs, av: AddressVector) -> None:
        config = self._config
        _require(args.pkey_index < config.pkeys)
        if qp.is_connected and args.state != QpState.INIT:
            _require(0 < args.path_mtu <= code_of_mtu(config.max_mtu))
            _require(av.sgid_index < config.gids)
        if qp.is_reliable and self._core.has(Feature.RC_READ | Feature.ATOMICS):
            _require(max(args.max_rd_atomic, args.max_dest_rd_atomic) <= config.max_rd_atomic)

    def _query_qp(self, mailbox: bytes) -> int:
        qp = self._qp(QpArgs.unpack(mailbox).qpn)
        if self._core.has(Feature.DCQCN):
            self.queried_rate = qp.rate
        return COMMAND_STATUS.encode(qp_state=qp.state, draining=qp.is_draining)

    def _destroy_qp(self, mailbox: bytes) -> None:
        self._directory.remove(self._qp(QpArgs.unpack(mailbox).qpn))

    def _attach_mcast(self, mailbox: bytes) -> None:
        qpn, gid = QpArgs.unpack(mailbox)
        _require(not self._qp(qpn).is_connected and _is_multicast(gid))
        members = self._directory.groups.setdefault(gid, [])
        if qpn not in members:
            members.append(qpn)

    def _detach_mcast(self, mailbox: bytes) -> None:
        qpn, gid = QpArgs.unpack(mailbox)
        _require(qpn in self._directory.groups.get(gid, ()), CommandResult.NOT_FOUND)
        self._directory.detach(qpn, gid)

    def _qp(self, qpn: int) -> QueuePair:
        qp = self._directory.find(qpn)
        if qp is None:
            raise _Refused(CommandResult.NOT_FOUND)
        return qp


def _ring_args(mailbox: bytes) -> RingArgs:
    args = RingArgs.unpack(mailbox)
    _require(args.base % _RING_ALIGNMENT == 0)
    return args


def _features_of_gid(entry: GidArgs) -> int:
    features = Feature.VLAN if entry.has_vlan else 0
    if entry.kind == GidType.ROCE_V1:
        return features | Feature.ROCE_V1
    if entry.kind == GidType.ROCE_V2 and not is_ipv4(entry.gid):
        return features | Feature.IPV6
    return features


def _is_multicast(gid: bytes) -> bool:
    first = gid_to_address(gid)[0]
    return first >> 4 == _IPV4_MULTICAST_NIBBLE if is_ipv4(gid) else first == _MULTICAST_GID_BYTE

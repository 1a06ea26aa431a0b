"""Makes new RC recordings, from a small imitation of Soft-RoCE with its departures.

Lengths, numbers, faults and the interleaving of the two sides all come from a seed. It shares no
transport code with the model.
"""

from collections import deque
from hashlib import sha256
from random import Random

from goldwire.wire import OPCODES, Aeth, AtomicEth, Framing, Opcode, Packet, Reth, Route, encode
from goldwire_tb.recordings.scenario import initial_memory
from tests.recordings.copies import Copy

SIZE = 65536
MASK = 0xFF_FFFF
ACK, RNR, SEQUENCE = 0x1F, 0x2C, 0x60
READ, ADD = "RDMA_READ", "ATOMIC_FETCH_AND_ADD"
# The completion's opcode, and those of the First, Middle, Last and Only packets.
VERBS = {
    "SEND": ("SEND", 0x00, 0x01, 0x02, 0x04),
    "SEND_WITH_IMM": ("SEND", 0x00, 0x01, 0x03, 0x05),
    "RDMA_WRITE": ("RDMA_WRITE", 0x06, 0x07, 0x08, 0x0A),
    "RDMA_WRITE_WITH_IMM": ("RDMA_WRITE", 0x06, 0x07, 0x09, 0x0B),
    READ: ("RDMA_READ", *[0x0C] * 4),
    ADD: ("FETCH_ADD", *[0x14] * 4),
}
RESPONSES = (0x0D, 0x0E, 0x0F, 0x10)
ACTIONS = {"drop": 0, "duplicate": 2, "deliver_after_next": 1, "flip_bit0_of_last_icrc_byte": 1}


def by_position(opcodes, is_first, is_last):
    return opcodes[(3 if is_last else 0) if is_first else (2 if is_last else 1)]


class Node:
    """PSNs here count from 0; the scenario adds the first."""

    def __init__(self, random, mtu):
        self.mtu = mtu
        self.qpn, self.key = random.randrange(2, MASK), random.randrange(1, 1 << 32)
        self.base, self.seed = random.randrange(1 << 47) & ~7, random.randrange(1 << 31)
        self.memory = bytearray(initial_memory(self.seed, SIZE))
        self.inbox = deque()
        self.completions = []

    def load(self, address, length):
        return bytes(self.memory[address - self.base :][:length])

    def store(self, address, data):
        self.memory[address - self.base : address - self.base + len(data)] = data

    def complete(self, wr, opcode, length, **more):
        entry = {"wr_id": wr["wr_id"], "status": "SUCCESS", "opcode": opcode, "byte_len": length}
        self.completions.append(entry | more)


class Requester(Node):
    def post(self, wrs, depth):
        self.depth = depth
        self.slots = [
            (wr, offset) for wr in wrs for offset in range(0, max(wr["length"], 1), self.mtu)
        ]
        self.next = self.acked = self.without_ack = 0
        self.is_retrying = self.in_rnr_wait = False

    def is_fetch(self, psn):
        return self.slots[psn][0]["opcode"] in (READ, ADD)

    def can_send(self):
        if self.next == len(self.slots):
            return False
        open_ids = {
            self.slots[psn][0]["wr_id"]
            for psn in range(self.acked, self.next)
            if self.is_fetch(psn)
        }
        return not self.is_fetch(self.next) or len(open_ids) < self.depth

    def send(self):
        psn, (wr, offset) = self.next, self.slots[self.next]
        left = wr["length"] - offset
        is_last = left <= self.mtu or self.is_fetch(psn)
        row = OPCODES[by_position(VERBS[wr["opcode"]][1:], offset == 0, is_last)]
        self.without_ack = 0 if is_last or self.without_ack > 64 else self.without_ack + 1
        packet = Packet(row.opcode, 0, psn, ack_request=not self.without_ack)
        if row.has_payload:
            packet.payload = self.load(wr["addr"] + offset, min(left, self.mtu))
        if "reth" in row.extensions:
            packet.reth = Reth(wr["remote_addr"] + offset, wr["rkey"], left)
        if "immediate" in row.extensions:
            packet.immediate = wr["imm"]
        if wr["opcode"] == ADD:
            packet.atomic_eth = AtomicEth(wr["remote_addr"], wr["rkey"], wr["compare_add"])
        self.next += max(1, -(-left // self.mtu)) if self.is_fetch(psn) else 1
        return [packet]

    def receive(self):
        packet = self.inbox.popleft()
        syndrome = packet.aeth.syndrome if packet.aeth else ACK
        is_data = packet.opcode != Opcode.ACKNOWLEDGE
        if packet.psn < self.acked:
            return []
        end = packet.psn + (syndrome == ACK and not is_data)
        if syndrome == RNR:
            end -= self.slots[end][1] // self.mtu  # it goes back to the message's start
        while self.acked < end and not self.is_fetch(self.acked):
            self.advance()
        wr, offset = self.slots[min(self.acked, len(self.slots) - 1)]
        if self.acked < end:
            if self.slots[packet.psn][0] is not wr:  # a gap inside one READ waits for the timer
                self.retry()
        elif is_data:
            data = (
                packet.payload if wr["opcode"] == READ else packet.atomic_ack.to_bytes(8, "little")
            )
            self.store(wr["addr"] + offset, data)
            self.advance()
        elif syndrome == RNR:
            self.in_rnr_wait = True
        elif syndrome == SEQUENCE:
            self.retry()
        return []

    def advance(self):
        wr, offset = self.slots[self.acked]
        self.acked += 1
        self.next = max(self.next, self.acked)
        self.is_retrying = False
        if wr["length"] - offset <= self.mtu:
            self.complete(wr, VERBS[wr["opcode"]][0], wr["length"])

    def retry(self):
        if not self.is_retrying and not self.in_rnr_wait:
            self.next, self.is_retrying = self.acked, True

    def time_out(self):
        self.is_retrying = self.in_rnr_wait = False
        self.retry()


class Responder(Node):
    def start(self, depth):
        self.receives, self.served = deque(), deque(maxlen=depth)
        self.expected = self.msn = self.latest = self.cursor = self.length = 0
        self.has_naked = False

    def ack(self, psn, syndrome=ACK):
        return [Packet(Opcode.ACKNOWLEDGE, 0, psn, aeth=Aeth(syndrome, self.msn))]

    def receive(self):
        packet = self.inbox.popleft()
        row = OPCODES[packet.opcode]
        if packet.psn > self.expected:
            is_first, self.has_naked = not self.has_naked, True
            return self.ack(self.expected, SEQUENCE) if is_first else []
        if packet.psn < self.expected:
            return self.ack(self.latest) if row.has_payload else self.answer(packet)
        self.has_naked = False
        return self.execute(packet, row) if row.has_payload else self.fetch(packet)

    def execute(self, packet, row):
        is_send = row.operation.name == "SEND"
        uses_receive = is_send or packet.immediate is not None
        if uses_receive and not self.receives:
            return self.ack(packet.psn, RNR)
        if row.starts:
            self.cursor = self.receives[0]["addr"] if is_send else packet.reth.address
            self.length = 0
        self.store(self.cursor + self.length, packet.payload)
        self.length += len(packet.payload)
        self.latest, self.expected = packet.psn, packet.psn + 1
        self.msn += row.ends
        if row.ends and uses_receive:
            immediate = {} if packet.immediate is None else {"imm": packet.immediate}
            opcode = "RECV" if is_send else "RECV_RDMA_WITH_IMM"
            self.complete(self.receives.popleft(), opcode, self.length, **immediate)
        return self.ack(packet.psn) if packet.ack_request else []

    def fetch(self, packet):
        original, count = None, 1
        if packet.reth:
            count = max(1, -(-packet.reth.length // self.mtu))
        else:
            address, _, addend, _ = packet.atomic_eth
            original = int.from_bytes(self.load(address, 8), "little")
            self.store(address, ((original + addend) % 2**64).to_bytes(8, "little"))
            self.latest = packet.psn
        self.served.append((range(packet.psn, packet.psn + count), original))
        self.expected += count
        self.msn += 1
        return self.answer(packet)

    def answer(self, packet):
        psns, original = next((each for each in self.served if packet.psn in each[0]), ((), None))
        aeth = Aeth(ACK, self.msn)
        if original is not None:
            return [
                Packet(Opcode.ATOMIC_ACKNOWLEDGE, 0, packet.psn, aeth=aeth, atomic_ack=original)
            ]
        data = self.load(packet.reth.address, packet.reth.length) if psns else b""
        replies = []
        for psn in (psn for psn in psns if psn >= packet.psn):
            opcode = by_position(RESPONSES, psn == psns[0], psn == psns[-1])
            payload = data[(psn - packet.psn) * self.mtu :][: self.mtu]
            replies.append(Packet(opcode, 0, psn, payload, aeth=None if opcode == 0x0E else aeth))
        return replies


class Scenario:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.mtu, self.depth = random.choice([256, 512, 1024, 2048]), random.choice([1, 2, 4])
        self.first_psn = random.choice([random.randrange(MASK), MASK - random.randrange(8)])
        self.nodes = {"A": Requester(random, self.mtu), "B": Responder(random, self.mtu)}
        self.plan = {random.randint(1, 25): random.choice(list(ACTIONS)) for _ in range(3)}
        self.frames, self.entries, self.faults, self.timeline = [], [], [], []
        self.held = {"A": [], "B": []}

    def record(self):
        a, b = self.nodes.values()
        sends = [self.work(number) for number in range(self.random.randint(1, 7))]
        receives = [
            {"wr_id": 100 + wr["wr_id"], "addr": wr["remote_addr"], "length": 8192, "lkey": b.key}
            for wr in sends
            if "SEND" in wr["opcode"] or "IMM" in wr["opcode"]
        ]
        b.start(self.depth)
        if self.random.random() < 0.7:
            self.post_receives(receives)
        self.note("A", "post_send", sends)
        a.post(sends, self.depth)
        while a.acked < len(a.slots):
            self.run_until_idle()
            if a.in_rnr_wait and self.random.random() < 0.6:
                self.post_receives(receives)
            a.time_out()
        return Copy(self.document(), self.frames)

    def work(self, number):
        a, b = self.nodes.values()
        opcode = self.random.choice(list(VERBS))
        length = self.random.choice([0, self.mtu, *self.random.sample(range(4 * self.mtu), 4)])
        return {
            "wr_id": number,
            "opcode": opcode,
            "flags": ["SIGNALED"],
            "addr": a.base + number * 8192,
            "length": 8 if opcode == ADD else length,
            "lkey": a.key,
            "remote_addr": b.base + number * 8192,
            "rkey": b.key,
            "imm": self.random.getrandbits(32),
            "compare_add": self.random.getrandbits(64),
        }

    def note(self, side, verb, wrs):
        step = {"side": side, "verb": verb, "after_frame": len(self.frames), "wrs": list(wrs)}
        self.timeline.append(step)

    def post_receives(self, receives):
        self.note("B", "post_recv", receives)
        self.nodes["B"].receives += receives
        receives.clear()

    def run_until_idle(self):
        a = self.nodes["A"]
        while True:
            moves = [("A", a.send)] * 2 * a.can_send()
            moves += [(side, node.receive) for side, node in self.nodes.items() if node.inbox]
            if not moves:
                return
            side, move = self.random.choice(moves)
            for packet in move():
                self.relay(side, packet)

    def relay(self, side, packet):
        number, receiver = len(self.frames) + 1, self.nodes["B" if side == "A" else "A"]
        own, other = (1, 2) if side == "A" else (2, 1)
        ips, macs = (
            [prefix + bytes([last]) for last in (own, other)]
            for prefix in (bytes([10, 0, 0]), bytes([2, 0, 0, 0, 0]))
        )
        psn, packet.dest_qp = packet.psn, receiver.qpn
        packet.psn = wire_psn = psn + self.first_psn & MASK
        self.frames.append(encode(Route(Framing.ROCE_V2_IPV4, *ips, *macs), packet))
        packet.psn = psn
        action = self.plan.get(number)
        self.entries.append({"frame": number, "from": side, "delivered": ACTIONS.get(action, 1)})
        if action:
            fault = {"frame": number, "from": side, "action": action}
            self.faults.append(fault | {"opcode": int(packet.opcode), "psn": wire_psn})
        if action == "deliver_after_next":
            self.held[side].append(packet)
        elif action != "drop":
            receiver.inbox += [packet] * {None: 1, "duplicate": 2}.get(action, 0) + self.held[side]
            self.held[side] = []

    def endpoint(self, side, peer):
        node, last = self.nodes[side], 1 + "AB".index(side)
        access = ["LOCAL_WRITE", "REMOTE_WRITE", "REMOTE_READ", "REMOTE_ATOMIC"]
        region = {"addr": node.base, "lkey": node.key, "rkey": node.key, "length": SIZE}
        digest = sha256(node.memory).hexdigest()
        return {
            "mac": f"02:00:00:00:00:0{last}",
            "ip": f"10.0.0.{last}",
            "hop_limit": 64,
            "qpn": node.qpn,
            "dest_qpn": self.nodes[peer].qpn,
            "path_mtu": self.mtu,
            "sq_psn": self.first_psn,
            "rq_psn": self.first_psn,
            "timeout": 14,
            "retry_cnt": 7,
            "rnr_retry": 7,
            "min_rnr_timer": RNR & 0x1F,
            "max_rd_atomic": self.depth,
            "max_dest_rd_atomic": self.depth,
            "mr": region | {"access": access},
            "memory": {"base": node.base, "size": SIZE, "seed": node.seed, "final_sha256": digest},
            "async_events": [],
            "final_qp_state": "RTS",
        }

    def document(self):
        return {
            "transport": "RC",
            "endpoints": {"A": self.endpoint("A", "B"), "B": self.endpoint("B", "A")},
            "timeline": self.timeline,
            "completions": {side: node.completions for side, node in self.nodes.items()},
            "faults": self.faults,
            "frames": self.entries,
        }

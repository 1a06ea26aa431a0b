"""Our side of ib_write_bw, ib_read_bw, ib_send_bw and ib_atomic_bw. The client is the requester.

The programs check no data, so they map their buffer from a file, which we read. They fill it with
random bytes, work from its first half, and offer the second.
"""

from struct import Struct, iter_unpack

from goldwire.verbs import SGE, Access, RecvWR, SendWR, WrOpcode
from goldwire_tb.interop.errors import expect
from goldwire_tb.interop.rdma.meeting import Meeting, expect_bytes
from goldwire_tb.interop.rdma.perftest_talk import CACHE_LINE, CYCLE_BUFFER, Keys, Talk

_FILE = "/tmp/buffer"
_WORD = Struct("<Q")
_WORD_MASK = (1 << 64) - 1
_EVERY_ACCESS = Access.LOCAL_WRITE | Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC
_OUTSTANDING = 16


class _Test:
    """The course of every program. A subclass says what is sent, and what must come of it."""

    program: str
    options = "--events"
    #: How often the keys go back and forth between the first time and the start.
    meetings = 2
    reports = True

    def __init__(self, meeting: Meeting) -> None:
        self.meeting = meeting
        self.size = self._message_size()
        self.count = self._message_count()
        self.qp = meeting.create_qp()
        self.initial = meeting.random.randbytes(max(self.count * self.size, CYCLE_BUFFER))
        self.region = meeting.host.pd.reg_mr(self.initial, _EVERY_ACCESS)

    def play(self) -> int:
        """Return the number of bytes that were compared."""
        meeting = self.meeting
        self._launch()
        talk = self._connect()
        talk.synchronise(self.meetings)
        if meeting.we_are_client:
            self._request_all()
        if self.reports:
            talk.synchronise()
            talk.report(self.size, self.count)
        talk.part()
        meeting.finish()
        own, offered = self.linux_halves()
        return self.check_as_client(offered) if meeting.we_are_client else self.check_as_server(own)

    def requests(self) -> list[SendWR]:
        raise NotImplementedError

    def check_as_client(self, offered: bytes) -> int:
        raise NotImplementedError

    def check_as_server(self, own: bytes) -> int:
        raise NotImplementedError

    def linux_size(self) -> int:
        return self.size

    def prepare(self) -> None:
        """Do what is due once the QP is connected."""

    def slot(self, at: int) -> SGE:
        return self.region.sge(self.size, at * self.size)

    def linux_halves(self) -> tuple[bytes, bytes]:
        contents = self.meeting.run(f"cat {_FILE}")
        return contents[: self._half()], contents[self._half() :]

    def _message_size(self) -> int:
        return 4 * self.meeting.network.path_mtu + CACHE_LINE

    def _message_count(self) -> int:
        return 64 if self.meeting.is_lossy else 16

    def _half(self) -> int:
        return max(self.linux_size(), CYCLE_BUFFER)

    def _launch(self) -> None:
        meeting, network = self.meeting, self.meeting.network
        meeting.run(f"rm -f {_FILE}; truncate -s {2 * self._half()} {_FILE}")
        size = "" if self.size == _WORD.size else f"-s {self.linux_size()} "
        meeting.launch_with_tcp(
            f"{self.program} -d {network.rdma_device} -x {meeting.gid_index} -m {network.path_mtu}"
            f" {size}-n {self.count} -t {_OUTSTANDING} -Q 4 -u {meeting.linux_ack_timeout} -F"
            f" --mmap={_FILE} {self.options}"
        )

    def _connect(self) -> Talk:
        meeting, qp, region = self.meeting, self.qp, self.region
        depth = min(meeting.host.query_device().max_qp_rd_atom, _OUTSTANDING)
        psn, gid = meeting.random.getrandbits(24), meeting.host.query_gid().gid.packed
        talk = Talk(meeting, Keys(depth, qp.qp_num, psn, region.rkey, region.addr, gid))
        self.linux = linux = talk.greet()
        attributes = meeting.connection(
            qp, qpn=linux.qpn, gid=linux.gid, psn=linux.psn, own_psn=psn
        )
        attributes["max_rd_atomic"] = min(depth, linux.read_depth)
        attributes["max_dest_rd_atomic"] = depth
        qp.to_rts(**attributes)
        self.prepare()
        return talk

    def _request_all(self) -> None:
        requests, cq = self.requests(), self.qp.send_cq
        self.qp.post_send(requests[:_OUTSTANDING])
        for at in range(self.count):
            (completion,) = self.meeting.completions(cq)
            expect(completion.wr_id == at, f"request {at} was due, and came {completion}")
            if at + _OUTSTANDING < self.count:
                self.qp.post_send(requests[at + _OUTSTANDING])


class _Transfer(_Test):
    """After a WRITE or a READ both sides hold the same bytes, and the source's are unchanged."""

    opcode: WrOpcode

    def linux_size(self) -> int:
        # As client we give each message a place of its own, so that every one is compared.
        return self.size * (self.count if self.meeting.we_are_client else 1)

    def prepare(self) -> None:
        own, offered = self.linux_halves()
        we_are_source = self.meeting.we_are_client == (self.opcode == WrOpcode.RDMA_WRITE)
        theirs = offered if self.meeting.we_are_client else own
        self._source = (self.initial if we_are_source else theirs)[: self.linux_size()]

    def requests(self) -> list[SendWR]:
        return [
            SendWR(
                opcode=self.opcode,
                wr_id=at,
                sg_list=[self.slot(at)],
                remote_addr=self.linux.address + at * self.size,
                rkey=self.linux.rkey,
            )
            for at in range(self.count)
        ]

    def check_as_client(self, offered: bytes) -> int:
        return self.check_as_server(offered)

    def check_as_server(self, own: bytes) -> int:
        source = self._source
        expect_bytes(own[: len(source)], source, "Linux's buffer")
        expect_bytes(self.region.read(), source + self.initial[len(source) :], "our buffer")
        return len(source)


class _Write(_Transfer):
    program, opcode = "ib_write_bw", WrOpcode.RDMA_WRITE
    options = ""  # it can only poll


class _Read(_Transfer):
    program, opcode = "ib_read_bw", WrOpcode.RDMA_READ


class _Send(_Test):
    program = "ib_send_bw"
    meetings, reports = 3, False

    def prepare(self) -> None:
        if not self.meeting.we_are_client:
            self.qp.post_recv(
                [RecvWR(wr_id=at, sg_list=[self.slot(at)]) for at in range(self.count)]
            )

    def requests(self) -> list[SendWR]:
        send = WrOpcode.SEND
        return [SendWR(opcode=send, wr_id=at, sg_list=[self.slot(at)]) for at in range(self.count)]

    def check_as_client(self, offered: bytes) -> int:
        # All of Linux's receives have the one buffer.
        expect_bytes(offered[: self.size], self.initial[-self.size :], "Linux's last receive")
        return self.size

    def check_as_server(self, own: bytes) -> int:
        received = self.meeting.completions(self.qp.recv_cq, self.count)
        due = [(at, self.size) for at in range(self.count)]
        expect([(one.wr_id, one.byte_len) for one in received] == due, f"we received {received}")
        expect_bytes(self.region.read(), own[: self.size] * self.count, "our receives")
        return self.size * self.count


class _Atomic(_Test):
    program = "ib_atomic_bw"

    def _message_size(self) -> int:
        return _WORD.size

    def _message_count(self) -> int:
        return 256 if self.meeting.is_lossy else 96

    def requests(self) -> list[SendWR]:
        """Adds, swaps that match and swaps that do not, all on Linux's first word."""
        random, requests = self.meeting.random, []
        self._history = [_WORD.unpack_from(self.linux_halves()[1])[0]]
        for at in range(self.count):
            word, operand = self._history[-1], random.getrandbits(64)
            request = SendWR(wr_id=at, sg_list=[self.slot(at)])
            request.remote_addr, request.rkey = self.linux.address, self.linux.rkey
            if random.getrandbits(1):
                request.opcode, request.compare_add = WrOpcode.ATOMIC_FETCH_AND_ADD, operand
                word = word + operand & _WORD_MASK
            else:
                request.opcode, request.swap = WrOpcode.ATOMIC_CMP_AND_SWP, operand
                request.compare_add = word ^ random.getrandbits(1)
                word = operand if request.compare_add == word else word
            self._history.append(word)
            requests.append(request)
        return requests

    def check_as_client(self, offered: bytes) -> int:
        fetched = self.region.read(self.count * self.size)
        history = b"".join(_WORD.pack(word) for word in self._history)
        expect_bytes(fetched + offered[: self.size], history, "the history of Linux's word")
        return len(history)

    def check_as_server(self, own: bytes) -> int:
        """Linux adds 1 to the first word of one cache line after another."""
        words = [word for (word,) in iter_unpack(_WORD.format, self.initial)]
        fetched = {}
        for at in range(self.count):
            offset = at * CACHE_LINE % CYCLE_BUFFER
            index = offset // _WORD.size
            fetched[offset] = _WORD.pack(words[index])
            words[index] = words[index] + 1 & _WORD_MASK
        expect_bytes(self.region.read(), b"".join(map(_WORD.pack, words)), "our words")
        for offset, word in fetched.items():
            expect_bytes(own[offset : offset + _WORD.size], word, f"what Linux fetched to {offset}")
        return len(self.initial) + len(fetched) * _WORD.size


PERFTESTS = {test.program: test for test in (_Write, _Read, _Send, _Atomic)}


def play_perftest(program: str, meeting: Meeting) -> int:
    return PERFTESTS[program](meeting).play()

"""The simulator's side of `replay`."""

import pickle
from collections import defaultdict, deque
from pathlib import Path

import pyuvm

from goldwire.flow import Console, Emitted, Outcome
from goldwire_tb.agents import Frame
from goldwire_tb.flow import replay
from goldwire_tb.flow.env import FlowTest
from goldwire_tb.flow.scoreboard import Way

_FRAMES_AHEAD = 256
_POLL_CYCLES = 2


@pyuvm.test()
class Replay(FlowTest):
    async def body(self) -> None:
        job, env = Path(self.settings["job"]), self.env
        self._times: deque[int] = deque()
        self._due: defaultdict[Way, deque[tuple[Emitted, int]]] = defaultdict(deque)
        env.on_outcome, env.on_output = self._predicted, self._sent
        await env.probe()
        Console(env.model).run((job / replay.RULES_FILE).read_text(encoding="utf-8"))
        await env.copy_settings()
        await env.install(env.model.rules)
        with (job / replay.OUTPUT_FILE).open("wb") as self._output:
            await self._feed(job)
            await env.drain()
        hits, drops = await env.check_counters()
        (job / replay.TOTALS_FILE).write_bytes(pickle.dumps(hits) + pickle.dumps(drops))

    def report_phase(self) -> None:
        """Unlike a bench, a user's capture may rightly send nothing, and compare only counters."""

    async def _feed(self, job: Path) -> None:
        source = self.env.sources[0]
        for time_ns, port, data in replay.load(job / replay.INPUT_FILE):
            # Ports compete for the pipeline, so one must be empty before the next keeps the order.
            if source is not self.env.sources[port] or source.pending >= _FRAMES_AHEAD:
                await self.env.take_in(every=_POLL_CYCLES)
                source = self.env.sources[port]
            self._times.append(time_ns)
            source.send(data or bytes(1))  # a stream has no empty frame; both are runts

    def _predicted(self, frame: Frame, outcome: Outcome) -> None:
        time_ns = self._times.popleft()
        for emitted in outcome.emitted:
            self._due[Way.of(emitted)].append((emitted, time_ns))

    def _sent(self, way: Way, frame: Frame) -> None:
        if self._due[way]:  # if not, the scoreboard fails the run
            emitted, time_ns = self._due[way].popleft()
            pickle.dump((emitted._replace(data=frame.data), time_ns), self._output)

"""Goes through a run again in memory, in the order in which things happened, and compares."""

import asyncio
import heapq
from collections.abc import Iterator
from typing import cast

from citewell.codec import enum_name
from citewell.errors import DeadlineExceeded, FailedPrecondition
from citewell.v1.reruns_pb2 import Difference, ReplayRunResponse
from citewell.v1.runs_pb2 import Run, RunStatus
from citewell_common.internal.v1.journal_pb2 import StepRecord
from citewell_common.text import EVENT_CHARACTERS, cut
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.engine.steps.node import NodeKind
from citewell_workflow.features.runs.past import Past, comes_from_outside
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import UNSAVED, Entry
from citewell_workflow.journal.state import as_object
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import FAILED, QUEUED, READY, SUCCEEDED

_MAX_DIFFERENCES = 100
_ENDED = SUCCEEDED, FAILED


class Replay:
    def __init__(self, flow: Flow, past: Past, change: Change) -> None:
        self._flow = flow
        self._past = past
        self._change = change
        self._recorded = list(past.walk(lambda step: not comes_from_outside(step)))
        self._turns: list[tuple[int, int]] = []  # when in the recorded run, and which step of the replay
        self._unstarted: list[Step] = []
        self._steps_seen = 0
        # A run that stopped may have been about to start nodes of which it has no record.
        self._expects_no_others = (
            past.steps[1].status == SUCCEEDED or past.state.run.graph_hash != change.run.graph_hash
        )

    async def compared(self, first: StepRecord) -> ReplayRunResponse:
        change = self._change
        change.is_replay = True
        self._past.hand_to(change, {step.number: self._past.recording(step) for step in self._recorded})
        await self._flow.start(change, change.add(None, first))
        await self._catch_up()
        while self._turns:
            if (step := change.steps[heapq.heappop(self._turns)[1]]).is_open:
                await self._take_turn(step)
                await self._catch_up()
        differences = list(self._differences())
        return ReplayRunResponse(
            identical=not differences,
            differences=differences[:_MAX_DIFFERENCES],
            steps_compared=len(self._recorded),
        )

    async def _catch_up(self) -> None:
        await self._change.catch_up()
        await asyncio.sleep(0)
        last = self._change.state.last_step
        new = (self._change.steps[number] for number in range(self._steps_seen + 1, last + 1))
        steps = [*self._unstarted, *(step for step in new if step.kind in ("model", "node", "tool"))]
        self._unstarted, self._steps_seen = [step for step in steps if step.status == QUEUED], last
        for step in (step for step in steps if step.status != QUEUED):
            self._await_turn(step)

    def _await_turn(self, step: Step) -> None:
        was = self._past.steps.get(step.record.lineage.origin)
        if was is None:
            tick = int(self._expects_no_others and (step.status == READY or comes_from_outside(step)))
        elif step.status == READY:
            tick = was.record.node.begin_tick
        else:
            is_decided_outside = (
                comes_from_outside(step) or was.record.error_status == DeadlineExceeded.status_name()
            )
            tick = was.record.end_tick if was.status in _ENDED and is_decided_outside else 0
        if tick:
            heapq.heappush(self._turns, (tick, step.number))

    async def _take_turn(self, step: Step) -> None:
        kind, was = self._flow.kind_of(step), self._past.steps.get(step.record.lineage.origin)
        if step.status == READY:
            await cast(NodeKind, kind).begin(self._change, step)
            self._await_turn(step)
        elif was:
            await kind.repeat(self._change, step, self._past.recording(was))
        else:
            await self._flow.fail(self._change, step, FailedPrecondition("the run has no result for it"))

    def _differences(self) -> Iterator[Difference]:
        replayed = [step for step in self._change.steps.at_hand() if step.kind in ("model", "node", "tool")]
        twins = {step.record.lineage.origin: step for step in replayed}
        written: dict[int, list[Entry]] = {}
        for entry in self._change.entries.added:
            written.setdefault(entry.step, []).append(entry)
        for was in (step for step in self._recorded if step.kind in ("model", "node", "tool")):
            then, twin = _facts(was, self._past.written), twins.get(was.number)
            now = (
                _facts(twin, written)
                if twin
                else {"status": "not run" if was.status in _ENDED else then["status"]}
            )
            yield from _unequal(was.number, was.record.node.id, then, now)
        for step in (step for step in replayed if not step.record.lineage.origin and self._expects_no_others):
            yield from _unequal(
                0, step.record.node.id, {"status": "not run"}, {"status": _facts(step, written)["status"]}
            )
        if self._past.steps[1].status in _ENDED:
            yield from _unequal(1, "", _result(self._past.state.run), _result(self._change.run))


def _facts(step: Step, written: dict[int, list[Entry]]) -> dict[str, str]:
    node = step.record.node
    return {
        "status": step.status if step.status in _ENDED else "unfinished",
        "input": node.input.text or step.record.tool.call.fingerprint,
        "exit": node.exit,
        "state_delta": as_object(
            {each.name: each.value for each in written.get(step.number, ()) if each.name != UNSAVED}
        ),
        "output": node.text,
    }


def _result(run: Run) -> dict[str, str]:
    output = "\n".join(filter(None, [run.output, run.structured_output.text]))
    return {"status": enum_name(RunStatus, run.status), "output": output, "error": run.error}


def _unequal(
    step: int, node: str, recorded: dict[str, str], replayed: dict[str, str]
) -> Iterator[Difference]:
    for field in (field for field in replayed if recorded[field] != replayed[field]):
        then, now = (cut(facts[field], EVENT_CHARACTERS) for facts in (recorded, replayed))
        yield Difference(step=step, node=node, field=field, recorded=then, replayed=now)

"""A visit to a node: its turn, its timeout, its retries and its `error` exit. Its type does the rest."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial

from citewell.errors import CitewellError, DeadlineExceeded, FailedPrecondition, Unavailable, error_for
from citewell.v1.approvals_pb2 import Approval, CoveredCall
from citewell.v1.json_pb2 import Json
from citewell.v1.runs_pb2 import RunEvent, StepStarted
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell.values import packed, unpacked
from citewell_common.internal.v1.journal_pb2 import Recording
from citewell_workflow.engine.core.attempt import Attempt
from citewell_workflow.engine.core.flow import Flow, StepKind
from citewell_workflow.engine.core.outages import end_outage
from citewell_workflow.engine.nodes.table import NODE_TYPES
from citewell_workflow.engine.sign_offs.clearance import hold_write
from citewell_workflow.engine.visits.types import Effect, NodeType, Then, Work
from citewell_workflow.engine.visits.visit import Peers, Visit
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.involvement import note_involvement
from citewell_workflow.journal.recordings import recording_of
from citewell_workflow.journal.rehearsal import note_unrecorded, recorded_for, text_of
from citewell_workflow.journal.state import all_encoded, write
from citewell_workflow.journal.step import Step, seconds_until
from citewell_workflow.tables import READY


class NodeKind(StepKind):
    def __init__(self, flow: Flow, peers: Peers) -> None:
        super().__init__(flow)
        self._peers = peers

    async def start(self, change: Change, step: Step) -> None:
        started = StepStarted(kind=step.kind, parent=step.parent, node_kind=step.record.node.kind)
        change.emit(step, RunEvent(step_started=started))
        if change.has_time():
            await self.begin(change, step)
        else:
            change.move(step, READY)

    async def begin(self, change: Change, step: Step) -> None:
        recording, node_type = await recording_of(change, step), _type_of(step)
        async with self._visiting(change, step) as visit:
            if recording.record.node.HasField("edits"):
                visit.record.edits.CopyFrom(recording.record.node.edits)
                note_involvement(change, step)
                await _edit(visit, all_encoded(unpacked(visit.record.edits)))
            visit.record.begin_tick = change.tick()
            if change.is_replay:  # only the last attempt was recorded
                visit.record.failures = recording.record.node.failures
            if isinstance(node_type, Effect):
                visit.record.input.CopyFrom(packed(await node_type.request(visit, visit.spec), "its request"))
                if await self.flow.recall(change, step):
                    return
            await self._try(visit)

    async def perform(self, attempt: Attempt) -> None:
        if not attempt.step.record.node.begin_tick:
            return await attempt.change(self.begin)
        visit = await self._visit(attempt.seen, attempt.step)
        try:
            async with asyncio.timeout(seconds_until(visit.deadline)):
                then = await _type_of(attempt.step).perform(Work(attempt, visit), visit.spec)
        except TimeoutError:
            raise _too_slow(visit) from None
        except CitewellError as error:
            if not error.is_transient:
                raise
            then = partial(Visit.wait_or_fail, error=error)

        if then:
            await attempt.change(partial(self._go_on, then))

    async def part_ended(self, change: Change, step: Step, part: Step) -> None:
        if part.number >= step.record.node.first_part and not step.record.node.pausing:
            async with self._visiting(change, step) as visit:
                await _type_of(step).part_ended(visit, visit.spec, part)

    async def holds_write(self, attempt: Attempt, step: Step) -> bool:
        if step.record.node.kind != "agent":
            return False  # a `tool` node checks its call before it starts it
        call = attempt.step.record.tool.call
        shown = CoveredCall(
            node=step.record.node.id, tool=call.function.offer.name, arguments=Json(text=call.arguments)
        )
        instead = await hold_write(Work(attempt, await self._visit(attempt.seen, step)), shown)
        if instead:
            await attempt.change(lambda change, _: self._go_on(instead, change, change.steps[step.number]))
        return instead is not None

    async def alarm(self, change: Change, step: Step) -> None:
        async with self._visiting(change, step) as visit:
            if visit.record.pausing:
                await self._try(visit)
            elif visit.deadline and visit.deadline <= datetime.now(UTC):
                raise _too_slow(visit)
            else:
                await _type_of(step).alarm(visit, visit.spec)

    async def decided(self, change: Change, step: Step, approval: Approval) -> None:
        """What this raises goes to the decider, and the node goes on waiting."""
        visit = await self._visit(change, step)
        end_outage(step)
        visit.restart_clock(_type_of(step).is_timed)
        await _type_of(step).decided(visit, visit.spec, approval)

    async def repeat(self, change: Change, step: Step, recording: Recording) -> None:
        was = recording.record
        # What people were shown and what they said goes with the result, also into a fork of this fork.
        step.record.approvals.extend(was.approvals)
        step.record.node.foreseen.update(was.node.foreseen)
        async with self._visiting(change, step) as visit:
            if was.outcome.failed:
                await visit.give_up(error_for(was.error_status, was.outcome.text))
            elif was.node.exit not in _type_of(step).all_exits(visit.spec):
                await visit.give_up(
                    FailedPrecondition(f"it no longer has the exit {was.node.exit!r} that it took")
                )
            else:
                visit.say(
                    was.node.text, evidence=was.node.evidence if was.node.HasField("evidence") else None
                )
                await visit.finish(unpacked(recording.value), was.node.exit)

    async def went_wrong(self, change: Change, step: Step, error: CitewellError) -> None:
        await (await self._visit(change, step)).fail(error)

    def describe(self, step: Step, shown: ShownStep) -> None:
        node = step.record.node
        shown.name, shown.node_kind, shown.input, shown.exit = node.id, node.kind, node.input.text, node.exit
        shown.attempts = node.failures + (not node.pausing)

    async def _go_on(self, then: Then, change: Change, step: Step) -> None:
        async with self._visiting(change, step) as visit:
            await then(visit)

    async def _try(self, visit: Visit) -> None:
        node_type, record = _type_of(visit.step), visit.record
        end_outage(visit.step)
        record.pausing, record.first_part = False, visit.change.state.last_step + 1
        visit.restart_clock(node_type.is_timed)
        await (_rehearse(visit) if visit.change.run.evaluation_id else node_type.begin(visit, visit.spec))

    async def _visit(self, change: Change, step: Step) -> Visit:
        graph = change.steps[step.parent].record.graph
        return Visit(self.flow, self._peers, await self._peers.programs.plan(graph.program_id), change, step)

    @asynccontextmanager
    async def _visiting(self, change: Change, step: Step) -> AsyncIterator[Visit]:
        visit = await self._visit(change, step)
        try:
            yield visit
        except Unavailable:
            raise
        except CitewellError as error:
            await visit.fail(error)


async def _rehearse(visit: Visit) -> None:
    node_type = _type_of(visit.step)
    recorded = node_type.is_recorded and await recorded_for(visit.change, visit.request, node=visit.node.id)
    if not recorded:
        return await node_type.rehearse(visit, visit.spec)
    if recorded.failed:
        raise FailedPrecondition(text_of(recorded))
    if (exit_name := recorded.exit or node_type.exits(visit.spec)[0]) not in node_type.all_exits(visit.spec):
        raise FailedPrecondition(
            note_unrecorded(visit.change, f"an exit that the node {visit.node.id!r} has")
        )
    await visit.finish(unpacked(recorded.result), exit_name)


async def _edit(visit: Visit, edits: dict[str, bytes]) -> None:
    """Each key where the node finds it, or else for the whole workflow."""
    *inner, outermost = visit.graph.scopes
    for key, value in edits.items():
        holders = [scope for scope in inner if await visit.change.entries.get([scope], [key])]
        write(visit.change, next(iter(holders), outermost), visit.step, {key: value})


def _type_of(step: Step) -> NodeType[object]:
    return NODE_TYPES[step.record.node.kind]


def _too_slow(visit: Visit) -> DeadlineExceeded:
    doubt = "; it may have taken effect" * visit.step.record.effect.began
    return DeadlineExceeded(f"it passed its timeout of {visit.node.timeout_seconds:g} s{doubt}")

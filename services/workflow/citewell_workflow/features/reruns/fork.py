"""Decides which of a run's results a fork reuses."""

from collections.abc import Mapping

import networkx

from citewell.codec import enum_name
from citewell.errors import Cancelled, FailedPrecondition, InvalidArgument, NotFound
from citewell.v1.reruns_pb2 import ForkRunRequest
from citewell.v1.runs_pb2 import RUN_STATUS_CANCELLED, RUN_STATUS_FAILED, RunStatus
from citewell.values import packed, unpacked
from citewell_common.internal.v1.journal_pb2 import Recording
from citewell_workflow.engine.core.writes import is_write
from citewell_workflow.features.runs.past import Past, comes_from_outside
from citewell_workflow.journal.programs import Programs
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import FAILED, SUCCEEDED


def fork_point(past: Past, request: ForkRunRequest) -> Step | None:
    """None if the run just goes on from where it stopped."""
    if request.step:
        if request.step not in past.steps:
            raise NotFound(f"the run has no step {request.step}")
        return past.steps[request.step]
    nodes = [step for step in past.walk(lambda _: True) if step.kind == "node"]
    if request.node:
        if not (visits := [step for step in nodes if step.record.node.id == request.node]):
            raise NotFound(f"the run did not reach a node {request.node[:100]!r}")
        return min(visits, key=lambda step: step.number)
    if (status := past.state.run.status) not in (RUN_STATUS_FAILED, RUN_STATUS_CANCELLED):
        raise FailedPrecondition(
            f"the run's status is {enum_name(RunStatus, status)}; name the step or node to fork from"
        )
    if not (request.HasField("state") or request.WhichOneof("graph")):
        return None
    stopped = [step for step in nodes if not step.record.node.HasField("exit")]
    point = min(stopped, key=lambda step: (step.status != FAILED, step.record.end_tick), default=None)
    if not (point and _may_have_written(past, point)):
        return point
    if request.HasField("state"):
        raise FailedPrecondition(
            f"editing the state does node {point.record.node.id!r} afresh, writes too; name it to confirm"
        )
    return None


async def recordings_for(
    past: Past, programs: Programs, point: Step | None, edits: Mapping[str, object]
) -> dict[int, Recording]:
    if edits and not (point and point.kind == "node"):
        raise InvalidArgument("the state is edited just before a node; name one to fork from")
    redone = await _all_that_came_of(past, programs, point) if point else set()
    recordings = {}
    for step in past.walk(lambda step: step.number not in redone and not _stands(past, step)):
        if step.number not in redone:
            recordings[step.number] = past.recording(step)
            recordings[step.number].is_result = _stands(past, step)
    if point:
        recordings[point.number] = fresh = past.recording(point)
        if edits:
            fresh.record.node.edits.CopyFrom(packed({**(unpacked(point.record.node.edits) or {}), **edits}))
    return recordings


def consents_in(recordings: Mapping[int, Recording]) -> list[int]:
    """The steps whose result is the decision of people other than the run's owner."""
    reused = (each for each in recordings.values() if each.is_result)
    return [each.number for each in reused if any(request.approvers for request in each.record.approvals)]


def _may_have_written(past: Past, node: Step) -> bool:
    """In one of its parts, which doing the node afresh would forget."""
    parts = past.walk(lambda _: True, node.number)
    return any(part.kind == "graph" or is_write(part) for part in parts)


def _stands(past: Past, step: Step) -> bool:
    """Whether the run got on from this result, as opposed to stopping at it."""
    if not comes_from_outside(step):
        return False
    parent = past.steps[step.parent]
    if step.kind == "node":
        ended_the_run = (
            step.record.node.exit == "rejected" and parent.record.error_status == Cancelled.status_name()
        )
        return step.record.node.HasField("exit") and not ended_the_run
    return step.status == SUCCEEDED or (
        step.status == FAILED and (step.kind, parent.kind) == ("tool", "agent")
    )


async def _all_that_came_of(past: Past, programs: Programs, point: Step) -> set[int]:
    """The step itself, and the later parts of each of its ancestors that depend on it."""
    redone, step = {point.number}, point
    while step.parent:
        parent = past.steps[step.parent]
        later = [each for each in past.parts[parent.number] if each.number > step.number]
        if parent.kind == "graph":
            body = (await programs.plan(parent.record.graph.program_id)).bodies[parent.record.graph.body]
            place = body.place_of[step.record.node.id]
            after = {place, *networkx.descendants(body.layout.graph, place)}
            later = [each for each in later if body.place_of[each.record.node.id] in after]
        elif parent.kind == "agent":  # the other jobs of its round don't depend on it
            next_round = (
                step if step.kind == "model" else next((each for each in later if each.kind == "model"), None)
            )
            later = [each for each in later if next_round and each.number >= next_round.number]
        if parent.record.node.kind != "map":
            redone.update(each.number for each in later)
        step = parent
    return redone

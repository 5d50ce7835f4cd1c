"""One pass through a workflow's graph, or through a body in it. Its parts are its visits to nodes."""

import hashlib
from collections import Counter
from functools import partial

from citewell.errors import (
    Cancelled,
    CitewellError,
    InvalidArgument,
    OutOfRange,
    ResourceExhausted,
    error_for,
)
from citewell.v1.evidence_pb2 import VERDICT_NOT_APPLICABLE
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell.values import unpacked
from citewell_common.evidence import BETWEEN_PIECES
from citewell_common.internal.v1.calls_pb2 import Outcome
from citewell_common.internal.v1.journal_pb2 import GraphRecord, Mark, NodeRecord, StepRecord
from citewell_common.internal.v1.steps_pb2 import Answer, ConcludeTaskRequest
from citewell_common.markers import find_markers
from citewell_common.text import STORED_CHARACTERS
from citewell_workflow.engine.core.attempt import Attempt
from citewell_workflow.engine.core.flow import Flow, StepKind
from citewell_workflow.engine.nodes.table import NODE_TYPES
from citewell_workflow.engine.steps.pieces import joined_values, pieces_of
from citewell_workflow.engine.visits.visit import Peers
from citewell_workflow.graphs.fields import filled_in
from citewell_workflow.graphs.layout import BEGIN
from citewell_workflow.graphs.plan import Body, Plan, kind_of
from citewell_workflow.graphs.progress import Progress
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.checked import keep_values
from citewell_workflow.journal.recordings import recording_of
from citewell_workflow.journal.sources import sources_numbered
from citewell_workflow.journal.state import all_encoded, as_object, write
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import DELEGATED, READY

_DEFAULT_MAX_STEPS = 50
_DEFAULT_MAX_PARALLEL = 10
# For workflows and agents that call each other, each within its own limits.
_MAX_DEPTH, _MAX_STEPS_IN_A_RUN = 60, 200_000


class GraphKind(StepKind):
    def __init__(self, flow: Flow, peers: Peers) -> None:
        super().__init__(flow)
        self._peers = peers

    async def start(self, change: Change, step: Step) -> None:
        graph = step.record.graph
        plan = await self._peers.programs.plan(graph.program_id)
        change.move(step, DELEGATED)
        if not graph.body:
            graph.home, graph.scopes[:], graph.workflow = step.number, [step.number], plan.workflow.name
            if plan.workflow.HasField("budget"):
                graph.budget.CopyFrom(plan.workflow.budget)
            await _note_job(change, step, plan)
        try:
            if len(change.steps.ancestors(step)) > _MAX_DEPTH:
                raise ResourceExhausted("workflows and agents have called each other too deeply")
            inputs = filled_in([] if graph.body else plan.inputs, unpacked(graph.inputs), "input")
            write(change, graph.scopes[0], step, all_encoded(inputs))
        except (InvalidArgument, OutOfRange, ResourceExhausted) as error:
            return await self.flow.fail(change, step, error)
        graph.ClearField("inputs")
        progress = Progress(plan.bodies[graph.body].layout)
        progress.leave(BEGIN, "")
        await self._advance(change, step, plan, progress)

    async def part_ended(self, change: Change, step: Step, part: Step) -> None:
        plan, node = await self._peers.programs.plan(step.record.graph.program_id), part.record.node
        body = plan.bodies[step.record.graph.body]
        if not node.HasField("exit"):
            cause = f"node {node.id!r}: {part.record.outcome.text}"
            return await self.flow.fail(change, step, error_for(part.record.error_status, cause))
        progress = _restored(body, step.record.graph)
        is_rejection = node.exit == "rejected" and node.exit in NODE_TYPES[node.kind].optional_exits
        if not progress.leave(body.place_of[node.id], node.exit) and is_rejection:
            return await self.flow.fail(change, step, Cancelled(f"node {node.id!r} was rejected"))
        await self._advance(change, step, plan, progress)

    async def perform(self, attempt: Attempt) -> None:
        """The agent service checks the run's output, and enters it in its conversation."""
        seen, graph = attempt.seen, attempt.step.record.graph
        outcome, nodes = (
            await _outcome(seen, attempt.step),
            [each.record.node for each in await seen.steps.get(*graph.pieces)],
        )
        cited = (number for number, _ in find_markers(outcome.text))
        start = await seen.entries.as_of(1).get(graph.scopes, None)
        request = ConcludeTaskRequest(
            task=graph.chat,
            attempt=attempt.step.attempt,
            pieces=await pieces_of(seen, nodes),
            sources=await sources_numbered(seen, [*cited, *seen.state.calculations, *seen.state.attached]),
            given=as_object(start)[:STORED_CHARACTERS],
            findings=seen.state.findings,
        )
        answer = await self._peers.agent.ConcludeTask(request, metadata=(await attempt.owner()).credentials)
        await attempt.change(partial(self._concluded, outcome, answer))

    def describe(self, step: Step, shown: ShownStep) -> None:
        graph = step.record.graph
        shown.name = f"{graph.body}[{graph.index}]" if graph.body else graph.workflow

    async def _advance(self, change: Change, step: Step, plan: Plan, progress: Progress) -> None:
        graph = step.record.graph
        nodes = plan.bodies[graph.body].nodes

        def has_room_for(place: int) -> bool:
            working = sum(NODE_TYPES[kind_of(nodes[each])].works for each in progress.running)
            return (
                working < (plan.workflow.max_parallel or _DEFAULT_MAX_PARALLEL)
                or not NODE_TYPES[kind_of(nodes[place])].works
            )

        for place in progress.next_nodes(has_room_for):
            record = NodeRecord(id=nodes[place].id, kind=kind_of(nodes[place]))
            if refusal := _count(change, change.steps[graph.home].record.graph, plan, record):
                return await self.flow.fail(change, step, refusal)
            await self.flow.start(change, change.add(step, StepRecord(node=record)))
        _save(progress, graph)
        if progress.is_over:
            await self._end(change, step)

    async def _end(self, change: Change, step: Step) -> None:
        outcome = await _outcome(change, step)
        needs_agent = not step.parent and not change.is_replay
        has_claims = outcome.text and (change.state.needs_check or change.state.last_source)
        if needs_agent and (change.run.conversation_id or has_claims):
            change.move(step, READY)
            return
        is_child = step.parent and not step.record.graph.body
        if outcome.text and (is_child or (step.parent and has_claims)):
            nodes = [each.record.node for each in await change.steps.get(*step.record.graph.pieces)]
            keep_values(change, step, outcome.text, joined_values(await pieces_of(change, nodes)))
        if not step.parent and outcome.text and not has_claims:
            outcome.evidence.verdict = VERDICT_NOT_APPLICABLE
        await self.flow.finish(change, step, outcome)

    async def _concluded(self, outcome: Outcome, answer: Answer, change: Change, step: Step) -> None:
        change.run.citations.extend(answer.citations)
        outcome.evidence.CopyFrom(answer.evidence)
        await self.flow.finish(change, step, outcome)


async def _note_job(change: Change, step: Step, plan: Plan) -> None:
    """A fork reuses nothing inside a child that is another workflow than before, or has other inputs."""
    graph = step.record.graph
    graph.job = hashlib.sha256(f"{plan.program.resource_id} {graph.inputs.text}".encode()).digest()
    if (
        step.parent
        and not change.is_replay
        and (await recording_of(change, step)).record.graph.job != graph.job
    ):
        step.record.ClearField("lineage")


def _count(change: Change, home: GraphRecord, plan: Plan, node: NodeRecord) -> CitewellError | None:
    home.steps_taken += NODE_TYPES[node.kind].counts
    if home.steps_taken > (limit := plan.workflow.max_steps or _DEFAULT_MAX_STEPS):
        return ResourceExhausted(f"node {node.id!r} would be step {limit + 1}, and max_steps is {limit}")
    if change.state.last_step >= _MAX_STEPS_IN_A_RUN:
        return ResourceExhausted(
            f"node {node.id!r} would pass the limit of {_MAX_STEPS_IN_A_RUN:,} steps in one run"
        )
    return None


async def _outcome(change: Change, step: Step) -> Outcome:
    graph = step.record.graph
    text = BETWEEN_PIECES.join(piece.record.node.text for piece in await change.steps.get(*graph.pieces))
    return Outcome(text=text, value=graph.value if graph.HasField("value") else None)


def _restored(body: Body, graph: GraphRecord) -> Progress:
    marks = Counter({(mark.edge, mark.depth): mark.count for mark in graph.marks})
    return Progress(body.layout, marks, set(graph.running))


def _save(progress: Progress, graph: GraphRecord) -> None:
    graph.running[:] = sorted(progress.running)
    del graph.marks[:]
    graph.marks.extend(
        Mark(edge=edge, depth=depth, count=count) for (edge, depth), count in progress.marks.items()
    )

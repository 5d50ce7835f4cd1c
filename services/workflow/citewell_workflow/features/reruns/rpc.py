from dataclasses import dataclass
from uuid import UUID, uuid4

from sqlalchemy import select

from citewell.errors import FailedPrecondition, InvalidArgument, OutOfRange, PermissionDenied
from citewell.v1.json_pb2 import Json
from citewell.v1.reruns_pb2 import (
    CreateTemplateRequest,
    ForkRunRequest,
    GetRunGraphRequest,
    GetRunStateRequest,
    GetRunStateResponse,
    ReplayRunRequest,
    ReplayRunResponse,
)
from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, Run
from citewell.v1.workflows_pb2 import SEVERITY_ERROR, CreateWorkflowRequest, Workflow
from citewell.values import unpacked
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import scoped
from citewell_common.internal.v1.journal_pb2 import StepRecord
from citewell_common.internal.v1.release_pb2 import Release
from citewell_common.resources.table import may_edit, resources
from citewell_workflow.engine.core.references import References
from citewell_workflow.features.reruns.fork import consents_in, fork_point, recordings_for
from citewell_workflow.features.reruns.repeats import repeats_in
from citewell_workflow.features.reruns.replay import Replay
from citewell_workflow.features.runs.family import Family
from citewell_workflow.features.runs.lookup import find_run, find_step
from citewell_workflow.features.runs.past import Past
from citewell_workflow.features.runs.rpc import RunService
from citewell_workflow.features.runs.starting import Starter, release_of
from citewell_workflow.features.templates.from_agent import template_of_agent
from citewell_workflow.features.templates.from_graph import template_of_graph
from citewell_workflow.features.workflows.store import Workflows
from citewell_workflow.graphs.fields import filled_in
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import NOW, Entries
from citewell_workflow.journal.programs import Programs
from citewell_workflow.journal.state import all_encoded, as_object
from citewell_workflow.tables import runs, versions

_MAX_SHOWN_BYTES = 60 * 2**20  # below what gRPC takes


@dataclass(frozen=True)
class RerunService:
    database: Database
    programs: Programs
    references: References
    starter: Starter
    runs: RunService
    workflows: Workflows

    async def get_run_state(self, caller: Caller, request: GetRunStateRequest) -> GetRunStateResponse:
        run = await find_run(self.database, caller, request.id)
        step = await find_step(self.database, caller, run, request.step or 1)
        if step.kind not in ("graph", "node"):
            raise InvalidArgument(f"step {step.number} is no node of a workflow, so it has no state")
        graph = await find_step(self.database, caller, run, step.parent) if step.kind == "node" else step
        tick = (request.before and step.record.node.begin_tick) or step.record.end_tick or NOW
        state = await Entries(self.database, run.id, run.state.last_step, tick).get(
            graph.record.graph.scopes, None
        )
        if sum(map(len, state.values())) > _MAX_SHOWN_BYTES:
            raise OutOfRange(
                f"the state is larger than {_MAX_SHOWN_BYTES // 2**20} MB; get single steps' deltas"
            )
        return GetRunStateResponse(state=Json(text=as_object(state)))

    async def get_run_graph(self, caller: Caller, request: GetRunGraphRequest) -> Workflow:
        first = await find_step(self.database, caller, await find_run(self.database, caller, request.id), 1)
        if first.kind != "graph":
            raise FailedPrecondition("it is not the run of a workflow")
        workflow: Workflow = (await self.programs.plan(first.record.graph.program_id)).workflow
        return workflow

    async def replay_run(self, caller: Caller, request: ReplayRunRequest) -> ReplayRunResponse:
        past, run_id = (
            await Past.of(self.database, await find_run(self.database, caller, request.id)),
            uuid4(),
        )
        first = await self._first_step(caller, past, run_id, request)
        change = await self.starter.open(caller, run_id, first, past.inherited())
        return await Replay(self.starter.flow, past, change).compared(first)

    async def fork_run(self, caller: Caller, request: ForkRunRequest) -> Run:
        origin = await find_run(self.database, caller, request.id)
        if origin.evaluation_id:
            raise FailedPrecondition(
                "an evaluation's run can't be forked, since its calls and approvals were not real"
            )
        if _is_resumption(request) and (await Family.of(self.database, origin)).is_whole:
            # There is one resumption, or what was approved once could be carried out again and again.
            # If it may have been deleted, the request is refused below for want of a confirmation.
            request = ForkRunRequest(id=str(origin.id), idempotency_key=f"resume {origin.id}")

        async def create(run_id: UUID, fingerprint: bytes) -> Run | None:
            await self.starter.backlog.check(caller.workspace)
            while True:  # until no other fork of the family has been stored in between
                family = await Family.of(self.database, origin)
                if any(run.id == run_id for run in family.runs):
                    return None
                change, first = await self._open_fork(caller, origin, family, run_id, request)
                if run := await self.starter.store(change, first, fingerprint):
                    await family.note_fork(self.database, change.state.fork_number)
                    return run
                if await self.database.first(select(runs.c.id).where(runs.c.id == run_id)):
                    return None

        return await self.runs.present(caller, await self.starter.once(caller, request, create))

    async def create_template(self, caller: Caller, request: CreateTemplateRequest) -> Workflow:
        past = await Past.of(self.database, await find_run(self.database, caller, request.id))
        if past.state.run.status != RUN_STATUS_SUCCEEDED:
            raise FailedPrecondition("a template is made from a run that has succeeded")
        if (first := past.steps[1]).kind == "agent":
            template = template_of_agent(past)
        else:
            template = template_of_graph(
                past, (await self.programs.plan(first.record.graph.program_id)).workflow
            )
        template.name, template.description = request.name, f"Made from the run {past.state.run.id}."
        template.incomplete = any(
            each.severity == SEVERITY_ERROR for each in await self.workflows.findings(caller, template, None)
        )
        return await self.workflows.create(caller, CreateWorkflowRequest(workflow=template))

    async def _open_fork(
        self, caller: Caller, origin: Row, family: Family, run_id: UUID, request: ForkRunRequest
    ) -> tuple[Change, StepRecord]:
        """Check the request, and return the fork with its recordings and its first step, not yet stored."""
        past = await Past.of(self.database, origin)
        edits = filled_in([], unpacked(request.state, "state"), "edit")
        all_encoded(edits)
        point = fork_point(past, request)
        recordings = await recordings_for(past, self.programs, point, edits)
        first = await self._first_step(caller, past, run_id, request)
        is_resumption = _is_resumption(request)
        await self.references.check_run(caller, past.state.run)
        await self._check_not_retired(release_of(first))
        if not (is_resumption or request.WhichOneof("graph")):
            await self._check_may_run_again(caller, past.state.run, release_of(first))
        if edits and point:
            await self._check_editor(caller, past, [point.number])
            if past.steps[point.parent].record.graph.home == 1:
                await self._check_has_node(first, point.record.node.id)

        repeats = await repeats_in(self.database, family, origin, past, recordings)
        consents = consents_in(recordings)
        repeats.withdraw_from(past, recordings)
        if not is_resumption:
            # Whoever confirms a repeat knows that its sign-offs are asked anew, and so reuses none of those.
            await self._check_editor(
                caller, past, consents_in(recordings) if request.repeat_writes else consents
            )
        allowed = request.repeat_writes if request.HasField("repeat_writes") else None
        if refusal := repeats.refusal(names_step=bool(request.WhichOneof("place")), allowed=allowed):
            raise refusal

        state = past.inherited()
        state.run.forked_from = past.state.run.id
        state.fork_root = str(family.root)
        state.fork_number = family.last_fork_number + 1
        is_other_graph = first.graph.program_id != past.steps[1].record.graph.program_id
        is_foreign = past.state.run.exploratory or is_other_graph
        state.run.exploratory = any(
            each.record.node.HasField("edits") or (is_foreign and each.is_result)
            for each in recordings.values()
        )
        state.notify.extend(past.state.notify if is_resumption else ())
        change = await self.starter.open(caller, run_id, first, state)
        past.hand_to(change, recordings)
        return change, first

    async def _first_step(
        self, caller: Caller, past: Past, run_id: UUID, request: ReplayRunRequest | ForkRunRequest
    ) -> StepRecord:
        first = past.first_step(str(run_id))
        if request.WhichOneof("graph"):
            if not past.state.run.workflow:
                raise FailedPrecondition("it is not the run of a workflow")
            pinning = self.starter.planner.pinning
            target = await pinning.targets.workflow(caller, past.state.run.workflow)
            chosen = await pinning.choose(caller, target, request.version, draft=request.draft)
            first.graph.program_id = chosen.plan.id
            first.graph.release.CopyFrom(chosen.release or Release())
            first.graph.chat.ClearField("release")
        return first

    async def _check_has_node(self, first: StepRecord, node: str) -> None:
        if node not in (await self.programs.plan(first.graph.program_id)).nodes:
            raise FailedPrecondition(f"that graph has no node {node!r}, before which to edit the state")

    async def _check_editor(self, caller: Caller, past: Past, nodes: list[int]) -> None:
        """Of each workflow that these steps are nodes of, which may be another's that the run only called."""
        graphs = (past.steps[past.steps[number].parent].record.graph for number in nodes)
        for program_id in set() if caller.is_admin else {graph.program_id for graph in graphs}:
            plan = await self.programs.plan(program_id)
            row = await self.database.first(
                scoped(resources, caller).where(resources.c.id == UUID(plan.program.resource_id))
            )
            if not (row and may_edit(caller, row)):
                raise PermissionDenied(
                    f"only editors of {plan.workflow.name!r} may edit its state, or reuse its approvals"
                )

    async def _check_may_run_again(self, caller: Caller, run: Run, release: Release) -> None:
        if run.agent or run.workflow:
            target = await self.starter.planner.pinning.targets.find(caller, run)
            target.check_may_run(release.version, draft=not release.version)

    async def _check_not_retired(self, release: Release) -> None:
        if release.resource_id:
            which = versions.c.resource_id == UUID(release.resource_id), versions.c.number == release.version
            if await self.database.first(select(versions).where(*which, versions.c.retire_time.is_not(None))):
                raise FailedPrecondition(f"version {release.version} is retired")


def _is_resumption(request: ForkRunRequest) -> bool:
    """Say whether the run is just to go on from where it stopped."""
    changes_something = (
        request.WhichOneof("place") or request.WhichOneof("graph") or request.HasField("state")
    )
    return not (changes_something or request.repeat_writes)

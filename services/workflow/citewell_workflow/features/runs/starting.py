"""Turns a request into a run: a new one, the one that it repeats, or the one whose question it answers."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4, uuid5

from citewell.errors import InvalidArgument, PermissionDenied
from citewell.pauses import takes_a_message
from citewell.v1.approvals_pb2 import (
    APPROVAL_STATUS_ANSWERED,
    Approval,
)
from citewell.v1.runs_pb2 import RUN_STATUS_RUNNING, CreateRunRequest, Run, Usage
from citewell.values import packed
from citewell_common.auth.admission import check_budget
from citewell_common.auth.caller import Caller
from citewell_common.conversations import conversation_in
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned
from citewell_common.database.tables import parse_id
from citewell_common.filters import FILTER_FIELDS, filters_of
from citewell_common.internal.v1.journal_pb2 import RunState, StepRecord
from citewell_common.internal.v1.release_pb2 import Release
from citewell_common.resources.changes import only
from citewell_common.resources.table import name_key
from citewell_common.time_zones import zone_named
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.features.planning.planner import Planner
from citewell_workflow.features.runs.approvals import Approvals
from citewell_workflow.features.runs.backlog import Backlog
from citewell_workflow.features.runs.lookup import find_run
from citewell_workflow.journal.change import Change
from citewell_workflow.orchestration.run_driver import RunDriver
from citewell_workflow.tables import runs

_EVERYWHERE = "/"  # the path with which a follow-up ends its conversation's filter
_FOR_WORKFLOWS = {"workflow", "inputs"}
_FOR_ANY = {"wait", "idempotency_key", "unattended", "version", "draft", "time_zone", *FILTER_FIELDS}
_FOR_VISITORS = {"agent", "question", "conversation_id", "idempotency_key", "time_zone"}
_FOR_AGENT_KEYS = _FOR_VISITORS | {
    "conversation_key",
    "history",
    "attachments",
    "output_schema",
    "wait",
    *FILTER_FIELDS,
}


@dataclass(frozen=True)
class Starter:
    database: Database
    driver: RunDriver
    flow: Flow
    backlog: Backlog
    approvals: Approvals
    planner: Planner

    async def run_for(
        self, caller: Caller, request: CreateRunRequest, trigger: str = "", notify: Sequence[str] = ()
    ) -> Run:
        _check_key(caller, request)
        _check_fields(request)

        async def create(run_id: UUID, fingerprint: bytes) -> Run | None:
            latest = await self._latest_in_conversation(caller, request)
            if latest and (answered := await self._as_answer(caller, request, run_id, latest)):
                return answered
            await self.backlog.check(caller.workspace)
            if request.workflow:
                first = await self.planner.for_workflow(caller, request)
            else:
                check_budget(caller)
                first = await self.planner.for_agent(caller, str(run_id), request)
            unattended = request.unattended if request.HasField("unattended") else None
            run = _as_requested(request, trigger, latest.state.run if latest else None)
            state = RunState(run=run, notify=notify, unattended=unattended)
            return await self.store(await self.open(caller, run_id, first, state), first, fingerprint)

        essence = deepcopy(request)
        essence.ClearField("wait")
        return await self.once(caller, essence, create)

    async def once(
        self, caller: Caller, request: Any, create: Callable[[UUID, bytes], Awaitable[Run | None]]
    ) -> Run:
        """For each idempotency key. `create` gives nothing if the id was taken meanwhile."""
        run_id = uuid5(caller.id, request.idempotency_key) if request.idempotency_key else uuid4()
        fingerprint = hashlib.sha256(request.SerializeToString(deterministic=True)).digest()
        is_repeat = request.idempotency_key and await self.database.first(
            owned(runs, caller).where(runs.c.id == run_id)
        )
        if not is_repeat and (created := await create(run_id, fingerprint)):
            return created
        earlier = await find_run(self.database, caller, str(run_id))
        if earlier.request_sha256 != fingerprint:
            raise InvalidArgument("the idempotency key was already used for a different request")
        run: Run = earlier.state.run
        return run

    async def open(self, caller: Caller, run_id: UUID, first: StepRecord, state: RunState) -> Change:
        """A run that has no step yet, and is not stored."""
        task = first.agent.task if first.HasField("agent") else first.graph.chat
        run = state.run
        run.MergeFrom(
            Run(
                id=str(run_id),
                status=RUN_STATUS_RUNNING,
                owner=caller.name,
                usage=Usage(),
                agent=task.agent.name or None,
                question=task.question,
                conversation_id=task.conversation_id or None,
            )
        )
        run.create_time.GetCurrentTime()
        if first.HasField("agent"):
            first.agent.speaks = True
        else:
            plan = await self.planner.programs.plan(first.graph.program_id)
            version = first.graph.release.version or None
            run.MergeFrom(
                Run(workflow=plan.name, workflow_version=version, graph_hash=plan.program.graph_hash)
            )
        if task.release.version:
            run.MergeFrom(Run(agent_version=task.release.version, graph_hash=task.release.graph_hash))
        level = release_of(first).level
        run.exploratory |= bool(run.agent or run.workflow) and not level
        if level and not run.exploratory:
            run.level = level
        if not state.HasField("facts"):
            state.facts.CopyFrom(
                packed({"id": run.id, "owner": run.owner, "time": run.create_time.ToJsonString()})
            )
        return self.driver.journal.new(caller, state)

    async def store(self, change: Change, first: StepRecord, fingerprint: bytes) -> Run | None:
        """Goes as far as it can without reaching outside, so a pure graph may end before it is stored."""
        await self.flow.start(change, change.add(None, first))
        return change.run if await self.driver.create(change, fingerprint) else None

    async def _latest_in_conversation(self, caller: Caller, request: CreateRunRequest) -> Row | None:
        if not (conversation := conversation_in(caller, request)):
            return None
        in_conversation = runs.c.conversation_id == parse_id(conversation, "conversation")
        return await self.database.first(
            owned(runs, caller).where(in_conversation).order_by(runs.c.create_time.desc()).limit(1)
        )

    async def _as_answer(
        self, caller: Caller, request: CreateRunRequest, message_id: UUID, latest: Row
    ) -> Run | None:
        if str(message_id) not in latest.state.answer_ids:
            asked = [each.id for each in latest.state.run.approvals if takes_a_message(each)]
            if not asked:
                return None
            if request.attachments:
                raise InvalidArgument(
                    "this message answers the run's question, and an answer takes no attachments"
                )
            answer = Approval(id=asked[0], status=APPROVAL_STATUS_ANSWERED, comment=request.question)
            await self.approvals.decide(caller, str(latest.id), answer, answer_id=str(message_id))
        run: Run = (await find_run(self.database, caller, str(latest.id))).state.run
        return run


def _as_requested(request: CreateRunRequest, trigger: str, previous: Run | None) -> Run:
    """Return a run with its request's fields. A follow-up that has no filter keeps the previous run's."""
    copied = ("collections", "mode", "time_zone", *FILTER_FIELDS)
    fields = {field.name: value for field, value in request.ListFields() if field.name in copied}
    run = Run(trigger=trigger or None, **fields)
    if previous and not filters_of(request) and _has_same_target(request, previous):
        run.MergeFrom(only(previous, list(FILTER_FIELDS)))
    if run.paths == [_EVERYWHERE]:
        run.ClearField("paths")
    return run


def _has_same_target(request: CreateRunRequest, run: Run) -> bool:
    """A filter means nothing among other documents."""
    same_collections = set(map(name_key, request.collections)) == set(map(name_key, run.collections))
    return same_collections and name_key(request.agent) == name_key(run.agent)


def release_of(first: StepRecord) -> Release:
    """The version that a run is of: its agent's if it has one, and else its workflow's."""
    task = first.agent.task if first.HasField("agent") else first.graph.chat
    return task.release if task.agent.name else first.graph.release


def _check_key(caller: Caller, request: CreateRunRequest) -> None:
    """A key that is limited to an agent gets it as it is, with all that it must ask leave for."""
    if not caller.agent:
        return
    if name_key(request.agent) != name_key(caller.agent):
        raise PermissionDenied(f"this key may only ask the agent {caller.agent!r}")
    allowed = _FOR_VISITORS if caller.is_visitor else _FOR_AGENT_KEYS
    if refused := [field.name for field, _ in request.ListFields() if field.name not in allowed]:
        raise PermissionDenied(f"this key may not set {refused[0]}")


def _check_fields(request: CreateRunRequest) -> None:
    for name in (field.name for field, _ in request.ListFields() if field.name not in _FOR_ANY):
        if (name in _FOR_WORKFLOWS) != bool(request.workflow):
            raise InvalidArgument(f"{name} is {'not' if request.workflow else 'only'} for running a workflow")
    if request.collections and request.WhichOneof("graph"):
        raise InvalidArgument("only an agent or a workflow has versions and a draft")
    if not (request.workflow or request.question):
        raise InvalidArgument("question is required")
    zone_named(request.time_zone)

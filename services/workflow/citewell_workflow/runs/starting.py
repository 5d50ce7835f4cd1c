"""Turns a request into a run: a new one, the one that it repeats, or the one whose question it answers."""

import hashlib
from copy import deepcopy
from dataclasses import dataclass
from uuid import UUID, uuid4, uuid5

from citewell.errors import InvalidArgument
from citewell.v1.approvals_pb2 import APPROVAL_KIND_QUESTION, APPROVAL_STATUS_APPROVED, Approval
from citewell.v1.runs_pb2 import RUN_STATUS_RUNNING, CreateRunRequest, Run, Usage
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.owned import owned
from citewell_common.database.tables import parse_id
from citewell_common.internal.v1.journal_pb2 import AgentRecord, StepRecord
from citewell_common.internal.v1.steps_pb2 import PlanTaskRequest
from citewell_common.rpc.stubs import StepStub
from citewell_workflow.driving.activities import Activities
from citewell_workflow.driving.launcher import Launcher
from citewell_workflow.journal.store import Journal
from citewell_workflow.runs.approvals import Approvals
from citewell_workflow.runs.lookup import find_run
from citewell_workflow.steps.kinds import Flow
from citewell_workflow.tables import runs


@dataclass(frozen=True)
class Starter:
    database: Database
    journal: Journal
    flow: Flow
    activities: Activities
    launcher: Launcher
    approvals: Approvals
    agent: StepStub

    async def run_for(self, caller: Caller, request: CreateRunRequest) -> Run:
        run_id = uuid5(caller.id, request.idempotency_key) if request.idempotency_key else uuid4()
        fingerprint = _fingerprint(request)
        if not (
            request.idempotency_key
            and await self.database.first(owned(runs, caller).where(runs.c.id == run_id))
        ):
            if request.conversation_id and (answered := await self._as_answer(caller, request, run_id)):
                return answered
            if created := await self._create(caller, request, run_id, fingerprint):
                return created
        earlier = await find_run(self.database, caller, str(run_id))
        if earlier.request_sha256 != fingerprint:
            raise InvalidArgument("the idempotency key was already used for a different request")
        run: Run = earlier.state.run
        return run

    async def _create(
        self, caller: Caller, request: CreateRunRequest, run_id: UUID, fingerprint: bytes
    ) -> Run | None:
        task = await self.agent.PlanTask(
            PlanTaskRequest(run_id=str(run_id), request=request), metadata=caller.credentials
        )
        run = Run(
            id=task.run_id,
            status=RUN_STATUS_RUNNING,
            usage=Usage(),
            agent=task.agent.name or None,
            question=task.question,
            conversation_id=task.conversation_id or None,
        )
        change = self.journal.new(caller, run)
        await self.flow.start(change, change.add(None, StepRecord(agent=AgentRecord(task=task))))
        first_steps = change.readied
        early = [await change.step(number) for number in first_steps if self.activities.has_room]
        for step in early:
            self.activities.begin(change, step)
        if not await self.journal.create(change, fingerprint):
            return None
        for step in early:
            self.activities.perform_early(change, step, caller)
        self.launcher.launch(run_id, first_steps)
        return change.run

    async def _as_answer(self, caller: Caller, request: CreateRunRequest, message_id: UUID) -> Run | None:
        in_conversation = runs.c.conversation_id == parse_id(request.conversation_id, "conversation")
        latest = await self.database.first(
            owned(runs, caller).where(in_conversation).order_by(runs.c.create_time.desc()).limit(1)
        )
        if latest is None:
            return None
        if str(message_id) not in latest.state.answer_ids:
            asked = [each.id for each in latest.state.run.approvals if each.kind == APPROVAL_KIND_QUESTION]
            if not asked:
                return None
            if request.attachments:
                raise InvalidArgument(
                    "this message answers the run's question, and an answer takes no attachments"
                )
            answer = Approval(id=asked[0], status=APPROVAL_STATUS_APPROVED, comment=request.question)
            await self.approvals.decide(caller, str(latest.id), answer, answer_id=str(message_id))
        run: Run = (await find_run(self.database, caller, str(latest.id))).state.run
        return run


def _fingerprint(request: CreateRunRequest) -> bytes:
    essence = deepcopy(request)
    essence.ClearField("wait")
    return hashlib.sha256(essence.SerializeToString(deterministic=True)).digest()

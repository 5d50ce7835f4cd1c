"""People's decisions about what runs ask of them."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Select, select

from citewell.codec import enum_name
from citewell.errors import CitewellError, FailedPrecondition, InvalidArgument, PermissionDenied
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_AUTHORIZATION,
    APPROVAL_KIND_FORM,
    APPROVAL_KIND_QUESTION,
    APPROVAL_KIND_UNKNOWN_OUTCOME,
    APPROVAL_STATUS_ANSWERED,
    APPROVAL_STATUS_APPROVED,
    APPROVAL_STATUS_REJECTED,
    AnswerRequest,
    Approval,
    ApprovalStatus,
    ApproveRequest,
    Decision,
    ListApprovalsRequest,
    ListApprovalsResponse,
    ReassignRequest,
    RejectRequest,
)
from citewell.v1.runs_pb2 import RunEvent, RunStatus
from citewell.values import packed, unpacked
from citewell_common.audit import audit_entry
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found, parse_id, scoped
from citewell_common.identity import Identity
from citewell_common.internal.v1.calls_pb2 import Authorization
from citewell_common.resources.changes import only
from citewell_common.resources.table import resources
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.engine.core.owners import owner_or_end
from citewell_workflow.features.runs import quorum
from citewell_workflow.features.runs.edits import edit_arguments
from citewell_workflow.features.runs.stranded import StrandedRequests
from citewell_workflow.journal.asking import close, keep_waiting
from citewell_workflow.journal.audiences import terms_of
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.orchestration.run_driver import RunDriver
from citewell_workflow.tables import WAITING, steps

_NEED_AN_ANSWER = APPROVAL_KIND_QUESTION, APPROVAL_KIND_FORM


@dataclass(frozen=True)
class Approvals:
    database: Database
    driver: RunDriver
    flow: Flow
    identity: Identity
    stranded: StrandedRequests

    async def list_approvals(self, caller: Caller, request: ListApprovalsRequest) -> ListApprovalsResponse:
        query = _stranded_for(caller) if request.stranded else _waiting_for(caller.subjects)
        query = query.where(steps.c.workspace_id == caller.workspace)
        order = [steps.c.update_time, steps.c.run_id, steps.c.number]
        rows, token = await fetch_page(self.database, query, request, order)
        if request.stranded:
            theirs = [terms_of(row.record.approvals[-1]) for row in rows]
        else:
            theirs = [row.record.approvals[-1] for row in rows if quorum.may_decide(caller, Step.of(row))]
        return ListApprovalsResponse(approvals=theirs, next_page_token=token)

    async def approve(self, caller: Caller, request: ApproveRequest) -> Approval:
        said = Approval(id=request.approval_id, status=APPROVAL_STATUS_APPROVED, comment=request.comment)
        if request.HasField("arguments"):
            said.arguments.CopyFrom(packed(unpacked(request.arguments, "arguments"), "arguments"))
        return await self.decide(caller, request.run_id, said)

    async def reject(self, caller: Caller, request: RejectRequest) -> Approval:
        said = Approval(id=request.approval_id, status=APPROVAL_STATUS_REJECTED, comment=request.comment)
        return await self.decide(caller, request.run_id, said)

    async def answer(self, caller: Caller, request: AnswerRequest) -> Approval:
        said = Approval(id=request.approval_id, status=APPROVAL_STATUS_ANSWERED, comment=request.answer)
        if request.HasField("values"):
            said.values.CopyFrom(packed(unpacked(request.values, "values"), "values"))
        return await self.decide(caller, request.run_id, said)

    async def reassign(self, caller: Caller, request: ReassignRequest) -> Approval:
        return await self.stranded.reassign(caller, request)

    async def decide(self, caller: Caller, run_id: str, said: Approval, *, answer_id: str = "") -> Approval:
        """`said` has the fields that the decision sets."""

        async def make(change: Change) -> Approval | None:
            step = await self._chosen(change, caller, said.id)
            if change.owner != caller.id and not await owner_or_end(change, self.flow, self.identity):
                return None
            approval = step.record.approvals[-1]
            decision = Decision(decider=caller.name, status=_status(said, approval), comment=said.comment)
            decision.create_time.GetCurrentTime()
            change.state.answer_ids.extend(filter(None, [answer_id]))
            details = {"approval": approval.id, "tool": approval.tool, "node": approval.node}
            if said.HasField("arguments"):
                details |= edit_arguments(change, step, said.arguments)
            status = enum_name(ApprovalStatus, decision.status)
            change.audit(audit_entry(caller, "approval.decide", change.run.id, status=status, **details))
            if quorum.count(caller, step, decision):
                approval.MergeFrom(only(said, ["comment", "values"]))
                approval.status, approval.decider = decision.status, caller.name
                await self.flow.kind_of(step).decided(change, step, close(change, step))
            else:
                keep_waiting(change, step, step.alarm)
                change.emit(step, RunEvent(approval_updated=approval))
            return approval

        approval = await self.driver.change(parse_id(run_id, "run"), make)
        if approval is None:
            raise FailedPrecondition("the run has ended, since its owner's account is disabled or deleted")
        return approval

    async def note_authorization(self, authorization: Authorization) -> None:
        async def try_again(change: Change) -> None:
            for step in await change.steps.with_status(WAITING):
                approval = step.record.approvals[-1]
                if (approval.kind, approval.tool) == (APPROVAL_KIND_AUTHORIZATION, authorization.tool):
                    approval.status = APPROVAL_STATUS_APPROVED
                    await change.steps.with_ancestors(step.number)
                    await self.flow.kind_of(step).decided(change, step, close(change, step))

        waiting = (
            _waiting_for([UUID(authorization.principal_id)]).with_only_columns(steps.c.run_id).distinct()
        )
        for row in await self.database.all(waiting):
            await self.driver.change(row.run_id, try_again)

    async def _chosen(self, change: Change, caller: Caller, approval_id: str) -> Step:
        if change.workspace != caller.workspace:
            raise not_found("run", change.run_id)
        pending = [each.step for each in change.run.approvals if approval_id in ("", each.id)]
        theirs = [step for step in await change.steps.get(*pending) if quorum.may_decide(caller, step)]
        if len(theirs) > 1:
            ids = ", ".join(step.record.approvals[-1].id for step in theirs)
            raise InvalidArgument(f"the run has several requests; name one of {ids}")
        if not theirs:
            raise await self._refusal(change, caller, pending)
        return await change.steps.with_ancestors(theirs[0].number)

    async def _refusal(self, change: Change, caller: Caller, pending: list[int]) -> CitewellError:
        asked = scoped(steps, caller).where(
            steps.c.run_id == change.run_id, steps.c.deciders.overlap(caller.subjects)
        )
        if change.owner != caller.id:
            if not await self.database.first(asked):
                return not_found("run", change.run_id)
            return FailedPrecondition("the run is not waiting for a decision of yours; it may have been made")
        if not pending:
            status = enum_name(RunStatus, change.run.status)
            return FailedPrecondition(f"the run is not waiting for that decision; its status is {status}")
        approvers = ", ".join(change.steps[pending[0]].record.approvals[-1].approvers)
        return PermissionDenied(f"the run is waiting for someone else, among {approvers}")


def _waiting_for(subjects: list[UUID]) -> Select[*tuple[Any, ...]]:
    return select(steps).where(steps.c.status == WAITING, steps.c.deciders.overlap(subjects))


def _stranded_for(caller: Caller) -> Select[*tuple[Any, ...]]:
    if caller.is_admin:
        return select(steps).where(steps.c.stranded_workflow_id.is_not(None))
    their_own = select(resources.c.id).where(resources.c.owner_id == caller.id)
    return select(steps).where(steps.c.stranded_workflow_id.in_(their_own))


def _status(said: Approval, approval: Approval) -> ApprovalStatus.ValueType:
    """Approving a question with a comment answers it."""
    if approval.kind in _NEED_AN_ANSWER and said.status != APPROVAL_STATUS_REJECTED:
        if not (said.comment.strip() or said.HasField("values")):
            raise InvalidArgument(f"the run needs an answer to its question: {approval.prompt}")
        return APPROVAL_STATUS_ANSWERED
    if said.status == APPROVAL_STATUS_ANSWERED and approval.kind != APPROVAL_KIND_UNKNOWN_OUTCOME:
        raise InvalidArgument("the run has asked no question; approve or reject its request")
    return said.status

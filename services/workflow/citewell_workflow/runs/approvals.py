"""People's decisions about what runs ask of them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Select, select

from citewell.codec import enum_name
from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_AUTHORIZATION,
    APPROVAL_KIND_QUESTION,
    APPROVAL_STATUS_APPROVED,
    APPROVAL_STATUS_REJECTED,
    AnswerRequest,
    Approval,
    ApprovalStatus,
    ApproveRequest,
    ListApprovalsRequest,
    ListApprovalsResponse,
    RejectRequest,
)
from citewell.v1.runs_pb2 import RunEvent, RunStatus
from citewell.values import packed, unpacked
from citewell_common.audit import audit_entry
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found, parse_id
from citewell_common.internal.v1.calls_pb2 import Authorization
from citewell_workflow.driving.launcher import Launcher
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.store import Journal
from citewell_workflow.steps.kinds import Flow
from citewell_workflow.tables import WAITING, steps


@dataclass(frozen=True)
class Approvals:
    database: Database
    journal: Journal
    flow: Flow
    launcher: Launcher

    async def list_approvals(self, caller: Caller, request: ListApprovalsRequest) -> ListApprovalsResponse:
        query = _waiting_for(caller.subjects).where(steps.c.workspace_id == caller.workspace)
        order = [steps.c.update_time, steps.c.run_id, steps.c.number]
        rows, token = await fetch_page(self.database, query, request, order)
        return ListApprovalsResponse(
            approvals=[row.record.approvals[-1] for row in rows], next_page_token=token
        )

    async def approve(self, caller: Caller, request: ApproveRequest) -> Approval:
        decision = Approval(id=request.approval_id, status=APPROVAL_STATUS_APPROVED, comment=request.comment)
        if request.HasField("arguments"):
            decision.arguments.CopyFrom(packed(unpacked(request.arguments, "arguments"), "arguments"))
        return await self.decide(caller, request.run_id, decision)

    async def reject(self, caller: Caller, request: RejectRequest) -> Approval:
        decision = Approval(id=request.approval_id, status=APPROVAL_STATUS_REJECTED, comment=request.comment)
        return await self.decide(caller, request.run_id, decision)

    async def answer(self, caller: Caller, request: AnswerRequest) -> Approval:
        decision = Approval(
            id=request.approval_id,
            kind=APPROVAL_KIND_QUESTION,
            status=APPROVAL_STATUS_APPROVED,
            comment=request.answer,
        )
        return await self.decide(caller, request.run_id, decision)

    async def decide(
        self, caller: Caller, run_id: str, decision: Approval, *, answer_id: str = ""
    ) -> Approval:
        async def make(change: Change) -> tuple[Approval, Change]:
            step = await _chosen(change, caller, decision.id)
            approval = step.record.approvals[-1]
            _check(decision, approval)
            if decision.HasField("arguments"):
                approval.arguments.CopyFrom(decision.arguments)
            approval.status, approval.comment, approval.decider = (
                decision.status,
                decision.comment,
                caller.name,
            )
            change.state.answer_ids.extend(filter(None, [answer_id]))
            details = {
                "approval": approval.id,
                "tool": approval.tool,
                "status": enum_name(ApprovalStatus, approval.status),
            }
            change.audit.append(audit_entry(caller, "approval.decide", change.run.id, **details))
            await self._carry_out(change, step)
            return approval, change

        approval, change = await self.journal.change(parse_id(run_id, "run"), make)
        self.launcher.wake(change.run_id, change.readied)
        return approval

    async def note_authorization(self, authorization: Authorization) -> None:
        async def try_again(change: Change) -> Change:
            for step in await change.with_status(WAITING):
                approval = step.record.approvals[-1]
                if (approval.kind, approval.tool) == (APPROVAL_KIND_AUTHORIZATION, authorization.tool):
                    approval.status = APPROVAL_STATUS_APPROVED
                    await self._carry_out(change, step)
            return change

        waiting = (
            _waiting_for([UUID(authorization.principal_id)]).with_only_columns(steps.c.run_id).distinct()
        )
        for row in await self.database.all(waiting):
            self.launcher.wake(row.run_id, (await self.journal.change(row.run_id, try_again)).readied)

    async def _carry_out(self, change: Change, step: Step) -> None:
        approval = step.record.approvals[-1]
        approval.decide_time.GetCurrentTime()
        change.emit(step, RunEvent(approval_decided=approval))
        await self.flow.kind_of(step).decided(change, step, approval)


def _waiting_for(subjects: list[UUID]) -> Select[*tuple[Any, ...]]:
    return select(steps).where(steps.c.status == WAITING, steps.c.deciders.overlap(subjects))


async def _chosen(change: Change, caller: Caller, approval_id: str) -> Step:
    theirs = {
        step.record.approvals[-1].id: step
        for step in await change.with_status(WAITING)
        if not set(step.deciders).isdisjoint(caller.subjects)
    }
    if change.workspace != caller.workspace or not (theirs or change.owner == caller.id):
        raise not_found("run", change.run_id)
    if not approval_id and len(theirs) > 1:
        raise InvalidArgument(f"the run has several requests; name one of {', '.join(theirs)}")
    with suppress(KeyError, StopIteration):
        return theirs[approval_id or next(iter(theirs))]
    status = enum_name(RunStatus, change.run.status)
    raise FailedPrecondition(f"the run is not waiting for that decision; its status is {status}")


def _check(decision: Approval, approval: Approval) -> None:
    is_question = approval.kind == APPROVAL_KIND_QUESTION
    if decision.kind == APPROVAL_KIND_QUESTION and not is_question:
        raise InvalidArgument("the run has asked no question; approve or reject its request")
    if is_question and decision.status == APPROVAL_STATUS_APPROVED and not decision.comment.strip():
        raise InvalidArgument(f"the run needs an answer to its question: {approval.prompt}")
    if decision.HasField("arguments") and not approval.HasField("arguments"):
        raise InvalidArgument("the run's request has no arguments to change")

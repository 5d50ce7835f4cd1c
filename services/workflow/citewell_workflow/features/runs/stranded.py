"""Requests that the people who were asked can no longer settle: finding, reporting and reassigning them."""

from collections.abc import Iterable, Sequence
from functools import partial
from uuid import UUID

from google.protobuf.message import DecodeError
from sqlalchemy import LargeBinary, select, tuple_

from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.v1.approvals_pb2 import Approval, ReassignRequest
from citewell.v1.runs_pb2 import RunEvent
from citewell_common.audit import audit_entry
from citewell_common.auth.caller import VISITOR, Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, parse_id
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import GetDecidersRequest
from citewell_common.internal.v1.journal_pb2 import Notification, StepRecord
from citewell_common.reconciler import PAGE_SIZE
from citewell_common.resources.grants import ids_of
from citewell_common.resources.table import resources
from citewell_common.set_aside import is_set_aside, set_aside
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.engine.core.owners import owner_or_end
from citewell_workflow.features.runs.quorum import Directory, can_be_settled
from citewell_workflow.features.runs.substitutes import substitute
from citewell_workflow.graphs.plan import Plan
from citewell_workflow.journal.asking import keep_waiting, tell
from citewell_workflow.journal.audiences import terms_of
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.programs import Programs
from citewell_workflow.journal.step import Step
from citewell_workflow.orchestration.run_driver import RunDriver
from citewell_workflow.tables import IS_WAITING, WAITING, steps

_KEY = steps.c.run_id, steps.c.number
# It selects a record's bytes, so that a damaged one doesn't fail the query.
_FIRST_PAGE = (
    select(*_KEY, steps.c.parent, steps.c.deciders, steps.c.record.cast(LargeBinary))
    .where(IS_WAITING, ~is_set_aside("run", steps.c.run_id))
    .order_by(*_KEY)
    .limit(PAGE_SIZE)
)


class StrandedRequests:
    def __init__(
        self, database: Database, driver: RunDriver, flow: Flow, programs: Programs, identity: Identity
    ) -> None:
        self._database = database
        self._driver = driver
        self._flow = flow
        self._programs = programs
        self._identity = identity
        self._after: tuple[UUID, int] | None = None

    async def check_next_page(self) -> None:
        """Compare a page of the waiting requests with the accounts and groups as they are now."""
        page = _FIRST_PAGE.where(tuple_(*_KEY) > self._after) if self._after else _FIRST_PAGE
        rows = await self._database.all(page)
        self._after = (rows[-1].run_id, rows[-1].number) if len(rows) == PAGE_SIZE else None
        waiting = [(row.run_id, step) for row in rows if (step := await self._parse(row))]
        if not waiting:
            return
        directory = await self._look_up([step for _, step in waiting])
        failures = []
        for run_id, step in waiting:
            try:
                if _is_outdated(step, directory):
                    await self._driver.change(run_id, partial(self._update, step.number))
            except Exception as error:  # noqa: BLE001 - one run must not hold up the rest of the page
                failures.append(error)
        if failures:
            raise failures[0]

    async def reassign(self, caller: Caller, request: ReassignRequest) -> Approval:
        async def make(change: Change) -> Approval:
            step = await _chosen(change, caller, request.approval_id)
            approval = step.record.approvals[-1]
            if not approval.approvers:
                raise FailedPrecondition("only the person who started the run can decide this request")
            if can_be_settled(step, await self._look_up([step])):
                raise FailedPrecondition("its approvers can still decide this request, so it stays with them")
            named = ids_of(request.approvers, await self._identity.resolve(caller, request.approvers))
            before = ", ".join(approval.approvers)
            substitute(step, named, await self._look_up([step], named), by=caller, requester=change.owner)
            details = {"approval": approval.id, "node": approval.node, "approvers_before": before}
            details["approvers_after"] = ", ".join(approval.approvers)
            change.audit(audit_entry(caller, "approval.reassign", change.run.id, **details))
            _publish(change, step)
            tell(change, step, "approval.reassigned", _notified(await self._plan_of(change, step), approval))
            return terms_of(approval)

        return await self._driver.change(parse_id(request.run_id, "run"), make)

    async def _parse(self, row: Row) -> Step | None:
        try:
            record = StepRecord.FromString(row.record)
        except DecodeError as error:
            await set_aside(self._database, "run", row.run_id, error)
            return None
        return Step(row.number, row.parent, record, WAITING, deciders=row.deciders)

    async def _update(self, number: int, change: Change) -> None:
        """Look again, since the request may have changed, or another replica may have reported it."""
        step = await change.steps.with_ancestors(number)
        if step.status != WAITING:
            return
        directory = await self._look_up([step], [change.owner])
        if not _is_outdated(step, directory):
            return
        approval = step.record.approvals[-1]
        if _is_deleted(change.owner, approval, directory):
            await owner_or_end(change, self._flow, self._identity)  # the run could do nothing without them
            return
        approval.stranded = not approval.stranded
        _publish(change, step)
        if approval.stranded:
            await self._report(change, step)

    async def _report(self, change: Change, step: Step) -> None:
        plan = await self._plan_of(change, step)
        approval = step.record.approvals[-1]
        step.record.stranded_workflow_id = plan.program.resource_id
        its_owner = select(resources.c.owner_id).where(resources.c.id == UUID(plan.program.resource_id))
        owners = await self._look_up([], [row.owner_id for row in await self._database.all(its_owner)])
        recipients = [
            *(owner.name for owner in owners.values()),
            *_notified(plan, approval),
            *change.state.notify,
        ]
        notification = Notification(type="approval.stranded", approval=terms_of(approval))
        change.notify((each for each in recipients if each != "everyone"), notification)

    async def _plan_of(self, change: Change, step: Step) -> Plan:
        graph = next(each for each in change.steps.ancestors(step) if each.kind == "graph")
        return await self._programs.plan(graph.record.graph.program_id)

    async def _look_up(self, waiting: Sequence[Step], others: Iterable[UUID] = ()) -> Directory:
        ids = {*others, *(subject for step in waiting for subject in step.deciders)}
        # So many of a group's members tell whether enough are left once the barred ones are taken away.
        counts = (step.record.approvals[-1].required + len(step.tally.barred) for step in waiting)
        request = GetDecidersRequest(subject_ids=map(str, ids), max_accounts=max(counts, default=0) + 1)
        reply = await self._identity.stub.GetDeciders(request, metadata=self._identity.service_credentials)
        return reply.subjects


def _is_outdated(step: Step, directory: Directory) -> bool:
    approval = step.record.approvals[-1]
    if not approval.approvers:  # it is the requester's own, and waits while their account is only disabled
        return _is_deleted(step.deciders[0], approval, directory)
    is_stranded = not can_be_settled(step, directory)
    return approval.stranded != is_stranded


def _is_deleted(requester: UUID, approval: Approval, directory: Directory) -> bool:
    has_an_account = not approval.requester.startswith(VISITOR)
    return has_an_account and str(requester) not in directory


def _publish(change: Change, step: Step) -> None:
    keep_waiting(change, step, step.alarm)
    change.emit(step, RunEvent(approval_updated=step.record.approvals[-1]))


def _notified(plan: Plan, approval: Approval) -> list[str]:
    """Return the node's `notify`. A write that went back to another workflow's sign-off has none."""
    if plan.workflow.name != approval.workflow or approval.node not in plan.nodes:
        return []
    node = plan.nodes[approval.node]
    return [*node.approval.notify, *node.form.notify]


async def _chosen(change: Change, caller: Caller, approval_id: str) -> Step:
    if change.workspace != caller.workspace:
        raise not_found("run", change.run_id)
    pending = [each for each in change.run.approvals if approval_id in ("", each.id)]
    candidates = [each for each in pending if each.stranded] or pending
    if not candidates:
        raise FailedPrecondition("the run is not waiting for that decision")
    if len(candidates) > 1:
        ids = ", ".join(each.id for each in candidates)
        raise InvalidArgument(f"the run has several requests; name one of {ids}")
    return await change.steps.with_ancestors(candidates[0].step)

"""What the nodes that ask people have in common: whom they ask, and what happens when no one answers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar
from uuid import UUID

from citewell.codec import to_json
from citewell.errors import FailedPrecondition
from citewell.v1.approvals_pb2 import APPROVAL_KIND_SIGN_OFF, APPROVAL_STATUS_EXPIRED, Approval
from citewell.v1.nodes_pb2 import ON_TIMEOUT_ESCALATE, ON_TIMEOUT_REMIND, ApprovalNode, FormNode
from citewell.v1.runs_pb2 import RunEvent
from citewell_common.internal.v1.identity_pb2 import ResolveSubjectsResponse
from citewell_common.resources.grants import ids_of, names_of
from citewell_common.text import STORED_CHARACTERS, cut
from citewell_workflow.engine.visits.types import Effect, Then, Work
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.asking import ask, close, keep_waiting, tell
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step, from_now
from citewell_workflow.tables import READY

S = TypeVar("S", ApprovalNode, FormNode)


class Asking(Effect[S], Generic[S]):
    works = is_timed = False
    is_recorded = True
    optional_exits = ("rejected", "error")

    def asked(self, spec: S) -> Sequence[str]:
        raise NotImplementedError

    def terms(self, spec: S) -> Approval:
        """What is particular to the type's requests."""
        raise NotImplementedError

    def problems(self, spec: S, body: Body) -> Iterator[str]:
        if bool(spec.escalate_to) != (spec.on_timeout == ON_TIMEOUT_ESCALATE):
            yield "escalate_to and `on_timeout: escalate` go together"

    async def request(self, visit: Visit, spec: S) -> dict[str, Any]:
        return {
            "prompt": cut(await visit.text(spec.prompt), STORED_CHARACTERS),
            "terms": to_json(self.terms(spec), sparse=True),
            "ask": [await visit.text(each) for each in self.asked(spec)],
            "escalate_to": [await visit.text(each) for each in spec.escalate_to],
        }

    async def begin(self, visit: Visit, spec: S) -> None:
        if self.asked(spec) or spec.escalate_to:
            visit.change.move(visit.step, READY)
        else:
            await self._ask(visit, spec, ResolveSubjectsResponse())

    async def perform(self, work: Work, spec: S) -> Then:
        request: dict[str, list[str]] = work.visit.request
        owner = await work.attempt.owner()
        subjects = await work.visit.peers.identity.resolve(owner, [*request["ask"], *request["escalate_to"]])
        return lambda visit: self._ask(visit, spec, subjects)

    async def alarm(self, visit: Visit, spec: S) -> None:
        change: Change = visit.change
        step: Step = visit.step
        approval = step.record.approvals[-1]
        if spec.on_timeout not in (ON_TIMEOUT_REMIND, ON_TIMEOUT_ESCALATE):
            approval.status = APPROVAL_STATUS_EXPIRED
            return await self.decided(visit, spec, close(change, step))
        is_reminder = spec.on_timeout == ON_TIMEOUT_REMIND
        approval.escalated_to[:] = visit.record.escalation_names
        step.deciders = [*step.deciders, *map(UUID, visit.record.escalation)]
        keep_waiting(change, step, from_now(visit.node.timeout_seconds) if is_reminder else None)
        change.emit(step, RunEvent(approval_updated=approval))
        tell(change, step, "approval.reminder" if is_reminder else "approval.escalated", spec.notify)

    async def complete(self, visit: Visit, approval: Approval) -> None:
        """Add to the request what is known only as it is made."""

    async def _ask(self, visit: Visit, spec: S, subjects: ResolveSubjectsResponse) -> None:
        approval = self.terms(spec)
        approval.prompt = visit.request["prompt"]
        approval.workflow = visit.plan.workflow.name
        approval.node = visit.node.id
        await self.complete(visit, approval)
        exclude_requester = getattr(spec, "exclude_requester", False)
        deciders = assign_approvers(
            visit.change, visit.step, approval, visit.request, subjects, exclude_requester=exclude_requester
        )
        escalation = ids_of(visit.request["escalate_to"], subjects)
        visit.record.escalation[:] = map(str, escalation)
        visit.record.escalation_names[:] = names_of(escalation, subjects)
        seconds = visit.node.timeout_seconds
        ask(visit.change, visit.step, approval, deciders, from_now(seconds) if seconds else None, spec.notify)


def sign_off_terms(spec: ApprovalNode) -> Approval:
    return Approval(kind=APPROVAL_KIND_SIGN_OFF, required=spec.required or None, all=spec.all)


def assign_approvers(
    change: Change,
    step: Step,
    approval: Approval,
    request: Mapping[str, list[str]],
    subjects: ResolveSubjectsResponse,
    *,
    exclude_requester: bool,
) -> list[UUID]:
    """Name the approvers in the approval and in the step's record, and return their ids."""
    deciders = ids_of(request["ask"], subjects)
    names = names_of(deciders, subjects)
    requester = change.owner
    needs_requester = requester in deciders and not request["escalate_to"] and _needs_each(approval, names)
    if exclude_requester and needs_requester:
        raise FailedPrecondition("it needs the approval of the requester, who is excluded")
    step.tally.barred[:] = [str(requester)] if exclude_requester else []
    step.tally.awaited[:] = map(str, deciders)
    approval.approvers.extend(names)
    return deciders


def are_individuals(names: Sequence[str]) -> bool:
    return all(name.lower().startswith(("user:", "service")) for name in names)


def _needs_each(terms: Approval, names: Sequence[str]) -> bool:
    return terms.all or (are_individuals(names) and (terms.required or 1) >= len(names))

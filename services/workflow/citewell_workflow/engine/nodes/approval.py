from collections.abc import Iterator, Sequence

from citewell.codec import enum_name
from citewell.v1.approvals_pb2 import APPROVAL_STATUS_APPROVED, Approval, ApprovalStatus
from citewell.v1.nodes_pb2 import ApprovalNode
from citewell_workflow.engine.nodes.approval_preview import preview
from citewell_workflow.engine.visits.people import Asking, are_individuals, sign_off_terms
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import Body


class SignOff(Asking[ApprovalNode]):
    def exits(self, spec: ApprovalNode) -> Sequence[str]:
        return ["approved"]

    def asked(self, spec: ApprovalNode) -> Sequence[str]:
        return spec.approvers

    def problems(self, spec: ApprovalNode, body: Body) -> Iterator[str]:
        yield from super().problems(spec, body)
        if are_individuals(spec.approvers) and spec.required > (people := len(set(spec.approvers)) or 1):
            yield f"{spec.required} people are required, but only {people} may approve"
        if spec.exclude_requester and not spec.approvers:
            yield "exclude_requester needs approvers"

    def terms(self, spec: ApprovalNode) -> Approval:
        return sign_off_terms(spec)

    async def complete(self, visit: Visit, approval: Approval) -> None:
        upcoming = await preview(visit)
        visit.record.foreseen.update(upcoming.hashes)
        approval.calls.extend(upcoming.calls)

    async def rehearse(self, visit: Visit, spec: ApprovalNode) -> None:
        await self.decided(visit, spec, Approval(status=APPROVAL_STATUS_APPROVED))

    async def decided(self, visit: Visit, spec: ApprovalNode, approval: Approval) -> None:
        status = enum_name(ApprovalStatus, approval.status)
        result = {"status": status, "decider": approval.decider or None, "comment": approval.comment}
        await visit.finish(result, "approved" if approval.status == APPROVAL_STATUS_APPROVED else "rejected")

from typing import Any

from citewell.errors import FailedPrecondition, PermissionDenied
from citewell.v1.approvals_pb2 import APPROVAL_KIND_SIGN_OFF, APPROVAL_STATUS_REJECTED, Approval, CoveredCall
from citewell.v1.nodes_pb2 import Node, ToolNode
from citewell.v1.tools_pb2 import APPROVAL_POLICY_NONE
from citewell.values import packed
from citewell_common.internal.v1.calls_pb2 import Call, CallContext, PrepareCallRequest, ReviewCallRequest
from citewell_common.internal.v1.journal_pb2 import StepRecord, ToolRecord
from citewell_common.resources.table import name_key
from citewell_workflow.engine.core.attempt import WORK_SECONDS
from citewell_workflow.engine.core.effects import idempotency_key
from citewell_workflow.engine.core.governed_tools import hold_to_sign_off
from citewell_workflow.engine.sign_offs.clearance import hold_write, signers_of
from citewell_workflow.engine.visits.types import Effect, Then, Work
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.journal.asking import ask, rejection_of
from citewell_workflow.journal.state import json_or_text
from citewell_workflow.journal.step import Step


class Tool(Effect[ToolNode]):
    async def request(self, visit: Visit, spec: ToolNode) -> dict[str, Any]:
        arguments = await visit.value(spec.arguments, dict) if spec.arguments else {}
        return {"tool": spec.name, "operation": spec.operation, "arguments": arguments}

    async def perform(self, work: Work, spec: ToolNode) -> Then:
        seen, state = work.visit, work.visit.change.state
        if state.HasField("unattended") and name_key(spec.name) not in map(name_key, state.unattended.tools):
            raise PermissionDenied(
                f"the run is unattended, and tool {spec.name!r} is not among those allowed"
            )
        request = PrepareCallRequest(
            tool=spec.name,
            operation=spec.operation,
            arguments=packed(seen.request["arguments"]),
            lender_id=seen.plan.program.lender_id,
        )
        reply = await seen.peers.calls.PrepareCall(
            request, metadata=(await work.attempt.owner()).credentials, timeout=WORK_SECONDS
        )
        is_write = reply.HasField("call") and not (reply.call.function.read_only or reply.call.problem)
        if is_write and (instead := await hold_write(work, as_covered_call(seen.node, seen.request))):
            return instead
        signers = await signers_of(seen)
        # Only the owner of an account can consent to a call that is made with it.
        is_covered = state.run.owner in signers if reply.acts_as_caller else bool(signers)

        async def go_on(visit: Visit) -> None:
            if reply.HasField("call"):
                await visit.start_part(await _call(visit, reply.call, is_covered=is_covered))
            elif state.HasField("unattended"):
                raise FailedPrecondition(f"tool {spec.name!r} is not authorized")
            else:
                ask(visit.change, visit.step, reply.approval)

        return go_on

    async def decided(self, visit: Visit, spec: ToolNode, approval: Approval) -> None:
        if approval.status != APPROVAL_STATUS_REJECTED:
            await self.begin(visit, spec)
        elif approval.kind == APPROVAL_KIND_SIGN_OFF:
            await visit.give_up(rejection_of(approval.node))
        else:
            await visit.give_up(FailedPrecondition(f"tool {spec.name!r} is not authorized"))

    async def part_ended(self, visit: Visit, spec: ToolNode, part: Step) -> None:
        outcome = part.record.outcome
        if not outcome.failed:
            await visit.finish(json_or_text(outcome.text))
        elif any(approval.status == APPROVAL_STATUS_REJECTED for approval in part.record.approvals):
            await visit.give_up(FailedPrecondition(outcome.text))
        else:
            await visit.fail_like(part)


def as_covered_call(node: Node, request: dict[str, Any]) -> CoveredCall:
    tool = f"{request['tool']} {request['operation']}".strip()
    return CoveredCall(node=node.id, tool=tool, arguments=packed(request["arguments"]))


async def _call(visit: Visit, call: Call, *, is_covered: bool) -> StepRecord:
    """It has the same key as the node's earlier attempts, and the same doubt whether they arrived."""
    run, workflow = visit.change.run, visit.plan.workflow
    unattended = visit.change.state.HasField("unattended")
    context = CallContext(run_id=run.id, lender_id=visit.plan.program.lender_id, unattended=unattended)
    wish = f"Carry out the node {visit.node.title or visit.node.id!r} of the workflow {workflow.name!r}."
    review = ReviewCallRequest(instructions=workflow.description, requests=filter(None, [run.question, wish]))
    record = StepRecord(tool=ToolRecord(call=call, context=context, review=review))
    record.tool.has_retry_policy = visit.node.HasField("retry")
    hold_to_sign_off(visit.change, visit.step, record.tool.call.function)
    if unattended or is_covered:
        record.tool.call.function.approval = APPROVAL_POLICY_NONE
    record.effect.idempotency_key = idempotency_key(run.id, visit.step)
    record.effect.began = visit.step.record.effect.began
    for earlier in (await visit.change.steps.parts(visit.step))[-1:]:
        record.effect.CopyFrom(earlier.record.effect)
    return record

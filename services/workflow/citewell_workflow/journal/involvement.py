"""Keeps track of where people took part in a run, so that it is known without reading every step."""

from citewell.v1.approvals_pb2 import APPROVAL_KIND_FORM, APPROVAL_STATUS_ANSWERED, Approval
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step


def note_involvement(change: Change, step: Step) -> None:
    """Tell the step's ancestors that it has had a person's decision or edit."""
    for ancestor in change.steps.ancestors(step):
        if step.number not in ancestor.record.parts_with_people:
            ancestor.record.parts_with_people.append(step.number)


def is_input(step: Step, approval: Approval) -> bool:
    """Say whether the decision gave the run values or words of the person's own."""
    if approval.kind == APPROVAL_KIND_FORM:
        return approval.status == APPROVAL_STATUS_ANSWERED and bool(approval.fields)
    if approval.status == APPROVAL_STATUS_ANSWERED:
        return True
    # The requester's comment reaches a model or the state, unless it is on a `tool` node's call.
    is_of_tool_node = step.kind == "tool" and not step.record.tool.context.agent
    return bool(approval.comment) and not approval.approvers and not is_of_tool_node

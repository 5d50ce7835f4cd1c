"""Who may decide a request, and when there are enough decisions."""

from citewell.v1.approvals_pb2 import APPROVAL_STATUS_APPROVED, Decision
from citewell_common.auth.caller import Caller
from citewell_workflow.journal.step import Step


def may_decide(caller: Caller, step: Step) -> bool:
    return (
        not set(step.deciders).isdisjoint(caller.subjects) and str(caller.id) not in step.record.node.barred
    )


def count(caller: Caller, step: Step, decision: Decision) -> bool:
    """Whether this decision settles the request."""
    approval, node = step.record.approvals[-1], step.record.node
    subjects = set(map(str, caller.subjects))
    approval.decisions.append(decision)
    if decision.status != APPROVAL_STATUS_APPROVED or (
        approval.escalated_to and subjects.intersection(node.escalation)
    ):
        return True
    awaited = [each for each in node.awaited if each not in subjects]
    if len(approval.decisions) >= approval.required and not (approval.all and awaited):
        return True
    node.awaited[:] = awaited
    node.barred.append(str(caller.id))
    return False

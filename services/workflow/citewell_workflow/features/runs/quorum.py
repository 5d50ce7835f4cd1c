"""Who may decide a request, and when there are enough decisions."""

from citewell.v1.approvals_pb2 import APPROVAL_KIND_SIGN_OFF, APPROVAL_STATUS_APPROVED, Decision
from citewell_common.auth.caller import Caller
from citewell_workflow.journal.step import Step


def may_decide(caller: Caller, step: Step) -> bool:
    # After its sign-off, a write may have a question for the requester, whom the sign-off barred.
    is_barred = (
        step.record.approvals[-1].kind == APPROVAL_KIND_SIGN_OFF and str(caller.id) in step.tally.barred
    )
    return not set(step.deciders).isdisjoint(caller.subjects) and not is_barred


def count(caller: Caller, step: Step, decision: Decision) -> bool:
    """Whether this decision settles the request."""
    approval = step.record.approvals[-1]
    tally = step.tally
    subjects = set(map(str, caller.subjects))
    approval.decisions.append(decision)
    if decision.status != APPROVAL_STATUS_APPROVED or (
        approval.escalated_to and subjects.intersection(step.record.node.escalation)
    ):
        return True
    awaited = [each for each in tally.awaited if each not in subjects]
    if len(approval.decisions) >= approval.required and not (approval.all and awaited):
        return True
    tally.awaited[:] = awaited
    tally.barred.append(str(caller.id))
    return False

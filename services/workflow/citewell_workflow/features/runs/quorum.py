"""Who may decide a request, and when there are enough decisions."""

from collections.abc import Mapping
from uuid import UUID

from citewell.v1.approvals_pb2 import APPROVAL_KIND_SIGN_OFF, APPROVAL_STATUS_APPROVED, Decision
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.identity_pb2 import Deciders
from citewell_workflow.journal.step import Step

Directory = Mapping[str, Deciders]  # by a subject's id


def may_decide(caller: Caller, step: Step) -> bool:
    return not set(step.deciders).isdisjoint(caller.subjects) and str(caller.id) not in _barred(step)


def _barred(step: Step) -> set[str]:
    # After its sign-off, a write may have a question for the requester, whom the sign-off barred.
    return set(step.tally.barred) if step.record.approvals[-1].kind == APPROVAL_KIND_SIGN_OFF else set()


def eligible_accounts(step: Step, subject: UUID | str, directory: Directory) -> set[str]:
    """Return the subject's accounts that may still decide the step's request."""
    return set(directory.get(str(subject), Deciders()).account_ids) - _barred(step)


def can_be_settled(step: Step, directory: Directory) -> bool:
    """Say whether enough people are left to approve or answer the request. It mirrors `count`."""
    approval = step.record.approvals[-1]
    escalation = step.record.node.escalation if approval.escalated_to else ()
    if any(eligible_accounts(step, subject, directory) for subject in escalation):
        return True
    if approval.all and not all(eligible_accounts(step, each, directory) for each in step.tally.awaited):
        return False
    people = {account for each in step.deciders for account in eligible_accounts(step, each, directory)}
    return len(people) >= max(approval.required - len(approval.decisions), 1)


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

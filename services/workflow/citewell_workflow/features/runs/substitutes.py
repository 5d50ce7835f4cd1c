"""Puts other people in the place of approvers who are gone, on terms that are no weaker."""

from collections.abc import Sequence
from uuid import UUID

from citewell.errors import InvalidArgument
from citewell.v1.approvals_pb2 import APPROVAL_KIND_SIGN_OFF
from citewell_common.auth.caller import Caller
from citewell_workflow.engine.visits.people import are_individuals
from citewell_workflow.features.runs.quorum import Directory, can_be_settled, eligible_accounts
from citewell_workflow.journal.step import Step


def substitute(
    step: Step, named: Sequence[UUID], directory: Directory, *, by: Caller, requester: UUID
) -> None:
    """The other approvers stay, and so do the decisions that have been made."""
    approval = step.record.approvals[-1]
    for subject in named:
        if objection := _objection(step, subject, directory, by=by.id, requester=requester):
            name = directory[str(subject)].name if str(subject) in directory else subject
            raise InvalidArgument(f"{name} can't take this request over: {objection}")

    # Escalation adds its subjects at the end of the deciders.
    escalation = list(map(UUID, step.record.node.escalation)) if approval.escalated_to else []
    approvers = step.deciders[: len(step.deciders) - len(escalation)]
    awaited = list(map(UUID, step.tally.awaited))
    lost = [each for each in awaited if not eligible_accounts(step, each, directory)]
    if approval.all:
        if len(named) < len(lost):
            raise InvalidArgument(
                f"each approver must approve, so name {len(lost)} people, one for each who is gone"
            )
        # Otherwise a substitute who is in one of the other groups would count twice.
        approval.required = max(approval.required, len(approval.decisions) + len(awaited))

    approvers = [each for each in dict.fromkeys([*approvers, *named]) if each not in lost]
    step.deciders = [*approvers, *escalation]
    step.tally.awaited[:] = [str(each) for each in dict.fromkeys([*awaited, *named]) if each not in lost]
    approval.approvers[:] = [directory[str(each)].name for each in approvers if str(each) in directory]
    approval.reassigned_by = by.name
    approval.stranded = False
    if not can_be_settled(step, directory):
        missing = approval.required - len(approval.decisions)
        raise InvalidArgument(f"the request needs approval by {missing} more people; name more of them")


def _objection(step: Step, subject: UUID, directory: Directory, *, by: UUID, requester: UUID) -> str:
    known = directory.get(str(subject))
    if known and not are_individuals([known.name]):
        return "name users or service accounts, since a group might include you or the requester"
    if subject == by:
        return "you can't assign a request to yourself"
    if subject == requester and step.record.approvals[-1].kind == APPROVAL_KIND_SIGN_OFF:
        return "they started the run"
    if not (known and known.account_ids):
        return "the account is disabled, or its role can't decide requests"
    if not eligible_accounts(step, subject, directory):
        return "they have approved it already"
    return ""

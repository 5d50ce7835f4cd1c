"""Runs that wait for a person."""

from citewell.errors import Cancelled, error_for
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_AUTHORIZATION,
    APPROVAL_KIND_FORM,
    APPROVAL_KIND_QUESTION,
    Approval,
)
from citewell.v1.runs_pb2 import RUN_STATUS_CANCELLED, RUN_STATUS_FAILED, Run, RunEvent


def run_in(event: RunEvent) -> Run:
    """Of a `run_waiting` or `run_finished` event."""
    return event.run_waiting if event.HasField("run_waiting") else event.run_finished


def has_ended(run: Run) -> bool:
    return run.HasField("end_time")


def check_outcome(run: Run) -> None:
    """Raises if it has failed or was cancelled."""
    if run.status == RUN_STATUS_FAILED:
        raise error_for(run.error_status, run.error)
    if run.status == RUN_STATUS_CANCELLED:
        raise Cancelled("the run was cancelled")


def still_waits(event: RunEvent, now: Run) -> bool:
    """A stream from the start also tells of waits that are over."""
    return (now.status, now.approvals) == (event.run_waiting.status, event.run_waiting.approvals)


def takes_a_message(request: Approval) -> bool:
    """Whether the next message of the conversation answers it."""
    is_small_form = request.kind == APPROVAL_KIND_FORM and len(request.fields) <= 1 and not request.approvers
    return is_small_form or request.kind == APPROVAL_KIND_QUESTION


def request_in(approval: Approval) -> str:
    choices = f"One of: {', '.join(approval.choices)}" * bool(approval.choices)
    fields = f"Fields: {', '.join(field.name for field in approval.fields)}" * bool(approval.fields)
    calls = (
        f"Approving allows the call: {call.tool} {call.arguments.text}".rstrip() for call in approval.calls
    )
    lines = [approval.prompt, *calls, approval.arguments.text, approval.url, choices, fields]
    return "\n".join(filter(None, lines))


def how_to_reassign(approval: Approval) -> str:
    return (
        f"A run of {approval.workflow} by {approval.requester} waits at the node {approval.node}, "
        f"and too few of its approvers are left to decide it: {', '.join(approval.approvers)}.\n"
        "An administrator can reassign it under Approvals in the portal, or with: "
        f"citewell runs reassign {approval.run_id} --approval {approval.id} --to user:EMAIL"
    )


def what_to_do(approval: Approval) -> str:
    if approval.stranded:
        return f"{request_in(approval)}\n{how_to_reassign(approval)}".lstrip()
    which = f"{approval.run_id} --approval {approval.id}" if approval.node else approval.run_id
    who = f", {' or '.join([*approval.approvers, *approval.escalated_to])} can run" * bool(approval.approvers)
    if approval.kind == APPROVAL_KIND_AUTHORIZATION:
        advice = f"Run {approval.run_id} goes on once you have."
    elif approval.kind in (APPROVAL_KIND_QUESTION, APPROVAL_KIND_FORM):
        what = "--values JSON" if approval.fields[1:] else "TEXT"
        advice = f"To answer{who}: citewell runs answer {which} {what}"
    else:
        advice = f"To decide{who}: citewell runs approve {which} (or reject)"
    return f"{request_in(approval)}\n{advice}"

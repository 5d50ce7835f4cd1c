"""Runs that wait for a person."""

from citewell.v1.approvals_pb2 import APPROVAL_KIND_AUTHORIZATION, APPROVAL_KIND_QUESTION, Approval
from citewell.v1.runs_pb2 import Run, RunEvent


def run_in(event: RunEvent) -> Run:
    """Of a `run_waiting` or `run_finished` event."""
    return event.run_waiting if event.HasField("run_waiting") else event.run_finished


def still_waits(event: RunEvent, now: Run) -> bool:
    """A stream from the start also tells of waits that are over."""
    return (now.status, now.approvals) == (event.run_waiting.status, event.run_waiting.approvals)


def request_in(approval: Approval) -> str:
    return "\n".join(filter(None, [approval.prompt, approval.arguments.text, approval.url]))


def what_to_do(approval: Approval) -> str:
    if approval.kind == APPROVAL_KIND_AUTHORIZATION:
        advice = f"Run {approval.run_id} goes on once you have."
    elif approval.kind == APPROVAL_KIND_QUESTION:
        advice = f"To answer: citewell runs answer {approval.run_id} TEXT"
    else:
        advice = f"To decide: citewell runs approve {approval.run_id} (or reject)"
    return f"{request_in(approval)}\n{advice}"

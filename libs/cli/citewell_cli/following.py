"""Shows a run as it goes: the answer on standard output, and the way there on standard error."""

import sys
from datetime import UTC
from textwrap import indent
from typing import Any

import typer

from citewell import Client
from citewell.codec import enum_name
from citewell.errors import (
    Cancelled,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    error_for,
)
from citewell.pauses import request_in, run_in, what_to_do
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_AUTHORIZATION,
    APPROVAL_KIND_FORM,
    APPROVAL_KIND_QUESTION,
    AnswerRequest,
    Approval,
    ApproveRequest,
    RejectRequest,
)
from citewell.v1.fields_pb2 import Field
from citewell.v1.runs_pb2 import (
    RUN_STATUS_CANCELLED,
    RUN_STATUS_FAILED,
    CancelRunRequest,
    Run,
    RunEvent,
    StepStatus,
)
from citewell.v1.sources_pb2 import SOURCE_KIND_ATTACHMENT, SOURCE_KIND_PASSAGE, Citation, GetSourceRequest
from citewell.values import packed, parsed
from citewell_cli.evidence import show_evidence
from citewell_cli.output import brief, place_of, show, show_json, tell
from citewell_cli.passages import has_table_at, with_aligned_tables


def see_through(client: Client, run: Run, *, detach: bool, as_json: bool, statements: bool = False) -> None:
    """For a run that the command has started, and that Ctrl-C therefore cancels."""
    if detach and not as_json:
        show(run.id)
        return
    try:
        run = run if detach else follow(client, run.id, quietly=as_json)
    except (KeyboardInterrupt, typer.Abort):
        run = client.runs.CancelRun(CancelRunRequest(id=run.id))
    report(client, run, as_json, statements=statements)


def follow(client: Client, run_id: str, *, quietly: bool) -> Run:
    """At a terminal, what the run asks is put to the person. Elsewhere it is left waiting."""
    last = RunEvent()
    while True:
        last = _show_events(client, run_id, last.id, quietly=quietly)
        if last.HasField("run_finished") or quietly or not (sys.stdin.isatty() and sys.stderr.isatty()):
            return run_in(last)
        own = [approval for approval in last.run_waiting.approvals if not approval.approvers]
        if not own:
            return run_in(last)
        _put_to_person(client, own[0])


def report(client: Client, run: Run, as_json: bool, *, statements: bool = False) -> None:
    if as_json:
        show_json(run)
    else:
        if run.HasField("structured_output") and not run.output:
            show(run.structured_output.text)
        show_citations(client, run)
        show_evidence(client, run, every_statement=statements)
        show_files(run)
    for approval in run.approvals:
        tell(what_to_do(approval))
    if run.status == RUN_STATUS_FAILED:
        raise error_for(run.error_status, run.error)
    if run.status == RUN_STATUS_CANCELLED:
        raise Cancelled(f"the run was cancelled: {run.error}".removesuffix(": "))


def show_citations(client: Client, run: Run) -> None:
    if run.citations:
        show("\nSources:")
    for citation in run.citations:
        show(f"[{citation.number}] {place_of(citation)}")
        if table := _cited_table(client, citation):
            show(indent(table, "    "))


def _cited_table(client: Client, citation: Citation) -> str:
    """Return the whole passage if the quote is in a table, since a row means little without its header."""
    if citation.kind not in (SOURCE_KIND_PASSAGE, SOURCE_KIND_ATTACHMENT) or "|" not in citation.quote:
        return ""
    try:
        text = client.sources.GetSource(GetSourceRequest(source_hash=citation.source_hash)).text
    except (NotFound, PermissionDenied):  # the key may only ask, or the document has been deleted
        return ""
    return with_aligned_tables(text) if has_table_at(text, citation.quote_start, citation.quote_end) else ""


def show_files(run: Run) -> None:
    if run.artifacts:
        names = ", ".join(artifact.name for artifact in run.artifacts)
        tell(f"Files: {names}\nTo get them: citewell runs artifacts {run.id} --save FOLDER")


def remark_on(event: RunEvent) -> str:
    match event.type:
        case "step_failed" if event.step_failed.HasField("retry_time"):
            retry_time = event.step_failed.retry_time.ToDatetime(UTC).astimezone()
            return f"Waiting to try again at {retry_time:%H:%M:%S}: {event.step_failed.error}"
        case "step_failed" if event.step_failed.will_retry:
            return f"Trying again: {event.step_failed.error}"
        case "answer_reset" if not event.answer_reset.was_remark:
            return "The answer was interrupted, and starts again."
        case "tool_called":
            return brief(f"> {event.tool_called.name} {event.tool_called.arguments}", 160)
        case "tool_finished" if event.tool_finished.failed:
            return f"  {brief(event.tool_finished.result, 300)}"
        case "step_started" if event.step_started.kind == "code" and event.attempt > 1:
            return "The code's output starts again."
        case "code_output":
            return event.code_output.text.removesuffix("\n")
        case "research_plan" | "plan_updated":
            return "\n".join(
                ["Plan:", *(f"  {item.number}. {item.title}" for item in getattr(event, event.type).items)]
            )
        case "research_progress":
            item = event.research_progress
            return f"Step {item.number}: {enum_name(StepStatus, item.status)}"
    return event.notice.message


def _show_events(client: Client, run_id: str, after: str, *, quietly: bool) -> RunEvent:
    in_mid_line = False
    for event in client.events_until_pause(run_id, after=after):
        if event.HasField("answer_delta") and not quietly:
            show(event.answer_delta.text, end="")
            in_mid_line = not event.answer_delta.text.endswith("\n")
            continue
        if in_mid_line and not event.HasField("reasoning_delta"):
            show()
            in_mid_line = False
        if remark := remark_on(event):
            tell(remark)
    return event


def _put_to_person(client: Client, approval: Approval) -> None:
    tell(request_in(approval))
    while approval.kind != APPROVAL_KIND_AUTHORIZATION:  # which the link itself settles
        try:
            _decide(client, approval)
        except InvalidArgument as error:
            tell(f"error: {error}")
            continue
        except FailedPrecondition:
            tell("That has been decided elsewhere.")
        return


def _decide(client: Client, approval: Approval) -> None:
    which: dict[str, Any] = {"run_id": approval.run_id, "approval_id": approval.id}
    if approval.fields:
        typed = {field.name: _ask_for(field) for field in approval.fields}
        client.approvals.Answer(
            AnswerRequest(values=packed({name: text for name, text in typed.items() if text}), **which)
        )
        return
    if approval.kind in (APPROVAL_KIND_QUESTION, APPROVAL_KIND_FORM):
        client.approvals.Answer(AnswerRequest(answer=typer.prompt("Your answer", err=True), **which))
        return
    may_edit = approval.HasField("arguments") and not approval.fixed_arguments
    choices = "[a]pprove, [e]dit or [r]eject" if may_edit else "[a]pprove or [r]eject"
    choice = typer.prompt(choices, err=True).strip().lower()
    if choice in ("a", "approve"):
        client.approvals.Approve(ApproveRequest(**which))
    elif choice in ("e", "edit") and may_edit:
        arguments = packed(parsed(typer.prompt("Arguments as JSON", err=True), "that"))
        client.approvals.Approve(ApproveRequest(arguments=arguments, **which))
    elif choice in ("r", "reject"):
        comment = typer.prompt("Comment", default="", show_default=False, err=True)
        client.approvals.Reject(RejectRequest(comment=comment, **which))
    else:
        raise InvalidArgument("type a, e or r" if may_edit else "type a or r")


def _ask_for(field: Field) -> str:
    label = (field.title or field.name) + f" ({', '.join(field.choices)})" * bool(field.choices)
    return str(typer.prompt(label, default="", show_default=False, err=True))

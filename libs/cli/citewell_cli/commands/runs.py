from itertools import islice
from textwrap import shorten
from typing import Annotated

import typer

from citewell import Client
from citewell.codec import enum_name, from_json
from citewell.errors import Cancelled, InvalidArgument, error_for
from citewell.v1.runs_pb2 import (
    RUN_STATUS_CANCELLED,
    RUN_STATUS_FAILED,
    CancelRunRequest,
    GetRunRequest,
    ListRunsRequest,
    Run,
    RunEvent,
    RunStatus,
)
from citewell_cli.output import AsJson, place_of, show, show_json, show_table, tell

runs = typer.Typer(no_args_is_help=True)


def ask(
    question: str,
    collection: Annotated[
        list[str] | None, typer.Option(help="Answer from this collection. Repeatable.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Ask this agent.")] = None,
    conversation: Annotated[str | None, typer.Option(help="Continue the conversation with this id.")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Print the run's id, and don't wait.")] = False,
    as_json: AsJson = False,
) -> None:
    """Ctrl-C cancels the run."""
    if bool(collection) == bool(agent):
        raise InvalidArgument("give either --collection NAME or --agent NAME")
    client = Client()
    run = client.ask(
        question, agent=agent, collections=collection or (), conversation_id=conversation, wait=False
    )
    if not detach:
        run = _followed(client, run.id, quietly=as_json)
    if as_json:
        show_json(run)
    elif detach:
        show(run.id)
    else:
        _show_citations(run)
    if run.status == RUN_STATUS_FAILED:
        raise error_for(run.error_status, run.error)
    if run.status == RUN_STATUS_CANCELLED:
        raise Cancelled("the run was cancelled")


def _followed(client: Client, run_id: str, *, quietly: bool) -> Run:
    in_mid_line = False
    try:
        for event in client.events(run_id):
            if event.HasField("answer_delta") and not quietly:
                show(event.answer_delta.text, end="")
                in_mid_line = not event.answer_delta.text.endswith("\n")
                continue
            if in_mid_line:
                show()
                in_mid_line = False
            if remark := _remark(event):
                tell(remark)
    except KeyboardInterrupt:
        return client.runs.CancelRun(CancelRunRequest(id=run_id))
    return event.run_finished


def _remark(event: RunEvent) -> str:
    if event.step_failed.will_retry:
        return f"Trying again: {event.step_failed.error}"
    if event.HasField("answer_reset"):
        return "The answer was interrupted, and starts again."
    return event.notice.message


def _show_citations(run: Run) -> None:
    if run.citations:
        show("\nSources:")
    for citation in run.citations:
        show(f"[{citation.number}] {place_of(citation)}")


@runs.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(min=1)] = 20,
    status: Annotated[str | None, typer.Option(help="Only runs with this status, such as failed.")] = None,
    as_json: AsJson = False,
) -> None:
    """List your runs, newest first."""
    client = Client()
    request = from_json(ListRunsRequest, {"page_size": limit, "status": status})
    found = list(islice(client.pages(client.runs.ListRuns, request), limit))
    if as_json:
        show_json({"runs": found})
        return
    rows = (
        (
            run.id,
            enum_name(RunStatus, run.status),
            f"{run.create_time.ToDatetime():%F %T}",
            shorten(run.question, 60),
        )
        for run in found
    )
    show_table(("ID", "STATUS", "STARTED (UTC)", "QUESTION"), rows)


@runs.command("show")
def show_run(run_id: str, as_json: AsJson = False) -> None:
    """Show a run and its answer."""
    _show_run(Client().runs.GetRun(GetRunRequest(id=run_id)), as_json)


@runs.command("cancel")
def cancel_run(run_id: str, as_json: AsJson = False) -> None:
    """Cancel a run."""
    _show_run(Client().runs.CancelRun(CancelRunRequest(id=run_id)), as_json)


@runs.command("events")
def show_events(run_id: str, as_json: AsJson = False) -> None:
    """Follow a run's events to its end. With --json, each is one line."""
    for event in Client().events(run_id):
        if as_json:
            show_json(event, indent=None)
        else:
            detail = event.answer_delta.text or event.step_failed.error or event.notice.message
            show(f"{event.type} {detail!r}" if detail else event.type)


def _show_run(run: Run, as_json: bool) -> None:
    if as_json:
        show_json(run)
        return
    facts = {
        "Run": run.id,
        "Status": enum_name(RunStatus, run.status),
        "Error": run.error,
        "Agent": run.agent,
        "Conversation": run.conversation_id,
        "Tokens": run.usage.total_tokens,
        "Question": run.question,
    }
    show("\n".join(f"{name}: {value}" for name, value in facts.items() if value))
    if run.output:
        show(f"\n{run.output}")
    _show_citations(run)

from itertools import islice
from typing import Annotated

import typer

from citewell import Client
from citewell.codec import enum_name, from_json
from citewell.errors import FailedPrecondition
from citewell.pauses import what_to_do
from citewell.v1.conversations_pb2 import DeleteConversationRequest
from citewell.v1.runs_pb2 import (
    CancelRunRequest,
    DeleteRunRequest,
    GetRunRequest,
    GetStepRequest,
    ListRunsRequest,
    ListStepsRequest,
    Run,
    RunStatus,
    ShareRunRequest,
    StepStatus,
)
from citewell_cli.commands import artifacts, bundles, decisions, reruns, workflows
from citewell_cli.evidence import show_evidence, show_marked_output
from citewell_cli.following import follow, remark_on, report, show_citations, show_files
from citewell_cli.options import Statements
from citewell_cli.output import AsJson, brief, show, show_json, show_table

runs = typer.Typer(no_args_is_help=True)

for command in (
    artifacts.artifacts,
    bundles.export,
    decisions.approve,
    decisions.reject,
    decisions.answer,
    decisions.reassign,
    reruns.state,
    reruns.replay,
    reruns.fork,
    workflows.template,
):
    runs.command()(command)


@runs.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(min=1)] = 20,
    status: Annotated[str | None, typer.Option(help="Only runs with this status, such as failed.")] = None,
    workflow: Annotated[str | None, typer.Option(help="Only runs of this workflow.")] = None,
    not_covered: Annotated[
        bool,
        typer.Option("--not-covered", help="Only runs whose answer says that the sources don't cover it."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List your runs, newest first."""
    client = Client()
    filters = {"status": status, "workflow": workflow, "not_covered": not_covered}
    request = from_json(ListRunsRequest, {"page_size": limit, **filters})
    found = list(islice(client.items(client.runs.ListRuns, request), limit))
    if as_json:
        show_json({"runs": found})
        return
    rows = (
        (
            run.id,
            enum_name(RunStatus, run.status),
            f"{run.create_time.ToDatetime():%F %T}",
            brief(run.question or run.workflow, 60),
        )
        for run in found
    )
    show_table(("ID", "STATUS", "STARTED (UTC)", "QUESTION OR WORKFLOW"), rows)


@runs.command("show")
def show_run(run_id: str, statements: Statements = False, as_json: AsJson = False) -> None:
    """Show a run and its answer."""
    client = Client()
    _show_run(client, client.runs.GetRun(GetRunRequest(id=run_id)), as_json, statements=statements)


@runs.command("cancel")
def cancel_run(run_id: str, as_json: AsJson = False) -> None:
    """Cancel a run."""
    client = Client()
    _show_run(client, client.runs.CancelRun(CancelRunRequest(id=run_id)), as_json)


@runs.command("delete")
def delete_run(
    run_id: str,
    conversation: Annotated[
        bool, typer.Option("--conversation", help="Delete the whole conversation that the run is part of.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Delete a run with its answer, steps and files. This can't be undone."""
    client = Client()
    run = client.runs.GetRun(GetRunRequest(id=run_id))
    if run.conversation_id and not conversation:
        raise FailedPrecondition("the run is part of a conversation; add --conversation to delete all of it")
    if run.conversation_id:
        client.conversations.DeleteConversation(DeleteConversationRequest(id=run.conversation_id))
    else:
        client.runs.DeleteRun(DeleteRunRequest(id=run.id))
    if as_json:
        show_json({})
    else:
        show("Deleted the conversation" if run.conversation_id else "Deleted the run")


@runs.command("share")
def share_run(
    run_id: str,
    readers: Annotated[
        list[str] | None, typer.Argument(help="Such as group:NAME. With none, it is private again.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Let others read a run's question, answer and artifacts."""
    client = Client()
    _show_run(client, client.runs.ShareRun(ShareRunRequest(id=run_id, readers=readers)), as_json)


@runs.command("events")
def show_events(run_id: str, as_json: AsJson = False) -> None:
    """Follow a run's events to its end. With --json, each is one line."""
    for event in Client().events(run_id):
        if as_json:
            show_json(event, indent=None)
        else:
            detail = (
                event.answer_delta.text
                or event.reasoning_delta.text
                or event.step_failed.error
                or remark_on(event)
            )
            show(" ".join(filter(None, [event.type, event.node, detail and repr(detail)])))


@runs.command("follow")
def follow_run(run_id: str, as_json: AsJson = False) -> None:
    """Stream a run's answer, until it ends or waits for a person."""
    client = Client()
    report(client, follow(client, run_id, quietly=as_json), as_json)


@runs.command("steps")
def list_steps(
    run_id: str,
    number: Annotated[int | None, typer.Argument(min=1, help="Show this one whole.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a run's steps, with what each used."""
    client = Client()
    if number:
        show_json(client.runs.GetStep(from_json(GetStepRequest, {"run_id": run_id, "number": number})))
        return
    steps = list(client.items(client.runs.ListSteps, ListStepsRequest(run_id=run_id)))
    if as_json:
        show_json({"steps": steps})
        return
    rows = (
        (
            *(step.number, step.node_kind or step.kind, step.name, enum_name(StepStatus, step.status)),
            *(
                step.usage.total_tokens or "",
                step.usage.cost or "",
                brief(step.error or step.output or step.exit, 50),
            ),
        )
        for step in steps
    )
    show_table(("STEP", "KIND", "NAME", "STATUS", "TOKENS", "COST", "RESULT"), rows)


def _show_run(client: Client, run: Run, as_json: bool, *, statements: bool = False) -> None:
    if as_json:
        show_json(run)
        return
    facts = {
        "Run": run.id,
        "Status": enum_name(RunStatus, run.status),
        "Error": run.error,
        "Agent": run.agent,
        "Workflow": run.workflow
        and f"{run.workflow}, {f'version {run.workflow_version}' if run.workflow_version else 'draft'}",
        "Started by": run.trigger,
        "Shared with": ", ".join(run.readers),
        "Forked from": run.forked_from,
        "Continued in": ", ".join(run.successors),
        "Conversation": run.conversation_id,
        "Tokens": run.usage.total_tokens,
        "Cost": run.usage.cost,
        "Question": run.question,
    }
    show("\n".join(f"{name}: {value}" for name, value in facts.items() if value))
    if run.output:
        show()
        show_marked_output(run)
    for approval in run.approvals:
        show(f"\n{what_to_do(approval)}")
    show_citations(client, run)
    show_evidence(client, run, every_statement=statements)
    show_files(run)

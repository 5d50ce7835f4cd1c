from itertools import islice
from typing import Annotated

import typer

from citewell import Client
from citewell.codec import enum_name, from_json
from citewell.pauses import what_to_do
from citewell.v1.approvals_pb2 import AnswerRequest, Approval, ApproveRequest, RejectRequest
from citewell.v1.runs_pb2 import (
    CancelRunRequest,
    GetRunRequest,
    GetStepRequest,
    ListRunsRequest,
    ListStepsRequest,
    Run,
    RunStatus,
    StepStatus,
)
from citewell.values import packed, parsed
from citewell_cli.following import follow, remark_on, report, show_citations
from citewell_cli.output import AsJson, brief, show, show_json, show_table

runs = typer.Typer(no_args_is_help=True)

Comment = Annotated[str, typer.Option(help="The model gets it too.")]
Which = Annotated[str, typer.Option(metavar="ID", help="Which request, if the run has several.")]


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
            brief(run.question, 60),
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
            detail = (
                event.answer_delta.text
                or event.reasoning_delta.text
                or event.step_failed.error
                or remark_on(event)
            )
            show(f"{event.type} {detail!r}" if detail else event.type)


@runs.command("follow")
def follow_run(run_id: str, as_json: AsJson = False) -> None:
    """Stream a run's answer, until it ends or waits for a person."""
    report(follow(Client(), run_id, quietly=as_json), as_json)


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
    steps = list(client.pages(client.runs.ListSteps, ListStepsRequest(run_id=run_id)))
    if as_json:
        show_json({"steps": steps})
        return
    rows = (
        (
            *(step.number, step.kind, step.name, enum_name(StepStatus, step.status)),
            *(step.usage.total_tokens or "", step.usage.cost or "", brief(step.error or step.output, 50)),
        )
        for step in steps
    )
    show_table(("STEP", "KIND", "NAME", "STATUS", "TOKENS", "COST", "RESULT"), rows)


@runs.command("approve")
def approve(
    run_id: str,
    arguments: Annotated[str | None, typer.Option(metavar="JSON", help="In place of the model's.")] = None,
    comment: Comment = "",
    approval: Which = "",
    as_json: AsJson = False,
) -> None:
    """Let a waiting run go ahead."""
    request = ApproveRequest(run_id=run_id, approval_id=approval, comment=comment)
    if arguments is not None:
        request.arguments.CopyFrom(packed(parsed(arguments, "--arguments")))
    _show_decision(Client().approvals.Approve(request), as_json)


@runs.command("reject")
def reject(run_id: str, comment: Comment = "", approval: Which = "", as_json: AsJson = False) -> None:
    """Refuse what a waiting run asks for."""
    _show_decision(
        Client().approvals.Reject(RejectRequest(run_id=run_id, approval_id=approval, comment=comment)),
        as_json,
    )


@runs.command("answer")
def answer(run_id: str, text: str, approval: Which = "", as_json: AsJson = False) -> None:
    """Answer a waiting run's question."""
    _show_decision(
        Client().approvals.Answer(AnswerRequest(run_id=run_id, approval_id=approval, answer=text)), as_json
    )


def _show_decision(approval: Approval, as_json: bool) -> None:
    if as_json:
        show_json(approval)
    else:
        show(f"Done. To see the run go on: citewell runs follow {approval.run_id}")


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
        "Cost": run.usage.cost,
        "Question": run.question,
    }
    show("\n".join(f"{name}: {value}" for name, value in facts.items() if value))
    if run.output:
        show(f"\n{run.output}")
    for approval in run.approvals:
        show(f"\n{what_to_do(approval)}")
    show_citations(run)

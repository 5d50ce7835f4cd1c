from typing import Annotated

import typer

from citewell import Client
from citewell.codec import from_json
from citewell.pauses import how_to_reassign, what_to_do
from citewell.v1.approvals_pb2 import (
    APPROVAL_STATUS_PENDING,
    AnswerRequest,
    Approval,
    ApproveRequest,
    ListApprovalsRequest,
    ReassignRequest,
    RejectRequest,
)
from citewell.values import packed, parsed
from citewell_cli.options import object_in
from citewell_cli.output import AsJson, show, show_json, tell

Comment = Annotated[str, typer.Option(help="The model gets it too.")]
Which = Annotated[str, typer.Option(metavar="ID", help="Which request, if the run has several.")]


def list_approvals(as_json: AsJson = False) -> None:
    client = Client()
    found = list(client.items(client.approvals.ListApprovals, ListApprovalsRequest()))
    stranded = list(client.items(client.approvals.ListApprovals, ListApprovalsRequest(stranded=True)))
    if as_json:
        show_json({"approvals": found, "stranded": stranded})
    elif found or stranded:
        own = (f"From {each.requester}: {what_to_do(each)}" for each in found)
        show("\n\n".join([*own, *map(how_to_reassign, stranded)]))
    else:
        tell("Nothing is waiting for you.")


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


def reject(run_id: str, comment: Comment = "", approval: Which = "", as_json: AsJson = False) -> None:
    """Refuse what a waiting run asks for."""
    _show_decision(
        Client().approvals.Reject(RejectRequest(run_id=run_id, approval_id=approval, comment=comment)),
        as_json,
    )


def answer(
    run_id: str,
    text: Annotated[str | None, typer.Argument()] = None,
    values: Annotated[str | None, typer.Option(metavar="JSON", help="For a form's fields.")] = None,
    approval: Which = "",
    as_json: AsJson = False,
) -> None:
    """Answer a waiting run's question or form."""
    fields = {
        "run_id": run_id,
        "approval_id": approval,
        "answer": text,
        "values": object_in(values, "--values"),
    }
    _show_decision(Client().approvals.Answer(from_json(AnswerRequest, fields)), as_json)


def reassign(
    run_id: str,
    to: Annotated[
        list[str], typer.Option(metavar="user:EMAIL", help="A new approver. Repeat it for several.")
    ],
    approval: Which = "",
    as_json: AsJson = False,
) -> None:
    """Give a request whose approvers are gone to other people. Only administrators can."""
    request = Client().approvals.Reassign(ReassignRequest(run_id=run_id, approval_id=approval, approvers=to))
    if as_json:
        show_json(request)
    else:
        show(f"The request now waits for {', '.join(request.approvers)}.")


def _show_decision(approval: Approval, as_json: bool) -> None:
    if as_json:
        show_json(approval)
    elif approval.status == APPROVAL_STATUS_PENDING:
        show("Noted. The run still waits for others.")
    elif approval.decider != approval.requester:
        show("Done.")
    else:
        show(f"Done. To see the run go on: citewell runs follow {approval.run_id}")

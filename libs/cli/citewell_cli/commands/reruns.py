import sys
from typing import Annotated
from uuid import uuid4

import typer

from citewell import Client
from citewell.codec import from_json, to_json
from citewell.errors import AlreadyExists, FailedPrecondition
from citewell.v1.reruns_pb2 import ForkRunRequest, GetRunStateRequest, ReplayRunRequest
from citewell_cli.following import see_through
from citewell_cli.options import Detach, Draft, Version, object_in
from citewell_cli.output import AsJson, brief, show, show_json, tell


def state(
    run_id: str,
    step: Annotated[int | None, typer.Argument(min=1, help="After this step; by default the latest.")] = None,
    before: Annotated[bool, typer.Option("--before", help="Before that step instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a workflow run's state."""
    reply = Client().reruns.GetRunState(
        from_json(GetRunStateRequest, {"id": run_id, "step": step, "before": before})
    )
    show_json(reply if as_json else to_json(reply)["state"])


def replay(run_id: str, draft: Draft = False, version: Version = None, as_json: AsJson = False) -> None:
    """Go through a run again against its recorded results, and fail if anything differs."""
    request = from_json(ReplayRunRequest, {"id": run_id, "draft": draft or None, "version": version})
    report = Client().reruns.ReplayRun(request)
    if as_json:
        show_json(report)
    elif report.identical:
        show(f"The replay matches the run, in all {report.steps_compared} steps.")
    else:
        for each in report.differences:
            was, now = brief(each.recorded, 300), brief(each.replayed, 300)
            place = f"Node {each.node}" if each.node else "The run" if each.step == 1 else f"Step {each.step}"
            show(f"{place}, {each.field}:\n  was {was}\n  now {now}")
    if not report.identical:
        raise FailedPrecondition("the replay differs from the run")


def fork(
    run_id: str,
    start: Annotated[
        str | None, typer.Option("--from", metavar="STEP", help="A step's number, or a node's id.")
    ] = None,
    state: Annotated[str | None, typer.Option(metavar="JSON", help="Values to set first, or @FILE.")] = None,
    draft: Draft = False,
    version: Version = None,
    repeat_writes: Annotated[
        bool, typer.Option("--repeat-writes", help="Confirm that writes which were made may be made again.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Start a new run that reuses this one's results up to a step. By default, resume it where it stopped."""
    place = {"step": int(start)} if start and start.isdecimal() else {"node": start}
    fields = {"state": object_in(state, "--state"), "draft": draft or None, "version": version, **place}
    request = from_json(ForkRunRequest, {"id": run_id, "idempotency_key": str(uuid4()), **fields})
    can_ask = sys.stdin.isatty() and sys.stderr.isatty()
    if repeat_writes or can_ask:
        request.repeat_writes = repeat_writes
    client = Client()
    try:
        run = client.reruns.ForkRun(request)
    except AlreadyExists as refusal:
        if not can_ask:
            raise AlreadyExists(f"{refusal}. To confirm, add --repeat-writes") from None
        tell(f"warning: {refusal}")
        typer.confirm("Fork all the same?", abort=True, err=True)
        request.repeat_writes = True
        run = client.reruns.ForkRun(request)
    see_through(client, run, detach=detach, as_json=as_json)

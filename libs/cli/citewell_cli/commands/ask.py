from pathlib import Path
from typing import Annotated

import typer
import yaml

from citewell import Client
from citewell.errors import InvalidArgument
from citewell.v1.runs_pb2 import CancelRunRequest
from citewell_cli.following import follow, report
from citewell_cli.output import AsJson, show


def ask(
    question: str,
    collection: Annotated[
        list[str] | None, typer.Option(help="Answer from this collection. Repeatable.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Ask this agent.")] = None,
    mode: Annotated[
        str | None, typer.Option(help="classic, agentic or research, in place of the agent's.")
    ] = None,
    conversation: Annotated[str | None, typer.Option(help="Continue the conversation with this id.")] = None,
    attach: Annotated[
        list[Path] | None, typer.Option(exists=True, dir_okay=False, help="A file or picture. Repeatable.")
    ] = None,
    schema: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A JSON Schema that the answer must match."),
    ] = None,
    unattended: Annotated[
        bool, typer.Option("--unattended", help="Never ask; refuse tools not allowed.")
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL", help="With --unattended, needs no approval. Repeatable."),
    ] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Print the run's id, and don't wait.")] = False,
    as_json: AsJson = False,
) -> None:
    """Ctrl-C cancels the run."""
    if bool(collection) == bool(agent):
        raise InvalidArgument("give either --collection NAME or --agent NAME")
    if allow and not unattended:
        raise InvalidArgument("--allow goes with --unattended")
    client = Client()
    run = client.ask(
        question,
        agent=agent,
        collections=collection or (),
        wait=False,
        mode=mode,
        conversation_id=conversation,
        output_schema=schema and _schema_in(schema),
        attachments=[client.attach(path).id for path in attach or ()],
        unattended={"tools": allow or []} if unattended else None,
    )
    if detach and not as_json:
        show(run.id)
        return
    try:
        run = run if detach else follow(client, run.id, quietly=as_json)
    except (KeyboardInterrupt, typer.Abort):
        run = client.runs.CancelRun(CancelRunRequest(id=run.id))
    report(run, as_json)


def _schema_in(path: Path) -> object:
    try:
        return yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InvalidArgument(f"{path} is not valid JSON or YAML: {error}") from None

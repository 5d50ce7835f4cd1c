from pathlib import Path
from typing import Annotated

import typer

from citewell import Client
from citewell.errors import InvalidArgument
from citewell.schema_files import json_or_yaml
from citewell_cli.following import see_through
from citewell_cli.options import (
    Allow,
    Detach,
    Draft,
    Metadata,
    ModifiedAfter,
    ModifiedBefore,
    Paths,
    Statements,
    Unattended,
    Version,
    allowlist,
    document_filter,
)
from citewell_cli.output import AsJson
from citewell_cli.times import local_zone_name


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
    path: Paths = None,
    metadata: Metadata = None,
    modified_after: ModifiedAfter = None,
    modified_before: ModifiedBefore = None,
    attach: Annotated[
        list[Path] | None, typer.Option(exists=True, dir_okay=False, help="A file or picture. Repeatable.")
    ] = None,
    schema: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A JSON Schema that the answer must match."),
    ] = None,
    draft: Draft = False,
    version: Version = None,
    unattended: Unattended = False,
    allow: Allow = None,
    detach: Detach = False,
    statements: Statements = False,
    as_json: AsJson = False,
) -> None:
    """Ctrl-C cancels the run."""
    if bool(collection) == bool(agent):
        raise InvalidArgument("give either --collection NAME or --agent NAME")
    client = Client()
    run = client.ask(
        question,
        agent=agent,
        collections=collection or (),
        wait=False,
        mode=mode,
        draft=draft or None,
        version=version,
        conversation_id=conversation,
        output_schema=schema and _schema_in(schema),
        attachments=[client.attach(file).id for file in attach or ()],
        unattended=allowlist(unattended, allow),
        time_zone=local_zone_name(),
        **document_filter(path, metadata, modified_after, modified_before),
    )
    see_through(client, run, detach=detach, as_json=as_json, statements=statements)


def _schema_in(path: Path) -> object:
    if not isinstance(schema := json_or_yaml(path.read_bytes(), str(path)), dict):
        raise InvalidArgument(f"{path} must hold a JSON Schema, as in {{type: object}}")
    return schema

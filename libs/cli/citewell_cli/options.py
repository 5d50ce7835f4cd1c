"""Options that several commands take."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from citewell import Client
from citewell.errors import InvalidArgument, NotFound
from citewell.values import parsed
from citewell_cli.output import key_values
from citewell_cli.times import parse_local_time

Statements = Annotated[
    bool, typer.Option("--statements", help="List every statement, with the source's words behind it.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Print the run's id, and don't wait.")]
Unattended = Annotated[bool, typer.Option("--unattended", help="Never ask; refuse tools not allowed.")]
Allow = Annotated[
    list[str] | None, typer.Option(metavar="TOOL", help="With --unattended, needs no approval. Repeatable.")
]
Draft = Annotated[bool, typer.Option("--draft", help="Use the draft.")]
Version = Annotated[int | None, typer.Option(min=1, help="Use this version.")]

Paths = Annotated[
    list[str] | None,
    typer.Option("--path", help="Only documents at or below this path, such as hr or *.pdf. Repeatable."),
]
Metadata = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only documents with this. Repeatable.")
]
ModifiedAfter = Annotated[
    str | None, typer.Option(metavar="DATE", help="Only documents last modified on this date or later.")
]
ModifiedBefore = Annotated[
    str | None, typer.Option(metavar="DATE", help="Only documents last modified before this date.")
]

TargetKind = Annotated[str | None, typer.Option("--kind", help="agent or workflow, if both have the name.")]

_PUBLISHED_KINDS = "agent", "workflow"


def allowlist(unattended: bool, allow: list[str] | None) -> dict[str, list[str]] | None:
    if allow and not unattended:
        raise InvalidArgument("--allow goes with --unattended")
    return {"tools": allow or []} if unattended else None


def document_filter(
    paths: list[str] | None, metadata: list[str] | None, after: str | None, before: str | None
) -> dict[str, Any]:
    """Return the fields of a search or a run that say which documents to look at."""
    return {
        "paths": paths,
        "metadata": key_values(metadata),
        "modified_after": parse_local_time(after, "--modified-after"),
        "modified_before": parse_local_time(before, "--modified-before"),
    }


def object_in(argument: str | None, option: str) -> dict[str, Any] | None:
    """JSON, or `@FILE`."""
    if argument is None:
        return None
    try:
        value = parsed(Path(argument[1:]).read_bytes() if argument.startswith("@") else argument, option)
    except OSError as error:
        raise InvalidArgument(f"can't read {argument[1:]}: {error.strerror}") from None
    if not isinstance(value, dict):
        raise InvalidArgument(f'{option} must be a JSON object, as in {{"name": "value"}}')
    return value


def target_named(client: Client, name: str, kind: str | None) -> dict[str, Any]:
    """As the field of a request that is about an agent or a workflow."""
    if kind and kind.lower() not in _PUBLISHED_KINDS:
        raise InvalidArgument("--kind is agent or workflow")
    found = []
    for each in [kind.lower()] if kind else _PUBLISHED_KINDS:
        with suppress(NotFound):
            found.append({each: client.get(each, name).name})
    if len(found) > 1:
        raise InvalidArgument(f"{name!r} is an agent and a workflow; say which with --kind")
    if not found:
        raise NotFound(f"{kind or 'agent or workflow'} {name!r} was not found")
    return found[0]

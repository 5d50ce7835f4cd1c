"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from citewell.errors import InvalidArgument
from citewell.values import parsed

Detach = Annotated[bool, typer.Option("--detach", help="Print the run's id, and don't wait.")]
Unattended = Annotated[bool, typer.Option("--unattended", help="Never ask; refuse tools not allowed.")]
Allow = Annotated[
    list[str] | None, typer.Option(metavar="TOOL", help="With --unattended, needs no approval. Repeatable.")
]
Draft = Annotated[bool, typer.Option("--draft", help="Use the workflow's draft.")]
Version = Annotated[int | None, typer.Option(min=1, help="Use this version of the workflow.")]


def allowlist(unattended: bool, allow: list[str] | None) -> dict[str, list[str]] | None:
    if allow and not unattended:
        raise InvalidArgument("--allow goes with --unattended")
    return {"tools": allow or []} if unattended else None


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

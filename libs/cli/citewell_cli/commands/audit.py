import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from citewell import Client
from citewell.audit_chain import checked_end_of
from citewell.codec import from_json
from citewell.errors import InvalidArgument
from citewell.v1.audit_pb2 import AuditEntry, ExportAuditEntriesRequest, ListAuditEntriesRequest
from citewell.values import parsed, timestamp
from citewell_cli.output import AsJson, brief, show, show_json, show_table

audit = typer.Typer(no_args_is_help=True)

Actor = Annotated[str, typer.Option(help="Such as user:EMAIL.")]
Action = Annotated[str, typer.Option(help="Such as key.create, or key.")]
Since = Annotated[datetime | None, typer.Option(help="By UTC.")]
Before = Annotated[datetime | None, typer.Option(help="By UTC.")]


@audit.command("list")
def list_entries(
    actor: Actor = "",
    action: Action = "",
    target: str = "",
    since: Since = None,
    before: Before = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    as_json: AsJson = False,
) -> None:
    """List entries, newest first."""
    client = Client()
    request = ListAuditEntriesRequest(
        actor=actor, action=action, target=target, start_time=timestamp(since), end_time=timestamp(before)
    )
    found = list(islice(client.items(client.audit.ListAuditEntries, request), limit))
    if as_json:
        show_json({"audit_entries": found})
        return
    rows = (
        (f"{each.create_time.ToDatetime():%F %T}", each.actor, each.action, _target(each), _details(each))
        for each in found
    )
    show_table(("TIME (UTC)", "ACTOR", "ACTION", "TARGET", "DETAILS"), rows)


@audit.command()
def export(
    as_format: Annotated[str, typer.Option("--format", help="jsonl or csv.")] = "jsonl",
    actor: Actor = "",
    action: Action = "",
    target: str = "",
    since: Since = None,
    before: Before = None,
) -> None:
    """Print entries as a file, oldest first."""
    request = ExportAuditEntriesRequest(
        actor=actor, action=action, target=target, start_time=timestamp(since), end_time=timestamp(before)
    )
    request.MergeFrom(from_json(ExportAuditEntriesRequest, {"format": as_format}))
    sys.stdout.buffer.writelines(piece.content for piece in Client().audit.ExportAuditEntries(request))


@audit.command()
def verify(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], as_json: AsJson = False
) -> None:
    """Check the chain of a whole export in JSON Lines, with no server."""
    withheld: list[int] = []

    def noting_withheld(entries: Iterable[AuditEntry]) -> Iterator[AuditEntry]:
        for entry in entries:
            if entry.withheld:
                withheld.append(entry.sequence)
            yield entry

    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        last = checked_end_of(noting_withheld(_entries_in(lines)))
    if not last.sequence:
        raise InvalidArgument(f"{file} has no entries")
    if as_json:
        show_json({"entries": last.sequence, "hash": last.hash, "withheld": withheld})
        return
    show(f"The chain is whole. Entry {last.sequence}, the last, has the hash {last.hash}")
    if withheld:
        numbers = brief(", ".join(map(str, withheld)), 200)
        show(f"These entries are withheld, so only their place in the chain was checked: {numbers}")


def _entries_in(lines: Iterable[str]) -> Iterator[AuditEntry]:
    for number, line in enumerate(lines, 1):
        try:
            entries = [from_json(AuditEntry, parsed(line, "it"))] if line.strip() else []
        except InvalidArgument as error:
            raise InvalidArgument(
                f"line {number} is no entry of an export in JSON Lines and UTF-8: {error}"
            ) from None
        yield from entries


def _target(entry: AuditEntry) -> str:
    return "(withheld)" if entry.withheld else entry.document or entry.target


def _details(entry: AuditEntry) -> str:
    return brief("; ".join(f"{name}: {value}" for name, value in sorted(entry.details.items()) if value), 100)

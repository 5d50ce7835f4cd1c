import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from citewell import Client
from citewell.audit_chain import check_chain
from citewell.codec import from_json
from citewell.errors import FailedPrecondition, InvalidArgument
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
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    allow_unchecked: Annotated[
        bool, typer.Option("--allow-unchecked", help="Accept withheld entries that can't be checked.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the chain of a whole export in JSON Lines, with no server."""
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        chain = check_chain(_entries_in(lines))
    last = chain.last
    if not last.sequence:
        raise InvalidArgument(f"{file} has no entries")
    if chain.unchecked and not allow_unchecked:
        raise FailedPrecondition(
            f"these withheld entries have no digest, so they can't be checked: {_listed(chain.unchecked)}. "
            "Either version 0.1.0 wrote them, or they are forged; --allow-unchecked accepts them"
        )
    if as_json:
        entries = {"withheld": chain.withheld, "unchecked": chain.unchecked}
        show_json({"entries": last.sequence, "hash": last.hash, **entries})
        return
    verdict = "No break was found." if chain.unchecked else "The chain is whole."
    show(f"{verdict} Entry {last.sequence}, the last, has the hash {last.hash}")
    if chain.withheld:
        show(f"The target and details of these entries are withheld: {_listed(chain.withheld)}")
    if chain.unchecked:
        show(f"These could not be checked: {_listed(chain.unchecked)}")
        show(f"The last hash proves nothing about entry {chain.unchecked[-1]} or those before it.")


def _listed(numbers: Iterable[int]) -> str:
    return brief(", ".join(map(str, numbers)), 200)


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

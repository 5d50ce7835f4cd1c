"""`citewell sync`."""

import time
from typing import Annotated

import typer

from citewell import Client
from citewell.errors import FailedPrecondition
from citewell.outages import Outage
from citewell.v1.connectors_pb2 import SYNC_STATUS_RUNNING, Connector, SyncConnectorRequest
from citewell_cli.output import AsJson, count, show, show_json, tell

_POLL_SECONDS = 0.3


def sync(
    connector: str,
    detach: Annotated[bool, typer.Option("--detach", help="Don't wait.")] = False,
    as_json: AsJson = False,
) -> None:
    """It returns when the documents are searchable, and exits non-zero if anything failed."""
    client, outage = Client(), Outage()
    now = client.connectors.SyncConnector(SyncConnectorRequest(name=connector))
    while not detach and (now.sync_queued or now.last_sync.status == SYNC_STATUS_RUNNING or now.backlog):
        time.sleep(_POLL_SECONDS)
        with outage:
            now = client.get(Connector, connector)
    if as_json:
        show_json(now)
    if detach:
        return
    last = now.last_sync
    if not as_json:
        changes = (
            f"{last.added} added, {last.updated} updated, {last.removed} removed, {last.skipped} skipped"
        )
        show(f"{now.name} has {count(now.document_count, 'document')}: {changes}")
    if last.closed:
        tell(f"Closed {count(last.closed, 'document')} that the source no longer confirms as readable")
    if now.documents_with_warnings:
        tell(
            f"Warnings on {count(now.documents_with_warnings, 'document')}. "
            f"To see them: citewell documents list {now.collection} --warnings"
        )
    for problem in last.problems:
        tell(f"{problem.path}: {problem.message}")
    if last.unmapped:
        tell(f"These stand for no one here, and `subjects` can map them: {', '.join(last.unmapped)}")
    if last.error or last.problems:
        raise FailedPrecondition(last.error or f"{count(len(last.problems), 'item')} failed")

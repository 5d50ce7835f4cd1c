import sys
import time
from typing import Annotated

import typer

from citewell import Client
from citewell.adding import ingested
from citewell.codec import enum_name, from_json
from citewell.errors import FailedPrecondition, PermissionDenied
from citewell.v1.documents_pb2 import (
    DOCUMENT_STATUS_FAILED,
    DeleteDocumentRequest,
    Document,
    DocumentStatus,
    GetDocumentRequest,
    IngestionWait,
    ListDocumentsRequest,
    ReindexDocumentsRequest,
    RetryDocumentRequest,
)
from citewell_cli.output import AsJson, count, key_values, show, show_json, show_table, tell
from citewell_cli.times import format_local_time

_WAITS = {
    "turn": "its turn",
    "large_file_queue": "the queue for scans and large files",
    "embedder": "the embedder",
    "chat_model": "the model that writes captions or questions",
    "keyword_index": "OpenSearch",
    "service": "a part of Citewell that is away",
}
_SECONDS_BETWEEN_REPORTS = 2
_SECONDS_BETWEEN_LOGGED_REPORTS = 5  # where the output is not a terminal

documents = typer.Typer(no_args_is_help=True)


def add(
    collection: Annotated[str, typer.Argument(help="Created if need be.")],
    paths: Annotated[list[str], typer.Argument(help="Files, folders, zip archives or URLs.")],
    reader: Annotated[
        list[str] | None,
        typer.Option(help="Narrow who may read these files, as in group:finance. Repeatable."),
    ] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="For filters. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """It returns when they can be searched."""
    report = _Report()
    added = Client().add(
        collection,
        *paths,
        readers=reader or (),
        metadata=key_values(metadata),
        on_progress=report.waiting,
        on_finished=report.finished,
    )
    _conclude(collection, added, as_json)


class _Report:
    """Prints how far a slow document has come whenever that has changed, at a bounded rate."""

    def __init__(self) -> None:
        self._pause = _SECONDS_BETWEEN_REPORTS if sys.stderr.isatty() else _SECONDS_BETWEEN_LOGGED_REPORTS
        self._last = time.monotonic()
        self._last_line = ""

    def waiting(self, document: Document) -> None:
        cause = f" ({document.waiting_cause})" if document.waiting_cause else ""
        line = f"  {document.path}: {_progress(document)}{cause}"
        if line != self._last_line and time.monotonic() - self._last > self._pause:
            self._last = time.monotonic()
            self._last_line = line
            tell(line)

    def finished(self, document: Document, done: int, total: int) -> None:
        self._last = time.monotonic()
        failed = document.status == DOCUMENT_STATUS_FAILED
        outcome = f"FAILED: {document.error}" if failed else count(document.passage_count, "passage")
        warnings = "" if failed else "".join(f"\n  warning: {warning}" for warning in document.warnings)
        tell(f"[{done}/{total}] {document.path}: {outcome}{warnings}")


def _progress(document: Document) -> str:
    done = f"{document.progress:.0%}"
    if document.HasField("page_count"):
        done = f"page {document.pages_read} of {document.page_count}"
    if not document.waiting_for:
        return done
    return f"{done}, waiting for {_WAITS.get(enum_name(IngestionWait, document.waiting_for), 'its turn')}"


def _conclude(collection: str, added: list[Document], as_json: bool) -> None:
    failures = sum(document.status == DOCUMENT_STATUS_FAILED for document in added)
    if as_json:
        show_json({"documents": added})
    elif failures < len(added):
        show(f"Added {count(len(added) - failures, 'document')} to {collection}")
    warned = sum(bool(each.warnings) for each in added if each.status != DOCUMENT_STATUS_FAILED)
    if warned and len(added) > 1:  # their own lines may have scrolled away
        tell(
            f"Warnings on {count(warned, 'document')}. "
            f"To see them: citewell documents list {collection} --warnings"
        )
    if failures:
        raise FailedPrecondition(f"{failures} of {count(len(added), 'file')} could not be added")


@documents.command("list")
def list_documents(
    collection: str,
    status: Annotated[str | None, typer.Option(metavar="pending|ready|failed")] = None,
    warnings: Annotated[
        bool, typer.Option("--warnings", help="Only those with warnings, such as of an unread page.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List a collection's documents, with their status."""
    found = _listed(Client(), collection, status, has_warnings=warnings)
    if as_json:
        show_json({"documents": found})
        return
    rows = (
        (
            each.path,
            enum_name(DocumentStatus, each.status),
            _progress(each),
            each.passage_count,
            format_local_time(each.modified_time),
            each.error or each.waiting_cause or "; ".join(each.warnings),
        )
        for each in found
    )
    show_table(("PATH", "STATUS", "PROGRESS", "PASSAGES", "MODIFIED", "PROBLEM"), rows)


@documents.command("get")
def get_document(collection: str, path: str, as_json: AsJson = False) -> None:
    """Show a document's status, and what of it could not be read."""
    document = Client().documents.GetDocument(GetDocumentRequest(collection=collection, path=path))
    if as_json:
        show_json(document)
        return
    show(f"{document.path}: {enum_name(DocumentStatus, document.status)}")
    show(f"title: {document.title}")
    show(f"progress: {_progress(document)}")
    if document.waiting_cause:
        show(f"cause: {document.waiting_cause}")
    show(f"passages: {document.passage_count}")
    show(f"modified: {format_local_time(document.modified_time)}")
    for key, value in sorted(document.metadata.items()):
        show(f"metadata: {key}={value}")
    if document.error:
        show(f"error: {document.error}")
    for warning in document.warnings:
        show(f"warning: {warning}")


def _listed(
    client: Client, collection: str, status: str | None, *, has_warnings: bool = False
) -> list[Document]:
    request = from_json(ListDocumentsRequest, {"collection": collection, "status": status, "page_size": 500})
    request.has_warnings = has_warnings
    return list(client.items(client.documents.ListDocuments, request))


@documents.command("retry")
def retry_documents(
    collection: str,
    paths: Annotated[list[str] | None, typer.Argument(help="By default, all that failed.")] = None,
    as_json: AsJson = False,
) -> None:
    """Ingest documents again, with the collection's present settings."""
    client, report = Client(), _Report()
    paths = paths or [document.path for document in _listed(client, collection, "failed")]
    queued = [
        client.documents.RetryDocument(RetryDocumentRequest(collection=collection, path=path))
        for path in paths
    ]
    if not queued:
        tell("No document has failed.")
    retried: list[Document] = []
    for done, document in enumerate(queued, 1):
        retried.extend(ingested(client.documents, [document], report.waiting))
        report.finished(retried[-1], done, len(queued))
    _conclude(collection, retried, as_json)


@documents.command("delete")
def delete_document(collection: str, path: str, as_json: AsJson = False) -> None:
    """Delete a document."""
    Client().documents.DeleteDocument(DeleteDocumentRequest(collection=collection, path=path))
    if as_json:
        show_json({})
    else:
        show(f"Deleted {path} from {collection}")


def reindex(
    collections: Annotated[
        list[str] | None, typer.Argument(help="By default, all that you may edit.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Searches go on meanwhile."""
    client = Client()
    rebuilt = []
    for name in collections or [collection.name for collection in client.get_all("collections")]:
        try:
            client.documents.ReindexDocuments(ReindexDocumentsRequest(collection=name))
        except PermissionDenied:
            if collections:
                raise
            continue
        rebuilt.append(name)
    for name in rebuilt:
        while (collection := client.get("collection", name)).backlog and not collection.backlog_error:
            time.sleep(0.2)
        tell(f"Reindexed {name}")
    if as_json:
        show_json({"collections": rebuilt})

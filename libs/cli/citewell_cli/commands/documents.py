from itertools import count as counter
from textwrap import indent
from typing import Annotated

import typer

from citewell import Client
from citewell.errors import FailedPrecondition
from citewell.v1.documents_pb2 import DOCUMENT_STATUS_FAILED, Document
from citewell.v1.search_pb2 import Hit
from citewell.v1.sources_pb2 import Citation
from citewell_cli.output import AsJson, count, show, show_json, tell


def add(
    collection: Annotated[str, typer.Argument(help="Created if need be.")],
    paths: list[str],
    reader: Annotated[
        list[str] | None,
        typer.Option(help="Narrow who may read these files, as in group:finance. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """It reads text, Markdown, HTML, PDF and DOCX, and returns when they can be searched."""
    done = counter(1)

    def report(document: Document, total: int) -> None:
        failed = document.status == DOCUMENT_STATUS_FAILED
        outcome = f"FAILED: {document.error}" if failed else count(document.passage_count, "passage")
        tell(f"[{next(done)}/{total}] {document.path}: {outcome}")

    documents = Client().add(collection, *paths, readers=reader or (), on_finished=report)
    failures = sum(document.status == DOCUMENT_STATUS_FAILED for document in documents)
    if as_json:
        show_json({"documents": documents})
    elif failures < len(documents):
        show(f"Added {count(len(documents) - failures, 'document')} to {collection}")
    if failures:
        raise FailedPrecondition(f"{failures} of {count(len(documents), 'file')} could not be added")


def search(
    collection: str,
    query: str,
    limit: Annotated[int | None, typer.Option(help="How many hits; by default 10.")] = None,
    mode: Annotated[str, typer.Option(metavar="hybrid|keyword|vector")] = "hybrid",
    as_json: AsJson = False,
) -> None:
    found = Client().search(collection, query, limit=limit, mode=mode)
    if found.degraded:
        tell("warning: an index is down, so better hits may exist")
    if as_json:
        show_json(found)
        return
    for rank, hit in enumerate(found.hits, 1):
        show(f"{rank}. {place_of(hit)}  (score {hit.score:.2f})\n{indent(hit.text, '   ')}\n")
    if not found.hits:
        tell("Nothing was found.")


def place_of(passage: Hit | Citation) -> str:
    return f"{passage.document}, page {passage.page}" if passage.HasField("page") else passage.document

"""Queues files without waiting for them, and looks at how they are getting on."""

from PIL import Image, ImageDraw, ImageFont

from citewell.codec import enum_name
from citewell.v1.documents_pb2 import (
    DOCUMENT_STATUS_PENDING,
    BatchUploadDocumentsRequest,
    IngestionWait,
    ListDocumentsRequest,
    SmallFile,
    UploadDocumentRequest,
)
from tests.support.paged_files import scanned
from tests.support.processes import alive, where
from tests.support.waiting import eventually

_PIECE_BYTES = 2**20


def upload(client, collection, path, content):
    starts = range(0, len(content), _PIECE_BYTES)
    pieces = (content[start : start + _PIECE_BYTES] for start in starts)
    return client.documents.UploadDocument(
        UploadDocumentRequest(collection=collection, path=path, content=piece) for piece in pieces
    )


def upload_notes(client, collection, count, word="Walrus"):
    for start in range(0, count, 50):
        files = [
            SmallFile(path=f"{word}-{number}.txt", content=f"{word} number {number}.".encode())
            for number in range(start, min(start + 50, count))
        ]
        client.documents.BatchUploadDocuments(BatchUploadDocumentsRequest(collection=collection, files=files))


def listed(client, collection, **fields):
    request = ListDocumentsRequest(collection=collection, **fields)
    return list(client.items(client.documents.ListDocuments, request))


def finished(client, collection, seconds=90):
    """Return the collection's documents once none is pending."""
    eventually(lambda: not listed(client, collection, status=DOCUMENT_STATUS_PENDING), seconds)
    return listed(client, collection)


def waits_in(client, collection):
    """Return what the collection's documents wait for, with None for those that wait for nothing."""
    return {
        enum_name(IngestionWait, each.waiting_for) if each.waiting_for else None
        for each in listed(client, collection)
    }


def scanned_report(word, page_count, lines=30):
    """Return a PDF of pictures that differ, so that each takes Tesseract a while."""
    font = ImageFont.load_default(28)
    pages = [Image.new("1", (1400, 1800), "white") for _ in range(page_count)]
    for number, page in enumerate(pages, 1):
        text = "\n".join(
            f"The {word} on sheet {number} ate {line + 100 * number} herrings before the tide came in."
            for line in range(lines)
        )
        ImageDraw.Draw(page).multiline_text((150, 300), text, "black", font, spacing=14)
    return scanned("PDF", *pages)


def tesseracts_in(stack):
    return alive(where(stack.every_process(), lambda process: process.name() == "tesseract"))

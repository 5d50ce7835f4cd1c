from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePosixPath
from uuid import UUID

import httpx2
from anyio import CapacityLimiter, Semaphore
from google.protobuf.empty_pb2 import Empty
from sqlalchemy import case, func

from citewell.codec import enum_name, enum_value
from citewell.errors import FailedPrecondition, InvalidArgument, PermissionDenied
from citewell.v1.documents_pb2 import (
    BatchGetDocumentsRequest,
    BatchGetDocumentsResponse,
    BatchUploadDocumentsRequest,
    BatchUploadDocumentsResponse,
    DeleteDocumentRequest,
    Document,
    DocumentStatus,
    DocumentText,
    DownloadDocumentRequest,
    DownloadPagePictureRequest,
    FetchDocumentRequest,
    GetDocumentRequest,
    GetDocumentTextRequest,
    ListDocumentsRequest,
    ListDocumentsResponse,
    ReindexDocumentsRequest,
    RestrictDocumentRequest,
    RetryDocumentRequest,
    SmallFile,
    UploadDocumentRequest,
)
from citewell.v1.files_pb2 import FilePiece
from citewell.values import timestamp
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import scoped
from citewell_common.egress import parsed_url
from citewell_common.internal.v1.identity_pb2 import ResolveSubjectsResponse
from citewell_common.resources.grants import Directory, ids_of, names_of
from citewell_common.resources.table import may_delete
from citewell_retrieval.access import in_audience, may_read_hidden
from citewell_retrieval.collections import Collections
from citewell_retrieval.documents.auditing import audit_documents
from citewell_retrieval.documents.blobs import FILE, blob_key
from citewell_retrieval.documents.fetching import download, path_for, without_credentials
from citewell_retrieval.documents.labels import latest_given_metadata, latest_time
from citewell_retrieval.documents.lookup import (
    find_document,
    find_documents,
    has_page_pictures,
    readable_document,
)
from citewell_retrieval.documents.removal import discard_strays, remove_documents
from citewell_retrieval.documents.upload import (
    Destination,
    Uploads,
    checked_path,
    whole_file,
)
from citewell_retrieval.documents.waiting import wait_of
from citewell_retrieval.editing.store import edited_text, overrides_file
from citewell_retrieval.ingestion.backoffs import backoff_of
from citewell_retrieval.ingestion.upkeep import mark_for_reindexing
from citewell_retrieval.parsing.child import Limits, in_child
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.parsing.formats import checked_ending
from citewell_retrieval.parsing.page_pictures import draw_pdf_page, draw_picture_page
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.tables import IS_STALE, PENDING, READY, documents

_DEFAULT_TEXT_LENGTH = 100_000
# Pages are drawn in lanes of their own, so that nobody waits for ingestion to see a source.
_FOR_DRAWING = Limits(seconds=30, memory_mb=2048, work="drawing it", lanes=CapacityLimiter(2))
_FILES_HELD_FOR_DRAWING = Semaphore(4)  # each is in memory whole, and may have 200 MB
_PIECE_BYTES = 2**20
_SHOWN_COLUMNS = (
    *("path", "title", "error", "warnings", "progress", "reader_version"),
    *("size_bytes", "sha256", "passage_count", "create_time", "update_time"),
)
_SHOWN_STATUS = case(((documents.c.status == READY) & IS_STALE, PENDING), else_=documents.c.status)


@dataclass(frozen=True)
class DocumentService:
    database: Database
    directory: Directory
    blobs: Blobs
    keywords: KeywordIndex
    collections: Collections
    uploads: Uploads
    web: httpx2.AsyncClient
    on_queued: Callable[[Row], None]

    async def upload_document(
        self, caller: Caller, requests: AsyncIterator[UploadDocumentRequest]
    ) -> Document:
        first = await anext(requests, None)
        if first is None:
            raise InvalidArgument("the upload has no pieces")
        destination, subjects = await self._destination(caller, first, first.path)
        destination = replace(destination, modified_time=_time_of(first))

        async def pieces() -> AsyncIterator[bytes]:
            yield first.content
            async for request in requests:
                yield request.content

        row = await self.uploads.receive(destination, checked_ending(first.path), pieces())
        self.on_queued(destination.collection)
        backoff = await backoff_of(self.database, destination.collection)
        return _document(caller, destination.collection, row, subjects, backoff)

    async def batch_upload_documents(
        self, caller: Caller, request: BatchUploadDocumentsRequest
    ) -> BatchUploadDocumentsResponse:
        first, _ = await self._destination(caller, request, request.files[0].path)
        arrivals = [
            whole_file(
                replace(first, path=checked_path(file.path), modified_time=_time_of(file)),
                checked_ending(file.path),
                file.content,
            )
            for file in request.files
        ]
        if len({arrival.destination.path for arrival in arrivals}) < len(arrivals):
            raise InvalidArgument("two of the files have the same path")
        rows = await self.uploads.take(arrivals)
        self.on_queued(first.collection)
        return BatchUploadDocumentsResponse(documents=await self._present(caller, first.collection, rows))

    async def fetch_document(self, caller: Caller, request: FetchDocumentRequest) -> Document:
        url = parsed_url(request.url)
        shown_url = without_credentials(url)
        destination, subjects = await self._destination(caller, request, path_for(shown_url))
        stored = await self.uploads.stored(destination)
        earlier = latest_given_metadata(stored) if stored else {}
        metadata = {**(destination.metadata or earlier), "url": str(shown_url)}
        async with download(self.web, url) as file:
            destination = replace(destination, metadata=metadata, modified_time=file.modified_time)
            row = await self.uploads.receive(destination, file.ending, file.pieces)
        self.on_queued(destination.collection)
        backoff = await backoff_of(self.database, destination.collection)
        return _document(caller, destination.collection, row, subjects, backoff)

    async def retry_document(self, caller: Caller, request: RetryDocumentRequest) -> Document:
        collection = await self.collections.editable(caller, request.collection)
        row = await find_document(self.database, caller, collection, request.path)

        async def stored_copy() -> AsyncIterator[bytes]:
            try:
                yield await self.blobs.get(blob_key(row.workspace_id, row.revision, FILE))
            except FileNotFoundError:
                raise FailedPrecondition(
                    f"the stored copy of {row.path!r} is missing; add it again"
                ) from None

        destination = Destination(caller, collection, row.path)
        row = await self.uploads.receive(destination, row.ending, stored_copy(), even_unchanged=True)
        self.on_queued(collection)
        return (await self._present(caller, collection, [row]))[0]

    async def restrict_document(self, caller: Caller, request: RestrictDocumentRequest) -> Document:
        collection = await self.collections.editable(caller, request.collection)
        stored = await find_document(self.database, caller, collection, request.path)
        readers = ids_of(request.readers, await self.directory.resolve(caller, request.readers))
        if not (
            row := await self.uploads.relabel(Destination(caller, collection, stored.path, readers), stored)
        ):
            raise FailedPrecondition(f"the readers of {stored.path!r} can be changed once it is ready")
        self.on_queued(collection)
        return (await self._present(caller, collection, [row]))[0]

    async def reindex_documents(self, caller: Caller, request: ReindexDocumentsRequest) -> Empty:
        collection = await self.collections.editable(caller, request.collection)
        await self.keywords.prepare()
        await discard_strays(self.database, self.keywords, collection)
        # The old entries serve searches until each is overwritten.
        await mark_for_reindexing(self.database, documents.c.collection_id == collection.id)
        self.on_queued(collection)
        return Empty()

    async def get_document(self, caller: Caller, request: GetDocumentRequest) -> Document:
        collection = await self.collections.find(caller, request.collection)
        row = await find_document(self.database, caller, collection, request.path)
        return (await self._present(caller, collection, [row]))[0]

    async def batch_get_documents(
        self, caller: Caller, request: BatchGetDocumentsRequest
    ) -> BatchGetDocumentsResponse:
        collection = await self.collections.find(caller, request.collection)
        rows = await find_documents(self.database, caller, collection, request.paths)
        return BatchGetDocumentsResponse(documents=await self._present(caller, collection, rows))

    async def get_document_text(self, caller: Caller, request: GetDocumentTextRequest) -> DocumentText:
        _, row = await readable_document(self.database, caller, request.collection, request.path)
        text = (await edited_text(self.database, self.blobs, row)).between()
        end = request.offset + (request.length or _DEFAULT_TEXT_LENGTH)
        return DocumentText(text=text[request.offset : end], total_length=len(text))

    async def download_document(
        self, caller: Caller, request: DownloadDocumentRequest
    ) -> AsyncIterator[FilePiece]:
        row = await self._downloadable(caller, request.collection, request.path)
        yield FilePiece(name=row.path)
        async for piece in self.blobs.stream(blob_key(row.workspace_id, row.live_revision, FILE)):
            yield FilePiece(content=piece)

    async def download_page_picture(
        self, caller: Caller, request: DownloadPagePictureRequest
    ) -> AsyncIterator[FilePiece]:
        row = await self._downloadable(caller, request.collection, request.path)
        if not has_page_pictures(row):
            raise FailedPrecondition(f"{row.path!r} is not a PDF or a picture, so its pages can't be drawn")
        page = request.page or 1
        draw = draw_picture_page if row.is_picture else draw_pdf_page
        key = blob_key(row.workspace_id, row.live_revision, FILE)
        try:
            async with _FILES_HELD_FOR_DRAWING:
                jpeg = await in_child(_FOR_DRAWING, draw, await self.blobs.get(key), page)
        except FileNotFoundError:
            raise FailedPrecondition(f"the stored copy of {row.path!r} is missing; add it again") from None
        except UnreadableFile as error:
            raise FailedPrecondition(f"page {page} of {row.path!r} can't be drawn: {error}") from None
        yield FilePiece(name=f"{PurePosixPath(row.path).stem}-{page}.jpg", size_bytes=len(jpeg))
        for start in range(0, len(jpeg), _PIECE_BYTES):
            yield FilePiece(content=jpeg[start : start + _PIECE_BYTES])

    async def list_documents(self, caller: Caller, request: ListDocumentsRequest) -> ListDocumentsResponse:
        collection = await self.collections.find(caller, request.collection)
        query = scoped(documents, caller).where(
            documents.c.collection_id == collection.id, in_audience(caller)
        )
        if request.query:
            query = query.where(documents.c.path.icontains(request.query, autoescape=True))
        if request.status:
            query = query.where(_SHOWN_STATUS.in_([enum_name(DocumentStatus, request.status)]))
        if request.has_warnings:
            query = query.where(func.cardinality(documents.c.warnings) > 0)
        rows, token = await fetch_page(self.database, query, request, [documents.c.path])
        return ListDocumentsResponse(
            documents=await self._present(caller, collection, rows), next_page_token=token
        )

    async def delete_document(self, caller: Caller, request: DeleteDocumentRequest) -> Empty:
        collection = await self.collections.editable(caller, request.collection)
        row = await find_document(
            self.database, caller, collection, request.path, even_hidden=may_delete(caller, collection)
        )
        async with self.database.transaction() as transaction:
            await remove_documents(transaction, documents.c.id == row.id)
            await audit_documents(transaction, caller, collection.name, "document.delete", [row])
        self.on_queued(collection)
        return Empty()

    async def _downloadable(self, caller: Caller, collection_name: str, path: str) -> Row:
        collection, row = await readable_document(self.database, caller, collection_name, path)
        if not may_read_hidden(caller, collection) and await overrides_file(self.database, self.blobs, row):
            raise PermissionDenied(
                f"{row.path!r} has hidden or reworded passages, so only its editors may download the file"
            )
        return row

    async def _destination(
        self,
        caller: Caller,
        request: UploadDocumentRequest | BatchUploadDocumentsRequest | FetchDocumentRequest,
        path: str,
    ) -> tuple[Destination, ResolveSubjectsResponse]:
        """Names are looked up now, since a slow upload outlasts the caller's token."""
        destination = Destination(
            caller, await self.collections.editable(caller, request.collection), checked_path(path)
        )
        stored = await self.uploads.stored(destination)
        subjects = await self.directory.resolve(
            caller, request.readers, [caller.id, *_mentioned([stored] if stored else [])]
        )
        readers = ids_of(request.readers, subjects)
        return replace(
            destination, readers=readers or None, metadata=dict(request.metadata) or None
        ), subjects

    async def _present(self, caller: Caller, collection: Row, rows: Sequence[Row]) -> list[Document]:
        subjects = await self.directory.resolve(caller, ids=_mentioned(rows))
        backoff = await backoff_of(self.database, collection)
        return [_document(caller, collection, row, subjects, backoff) for row in rows]


def _time_of(file: UploadDocumentRequest | SmallFile) -> datetime | None:
    try:
        return file.modified_time.ToDatetime(UTC) if file.HasField("modified_time") else None
    except ValueError:
        raise InvalidArgument("modified_time must be between the years 1 and 9999") from None


def _mentioned(rows: Sequence[Row]) -> set[UUID]:
    return {subject for row in rows for subject in (row.owner_id, *row.readers)}


def _document(
    caller: Caller, collection: Row, row: Row, subjects: ResolveSubjectsResponse, backoff: Row | None
) -> Document:
    catching_up = row.status == READY and (row.vectors_stale or row.keywords_stale)
    shown = {name: getattr(row, name) for name in _SHOWN_COLUMNS}
    shown["metadata"] = row.stated_metadata | latest_given_metadata(row)
    if row.live_revision and set(row.audience).isdisjoint(caller.subjects):  # it is that of an older version
        shown["title"] = PurePosixPath(row.path).stem
        shown["warnings"] = []
        shown["metadata"] = latest_given_metadata(row)
    if row.status == PENDING:
        shown |= {"pages_read": row.pages_read, "page_count": row.page_count}
    document = Document(
        id=str(row.id),
        modified_time=timestamp(latest_time(row)),
        collection=collection.name,
        status=enum_value(DocumentStatus, PENDING if catching_up else row.status),
        readers=names_of(row.readers, subjects),
        owner=subjects.names_by_id.get(str(row.owner_id), ""),
        **shown,
    )
    document.MergeFrom(wait_of(row, backoff))
    return document

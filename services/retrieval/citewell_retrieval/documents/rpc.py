import unicodedata
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from google.protobuf.empty_pb2 import Empty

from citewell.codec import enum_name, enum_value
from citewell.errors import InvalidArgument
from citewell.v1.documents_pb2 import (
    DeleteDocumentRequest,
    Document,
    DocumentStatus,
    GetDocumentRequest,
    ListDocumentsRequest,
    ListDocumentsResponse,
    UploadDocumentRequest,
)
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found, scoped
from citewell_common.internal.v1.identity_pb2 import ResolveSubjectsResponse
from citewell_common.resources.grants import Directory, ids_of, names_of
from citewell_common.resources.table import may_delete
from citewell_retrieval.access import in_audience
from citewell_retrieval.collections import Collections
from citewell_retrieval.documents.removal import remove_documents
from citewell_retrieval.documents.upload import Destination, Uploads, checked_path
from citewell_retrieval.tables import documents


@dataclass(frozen=True)
class DocumentService:
    database: Database
    directory: Directory
    collections: Collections
    uploads: Uploads
    on_queued: Callable[[], None]

    async def upload_document(
        self, caller: Caller, requests: AsyncIterator[UploadDocumentRequest]
    ) -> Document:
        first = await anext(requests, None)
        if first is None:
            raise InvalidArgument("the upload has no pieces")
        collection = await self.collections.editable(caller, first.collection)
        destination = Destination(caller, collection, checked_path(first.path))
        stored = await self.uploads.stored(destination)
        # Names are looked up now, since a slow upload outlasts the caller's token.
        mentioned = [caller.id, *(_mentioned([stored]) if stored else ())]
        subjects = await self.directory.resolve(caller, first.readers, mentioned)
        destination = replace(destination, readers=ids_of(first.readers, subjects) or None)

        async def pieces() -> AsyncIterator[bytes]:
            yield first.content
            async for request in requests:
                yield request.content

        row = await self.uploads.receive(destination, pieces())
        self.on_queued()
        return _document(collection, row, subjects)

    async def get_document(self, caller: Caller, request: GetDocumentRequest) -> Document:
        collection = await self.collections.find(caller, request.collection)
        row = await self._find(caller, collection, request.path)
        return (await self._present(caller, collection, [row]))[0]

    async def list_documents(self, caller: Caller, request: ListDocumentsRequest) -> ListDocumentsResponse:
        collection = await self.collections.find(caller, request.collection)
        query = scoped(documents, caller).where(
            documents.c.collection_id == collection.id, in_audience(caller)
        )
        if request.status:
            query = query.where(documents.c.status == enum_name(DocumentStatus, request.status))
        rows, token = await fetch_page(self.database, query, request, [documents.c.path])
        return ListDocumentsResponse(
            documents=await self._present(caller, collection, rows), next_page_token=token
        )

    async def delete_document(self, caller: Caller, request: DeleteDocumentRequest) -> Empty:
        collection = await self.collections.editable(caller, request.collection)
        row = await self._find(
            caller, collection, request.path, even_unreadable=may_delete(caller, collection)
        )
        async with self.database.transaction() as transaction:
            await remove_documents(transaction, documents.c.id == row.id)
            await audit(transaction, caller, "document.delete", f"{collection.name}/{row.path}")
        return Empty()

    async def _find(
        self, caller: Caller, collection: Row, path: str, *, even_unreadable: bool = False
    ) -> Row:
        row = await self.database.first(
            Destination(caller, collection, unicodedata.normalize("NFC", path)).document
        )
        if row is None or not (row.readable or even_unreadable):
            raise not_found("document", path)
        return row

    async def _present(self, caller: Caller, collection: Row, rows: Sequence[Row]) -> list[Document]:
        subjects = await self.directory.resolve(caller, ids=_mentioned(rows))
        return [_document(collection, row, subjects) for row in rows]


def _mentioned(rows: Sequence[Row]) -> set[UUID]:
    return {subject for row in rows for subject in (row.owner_id, *row.readers)}


def _document(collection: Row, row: Row, subjects: ResolveSubjectsResponse) -> Document:
    return Document(
        collection=collection.name,
        path=row.path,
        title=row.title,
        status=enum_value(DocumentStatus, row.status),
        error=row.error,
        size_bytes=row.size_bytes,
        sha256=row.sha256,
        passage_count=row.passage_count,
        readers=names_of(row.readers, subjects),
        owner=subjects.names_by_id.get(str(row.owner_id), ""),
        create_time=row.create_time,
        update_time=row.update_time,
    )

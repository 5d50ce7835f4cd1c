"""Listing and editing passages."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import delete, func, select, update

from citewell.errors import InvalidArgument
from citewell.v1.passages_pb2 import ListPassagesRequest, ListPassagesResponse, Passage, UpdatePassageRequest
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found, parse_id, scoped
from citewell_common.resources.changes import changed_fields, merged, writable_fields
from citewell_retrieval.collections import Collections
from citewell_retrieval.documents.auditing import audit_documents
from citewell_retrieval.documents.lookup import readable_document
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.search.scope import Scope, readable_collections
from citewell_retrieval.tables import IS_STALE, PASSAGES_WITH_DOCUMENTS, documents, passages

_INDEXING_SECONDS = 10  # the reply waits this long for the edit to be searchable


@dataclass(frozen=True)
class PassageService:
    database: Database
    collections: Collections
    spaces: Spaces
    on_queued: Callable[[], None]

    async def list_passages(self, caller: Caller, request: ListPassagesRequest) -> ListPassagesResponse:
        document = await readable_document(self.database, caller, request.collection, request.path)
        query = scoped(passages, caller).where(passages.c.document_id == document.id)
        rows, token = await fetch_page(self.database, query, request, [passages.c.position])
        return ListPassagesResponse(passages=[row.passage for row in rows], next_page_token=token)

    async def update_passage(self, caller: Caller, request: UpdatePassageRequest) -> Passage:
        collection = await self.collections.editable(caller, request.collection)
        scope = Scope(caller, await readable_collections(self.database, caller, [request.collection]))
        query = select(passages, documents.c.path, documents.c.is_picture).select_from(
            PASSAGES_WITH_DOCUMENTS
        )
        query = query.where(scope.documents, passages.c.id == parse_id(request.passage.id, "passage"))
        spaces = await self.spaces.of_workspace(caller.workspace)
        async with self.database.transaction() as transaction:
            row = (await transaction.execute(query.with_for_update())).first()
            if row is None:
                raise not_found("passage", request.passage.id)
            passage: Passage = row.passage
            wanted = merged(passage, request.passage, request.update_mask)
            if not (changed := changed_fields(passage, wanted)):
                return passage
            if not (wanted.text.strip() or row.is_picture):
                raise InvalidArgument("text is blank; to switch the passage off, set disabled")
            for name in writable_fields(passage):
                passage.ClearField(name)  # type: ignore[arg-type]
            passage.MergeFrom(wanted)
            passage.edited |= changed != ["disabled"]
            await transaction.execute(
                update(passages)
                .where(passages.c.id == row.id)
                .values(passage=passage, disabled=passage.disabled)
            )
            for space in spaces:
                await transaction.execute(delete(space.table).where(space.table.c.passage_id == row.id))
            stale = {"vectors_stale": True, "keywords_stale": True, "update_time": func.now()}
            await transaction.execute(
                update(documents).where(documents.c.id == row.document_id).values(stale)
            )
            document = (await transaction.execute(select(documents).where(documents.c.id == row.document_id))).one()
            details = {"passage": passage.id, "fields": ", ".join(changed)}
            await audit_documents(transaction, caller, collection.name, "passage.update", [document], **details)
        self.on_queued()
        await self._until_indexed(row.document_id)
        return passage

    async def _until_indexed(self, document_id: UUID) -> None:
        for _ in range(_INDEXING_SECONDS * 10):
            await asyncio.sleep(0.1)
            if not await self.database.first(
                select(documents.c.id).where(documents.c.id == document_id, IS_STALE)
            ):
                return

"""Listing, locating and editing passages."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import ColumnElement, LargeBinary, delete, exists, func, literal, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument
from citewell.v1.passages_pb2 import (
    DismissLapsedEditsRequest,
    ListPassagesRequest,
    ListPassagesResponse,
    LocatePassageRequest,
    Passage,
    PassageLocation,
    UpdatePassageRequest,
)
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import any_of, not_found, parse_id, scoped
from citewell_common.resources.changes import changed_fields, merged, writable_fields
from citewell_common.text import cut
from citewell_retrieval.access import may_read_hidden
from citewell_retrieval.collections import Collections
from citewell_retrieval.data.sheets.store import Sheets
from citewell_retrieval.documents.auditing import audit_documents
from citewell_retrieval.documents.lookup import has_page_pictures, readable_document
from citewell_retrieval.editing.prefixes import prefix_after_edit
from citewell_retrieval.editing.rereading import citation_digest
from citewell_retrieval.editing.store import (
    LAPSED_WARNING,
    edited_text,
    lock_for_editing,
    overrides_file,
    store_front_matter,
    store_prefixes,
    store_shifts,
)
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.search.hits import cited_text, placed
from citewell_retrieval.search.row_blocks import has_cited_row
from citewell_retrieval.search.scope import Scope, readable_collections
from citewell_retrieval.tables import (
    PASSAGES_WITH_DOCUMENTS,
    documents,
    former_passages,
    lapsed_edits,
    passages,
)

_INDEXING_SECONDS = 10  # the reply waits this long for the edit to be searchable
_CONTEXT_CHARACTERS = 3000  # about a screen on either side of a cited passage
_MAX_LAPSED_SHOWN = 500


@dataclass(frozen=True)
class PassageService:
    database: Database
    blobs: Blobs
    collections: Collections
    spaces: Spaces
    sheets: Sheets
    await_upkeep: Callable[[Row, float], Awaitable[None]]

    async def list_passages(self, caller: Caller, request: ListPassagesRequest) -> ListPassagesResponse:
        collection, document = await readable_document(
            self.database, caller, request.collection, request.path
        )
        is_editor = may_read_hidden(caller, collection)
        query = scoped(passages, caller).where(passages.c.document_id == document.id)
        if not is_editor:
            query = query.where(~passages.c.disabled)
        rows, token = await fetch_page(self.database, query, request, [passages.c.position])
        response = ListPassagesResponse(passages=map(placed, rows), next_page_token=token)
        response.may_download = is_editor or not await overrides_file(self.database, self.blobs, document)
        if is_editor and not request.page_token:
            lapsed = scoped(lapsed_edits, caller).where(*_lapsed_for(caller, document))
            latest = lapsed.order_by(lapsed_edits.c.create_time.desc()).limit(_MAX_LAPSED_SHOWN)
            response.lapsed_edits.extend(row.passage for row in await self.database.all(latest))
        return response

    async def locate_passage(self, caller: Caller, request: LocatePassageRequest) -> PassageLocation:
        collection, document = await readable_document(
            self.database, caller, request.collection, request.path
        )
        text = await edited_text(self.database, self.blobs, document)
        location = PassageLocation(
            matches_file=not text.overrides,
            may_download=not text.overrides or may_read_hidden(caller, collection),
        )
        passage = await self._cited_passage(document, request)
        if passage := passage or await self._former_passage(document, request, text):
            location.is_current = True
            location.before = _last(text.between(0, passage.start))
            location.after = cut(text.between(passage.end), _CONTEXT_CHARACTERS)
            location.has_page_picture = location.matches_file and has_page_pictures(document)
            location.boxes.extend(passage.boxes if location.matches_file else ())
        else:
            location.is_current = await has_cited_row(
                self.database, document.id, request.headings, request.text
            )
        return location

    async def update_passage(self, caller: Caller, request: UpdatePassageRequest) -> Passage:
        collection = await self.collections.editable(caller, request.collection)
        scope = Scope(caller, await readable_collections(self.database, caller, [request.collection]))
        query = select(passages).select_from(PASSAGES_WITH_DOCUMENTS)
        query = query.where(scope.documents, passages.c.id == parse_id(request.passage.id, "passage"))
        spaces = await self.spaces.of_workspace(caller.workspace)
        if not (row := await self.database.first(query)):
            raise not_found("passage", request.passage.id)
        async with self.sheets.transaction() as (transaction, rebuild):
            document = await lock_for_editing(transaction, row.document_id)
            if not (row := (await transaction.execute(query)).first()):
                raise not_found("passage", request.passage.id)
            prefix = row.passage.prefix
            if not (changed := _merge(row.passage, request, is_picture=document.is_picture)):
                return placed(row)
            await _store(transaction, row, has_own_prefix=row.passage.prefix != prefix)
            text = await edited_text(transaction, self.blobs, document)
            await store_shifts(transaction, document.id, text)
            await store_front_matter(transaction, document, text)
            outdated = [row.id, *await store_prefixes(transaction, document.id, text)]
            for table in (space.table for space in spaces):
                await transaction.execute(delete(table).where(table.c.passage_id == any_of(outdated)))
            if "text" in changed or "disabled" in changed:
                await rebuild(document, text)
            details = {"passage": str(row.id), "fields": ", ".join(changed)}
            await audit_documents(
                transaction, caller, collection.name, "passage.update", [document], **details
            )
            row = (await transaction.execute(query)).one()
        await self.await_upkeep(collection, _INDEXING_SECONDS)
        return placed(row)

    async def dismiss_lapsed_edits(self, caller: Caller, request: DismissLapsedEditsRequest) -> Empty:
        await self.collections.editable(caller, request.collection)
        collection, document = await readable_document(
            self.database, caller, request.collection, request.path
        )
        any_left = exists().where(lapsed_edits.c.document_id == document.id)
        reviewed = update(documents).where(documents.c.id == document.id, ~any_left)
        async with self.database.transaction() as transaction:
            await lock_for_editing(transaction, document.id)
            await transaction.execute(delete(lapsed_edits).where(*_lapsed_for(caller, document)))
            await transaction.execute(
                reviewed.values(warnings=func.array_remove(documents.c.warnings, LAPSED_WARNING))
            )
            await audit_documents(transaction, caller, collection.name, "passage.dismiss", [document])
        return Empty()

    async def _cited_passage(self, document: Row, request: LocatePassageRequest) -> Passage | None:
        # Protobuf stores a string as plain UTF-8, so Postgres can narrow the passages down.
        last_paragraph = literal(request.text.rpartition("\n\n")[2].encode(), LargeBinary)
        query = select(passages.c.passage).where(
            passages.c.document_id == document.id,
            ~passages.c.disabled,
            func.pg_catalog.position(passages.c.passage, last_paragraph) > 0,
        )
        candidates = (row.passage for row in await self.database.all(query.order_by(passages.c.position)))
        alike = (
            each for each in candidates if cited_text(each) == request.text and each.page == request.page
        )
        return max(alike, key=lambda each: each.headings == request.headings, default=None)

    async def _former_passage(
        self, document: Row, request: LocatePassageRequest, text: EditedText
    ) -> Passage | None:
        """Return the present place and boxes of a passage that an earlier reading of the same file had."""
        query = select(former_passages).where(
            former_passages.c.document_id == document.id,
            former_passages.c.digest == citation_digest(request.page, request.text),
        )
        if not (former := await self.database.first(query)):
            return None
        place = Passage(start=former.text_start, end=former.text_end)
        if any(edit.passage.start < place.end and place.start < edit.passage.end for edit in text.overrides):
            return None
        holders = select(passages.c.passage).where(
            passages.c.document_id == document.id, passages.c.position.in_(former.positions)
        )
        for row in await self.database.all(holders.order_by(passages.c.position)):
            place.boxes.extend(row.passage.boxes if row.passage.page == request.page else ())
        return place


def _merge(passage: Passage, request: UpdatePassageRequest, *, is_picture: bool) -> list[str]:
    """Change the passage as the request asks, and return the names of the changed fields."""
    wanted = merged(passage, request.passage, request.update_mask)
    if not (changed := changed_fields(passage, wanted)):
        return []
    if not (wanted.text.strip() or is_picture):
        raise InvalidArgument("text is blank; to switch the passage off, set disabled")
    for name in writable_fields(passage):
        passage.ClearField(name)  # type: ignore[arg-type]
    passage.MergeFrom(wanted)
    passage.prefix = prefix_after_edit(passage.prefix, passage.text)
    passage.edited |= changed != ["disabled"]
    return changed


async def _store(transaction: AsyncConnection, row: Row, *, has_own_prefix: bool) -> None:
    passage = row.passage
    values = {"passage": passage, "disabled": passage.disabled, "edited": passage.edited}
    values["prefix_as_read"] = None if has_own_prefix else row.prefix_as_read
    await transaction.execute(update(passages).where(passages.c.id == row.id).values(values))
    stale = {"vectors_stale": True, "keywords_stale": True, "update_time": func.now()}
    await transaction.execute(update(documents).where(documents.c.id == row.document_id).values(stale))


def _lapsed_for(caller: Caller, document: Row) -> tuple[ColumnElement[bool], ...]:
    """A lapsed edit holds an older version's text, so it is only for those who could read that version."""
    return lapsed_edits.c.document_id == document.id, lapsed_edits.c.audience.overlap(caller.subjects)


def _last(text: str) -> str:
    return text if len(text) <= _CONTEXT_CHARACTERS else f"…{text[-_CONTEXT_CHARACTERS:]}"

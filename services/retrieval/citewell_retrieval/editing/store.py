"""Loads a document's edits, and stores what follows from them."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from sqlalchemy import Executable, LargeBinary, bindparam, func, insert, literal, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import Aborted, FailedPrecondition
from citewell.v1.passages_pb2 import Passage
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found
from citewell_retrieval.documents.blobs import TEXT, blob_key
from citewell_retrieval.documents.labels import given_metadata
from citewell_retrieval.editing.labels import Captions, without_hidden_text
from citewell_retrieval.editing.prefixes import set_prefix
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.tables import PENDING, documents, lapsed_edits, passages

# Every reader sees a document's warnings, so this one quotes nothing.
LAPSED_WARNING = (
    "a newer version changed a passage that was hidden or edited, so that edit no longer holds; "
    "check the document's passages"
)

_UPDATE_PASSAGE = update(passages).where(passages.c.id == bindparam("passage_id"))


async def changed_passages(database: Database | AsyncConnection, document: Row) -> list[Passage]:
    """Refuse if the row is outdated, since another revision's edits would hide the wrong text."""
    is_changed = (passages.c.document_id == documents.c.id) & (passages.c.disabled | passages.c.edited)
    query = (
        select(passages.c.passage)
        .outerjoin_from(documents, passages, is_changed)
        .where(documents.c.id == document.id, documents.c.live_revision == document.live_revision)
    )
    rows = list(await (database.all(query) if isinstance(database, Database) else database.execute(query)))
    if not rows:
        raise Aborted(f"{document.path!r} has been changed meanwhile; try again")
    return [row.passage for row in rows if row.passage is not None]


async def text_as_read(blobs: Blobs, document: Row) -> str:
    return (await blobs.get(blob_key(document.workspace_id, document.live_revision, TEXT))).decode()


async def edited_text(database: Database | AsyncConnection, blobs: Blobs, document: Row) -> EditedText:
    """Load the live revision's text and edits."""
    changed = await changed_passages(database, document)
    return EditedText.of(await text_as_read(blobs, document), changed)


async def overrides_file(database: Database, blobs: Blobs, document: Row) -> bool:
    """Say whether the file holds anything that has been hidden or reworded."""
    changed = await changed_passages(database, document)
    return bool(changed and EditedText.of(await text_as_read(blobs, document), changed).overrides)


async def lock_document(transaction: AsyncConnection, document_id: UUID) -> Row | None:
    """Make edits, uploads and the deletion of one document take turns."""
    query = select(documents).where(documents.c.id == document_id).with_for_update()
    return (await transaction.execute(query)).first()


async def lock_for_editing(transaction: AsyncConnection, document_id: UUID) -> Row:
    """Refuse while a new version is being read, since the edits that it takes over may be loaded already."""
    if not (document := await lock_document(transaction, document_id)):
        raise not_found("document", document_id)
    if document.status == PENDING:
        raise FailedPrecondition(
            f"a new version of {document.path!r} is being read; try again once it is ready"
        )
    return document


async def store_shifts(transaction: AsyncConnection, document_id: UUID, text: EditedText) -> None:
    """Keep each passage's place right in the edited text."""
    its_own = passages.c.document_id == document_id
    await transaction.execute(update(passages).where(its_own, passages.c.growth != 0).values(growth=0))
    if text.edits:
        growths = [{"passage_id": UUID(edit.passage.id), "growth": edit.growth} for edit in text.edits]
        await transaction.execute(_UPDATE_PASSAGE, growths)
    so_far = func.sum(passages.c.growth).over(order_by=passages.c.position) - passages.c.growth
    wanted = select(passages.c.id, so_far.label("shift")).where(its_own).subquery()
    moved = update(passages).where(passages.c.id == wanted.c.id, passages.c.shift != wanted.c.shift)
    await transaction.execute(moved.values(shift=wanted.c.shift))


async def store_prefixes(transaction: AsyncConnection, document_id: UUID, text: EditedText) -> list[UUID]:
    """Make the captions in prefixes follow the edits, and return the ids of the passages that changed."""
    # Protobuf stores a string as plain UTF-8, so Postgres can find the passages of tables.
    has_table = func.pg_catalog.position(passages.c.passage, literal(b"| - |", LargeBinary)) > 0
    query = select(passages).where(passages.c.document_id == document_id, has_table)
    captions = Captions(text)
    changes = []
    for row in await transaction.execute(query):
        as_read = row.prefix_as_read or row.passage.prefix
        if (prefix := captions.prefix_for(row.passage, as_read)) != row.passage.prefix:
            set_prefix(row.passage, prefix)
            kept = None if prefix == as_read else as_read
            changes.append({"passage_id": row.id, "passage": row.passage, "prefix_as_read": kept})
    if changes:
        await transaction.execute(_UPDATE_PASSAGE, changes)
    return [change["passage_id"] for change in changes]


async def store_front_matter(transaction: AsyncConnection, document: Row, text: EditedText) -> None:
    """Take what repeats hidden text out of the metadata, until the file is read again."""
    stated = without_hidden_text(document.stated_metadata, text, shown=document.metadata)
    if stated != document.stated_metadata:
        values = {"stated_metadata": stated, "metadata": stated | given_metadata(document)}
        await transaction.execute(update(documents).where(documents.c.id == document.id).values(values))


def recording_lapsed(document: Row, lapsed: Sequence[Passage]) -> Executable:
    """Keep the edits of this document's live revision that its next revision has no place for."""
    place = {"workspace_id": document.workspace_id, "document_id": document.id, "audience": document.audience}
    return insert(lapsed_edits).values(
        [{**place, "passage_id": uuid4(), "passage": passage} for passage in lapsed]
    )

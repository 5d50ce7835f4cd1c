"""What a document's new text takes over from its live one: edits, and the places of old citations."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy import select

from citewell.v1.passages_pb2 import Passage
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_retrieval.documents.blobs import FILE, PICTURE, blob_key
from citewell_retrieval.editing.carrying import Carried, carry_over
from citewell_retrieval.editing.labels import NewLabels
from citewell_retrieval.editing.rereading import FormerPassage, Reading, reread, unplaced_edits
from citewell_retrieval.editing.store import changed_passages, text_as_read
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.ingestion.queues import is_reread
from citewell_retrieval.ingestion.reader_version import READER_VERSION
from citewell_retrieval.parsing.child import Limits, Parsed, in_child
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.tables import former_passages, passages

Reader = Callable[[bytes], Awaitable[Parsed]]


@dataclass(frozen=True)
class Inherited:
    title: str
    passages: list[Passage]  # the new ones, with the edits
    old_passages: list[Passage] = field(default_factory=list)  # if the file is the same
    former: list[FormerPassage] = field(default_factory=list)
    lapsed: list[Passage] = field(default_factory=list)


@dataclass(frozen=True)
class Inheritance:
    database: Database
    blobs: Blobs
    limits: Limits

    async def apply(self, document: Row, parsed: Parsed, read: Reader) -> Inherited:
        """Raises `UnreadableFile` where the change of reader alone would undo an edit."""
        if not document.live_revision:
            return Inherited(parsed.title, parsed.passages)
        changed = await changed_passages(self.database, document)
        is_same_file = is_reread(document) or await self._live_sha256(document) == document.sha256
        if not (changed or is_same_file):
            return Inherited(parsed.title, parsed.passages)
        try:
            old = await self._live_reading(document)
            if is_same_file:
                inherited = await self._from_same_file(document, old, parsed)
            else:
                carried = await self._from_earlier_version(document, old, parsed, read)
                inherited = Inherited(parsed.title, carried.passages, lapsed=carried.lapsed)
        except FileNotFoundError:  # adding the file again is how a lost blob is mended
            if is_reread(document):
                raise UnreadableFile("its stored text is missing") from None
            return Inherited(parsed.title, parsed.passages, lapsed=changed)
        return await asyncio.to_thread(_without_hidden_labels, inherited, parsed.text, document.title, old)

    async def _from_same_file(self, document: Row, old: Reading, parsed: Parsed) -> Inherited:
        query = select(*former_passages.c["digest", "text_start", "text_end", "positions"])
        rows = await self.database.all(query.where(former_passages.c.document_id == document.id))
        earlier = [FormerPassage(*row) for row in rows]
        new = Reading(parsed.text, parsed.passages)
        carried, former = await in_child(self.limits, reread, old, earlier, new, is_reread(document))
        return Inherited(parsed.title, carried, old.passages, former)

    async def _from_earlier_version(
        self, document: Row, old: Reading, parsed: Parsed, read: Reader
    ) -> Carried:
        picture = await self._live_blob(document, PICTURE) if document.is_picture else None
        is_comparable = document.reader_version >= READER_VERSION
        if not is_comparable:
            # An edit holds while its text is exactly the same, which only one reader's texts can show.
            with suppress(FileNotFoundError, UnreadableFile):
                again = await read(await self._live_blob(document, FILE))
                carried_again, _ = await in_child(
                    self.limits, reread, old, [], Reading(again.text, again.passages), False
                )
                old = Reading(again.text, carried_again)
                picture = again.picture
                is_comparable = True
        edits = EditedText.of(old.text, old.passages)
        carried = await asyncio.to_thread(
            carry_over, edits, parsed.text, parsed.passages, same_picture=picture == parsed.picture
        )
        if carried.lapsed and not is_comparable:
            raise unplaced_edits(old, carried.lapsed)
        return carried

    async def _live_reading(self, document: Row) -> Reading:
        query = select(passages.c.passage).where(passages.c.document_id == document.id)
        rows = await self.database.all(query.order_by(passages.c.position))
        return Reading(await text_as_read(self.blobs, document), [row.passage for row in rows])

    async def _live_blob(self, document: Row, part: str) -> bytes:
        return await self.blobs.get(blob_key(document.workspace_id, document.live_revision, part))

    async def _live_sha256(self, document: Row) -> str | None:
        digest = hashlib.sha256()
        try:
            async for piece in self.blobs.stream(
                blob_key(document.workspace_id, document.live_revision, FILE)
            ):
                digest.update(piece)
        except FileNotFoundError:
            return None
        return digest.hexdigest()


def _without_hidden_labels(inherited: Inherited, text: str, old_title: str, old: Reading) -> Inherited:
    edited = EditedText.of(text, inherited.passages)
    if not edited.overrides:
        return inherited
    labels = NewLabels(old_title, old.passages, edited)
    for passage in inherited.passages:
        if not passage.disabled:
            labels.remove_from(passage)
    return replace(inherited, title="") if labels.is_withheld(inherited.title) else inherited

"""Prepares a document's new revision: reads it, and has models add to it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from uuid import UUID, uuid5

from citewell.errors import NotFound
from citewell.v1.models_pb2 import Model
from citewell.v1.passages_pb2 import Passage
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_common.identity import Identity
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.access import audience_of
from citewell_retrieval.data.sheets.store import Built, Sheets
from citewell_retrieval.documents.blobs import FILE, PICTURE, TEXT, blob_key
from citewell_retrieval.documents.upload import latest_metadata
from citewell_retrieval.editing.carrying import Carried, carry_over
from citewell_retrieval.editing.store import changed_passages, text_as_read
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.ingestion.indexing import CONTEXT_TOKENS, Titled, VectorRow
from citewell_retrieval.models.embedding import embed_picture
from citewell_retrieval.models.onnx import DEFAULT_WINDOW_TOKENS
from citewell_retrieval.models.retries import patiently
from citewell_retrieval.models.spaces import Space
from citewell_retrieval.models.writing import caption_for, questions_for
from citewell_retrieval.parsing.child import Limits, Parsed, parse
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.parsing.formats import has_tables
from citewell_retrieval.parsing.progress import OnProgress

_PASSAGE_TOKENS = 200  # even in a larger window, since a short passage is a precise citation
_PARALLEL_QUESTIONS = 4


@dataclass
class Draft:
    document: Row
    title: str
    items: list[Titled]
    is_picture: bool
    vectors: list[VectorRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tables: Built | None = None
    text: EditedText = field(default_factory=EditedText)  # empty unless edits were carried over
    lapsed: list[Passage] = field(default_factory=list)

    @property
    def searchable(self) -> list[Titled]:
        return [item for item in self.items if not item.passage.disabled]

    @property
    def audience(self) -> list[UUID]:
        return audience_of(self.document.workspace_id, self.document.owner_id, self.document.readers)

    @property
    def metadata(self) -> dict[str, str]:
        return latest_metadata(self.document)

    async def optionally(self, what: str, work: Callable[[], Awaitable[None]]) -> None:
        """The document is still of use without it."""
        try:
            await work()
        except (ModelFailure, NotFound) as error:
            self.warnings.append(f"{what}: {error}".replace("\0", ""))


@dataclass(frozen=True)
class Drafter:
    database: Database
    blobs: Blobs
    identity: Identity
    tokenizer: Path
    limits: Limits
    sheets: Sheets

    async def draft(
        self, collection: Row, document: Row, space: Space, embedder: Model, on_progress: OnProgress
    ) -> Draft:
        """All but the vectors of its texts, which small files get together. Raises `UnreadableFile`."""
        key = partial(blob_key, document.workspace_id, document.revision)
        try:
            file = File(await self.blobs.get(key(FILE)), tuple(collection.spec.get("ocr_languages", ())))
        except FileNotFoundError:
            raise UnreadableFile("its stored copy is missing; add it again") from None
        room = (embedder.max_input_tokens or DEFAULT_WINDOW_TOKENS) - CONTEXT_TOKENS
        tokens = min(room, _PASSAGE_TOKENS)
        parsed = await parse(document.ending, file, self.tokenizer, tokens, self.limits, on_progress)
        await self.blobs.put(key(TEXT), parsed.text.encode())

        title = parsed.title or PurePosixPath(document.path).stem
        carried = await self._carry_edits(document, parsed)
        for position, passage in enumerate(carried.passages):
            passage.id = str(uuid5(document.revision, str(position)))
        draft = Draft(
            document,
            title,
            [Titled(each, document.id, title) for each in carried.passages],
            bool(parsed.picture),
            lapsed=carried.lapsed,
        )
        if (text := EditedText.of(parsed.text, carried.passages)).edits:
            draft.text = text
        draft.warnings += parsed.warnings
        if has_tables(document.ending):
            draft.tables = await self.sheets.build(document, file, draft.text)
            draft.warnings += draft.tables.warnings
        if parsed.picture:
            await self.blobs.put(key(PICTURE), parsed.picture)
            await self._look_at(draft, parsed.picture, collection, space, embedder)
        if name := collection.spec.get("question_model"):
            await draft.optionally("questions are missing", partial(self._write_questions, draft, name))
        return draft

    async def _carry_edits(self, document: Row, parsed: Parsed) -> Carried:
        if not (document.live_revision and (changed := await changed_passages(self.database, document))):
            return Carried(parsed.passages, lapsed=[])
        try:
            old = EditedText.of(await text_as_read(self.blobs, document), changed)
            key = blob_key(document.workspace_id, document.live_revision, PICTURE)
            picture = await self.blobs.get(key) if document.is_picture else None
        except FileNotFoundError:  # adding the file again is how a lost blob is mended
            return Carried(parsed.passages, lapsed=changed)
        return await asyncio.to_thread(
            carry_over, old, parsed.text, parsed.passages, same_picture=picture == parsed.picture
        )

    async def _look_at(
        self, draft: Draft, picture: bytes, collection: Row, space: Space, embedder: Model
    ) -> None:
        first = draft.items[0]

        async def caption() -> None:
            model = await self.identity.named_model(collection.workspace_id, collection.spec["caption_model"])
            first.passage.caption = await patiently(partial(caption_for, model, picture))

        async def embed() -> None:
            [vector] = space.checked(await embed_picture(embedder, picture, urgent=False))
            draft.vectors.append(first.vector_row(vector))

        if "caption_model" in collection.spec and not first.passage.caption:
            await draft.optionally("it has no caption", caption)
        if embedder.takes_images and not first.passage.disabled:
            await draft.optionally("the picture has no vector", embed)
        if not (first.passage.text or first.passage.caption or draft.vectors or draft.warnings):
            draft.warnings.append(
                "OCR found no text, so only its name finds it; set the collection's caption_model"
            )

    async def _write_questions(self, draft: Draft, name: str) -> None:
        model = await self.identity.named_model(draft.document.workspace_id, name)
        wanting = [item for item in draft.searchable if item.passage.text and not item.passage.questions]

        async def write(passage: Passage, context: str) -> None:
            passage.questions.extend(
                await patiently(partial(questions_for, model, f"{context}\n\n{passage.text}"))
            )

        for start in range(0, len(wanting), _PARALLEL_QUESTIONS):
            calls = (
                write(item.passage, item.context) for item in wanting[start : start + _PARALLEL_QUESTIONS]
            )
            for outcome in await asyncio.gather(*calls, return_exceptions=True):
                if outcome:
                    raise outcome

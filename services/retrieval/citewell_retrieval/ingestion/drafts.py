"""Prepares a document's new revision: reads it, and has models add to it."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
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
from citewell_retrieval.documents.labels import given_metadata, latest_given_metadata, latest_time, plausible
from citewell_retrieval.editing.labels import Captions, without_hidden_text
from citewell_retrieval.editing.prefixes import set_prefix
from citewell_retrieval.editing.rereading import FormerPassage
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.ingestion.backoffs import LONGEST_WAIT_SECONDS, Outage, Wait
from citewell_retrieval.ingestion.checkpoints import Checkpoint, key_of
from citewell_retrieval.ingestion.indexing import CONTEXT_TOKENS, Titled, VectorRow, keyword_entries
from citewell_retrieval.ingestion.inheritance import Inheritance, Inherited
from citewell_retrieval.ingestion.queues import is_reread
from citewell_retrieval.ingestion.turns import TURN_SECONDS, deadline_for_models
from citewell_retrieval.models.embedding import embed_picture
from citewell_retrieval.models.onnx import DEFAULT_WINDOW_TOKENS
from citewell_retrieval.models.spaces import Space
from citewell_retrieval.models.writing import caption_for, questions_for
from citewell_retrieval.parsing.child import Limits, Parsed, parse
from citewell_retrieval.parsing.content import ALL_PAGES, File, PageRange, ReadingPaused, UnreadableFile
from citewell_retrieval.parsing.formats import ending_of, has_page_ranges, has_tables
from citewell_retrieval.parsing.ocr_budget import OcrBudget
from citewell_retrieval.parsing.progress import OnProgress
from citewell_retrieval.parsing.row_blocks import RowBlock
from citewell_retrieval.search.keyword import Entry

_PASSAGE_TOKENS = 200  # even in a larger window, since a short passage is a precise citation
_PARALLEL_QUESTIONS = 4
# A file that takes longer to read goes to the queue for large files. On a busy machine, just starting the
# child process may take 20 s.
_SLOW_FILE_SECONDS = 60
_NO_QUESTIONS = "questions are missing"
_NO_CAPTION = "it has no caption"


class TurnIsOver(Exception):
    """The draft's checkpoint holds what models have written so far."""


@dataclass
class Draft:
    document: Row
    checkpoint: Checkpoint
    title: str
    items: list[Titled]
    is_picture: bool
    stated_metadata: dict[str, str]
    stated_time: datetime | None
    vectors: list[VectorRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tables: Built | None = None
    row_blocks: Sequence[RowBlock] = ()
    text: EditedText = field(default_factory=EditedText)  # empty unless edits were carried over
    lapsed: list[Passage] = field(default_factory=list)
    former: list[FormerPassage] = field(default_factory=list)
    prefixes_as_read: dict[int, str] = field(default_factory=dict)  # by position, where edits changed them
    embedded: set[str] = field(default_factory=set)  # the ids of passages that keep their stored vectors
    is_embedded: bool = False  # `vectors` has those of all other passages

    @property
    def searchable(self) -> list[Titled]:
        return [item for item in self.items if not item.passage.disabled]

    @property
    def unembedded(self) -> list[Titled]:
        return [item for item in self.searchable if item.passage.id not in self.embedded]

    @property
    def audience(self) -> list[UUID]:
        if is_reread(self.document):  # the readers of a later upload that failed are not this file's
            return list(self.document.audience)
        return audience_of(self.document.workspace_id, self.document.owner_id, self.document.readers)

    @property
    def metadata(self) -> dict[str, str]:
        document = self.document
        given = given_metadata(document) if is_reread(document) else latest_given_metadata(document)
        return self.stated_metadata | given

    @property
    def modified_time(self) -> datetime:
        """A mail's own date comes first, since its file's time says only when it was saved."""
        given: datetime = (
            self.document.modified_time if is_reread(self.document) else latest_time(self.document)
        )
        return self.stated_time or given

    def entries_for(
        self, items: Sequence[Titled] = (), row_blocks: Sequence[RowBlock] = ()
    ) -> Iterator[Entry]:
        document = self.document
        return keyword_entries(
            document, document.revision, self.audience, self.metadata, self.modified_time, items, row_blocks
        )

    async def optionally(self, warning: str, needs: Wait, work: Callable[[], Awaitable[None]]) -> None:
        """Do work that the document is of use without. Raises `Outage` while it is worth waiting for."""
        try:
            await work()
        except (ModelFailure, NotFound) as error:
            is_passing = isinstance(error, ModelFailure) and error.retryable
            given_up = key_of("given up", warning)
            if is_passing and not self.checkpoint.get(given_up):
                if self.document.waited_seconds < LONGEST_WAIT_SECONDS:
                    raise Outage(needs, error) from error
                self.checkpoint.add(given_up, b"yes")  # or each later turn would wait as long again
            self.warnings.append(f"{warning}: {error}".replace("\0", ""))


@dataclass(frozen=True)
class Drafter:
    database: Database
    blobs: Blobs
    identity: Identity
    tokenizer: Path
    limits: Limits
    sheets: Sheets
    takes_slow_files: bool

    async def draft(
        self,
        collection: Row,
        document: Row,
        space: Space,
        embedder: Model,
        checkpoint: Checkpoint,
        *,
        on_progress: OnProgress,
        index_rows: Callable[[Draft], Awaitable[None]],
    ) -> Draft:
        """Make all but the vectors of its texts, which small files get together.

        Raises `UnreadableFile`, and `ReadingPaused` or `TurnIsOver` if it takes another turn.
        """
        start = time.monotonic()
        key = partial(blob_key, document.workspace_id, document.revision)
        languages = tuple(collection.spec.get("ocr_languages", ()))
        room = (embedder.max_input_tokens or DEFAULT_WINDOW_TOKENS) - CONTEXT_TOKENS
        tokens = min(room, _PASSAGE_TOKENS)

        async def read(data: bytes, pages: PageRange = ALL_PAGES, ocr_seconds: float = math.inf) -> Parsed:
            file = File(data, languages, page_range=pages)
            ocr = OcrBudget(ocr_seconds if self.takes_slow_files else 0, checkpoint.ocr_results)
            reading = parse(document.ending, file, self.tokenizer, tokens, self.limits, on_progress, ocr)
            try:
                return await asyncio.wait_for(reading, None if self.takes_slow_files else _SLOW_FILE_SECONDS)
            except TimeoutError:
                raise ReadingPaused from None

        data = await self._original(document)
        if document.has_checkpoint and not document.next_page:
            await checkpoint.load()
        if has_page_ranges(document.ending):
            parsed = await read(data, _next_pages(document, checkpoint))
        else:
            parsed = await read(data, ocr_seconds=TURN_SECONDS)
        inherited = await Inheritance(self.database, self.blobs, self.limits).apply(document, parsed, read)
        draft = _draft_of(document, checkpoint, parsed, inherited)
        await self.blobs.put(key(TEXT), parsed.text.encode())
        if is_reread(document):
            await self.blobs.put(key(FILE), data)
            _keep_unchanged(draft, inherited.old_passages, space)
        if has_tables(document.ending):
            # For a million rows, these two take about as long as each other, in different processes.
            indexing = asyncio.ensure_future(index_rows(draft))
            try:
                draft.tables = await self.sheets.build(document, File(data, languages), draft.text)
            finally:
                await indexing
            draft.warnings += draft.tables.warnings
        if parsed.picture:
            await self.blobs.put(key(PICTURE), parsed.picture)
            await self._look_at(draft, parsed.picture, collection, space, embedder)
        # Nobody has asked for a re-read, so it calls no chat model, and keeps what those wrote before.
        if (name := collection.spec.get("question_model")) and not is_reread(document):
            write = partial(self._write_questions, draft, name, deadline_for_models(start))
            await draft.optionally(_NO_QUESTIONS, Wait.CHAT_MODEL, write)
        return draft

    async def _original(self, document: Row) -> bytes:
        # Only the latest upload's format is recorded, and a URL may have given another one before.
        if (
            is_reread(document)
            and not document.is_latest_upload
            and document.ending != ending_of(document.path)
        ):
            raise UnreadableFile("its latest upload failed, and the format of the one before is not known")
        revision = document.live_revision if is_reread(document) else document.revision
        try:
            return await self.blobs.get(blob_key(document.workspace_id, revision, FILE))
        except FileNotFoundError:
            raise UnreadableFile("its stored copy is missing; add it again") from None

    async def _look_at(
        self, draft: Draft, picture: bytes, collection: Row, space: Space, embedder: Model
    ) -> None:
        first = draft.items[0]

        async def caption() -> None:
            model = await self.identity.named_model(collection.workspace_id, collection.spec["caption_model"])

            async def describe() -> list[str]:
                return [await caption_for(model, picture)]

            [first.passage.caption] = await draft.checkpoint.cached(key_of("caption", model.name), describe)

        async def embed() -> None:
            [vector] = space.checked(await embed_picture(embedder, picture, urgent=False))
            draft.vectors.append(first.vector_row(vector))

        if "caption_model" in collection.spec and not (first.passage.caption or is_reread(draft.document)):
            await draft.optionally(_NO_CAPTION, Wait.CHAT_MODEL, caption)
        is_embedded = first.passage.id in draft.embedded
        if embedder.takes_images and not (first.passage.disabled or is_embedded):
            await draft.optionally("the picture has no vector", Wait.EMBEDDER, embed)
        has_vector = draft.vectors or (embedder.takes_images and is_embedded)
        if not (first.passage.text or first.passage.caption or has_vector or draft.warnings):
            draft.warnings.append(
                "OCR found no text, so only its name finds it; set the collection's caption_model"
            )

    async def _write_questions(self, draft: Draft, name: str, deadline: float) -> None:
        model = await self.identity.named_model(draft.document.workspace_id, name)
        wanting = [item for item in draft.searchable if item.passage.text and not item.passage.questions]

        async def write(passage: Passage, context: str) -> None:
            text = f"{context}\n\n{passage.text}"
            ask = partial(questions_for, model, text)
            passage.questions.extend(await draft.checkpoint.cached(key_of("questions", name, text), ask))

        for start in range(0, len(wanting), _PARALLEL_QUESTIONS):
            if time.monotonic() > deadline:
                raise TurnIsOver
            calls = (
                write(item.passage, item.context) for item in wanting[start : start + _PARALLEL_QUESTIONS]
            )
            for outcome in await asyncio.gather(*calls, return_exceptions=True):
                if outcome:
                    raise outcome


def _next_pages(document: Row, checkpoint: Checkpoint) -> PageRange:
    """Turns read a range of pages each, and the last one joins them all."""
    if document.next_page or not document.has_checkpoint:
        return PageRange(first=document.next_page or 1, seconds=TURN_SECONDS)
    return PageRange(saved=checkpoint.pages)


def _draft_of(document: Row, checkpoint: Checkpoint, parsed: Parsed, inherited: Inherited) -> Draft:
    title = inherited.title or PurePosixPath(document.path).stem
    draft = Draft(
        document,
        checkpoint,
        title,
        [Titled(each, document.id, title) for each in inherited.passages],
        is_picture=bool(parsed.picture),
        stated_metadata=parsed.metadata,
        stated_time=plausible(parsed.modified_time),
        warnings=list(parsed.warnings),
        row_blocks=parsed.row_blocks,
        lapsed=inherited.lapsed,
        former=inherited.former,
    )
    for position, passage in enumerate(inherited.passages):
        passage.id = str(uuid5(document.revision, str(position)))
    if (text := EditedText.of(parsed.text, inherited.passages)).edits:
        draft.text = text
        draft.stated_metadata = without_hidden_text(parsed.metadata, text, shown=document.metadata)
        captions = Captions(text)
        for position, passage in enumerate(inherited.passages):
            if (prefix := captions.prefix_for(passage, passage.prefix)) != passage.prefix:
                draft.prefixes_as_read[position] = passage.prefix
                set_prefix(passage, prefix)
    return draft


def _keep_unchanged(draft: Draft, old_passages: list[Passage], space: Space) -> None:
    """Let a re-read keep the ids of unchanged passages, their vectors, and the warnings that still hold."""
    document = draft.document
    draft.warnings += (each for each in document.warnings if each.startswith((_NO_QUESTIONS, _NO_CAPTION)))
    has_vectors = document.space_id == space.id and not document.vectors_stale
    by_text = {(old.text, old.page, old.language, old.disabled): old for old in old_passages}
    for item in draft.items:
        new = item.passage
        if old := by_text.pop((new.text, new.page, new.language, new.disabled), None):
            new.id = old.id
            if has_vectors and Titled(old, document.id, document.title).texts_to_embed == item.texts_to_embed:
                draft.embedded.add(new.id)

"""What goes into the two indexes for a passage."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy import REAL, bindparam, cast
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.v1.models_pb2 import Model
from citewell.v1.passages_pb2 import Passage
from citewell_common.database.connection import Row
from citewell_retrieval.models.embedding import embed_passages
from citewell_retrieval.models.spaces import Space
from citewell_retrieval.parsing.row_blocks import RowBlock
from citewell_retrieval.search.keyword import Entry
from citewell_retrieval.search.row_blocks import block_id
from citewell_retrieval.tables import contents

CONTEXT_TOKENS = 56  # the room that a passage leaves in the embedder's window

_CONTEXT_BYTES = 160  # about as many tokens, in any script
_SENT_AT_ONCE = 500  # as lists, vectors take 16 times the memory
# A hash or a UUID, as exports and scanners put into file names.
_GENERATED_ID = re.compile(r"(?<![^\W_])(?=[a-f-]*\d)[\da-f]{8}[\da-f-]*(?![^\W_])", re.IGNORECASE)

VectorRow = dict[str, Any]


@dataclass(frozen=True)
class Titled:
    """A passage, with what it needs from its document."""

    passage: Passage
    document_id: UUID
    title: str

    @property
    def context(self) -> str:
        """A passage often says what it is about only through its title and headings."""
        return " > ".join(dict.fromkeys([self.title, *self.passage.headings]))

    @property
    def _context_to_embed(self) -> str:
        """A name that isn't words would blur the vector. The keyword index still finds it."""
        title = _GENERATED_ID.sub("", self.title).strip()
        labels = [title] if any(map(str.isalpha, title)) else []
        return " > ".join(dict.fromkeys([*labels, *self.passage.headings]))

    @property
    def texts_to_embed(self) -> list[str]:
        passage = self.passage
        context = self._context_to_embed
        if passage.text.lstrip("# ").startswith(context):
            context = ""
        context = context.encode()[:_CONTEXT_BYTES].decode(errors="ignore")
        texts = [
            f"{context}\n{passage.text}".strip() if passage.text else "",
            passage.caption,
            *passage.questions,
        ]
        return list(filter(None, texts)) or [self.title]

    def vector_row(self, vector: Any) -> VectorRow:
        ids = {"passage_id": UUID(self.passage.id), "document_id": self.document_id}
        return {**ids, "language": self.passage.language, "numbers": vector}


async def vector_rows(space: Space, model: Model, items: Sequence[Titled]) -> list[VectorRow]:
    owners = [(item, text) for item in items for text in item.texts_to_embed]
    if not owners:
        return []
    vectors = space.checked(await embed_passages(model, [text for _, text in owners]))
    return [item.vector_row(vector) for (item, _), vector in zip(owners, vectors, strict=True)]


async def store_vectors(
    transaction: AsyncConnection, collection: Row, space: Space, rows: Sequence[VectorRow]
) -> None:
    if rows:
        numbers = bindparam("numbers", type_=ARRAY(REAL))  # quicker to send than text
        statement = insert(space.table).values(embedding=cast(numbers, space.table.c.embedding.type))
        for start in range(0, len(rows), _SENT_AT_ONCE):
            some = rows[start : start + _SENT_AT_ONCE]
            await transaction.execute(statement, [row | {"numbers": row["numbers"].tolist()} for row in some])
        place = {
            "collection_id": collection.id,
            "workspace_id": collection.workspace_id,
            "space_id": space.id,
        }
        languages = [
            {**place, "language": language} for language in sorted({row["language"] for row in rows})
        ]
        await transaction.execute(insert(contents).on_conflict_do_nothing(), languages)


def keyword_entries(
    document: Row,
    revision: UUID,
    audience: list[UUID],
    metadata: dict[str, str],
    modified_time: datetime,
    items: Sequence[Titled],
    row_blocks: Iterable[RowBlock],
) -> Iterator[Entry]:
    """For a document's passages that are switched on, and all its blocks of rows, each in order."""
    entry = partial(
        Entry,
        collection=document.collection_id,
        revision=revision,
        audience=audience,
        path=document.path,
        metadata=metadata,
        modified_time=modified_time,
    )
    texts = [item.passage.text for item in items]
    for index, item in enumerate(items):
        passage = item.passage
        questions = (question for question in passage.questions if question not in passage.text)
        yield entry(
            id=passage.id,
            language=passage.language,
            text="\n".join([item.context, passage.caption, passage.text, *questions]),
            around="\n".join([item.context, passage.caption, *texts[max(index - 1, 0) : index + 2]]),
        )
    for position, block in enumerate(row_blocks):
        yield entry(id=str(block_id(revision, position)), language="", text="", around="", rows=block.lines())

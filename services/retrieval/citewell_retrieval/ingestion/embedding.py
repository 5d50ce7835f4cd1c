"""Embeds the passages of several drafts together. Their checkpoints keep the vectors until all are there."""

import time
from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from citewell.v1.models_pb2 import Model
from citewell_retrieval.ingestion.checkpoints import key_of
from citewell_retrieval.ingestion.drafts import Draft
from citewell_retrieval.ingestion.indexing import Titled
from citewell_retrieval.models.embedding import batch_size, embed_passages
from citewell_retrieval.models.spaces import Space

_SECONDS_BETWEEN_REPORTS = 1


async def embed_drafts(
    drafts: Sequence[Draft],
    space: Space,
    embedder: Model,
    deadline: float,
    on_progress: Callable[[float], Awaitable[None]],
) -> None:
    """Embed until the deadline. Each draft that has all its vectors then `is_embedded`."""
    texts = [(draft, text) for draft in drafts for item in draft.unembedded for text in item.texts_to_embed]
    missing = [(draft, text) for draft, text in texts if not draft.checkpoint.get(key_of(space.id, text))]
    size = batch_size(embedder)
    report_time = 0.0
    for start in range(0, len(missing), size):
        if start and time.monotonic() > deadline:
            break
        if time.monotonic() > report_time:
            await on_progress(1 - (len(missing) - start) / len(texts))
            report_time = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        some = missing[start : start + size]
        vectors = space.checked(await embed_passages(embedder, [text for _, text in some]))
        for (draft, text), vector in zip(some, vectors, strict=True):
            draft.checkpoint.add(key_of(space.id, text), vector.tobytes())
    for draft in drafts:
        _collect_vectors(draft, space)


def _collect_vectors(draft: Draft, space: Space) -> None:
    found: list[tuple[Titled, bytes]] = [
        (item, draft.checkpoint.get(key_of(space.id, text)))
        for item in draft.unembedded
        for text in item.texts_to_embed
    ]
    if all(vector for _, vector in found) and not draft.is_embedded:
        draft.vectors += (item.vector_row(np.frombuffer(vector, np.float16)) for item, vector in found)
        draft.is_embedded = True

"""Scores passages against a query, with a model that reads both together."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from cachetools import TTLCache

from citewell.v1.models_pb2 import PROVIDER_ONNX, Model
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.models.local.settings import with_own_settings
from citewell_retrieval.models.onnx import run_onnx
from citewell_retrieval.models.remote import post

_TEI_BATCH = 32  # the most that Text Embeddings Inference takes by default
_TEI_REFUSAL = re.compile(
    r"HTTP 4\d\d .*\btexts\b"
)  # it answers Cohere's request with "missing field `texts`"

# By base URL. An entry lapses, since another server may come to stand at that address.
_KNOWN_AS_TEI: TTLCache[str, bool] = TTLCache(1024, ttl=60)


async def relevance(model: Model, query: str, texts: Sequence[str]) -> list[float]:
    if model.provider == PROVIDER_ONNX:
        pairs = [(query, text) for text in texts]
        logits = await run_onnx(await with_own_settings(model), pairs, urgent=True)
        return [float(row[-1]) for row in logits.reshape(len(texts), -1)]
    # Cohere and Text Embeddings Inference use the same path, so the server's answer tells them apart.
    if model.base_url not in _KNOWN_AS_TEI:
        try:
            return await _ask_cohere(model, query, texts)
        except ModelFailure as failure:
            if not _TEI_REFUSAL.search(str(failure)):
                raise
        _KNOWN_AS_TEI[model.base_url] = True
    return await _ask_tei(model, query, texts)


async def _ask_cohere(model: Model, query: str, texts: Sequence[str]) -> list[float]:
    def read(reply: Any) -> list[float]:
        return _read_scores(reply["results"], field="relevance_score", count=len(texts))

    body = {"query": query, "documents": list(texts), "top_n": len(texts)}
    return await post(model, "rerank", body, read, urgent=True)


async def _ask_tei(model: Model, query: str, texts: Sequence[str]) -> list[float]:
    scores: list[float] = []
    for start in range(0, len(texts), _TEI_BATCH):
        batch = list(texts[start : start + _TEI_BATCH])
        # Without `truncate` it refuses a long pair. Raw scores are logits, as a local reranker's are.
        body = {"query": query, "texts": batch, "truncate": True, "raw_scores": True}
        read = partial(_read_scores, field="score", count=len(batch))
        scores += await post(model, "rerank", body, read, urgent=True)
    return scores


def _read_scores(ranks: Any, *, field: str, count: int) -> list[float]:
    """Return them in the order of the texts. Servers send the best first."""
    scores = {rank["index"]: float(rank[field]) for rank in ranks}
    if not all(map(math.isfinite, scores.values())):
        raise ValueError("a score is not a finite number")
    return [scores[index] for index in range(count)]

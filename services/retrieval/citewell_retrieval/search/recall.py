"""Gets a ranking from each path. One that fails leaves a warning, and the others go on."""

import asyncio
import logging
import math
import re
from collections.abc import Awaitable
from dataclasses import dataclass, field
from uuid import UUID

from citewell.errors import CitewellError, FailedPrecondition, NotFound, Unavailable
from citewell.v1.search_pb2 import SEARCH_MODE_KEYWORD, SEARCH_MODE_VECTOR, SearchRequest
from citewell_common.database.connection import Database
from citewell_common.models.failures import ModelFailure
from citewell_common.transient import transient
from citewell_retrieval.models.embedding import Vectors, embed_picture, embed_queries
from citewell_retrieval.models.spaces import Space, Spaces
from citewell_retrieval.models.writing import caption_for
from citewell_retrieval.search.fusion import Ranking
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.search.vector import nearest

_PHRASING_WEIGHT = 0.5
_KEYWORD_SHARE = 0.5
_KEYWORD_SHARE_FOR_IDENTIFIERS = 0.8  # to an embedder, one serial number is much like another
_MIN_SPREAD = 0.15  # similarities that are all closer than this say little, so they aren't stretched
_CAPTION_SECONDS = 20
_DAY_SECONDS = 86400
_NO_WAY_TO_SEARCH_BY_IMAGE = (
    "to search with an image, a collection needs a caption_model or an embedder that takes images"
)

log = logging.getLogger(__name__)


@dataclass
class Recall:
    database: Database
    keywords: KeywordIndex
    spaces: Spaces
    scope: Scope
    request: SearchRequest
    depth: int
    warnings: list[str] = field(default_factory=list)
    outages: list[ModelFailure] = field(default_factory=list)
    unavailable: Unavailable | None = None  # one of Citewell's own parts, such as the keyword index
    # Copies that search other documents for the same queries share these.
    embeddings: dict[tuple[UUID, tuple[str, ...]], asyncio.Task[Vectors]] = field(default_factory=dict)

    async def rankings(self, picture: bytes | None) -> list[Ranking]:
        mode = self.request.mode
        spaces = (
            []
            if mode == SEARCH_MODE_KEYWORD
            else [await self.spaces.get(each) for each in sorted(self.scope.spaces)]
        )
        queries = dict.fromkeys(self.request.phrasings, _PHRASING_WEIGHT) | {self.request.query: 1.0}
        if picture and (caption := await self._caption(picture)):
            queries[caption] = 1.0
        queries = {query: weight for query, weight in queries.items() if query.strip()}

        paths = [self._by_meaning(space, queries) for space in spaces if queries]
        paths += [
            self._by_words(query, weight) for query, weight in queries.items() if mode != SEARCH_MODE_VECTOR
        ]
        paths += [
            self._by_picture(space, picture) for space in spaces if picture and space.model.takes_images
        ]
        outcomes = await asyncio.gather(*map(self._unless_down, paths))
        if all(outcome is None for outcome in outcomes):
            raise self._failure()
        return [ranking for outcome in outcomes for ranking in outcome or ()]

    @property
    def retry_after_seconds(self) -> int | None:
        """Return when a search may do better, if a model's failure may pass."""
        waits = (math.ceil(min(failure.retry_after or 0, _DAY_SECONDS)) for failure in self.outages)
        return max(waits, default=None)

    def note_outage(self, error: Exception) -> None:
        if isinstance(error, ModelFailure) and error.is_outage:
            self.outages.append(error)
        elif isinstance(error, Unavailable):
            self.unavailable = error

    def warn(self, problem: object) -> None:
        if str(problem) not in self.warnings:
            self.warnings.append(str(problem))

    def _failure(self) -> CitewellError:
        """Say why no path is left. Runs wait for what is `Unavailable`, so a lasting failure must not be."""
        if self.outages:
            return transient(Unavailable("; ".join(self.warnings)), self.retry_after_seconds)
        if self.unavailable:
            return self.unavailable
        return FailedPrecondition("; ".join(self.warnings) or _NO_WAY_TO_SEARCH_BY_IMAGE)

    async def _unless_down(self, path: Awaitable[list[Ranking]]) -> list[Ranking] | None:
        try:
            return await path
        except (ModelFailure, NotFound, Unavailable) as error:
            log.warning("a search goes on without one of its paths: %s (%r)", error, error.__cause__)
            self.warn(error)
            self.note_outage(error)
            return None

    async def _caption(self, picture: bytes) -> str:
        try:
            if name := self.scope.setting("caption_model"):
                model = await self.spaces.recent_model(self.scope.caller.workspace, name)
                return await asyncio.wait_for(caption_for(model, picture), _CAPTION_SECONDS)
        except (ModelFailure, NotFound, TimeoutError) as error:
            self.warn(f"the image got no caption: {str(error) or 'the model took too long'}")
        return ""

    async def _by_words(self, query: str, weight: float) -> list[Ranking]:
        if any(collection.reindexing for collection in self.scope.collections):
            self.warn("the keyword index is being brought up to date")
        matches = await self.keywords.search(self.scope, query, self.depth)
        floor = matches[-1].score if len(matches) == self.depth else 0
        scores, languages = (
            {each.id: each.score for each in matches},
            {each.id: each.language for each in matches},
        )
        return [Ranking("keyword", query, weight * self._share("keyword", query), scores, floor, languages)]

    async def _by_meaning(self, space: Space, queries: dict[str, float]) -> list[Ranking]:
        vectors = await self._embed_once(space, tuple(queries))
        return [
            await self._ranking("vector", query, weight * self._share("vector", query), space, vector)
            for (query, weight), vector in zip(queries.items(), space.checked(vectors), strict=True)
        ]

    async def _embed_once(self, space: Space, queries: tuple[str, ...]) -> Vectors:
        embedder = await self.spaces.embedder_of(space)
        if (space.id, queries) not in self.embeddings:
            self.embeddings[space.id, queries] = asyncio.create_task(embed_queries(embedder, queries))
        return await self.embeddings[space.id, queries]

    async def _by_picture(self, space: Space, picture: bytes) -> list[Ranking]:
        [vector] = space.checked(
            await embed_picture(await self.spaces.embedder_of(space), picture, urgent=True)
        )
        return [await self._ranking("image", "", 1, space, vector)]

    async def _ranking(self, path: str, query: str, weight: float, space: Space, vector: Vectors) -> Ranking:
        rows = await nearest(self.database, self.scope, space, vector, self.depth)
        floor = min(rows[-1].similarity, rows[0].similarity - _MIN_SPREAD) if rows else 0
        scores: dict[str, float] = {}
        for row in rows:
            if not self.request.min_similarity or row.similarity >= self.request.min_similarity:
                scores.setdefault(row.passage_id, row.similarity)
        languages = {row.passage_id: row.language for row in rows}
        known = space.model.languages if path == "vector" and self.request.mode != SEARCH_MODE_VECTOR else ()
        return Ranking(path, query, weight, scores, floor, languages, known)

    def _share(self, path: str, query: str) -> float:
        if self.request.mode in (SEARCH_MODE_KEYWORD, SEARCH_MODE_VECTOR):
            return 1
        share = _KEYWORD_SHARE_FOR_IDENTIFIERS if _is_mostly_identifiers(query) else _KEYWORD_SHARE
        share = self.request.keyword_weight if self.request.HasField("keyword_weight") else share
        return share if path == "keyword" else 1 - share


def _is_mostly_identifiers(query: str) -> bool:
    words = query.split()
    return 3 * sum(bool(re.search(r"\d|\w_\w", word)) for word in words) >= len(words)

"""A search: correct typos, recall, fuse, prefer named documents, load what may be read, rerank, trim."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

from citewell.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from citewell.v1.search_pb2 import (
    FUSION_RANK,
    SEARCH_MODE_VECTOR,
    Hit,
    Placing,
    SearchRequest,
    SearchResponse,
)
from citewell_common.database.connection import Database, Row
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.models.reranking import relevance
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.parsing.child import Limits, in_child
from citewell_retrieval.parsing.content import UnreadableFile
from citewell_retrieval.parsing.images import as_jpeg
from citewell_retrieval.search.fusion import Ranking, fuse
from citewell_retrieval.search.hits import as_hit, passages_by_id
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search.naming.lookup import LabelLookup
from citewell_retrieval.search.naming.preference import Ranked, prefer_named
from citewell_retrieval.search.naming.recognition import SAMPLE_HITS, recognize
from citewell_retrieval.search.recall import Recall
from citewell_retrieval.search.rows import RowSearch
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.search.trimming import distinct, within_budget
from citewell_retrieval.search.typos import TypoCorrector
from citewell_retrieval.search_priority import SEARCH_PRIORITY

_DEFAULT_LIMIT = 10
_MIN_DEPTH = 100  # how far down each ranking is looked at
_RERANKED = 20
_RERANKER_WEIGHT = 1.0  # against the fused score's 1
_PICTURE_LIMITS = Limits(seconds=15, memory_mb=1024)


@dataclass(frozen=True)
class SearchPipeline:
    database: Database
    lookups: Database
    keywords: KeywordIndex
    spaces: Spaces
    count_tokens: Callable[[str], int]

    async def search(self, scope: Scope, request: SearchRequest) -> SearchResponse:
        SEARCH_PRIORITY.claim()
        reranker = scope.setting("reranker") if request.rerank or not request.HasField("rerank") else None
        if request.rerank and not reranker:
            raise InvalidArgument("rerank needs a collection that names a reranker")
        picture = await _picture(request.image)
        if not scope.spaces:
            return SearchResponse()
        typed_query = request.query
        request = await self._correct_typos(scope, request)
        limit = request.limit or _DEFAULT_LIMIT
        recall = Recall(self.database, self.keywords, self.spaces, scope, request, max(2 * limit, _MIN_DEPTH))
        rankings = await recall.rankings(picture)
        scores = fuse(rankings, by_rank=request.fusion == FUSION_RANK)
        count = max(limit, _RERANKED if reranker else SAMPLE_HITS)
        hits, rows = await self._load(scope, scores, count, request)
        if preferred := await self._prefer_named(recall, typed_query, Ranked(scores, rankings), hits):
            rankings = preferred.rankings
            hits, rows = await self._load(scope, preferred.scores, count, request)
        if reranker and request.query.strip():
            try:
                rankings += await self._rerank(scope, reranker, request.query, hits, rows)
            except (ModelFailure, NotFound) as error:
                recall.warn(f"the hits were not reranked: {error}")
                recall.note_outage(error)
        try:
            hits = await self._add_sheet_rows(scope, request, hits, rows)
        except Unavailable as error:
            recall.warn(error)
        hits = [hit for hit in hits[:limit] if hit.score >= request.min_score]
        if request.max_tokens:
            hits = list(within_budget(hits, request.max_tokens, self.count_tokens))
        if request.explain:
            _explain(hits, rankings)
        return SearchResponse(
            hits=hits,
            degraded=bool(recall.warnings),
            warnings=recall.warnings,
            retry_after_seconds=recall.retry_after_seconds,
            corrected_query=request.query if request.query != typed_query else None,
        )

    async def _correct_typos(self, scope: Scope, request: SearchRequest) -> SearchRequest:
        if request.exact_spelling:
            return request
        corrector = TypoCorrector(self.lookups, self.keywords)
        corrected = deepcopy(request)
        corrected.query, *phrasings = await corrector.correct(scope, [request.query, *request.phrasings])
        corrected.phrasings[:] = phrasings
        return corrected

    async def _prefer_named(
        self, recall: Recall, typed_query: str, plain: Ranked, hits: list[Hit]
    ) -> Ranked | None:
        """Rank again if the question names documents. A folder's name may have been taken for a typo."""
        if recall.request.image:
            return None
        lookup = LabelLookup(self.lookups, recall.scope)
        texts = dict.fromkeys([typed_query, recall.request.query, *recall.request.phrasings])
        naming = await recognize(lookup, list(texts), hits)
        try:
            return await prefer_named(naming, recall, lookup, plain) if naming else None
        except (FailedPrecondition, Unavailable) as error:
            recall.warn(error)
            return None

    async def _add_sheet_rows(
        self, scope: Scope, request: SearchRequest, hits: list[Hit], rows: dict[str, Row]
    ) -> list[Hit]:
        if request.mode == SEARCH_MODE_VECTOR or not any(each.has_row_blocks for each in scope.collections):
            return hits
        languages = {row.passage.language for row in rows.values()}
        queries = [request.query, *request.phrasings]
        row_search = RowSearch(self.lookups, self.keywords, explain=request.explain)
        return await row_search.add_rows(scope, queries, hits, languages)

    async def _load(
        self, scope: Scope, scores: dict[str, float], count: int, request: SearchRequest
    ) -> tuple[list[Hit], dict[str, Row]]:
        """Checks the caller again, since the keyword index can lag behind Postgres."""
        hits: list[Hit] = []
        rows: dict[str, Row] = {}
        seen: set[str] = set()
        ranked = list(scores)
        while ranked and len(hits) < count:
            ids, ranked = ranked[:count], ranked[count:]
            loaded = await self.lookups.all(passages_by_id(scope.form), scope.values | {"ids": ids})
            rows |= {row.passage.id: row for row in loaded}
            found = (as_hit(rows[key], scores[key], scope.names) for key in ids if key in rows)
            hits += distinct(found, seen) if request.deduplicate else found
        return hits[:count], rows

    async def _rerank(
        self, scope: Scope, name: str, query: str, hits: list[Hit], rows: dict[str, Row]
    ) -> list[Ranking]:
        """Reorders the best text hits among their places, by the reranker and the fused score together."""
        model = await self.spaces.recent_model(scope.caller.workspace, name)
        places = [place for place, hit in enumerate(hits[:_RERANKED]) if not rows[hit.passage_id].is_picture]
        if len(places) < 2:
            return []
        chosen = {hits[place].passage_id: hits[place] for place in places}
        judged = await relevance(model, query, [f"{hit.title}\n{hit.text}" for hit in chosen.values()])
        opinion = dict(sorted(zip(chosen, judged, strict=True), key=lambda item: -item[1]))
        languages = {key: rows[key].passage.language for key in chosen}
        reranked = Ranking(
            "rerank", query, _RERANKER_WEIGHT, opinion, min(judged), languages, model.languages
        )
        before = Ranking("fused", query, 1, {key: hit.score for key, hit in chosen.items()}, floor=0)
        scores = [hit.score for hit in chosen.values()]
        for place, key, score in zip(places, fuse([before, reranked]), scores, strict=True):
            hits[place] = chosen[key]
            hits[place].score = score
        return [reranked]


async def _picture(image: bytes) -> bytes | None:
    try:
        return await in_child(_PICTURE_LIMITS, as_jpeg, image) if image else None
    except (UnreadableFile, OSError) as error:
        raise InvalidArgument(f"image can't be read: {error}") from None


def _explain(hits: list[Hit], rankings: list[Ranking]) -> None:
    for ranking in rankings:
        ranks = {key: rank for rank, key in enumerate(ranking.scores, 1)}
        for hit in (hit for hit in hits if hit.passage_id in ranks):
            score = ranking.scores[hit.passage_id]
            hit.explanation.append(
                Placing(ranking=ranking.path, query=ranking.query, rank=ranks[hit.passage_id], score=score)
            )

"""Search by words, with OpenSearch's BM25."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import Any
from uuid import UUID

from opensearchpy import AsyncOpenSearch, OpenSearchException, RequestError
from opensearchpy.helpers import BulkIndexError, async_bulk

from citewell.errors import InvalidArgument, Unavailable
from citewell_retrieval.parsing.text import clean
from citewell_retrieval.search.index_definition import ANALYZERS, INDEX_VERSION, MAPPINGS, definition
from citewell_retrieval.search.question_words import drop_question_words
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.settings import RetrievalSettings

_SEARCH_SECONDS = 5
_WRITE_SECONDS = 120
_MAX_CLAUSES = 900  # OpenSearch takes 1,024, filters included
_TERM = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]|[^\W\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]+")
_UNIT_WITH_POWER = re.compile(r"\b([^\W\d_]++)\^(\d++)")
_BOOSTS = {"words": 0.3, "identifiers": 1.0, "stems": 0.5, "around": 1.0}

Clause = dict[str, Any]  # of OpenSearch's query language


class IndexUnavailable(Unavailable):
    pass


@dataclass(frozen=True)
class Entry:
    id: str
    collection: UUID
    revision: UUID
    audience: list[UUID]
    path: str
    metadata: Mapping[str, str]
    modified_time: datetime
    language: str
    text: str
    around: str
    rows: Sequence[str] = ()  # for a block of a large sheet's rows, which has no other text

    def fields(self) -> dict[str, object]:
        return {
            **{
                name: getattr(self, name)
                for name in ("id", "collection", "revision", "audience", "path", "language")
            },
            "metadata": _pairs(self.metadata.items()),
            "modified_time": self.modified_time,
            **({"cells": self.rows} if self.rows else self._text_fields()),
        }

    def _text_fields(self) -> dict[str, object]:
        analyzer = ANALYZERS[self.language]
        return {
            "words": " ".join([self.text, *_units_as_typed(self.text)]),
            "identifiers": self.text,
            "stems": {analyzer: self.text},
            "around": {analyzer: self.around},
        }


@dataclass(frozen=True)
class Match:
    id: str
    language: str
    score: float


class KeywordIndex:
    def __init__(self, settings: RetrievalSettings, on_missing: Callable[[], Awaitable[None]]) -> None:
        url = settings.opensearch_url.get_secret_value()
        self._client = AsyncOpenSearch(url, timeout=_WRITE_SECONDS, max_retries=1, maxsize=32)
        self._name = settings.opensearch_index
        self._definition = definition(settings.opensearch_shards)
        self._on_missing = on_missing

    async def close(self) -> None:
        await self._client.close()

    async def prepare(self) -> None:
        """Create the index if it is missing, and give that of an earlier release the fields that it lacks."""
        with _reaching_opensearch():
            version = await self._version()
            if version is None:
                await self._on_missing()  # first, so that a crash can't leave an empty index that looks whole
                await self._client.indices.create(index=self._name, body=self._definition)
            elif version < INDEX_VERSION:
                await self._client.indices.put_mapping(index=self._name, body=MAPPINGS)

    async def _version(self) -> int | None:
        found = await self._client.indices.get_mapping(
            index=self._name, ignore_unavailable=True, request_timeout=_SEARCH_SECONDS
        )
        versions = (index["mappings"].get("_meta", {}).get("version", 1) for index in found.values())
        return min(versions, default=None)

    async def add(self, entries: Iterable[Entry], without: Iterable[UUID] = ()) -> None:
        """They can be found once this returns."""
        await self.prepare()
        additions = ({"_id": entry.id, "_source": entry.fields()} for entry in entries)
        removals = ({"_id": str(passage), "_op_type": "delete"} for passage in without)
        with _reaching_opensearch(), _naming_refusals():
            await async_bulk(
                self._client,
                chain(additions, removals),
                index=self._name,
                ignore_status=(404,),
                max_retries=3,
            )
            await self._client.indices.refresh(index=self._name)

    async def remove(self, revisions: Iterable[UUID]) -> None:
        query = {"query": {"terms": {"revision": list(revisions)}}}
        with _reaching_opensearch():
            await self._client.delete_by_query(
                index=self._name, body=query, conflicts="proceed", ignore_unavailable=True, refresh=True
            )

    async def revisions(self, collection: UUID) -> AsyncIterator[set[UUID]]:
        """Those that have entries, a page at a time."""
        page: dict[str, Any] = {"size": 10_000, "sources": [{"id": {"terms": {"field": "revision"}}}]}
        body = {
            "size": 0,
            "query": {"term": {"collection": collection}},
            "aggs": {"all": {"composite": page}},
        }
        while True:
            with _reaching_opensearch():
                found = (await self._client.search(index=self._name, body=body))["aggregations"]["all"]
            if not found["buckets"]:
                return
            yield {UUID(bucket["key"]["id"]) for bucket in found["buckets"]}
            page["after"] = found["after_key"]

    async def search(self, scope: Scope, words: str, depth: int) -> list[Match]:
        body = {
            "query": {"bool": {**_scoring(words, scope.languages), "filter": _filters(scope)}},
            "size": depth,
            "track_total_hits": False,
            "stored_fields": "_none_",  # reading the id from its column saves unpacking each hit
            "docvalue_fields": ["id", "language"],
        }
        with _reaching_opensearch(), _naming_refusals():
            reply = await self._client.search(
                index=self._name,
                body=body,
                allow_partial_search_results=False,
                request_timeout=_SEARCH_SECONDS,
            )
        return [
            Match(hit["fields"]["id"][0], hit["fields"]["language"][0], hit["_score"])
            for hit in reply["hits"]["hits"]
            if hit["_score"]
        ]

    async def search_each(self, scope: Scope, clauses: Sequence[Clause], size: int) -> list[list[str]]:
        """Return the ids of each clause's best entries, with one request for all."""
        if not clauses:
            return []
        searches: list[dict[str, Any]] = []
        for clause in clauses:
            query = {"bool": {"must": clause, "filter": _filters(scope)}}
            searches += [{}, {"query": query, "size": size, "track_total_hits": False}]
        with _reaching_opensearch(), _naming_refusals():
            reply = await self._client.msearch(
                index=self._name, body=searches, request_timeout=_SEARCH_SECONDS
            )
            for response in reply["responses"]:
                if "error" in response or response["_shards"]["failed"]:
                    raise OpenSearchException(response.get("error", "a shard has failed"))
        return [[hit["_id"] for hit in response["hits"]["hits"]] for response in reply["responses"]]

    async def count_languages(self, scope: Scope) -> list[Counter[str]]:
        """Return how many of the scope's passages each collection has in each language."""
        languages = {"terms": {"field": "language", "exclude": [""]}}  # blocks of rows have none
        collections = {"terms": {"field": "collection", "size": max(len(scope.collections), 1)}}
        body = {
            "size": 0,  # so that OpenSearch caches the counts until the index changes
            "track_total_hits": False,
            "query": {"bool": {"filter": _filters(scope)}},
            "aggs": {"collections": {**collections, "aggs": {"languages": languages}}},
        }
        with _reaching_opensearch():
            reply = await self._client.search(index=self._name, body=body, request_timeout=_SEARCH_SECONDS)
        return [
            Counter({each["key"]: each["doc_count"] for each in collection["languages"]["buckets"]})
            for collection in reply["aggregations"]["collections"]["buckets"]
        ]


def constant_score(clause: Clause, score: float = 1) -> Clause:
    """Score every match alike. BM25 would depend on the other documents in the index."""
    return {"constant_score": {"filter": clause, "boost": score}}


def _units_as_typed(text: str) -> list[str]:
    """Return `m2` for `m^2`, since that is what people search for. `10^6` doesn't become 106."""
    return [unit + power for unit, power in _UNIT_WITH_POWER.findall(text)]


def _scoring(words: str, languages: set[str]) -> dict[str, Any]:
    words = drop_question_words(clean(words)) if "en" in languages else clean(words)
    analyzers = sorted({ANALYZERS[language] for language in languages})
    most_terms = _MAX_CLAUSES // (3 + 2 * len(analyzers))
    if first_too_many := next(islice(_TERM.finditer(words), most_terms, None), None):
        words = words[: first_too_many.start()]

    def matches(*fields: str) -> list[dict[str, Any]]:
        return [
            {"match": {name: {"query": words, "boost": _BOOSTS[name.partition(".")[0]]}}} for name in fields
        ]

    # A common word in any language finds a passage only if the query has no other.
    telling = {"query": words, "analyzer": "telling_words", "zero_terms_query": "all", "boost": 0}
    own = matches("identifiers", *(f"stems.{analyzer}" for analyzer in analyzers))
    return {
        "must": {"bool": {"should": [*own, {"match": {"words": telling}}]}},
        "should": matches("words", *(f"around.{analyzer}" for analyzer in analyzers)),
    }


def _filters(scope: Scope) -> list[dict[str, Any]]:
    filters: list[dict[str, Any]] = [
        {"terms": {"collection": [collection.id for collection in scope.collections]}},
        {"terms": {"audience": scope.caller.subjects}},
        *({"term": {"metadata": pair}} for pair in _pairs(scope.conditions.metadata_pairs)),
    ]
    for group in scope.conditions.path_groups:
        patterns = ("*".join(re.sub(r"[?\\]", r"\\\g<0>", piece) for piece in pieces) for pieces in group)
        filters.append({"bool": {"should": [{"wildcard": {"path": pattern}} for pattern in patterns]}})
    if scope.conditions.has_dates:
        filters.append(_date_filter(scope))
    if scope.only is not None:
        filters.append({"terms": {"revision": list(scope.only.values())}})
    return filters


def _date_filter(scope: Scope) -> dict[str, Any]:
    """Postgres checks each hit's date again, so letting too much through is safe."""
    if scope.revisions is not None:
        return {"terms": {"revision": scope.revisions}}
    # The index keeps whole milliseconds, so the end is inclusive here.
    bounds = {"gte": scope.conditions.modified_after, "lte": scope.conditions.modified_before}
    in_range = {"range": {"modified_time": {name: time for name, time in bounds.items() if time}}}
    undated = {"bool": {"must_not": {"exists": {"field": "modified_time"}}}}
    return {"bool": {"should": [in_range, undated]}}


def _pairs(metadata: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{key}={value}" for key, value in metadata]


@contextmanager
def _reaching_opensearch() -> Iterator[None]:
    try:
        yield
    except OpenSearchException as error:
        raise IndexUnavailable("the keyword index is unavailable") from error


@contextmanager
def _naming_refusals() -> Iterator[None]:
    """Of a passage or query, which no retry would mend."""
    try:
        yield
    except RequestError as error:
        raise InvalidArgument(f"the keyword index refused it: {error}") from None
    except BulkIndexError as error:
        [item] = error.errors[0].values()
        if item["status"] != 400:
            raise
        raise InvalidArgument(f"the keyword index refused it: {item['error']['reason']}") from None

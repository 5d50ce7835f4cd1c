"""Search by words, with OpenSearch's BM25. The index holds no text to return: Postgres has that."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from uuid import UUID

from opensearchpy import AsyncOpenSearch, OpenSearchException
from opensearchpy.helpers import async_bulk

from citewell.errors import Unavailable
from citewell_retrieval.access import Scope

_SEARCH_SECONDS = 5
_WRITE_SECONDS = 120

_FILTERS = ["cjk_width", "lowercase", "cjk_bigram", "possessive", "asciifolding", "stop", "porter_stem"]
_DEFINITION = {
    "settings": {
        "auto_expand_replicas": "0-1",
        "analysis": {
            "filter": {
                "possessive": {"type": "stemmer", "language": "possessive_english"},
                "first_words": {"type": "limit", "max_token_count": 1000},  # a query may have 1,024 clauses
            },
            "analyzer": {
                "default": {"tokenizer": "standard", "filter": _FILTERS},
                "default_search": {"tokenizer": "standard", "filter": [*_FILTERS, "first_words"]},
            },
        },
    },
    "mappings": {
        "dynamic": "strict",
        "properties": {
            **{name: {"type": "keyword"} for name in ("id", "collection", "revision", "audience")},
            "text": {"type": "text"},
        },
    },
}


@dataclass(frozen=True)
class Entry:
    id: UUID
    collection: UUID
    revision: UUID
    audience: list[UUID]
    text: str


class KeywordIndex:
    def __init__(self, url: str, name: str) -> None:
        self._client = AsyncOpenSearch(url, timeout=_WRITE_SECONDS, max_retries=1, maxsize=32)
        self._name = name

    async def close(self) -> None:
        await self._client.close()

    async def add(self, entries: Sequence[Entry]) -> None:
        """They can be found once this returns."""
        if not entries:
            return
        with _reaching_opensearch():
            if not await self._client.indices.exists(index=self._name):
                await self._client.indices.create(index=self._name, body=_DEFINITION)
            actions = (
                {"_index": self._name, "_id": str(entry.id), "_source": asdict(entry)} for entry in entries
            )
            await async_bulk(self._client, actions)
            await self._client.indices.refresh(index=self._name)

    async def remove(self, revisions: Iterable[UUID]) -> None:
        query = {"query": {"terms": {"revision": list(revisions)}}}
        with _reaching_opensearch():
            await self._client.delete_by_query(
                index=self._name, body=query, conflicts="proceed", ignore_unavailable=True, refresh=True
            )

    async def search(self, scope: Scope, words: str, depth: int) -> dict[UUID, float]:
        allowed = [
            {"terms": {"collection": list(scope.collections)}},
            {"terms": {"audience": scope.caller.subjects}},
        ]
        body = {
            "query": {"bool": {"must": {"match": {"text": words}}, "filter": allowed}},
            "size": depth,
            "track_total_hits": False,
            "stored_fields": "_none_",  # reading the id from its column saves unpacking each hit
            "docvalue_fields": ["id"],
        }
        with _reaching_opensearch():
            reply = await self._client.search(
                index=self._name,
                body=body,
                ignore_unavailable=True,  # the index is made with the first document
                allow_partial_search_results=False,
                request_timeout=_SEARCH_SECONDS,
            )
        return {UUID(hit["fields"]["id"][0]): hit["_score"] for hit in reply["hits"]["hits"]}


@contextmanager
def _reaching_opensearch() -> Iterator[None]:
    try:
        yield
    except OpenSearchException as error:
        raise Unavailable("the keyword index is unavailable") from error

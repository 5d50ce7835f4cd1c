"""Gives a new OpenSearch some work, so that Java has compiled its code before the first user waits on it."""

import json
import logging
import random
import re

import httpx2

_INDEX = "/warming-up"
_BATCHES, _DOCUMENTS_A_BATCH, _SEARCHES = 3, 40, 100
_ANALYZERS = ("standard", "english", "parts")
_DEFINITION = {
    "settings": {
        "number_of_replicas": 0,
        "merge.policy.segments_per_tier": 2,
        "analysis.analyzer.parts": {
            "tokenizer": "standard",
            "filter": ["word_delimiter_graph", "flatten_graph", "asciifolding"],
        },
    },
    "mappings": {
        "_source": {"enabled": False},
        "properties": {
            "tag": {"type": "keyword"},
            **{name: {"type": "text", "analyzer": name, "index_options": "freqs"} for name in _ANALYZERS},
        },
    },
}
_WORDS = re.findall(r"\w+", __doc__ or "")

log = logging.getLogger("supervisor")


async def warm_up(url: str) -> None:
    async with httpx2.AsyncClient(base_url=url + _INDEX, timeout=60, trust_env=False) as http:
        try:
            await http.delete("")  # an interrupted start may have left it
            (await http.put("", json=_DEFINITION)).raise_for_status()
            for _ in range(_BATCHES):
                bulk = await http.post(
                    "_bulk?refresh", content=_batch(), headers={"Content-Type": "application/x-ndjson"}
                )
                bulk.raise_for_status()
            for _ in range(_SEARCHES):
                (await http.post("_search", json=_search())).raise_for_status()
            (await http.delete("")).raise_for_status()
        except httpx2.HTTPStatusError as error:  # whose own message has the URL, and so the password
            log.warning("OpenSearch was not warmed up: %s", error.response.text[:300])
        except httpx2.HTTPError as error:
            log.warning("OpenSearch was not warmed up: %r", error)


def _batch() -> str:
    documents = ({"tag": "all", **dict.fromkeys(_ANALYZERS, _text(100))} for _ in range(_DOCUMENTS_A_BATCH))
    return "".join(f'{{"index": {{"_id": "{random.random()}"}}}}\n{json.dumps(each)}\n' for each in documents)


def _search() -> dict[str, object]:
    """Of the shape that retrieval sends."""
    first, *others = ({"match": {name: {"query": _text(10), "boost": 0.5}}} for name in _ANALYZERS)
    query = {
        "must": {"bool": {"should": others}},
        "should": first,
        "filter": {"terms": {"tag": ["all", "none"]}},
    }
    return {
        "query": {"bool": query},
        "size": 50,
        "track_total_hits": False,
        "stored_fields": "_none_",
        "docvalue_fields": ["tag"],
    }


def _text(words: int) -> str:
    return " ".join(random.choices(_WORDS, k=words))

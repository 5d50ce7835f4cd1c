"""How OpenSearch indexes a passage."""

# Raise it when a field is added, or an entry's content changes. An existing index then gets the new fields,
# and its entries are written again in the background while the old ones serve searches. 0.1.0's is 1.
# OpenSearch can't change an existing field, or add an analyzer, in this way.
INDEX_VERSION = 2

_BUILT_IN = (
    "ar:arabic bg:bulgarian ca:catalan cs:czech da:danish de:german el:greek en:english es:spanish "
    "fa:persian fi:finnish fr:french hi:hindi hu:hungarian id:indonesian it:italian lt:lithuanian lv:latvian "
    "nl:dutch no:norwegian pt:portuguese ro:romanian ru:russian sv:swedish th:thai tr:turkish "
    "et:estonian ja:cjk ko:cjk zh:cjk"
)
# The analyzer for each language that can be detected.
ANALYZERS = {
    **dict(pair.split(":") for pair in _BUILT_IN.split()),
    **dict.fromkeys(("hr", "pl", "sk", "sl", "sr", "uk"), "word_starts"),  # these have no built-in stemmer
    **dict.fromkeys(("he", "vi"), "standard"),
}

_WIDESPREAD = "dutch english french german italian portuguese russian spanish"
_FOLDED = ["cjk_width", "lowercase", "asciifolding"]
_ANALYSIS = {
    "tokenizer": {
        "compounds": {
            "type": "pattern",
            "pattern": r"(?U)(?<![^\W\p{IsHan}])[^\W\p{IsHan}]++(?:[-./:@][^\W\p{IsHan}]++)++|\b\w(?:\+\+|#)",
            "group": 0,
        },
    },
    "filter": {
        "parts": {"type": "word_delimiter_graph", "preserve_original": True, "adjust_offsets": False},
        "common": {"type": "stop", "stopwords": [f"_{name}_" for name in _WIDESPREAD.split()]},
        "start": {"type": "truncate", "length": 5},
        "not_immense": {"type": "length", "max": 1000},  # Lucene refuses a document with a term over 32 kB
    },
    "analyzer": {
        "words_and_parts": {"tokenizer": "standard", "filter": ["parts", "flatten_graph", *_FOLDED]},
        "words": {"tokenizer": "standard", "filter": _FOLDED},
        "telling_words": {"tokenizer": "standard", "filter": ["lowercase", "common", *_FOLDED]},
        "identifiers": {"tokenizer": "compounds", "filter": ["not_immense", "lowercase"]},
        "word_starts": {"tokenizer": "standard", "filter": ["lowercase", "start"]},
    },
}


def _text(analyzer: str, **options: object) -> dict[str, object]:
    return {"type": "text", "analyzer": analyzer, "index_options": "freqs", **options}


_BY_ANALYZER = {"properties": {analyzer: _text(analyzer) for analyzer in ANALYZERS.values()}}

MAPPINGS = {
    "dynamic": "strict",
    "_meta": {"version": INDEX_VERSION},
    "_source": {"enabled": False},  # Postgres has the text
    "properties": {
        **{
            name: {"type": "keyword"}
            for name in ("id", "collection", "revision", "audience", "path", "metadata", "language")
        },
        "modified_time": {"type": "date"},
        # As written, in any language. `getUserName` and `KLM4137` are also found by their parts.
        "words": _text("words_and_parts", search_analyzer="words"),
        "identifiers": _text("identifiers", norms=False),  # such as KLM-4137 and C++, whole
        "stems": _BY_ANALYZER,
        "around": _BY_ANALYZER,  # with the neighbouring passages, which often hold the rest of a question
        # Only an entry for a block of a large sheet's rows has this, with one value a row.
        "cells": _text("words", index_options="positions", norms=False),
    },
}

# A search looks each word up in each segment. Merging more often costs little beside the embedding.
_FEW_SEGMENTS = {"merge.policy.segments_per_tier": 2, "merge.policy.floor_segment": "1mb"}


def definition(shards: int) -> dict[str, object]:
    settings = {"number_of_shards": shards, "auto_expand_replicas": "0-1", "analysis": _ANALYSIS}
    return {"settings": settings | _FEW_SEGMENTS, "mappings": MAPPINGS}

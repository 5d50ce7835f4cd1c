"""Cuts a list of hits down to what was asked for."""

from collections.abc import Callable, Iterable, Iterator

from citewell.v1.search_pb2 import Hit


def distinct(hits: Iterable[Hit], seen: set[str]) -> Iterator[Hit]:
    for hit in hits:
        words = " ".join(hit.text.casefold().split()) or hit.passage_id
        if words not in seen:
            seen.add(words)
            yield hit


def within_budget(hits: Iterable[Hit], tokens: int, count: Callable[[str], int]) -> Iterator[Hit]:
    for hit in hits:
        tokens -= count(hit.text)
        if tokens < 0:
            return
        yield hit

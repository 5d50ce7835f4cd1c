"""Chooses the passages that go into a prompt."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from citewell.v1.search_pb2 import Hit
from citewell.v1.sources_pb2 import Source
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.presentation import present_sources
from citewell_common.internal.v1.retrieval_pb2 import Excerpt

# Scores are too rough to trust that only one or two hits matter, so this many always count.
_LEADING_HITS = 6
# What a hit must score, as a share of the best hit's score, to count and to bring its surroundings.
_RELEVANT_SHARE = 0.15
_STRONG_SHARE = 0.5
_STRONG_SHARE_IF_AMONG_BEST = 0.25
_BEST_HITS = 3
# A value that many rows share, such as a city, makes every part of a long table a hit.
_HITS_A_TABLE = 4
_HEADER_ROW = re.compile(r"^\|.*(?=\n\|[ :|]*-[ :|-]*$)", re.MULTILINE)


def relevant_passages(excerpts: Sequence[Excerpt]) -> list[Hit]:
    """Return the hits and their surroundings that are worth a model's attention, most useful first.

    The leading hits get their surroundings before any further hit gets room, however close the scores are.
    """
    best_score = max((excerpt.hit.score for excerpt in excerpts), default=0)
    excerpts, more_rows = _set_aside_repeated_tables(excerpts)
    hits = [excerpt.hit for excerpt in excerpts]
    surroundings = [
        excerpt.surroundings if _is_strong(excerpt.hit, rank, best_score) else []
        for rank, excerpt in enumerate(excerpts)
    ]
    return without_repeats(
        chain(
            hits[:_LEADING_HITS],
            *surroundings[:_LEADING_HITS],
            (hit for hit in hits[_LEADING_HITS:] if hit.score >= _RELEVANT_SHARE * best_score),
            *surroundings[_LEADING_HITS:],
            (hit for hit in more_rows if hit.score >= _RELEVANT_SHARE * best_score),
        )
    )


def _set_aside_repeated_tables(excerpts: Sequence[Excerpt]) -> tuple[list[Excerpt], list[Hit]]:
    """Return the excerpts with only the first few of each table, and the hits that were taken out."""
    kept = []
    set_aside = []
    counts: Counter[tuple[str, ...]] = Counter()
    for excerpt in excerpts:
        header = _HEADER_ROW.search(excerpt.hit.text)
        table = (excerpt.hit.document_id, *excerpt.hit.headings, header[0] if header else "")
        counts[table] += 1
        if header and counts[table] > _HITS_A_TABLE:
            set_aside.append(excerpt.hit)
        else:
            kept.append(excerpt)
    return kept, set_aside


def _is_strong(hit: Hit, rank: int, best_score: float) -> bool:
    share = _STRONG_SHARE_IF_AMONG_BEST if rank < _BEST_HITS else _STRONG_SHARE
    return hit.score >= share * best_score


def without_repeats(hits: Iterable[Hit]) -> list[Hit]:
    """Keep each passage at its first place, and with its score, which it lacks as another hit's neighbour."""
    chosen: dict[str, Hit] = {}
    for hit in hits:
        if hit.passage_id not in chosen or hit.score > chosen[hit.passage_id].score:
            chosen[hit.passage_id] = hit
    return list(chosen.values())


def first_that_fit(sources: Sequence[Source], budget: ContextBudget) -> list[Source]:
    """Return the first sources that fit, and always one, or the model would think that none was found."""

    def is_too_many(count: int) -> bool:
        return not budget.fits(present_sources(sources[:count]))

    if not is_too_many(len(sources)):
        return list(sources)
    too_many = bisect_left(range(len(sources)), True, key=is_too_many)
    return list(sources[: max(1, too_many - 1)])

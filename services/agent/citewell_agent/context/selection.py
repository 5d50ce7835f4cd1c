"""Chooses the passages that go into a prompt."""

from bisect import bisect_left
from collections.abc import Sequence

from citewell.v1.search_pb2 import Hit
from citewell.v1.sources_pb2 import Source
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.presentation import present_sources
from citewell_common.internal.v1.retrieval_pb2 import Excerpt

_RELEVANT_SHARE = 0.15  # of the best hit's score
_FEWEST_HITS = 6  # scores are too rough to trust that only one or two hits matter
# Surroundings get a share of their hit's score. Those of a lesser hit are worth less than a further hit.
_LEADING_HITS = 3
_SURROUNDINGS_SHARE_IF_LEADING = 0.6
_SURROUNDINGS_SHARE = 0.3


def relevant_passages(excerpts: Sequence[Excerpt]) -> list[Hit]:
    """Return the hits and their surroundings that are worth a model's attention, most useful first."""
    lowest_score = _RELEVANT_SHARE * max((excerpt.hit.score for excerpt in excerpts), default=0)
    scored: list[tuple[float, Hit]] = []
    for rank, excerpt in enumerate(excerpts):
        if excerpt.hit.score >= lowest_score or rank < _FEWEST_HITS:
            scored.append((excerpt.hit.score, excerpt.hit))
        share = _SURROUNDINGS_SHARE_IF_LEADING if rank < _LEADING_HITS else _SURROUNDINGS_SHARE
        surroundings_score = share * excerpt.hit.score
        if surroundings_score >= lowest_score:
            scored.extend((surroundings_score, passage) for passage in excerpt.surroundings)

    chosen: dict[str, Hit] = {}
    for _, passage in sorted(scored, key=lambda pair: -pair[0]):
        chosen.setdefault(passage.passage_id, passage)
    return list(chosen.values())


def first_that_fit(sources: Sequence[Source], budget: ContextBudget) -> list[Source]:
    """Return the first sources that fit, and always one, or the model would think that none was found."""

    def is_too_many(count: int) -> bool:
        return not budget.fits(present_sources(sources[:count]))

    if not is_too_many(len(sources)):
        return list(sources)
    too_many = bisect_left(range(len(sources)), True, key=is_too_many)
    return list(sources[: max(1, too_many - 1)])

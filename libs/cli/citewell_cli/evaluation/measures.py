"""How good a ranking of documents is, as trec_eval computes it."""

import math
from collections.abc import Iterable, Mapping, Sequence


def ndcg(ranking: Sequence[str], relevance: Mapping[str, int], depth: int) -> float:
    ideal = sorted(relevance.values(), reverse=True)[:depth]
    return _discounted(relevance.get(document, 0) for document in ranking[:depth]) / _discounted(ideal)


def _discounted(gains: Iterable[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def recall(ranking: Sequence[str], relevance: Mapping[str, int], depth: int) -> float:
    return len(relevance.keys() & ranking[:depth]) / len(relevance)


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[max(math.ceil(share * len(ordered)) - 1, 0)]

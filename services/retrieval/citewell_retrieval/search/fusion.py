"""Merges rankings whose scores aren't comparable."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def fuse(rankings: Sequence[tuple[float, dict[K, float]]], depth: int) -> dict[K, float]:
    """The weighted mean of each ranking's scores, scaled to run from 0 to 1. Best first.

    A ranking that was cut at `depth` starts from its last score, and a shorter one from 0.
    """
    fused: dict[K, float] = defaultdict(float)
    total_weight = sum(weight for weight, scores in rankings if scores)
    for weight, scores in rankings:
        high = max(scores.values(), default=0)
        low = min(scores.values()) if len(scores) >= depth else min(0, *scores.values(), 0)
        for key, score in scores.items():
            fused[key] += weight / total_weight * ((score - low) / (high - low) if high > low else 1)
    return dict(sorted(fused.items(), key=lambda item: -item[1]))

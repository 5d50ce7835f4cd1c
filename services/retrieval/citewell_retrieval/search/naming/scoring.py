"""Weighs each passage's relevance by how well its document fits the question."""

from collections import defaultdict
from collections.abc import Mapping
from uuid import UUID

import numpy as np

from citewell_retrieval.search.naming.recognition import Naming

# The named documents' best passage has some share of the best score of all. At the first share it is hardly
# on the subject, so the name may be chance. At the second, the weights apply in full, as their third power.
_SHARES = (0.3, 0.5)
_POWERS = (1, 3)

# Each of several named things gets this many passages near the top, if it has any on the subject.
_PASSAGES_OF_EACH = 2
_SHARE_OF_EACH = 0.8

Scores = dict[str, float]  # by passage


def weighted_scores(relevance: Scores, owners: Mapping[str, UUID], naming: Naming) -> Scores:
    """Return the scores, best first. The best is as high as it was, so `min_score` means what it did."""
    best = max(relevance.values(), default=0)
    if not best:
        return relevance
    best_named = max((score for key, score in relevance.items() if owners[key] in naming.chosen), default=0)
    power = float(np.interp(best_named / best, _SHARES, _POWERS))
    scores = {key: score * naming.weight_of(key, owners[key]) ** power for key, score in relevance.items()}
    scores |= _lifted_for_each_subject(scores, owners, naming)
    scale = best / max(scores.values())
    return {key: scores[key] * scale for key in sorted(scores, key=lambda key: -scores[key])}


def _lifted_for_each_subject(scores: Scores, owners: Mapping[str, UUID], naming: Naming) -> Scores:
    """Keep one company or year from crowding out another that the question also names."""
    by_subject: dict[frozenset[str], list[str]] = defaultdict(list)
    for key in sorted(scores, key=lambda key: -scores[key]):
        if subject := naming.subjects.get(owners[key]):
            by_subject[subject].append(key)
    best = max((scores[keys[0]] for keys in by_subject.values()), default=0)
    lifted: Scores = {}
    for keys in by_subject.values():
        own_best = scores[keys[0]]
        if _SHARES[0] * best < own_best < _SHARE_OF_EACH * best:
            lifted |= {
                key: scores[key] * _SHARE_OF_EACH * best / own_best for key in keys[:_PASSAGES_OF_EACH]
            }
    return lifted

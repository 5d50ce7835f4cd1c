"""Which language an answer is in, and which of its claims and sources are in another."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, SOURCE_KIND_TOOL
from citewell_agent.evidence.claims import Claim
from citewell_agent.evidence.models import LanguageModels, ModelsUnavailable

_SAMPLE_CHARACTERS = 600
_MIN_SAMPLE_CHARACTERS = 30  # of a source; fewer tell nothing
_UNDETERMINED = "und"
_RULED_OUT = 0.01
_SOURCES_ADVANTAGE = 100  # a few words seldom identify a language, and most answers are in their sources'
_DATA = (SOURCE_KIND_QUERY, SOURCE_KIND_METRIC, SOURCE_KIND_TOOL)
_NAME_OR_NO_WORD = re.compile(r"(?<=\w )[A-ZÀ-Þ]\w*|[\W\d_]+")


@dataclass(frozen=True)
class Languages:
    of_answer: str
    foreign_sources: frozenset[int] = frozenset()  # by number
    foreign_claims: frozenset[int] = frozenset()  # by start


def detect_languages(claims: Sequence[Claim], models: LanguageModels | None) -> Languages:
    sources = {source.number: source for claim in claims for source in claim.cited or claim.scope}
    if not (models and sources):
        return Languages("en")
    samples = {number: _sample(source.text) for number, source in sources.items() if source.kind not in _DATA}
    samples = {number: sample for number, sample in samples.items() if len(sample) >= _MIN_SAMPLE_CHARACTERS}
    claim_samples = [_sample(claim.text) for claim in claims]
    answer_sample = " ".join(claim_samples)[:_SAMPLE_CHARACTERS]
    try:
        of_answer, *of_others = models.detect_languages([answer_sample, *samples.values(), *claim_samples])
    except ModelsUnavailable:
        return Languages(_UNDETERMINED)
    of_sources = of_others[: len(samples)]
    of_claims = of_others[len(samples) :]
    expected = {_likeliest(each) for each in of_sources} or {"en"}
    language = _likeliest(
        {code: chance * (_SOURCES_ADVANTAGE if code in expected else 1) for code, chance in of_answer.items()}
    )
    return Languages(
        language,
        foreign_sources=_not_in(language, samples, of_sources),
        foreign_claims=_not_in(language, (claim.start for claim in claims), of_claims),
    )


def _not_in(language: str, keys: Iterable[int], chances: Iterable[Mapping[str, float]]) -> frozenset[int]:
    return frozenset(
        key for key, each in zip(keys, chances, strict=True) if each.get(language, 0) < _RULED_OUT
    )


def _sample(text: str) -> str:
    """Leave out names and numbers, which belong to no language."""
    return " ".join(_NAME_OR_NO_WORD.sub(" ", text[: 4 * _SAMPLE_CHARACTERS]).split())[:_SAMPLE_CHARACTERS]


def _likeliest(chances: Mapping[str, float]) -> str:
    return max(chances, key=lambda code: chances[code], default="en")

"""Which language an answer is in, and which of its sources are in another."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, SOURCE_KIND_TOOL, Source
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


def detect_languages(answer: str, sources: Sequence[Source], models: LanguageModels) -> Languages:
    samples = {source.number: _sample(source.text) for source in sources if source.kind not in _DATA}
    samples = {number: sample for number, sample in samples.items() if len(sample) >= _MIN_SAMPLE_CHARACTERS}
    try:
        of_answer, *of_sources = models.detect_languages([_sample(answer), *samples.values()])
    except ModelsUnavailable:
        return Languages(_UNDETERMINED)
    expected = {_likeliest(each) for each in of_sources} or {"en"}
    language = _likeliest(
        {code: chance * (_SOURCES_ADVANTAGE if code in expected else 1) for code, chance in of_answer.items()}
    )
    chances = zip(samples, of_sources, strict=True)
    return Languages(
        language, frozenset(number for number, each in chances if each.get(language, 0) < _RULED_OUT)
    )


def _sample(text: str) -> str:
    """Leave out names and numbers, which belong to no language."""
    return " ".join(_NAME_OR_NO_WORD.sub(" ", text[: 4 * _SAMPLE_CHARACTERS]).split())[:_SAMPLE_CHARACTERS]


def _likeliest(chances: Mapping[str, float]) -> str:
    return max(chances, key=lambda code: chances[code], default="en")

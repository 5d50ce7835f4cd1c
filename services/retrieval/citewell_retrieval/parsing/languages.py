"""Tells which language a text is in."""

from functools import cache, lru_cache
from typing import Any

from citewell_retrieval.search.index_definition import ANALYZERS

_SAMPLE_CHARACTERS = 3000


def language_of(text: str, otherwise: str, confidence: float) -> str:
    language, probability = _likeliest(text[:_SAMPLE_CHARACTERS])
    return language if probability >= confidence else otherwise


def language_probabilities(text: str) -> dict[str, float]:
    ranked = _identifier().rank(text[:_SAMPLE_CHARACTERS])
    return {str(language): float(probability) for language, probability in ranked}


@lru_cache(maxsize=1)  # a short document is asked about as a whole, and then as its one passage
def _likeliest(sample: str) -> tuple[str, float]:
    language, probability = _identifier().classify(sample)
    return str(language), float(probability)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # large, so loaded on first use

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(list(ANALYZERS))
    return identifier

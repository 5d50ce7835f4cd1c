"""What the check asks of the local models, which run in the retrieval service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Inference:
    """How likely it is that a premise entails a hypothesis, and that it contradicts it."""

    entailment: float
    contradiction: float


class ModelsUnavailable(Exception):
    """The retrieval service is away or too slow, or can't run the model. The cause has been logged."""


class LanguageModels(Protocol):
    """The check runs in a thread, so these block. Both raise `ModelsUnavailable`."""

    def detect_languages(self, texts: Sequence[str]) -> list[Mapping[str, float]]:
        """Return each text's likely languages, by ISO 639-1 code, with their probabilities."""

    def infer(self, pairs: Sequence[tuple[str, str]], language: str) -> list[Inference] | None:
        """Compare each premise with its hypothesis. Return None if the model doesn't know the language.

        A long premise loses its end. A hypothesis that is too long is neither entailed nor contradicted.
        """

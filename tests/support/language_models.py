"""The retrieval service's language detector and entailment model, run in the test's own process."""

from functools import cache

from citewell_agent.evidence.models import Inference
from citewell_retrieval.models.local.entailment import EntailmentModel
from citewell_retrieval.parsing.languages import language_probabilities


class LocalModels:
    def __init__(self):
        self.pairs = []

    def detect_languages(self, texts):
        return [language_probabilities(text) for text in texts]

    def infer(self, pairs, language):
        if language != "en":
            return None
        self.pairs += pairs
        return [Inference(each.entailment, each.contradiction) for each in _model().infer(pairs)]


@cache
def _model():
    return EntailmentModel()

"""Runs a natural language inference model, which tells whether one text follows from another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tokenizers import Tokenizer, Truncation

from citewell_common.onnx_files import BUILT_IN_ENTAILMENT_MODEL
from citewell_retrieval.models.local.files import UnusableModel, find_model, read_json
from citewell_retrieval.models.local.network import load_network

_MAX_TOKENS = 512  # what these models are trained on; attention's cost grows with its square
_MIN_PREMISE_TOKENS = 32  # fewer say too little to judge by


@dataclass(frozen=True)
class Inference:
    """How likely it is that a premise entails a hypothesis, and that it contradicts it."""

    entailment: float
    contradiction: float


class EntailmentModel:
    """It computes on the calling thread, and threads may share it."""

    def __init__(self, source: str = BUILT_IN_ENTAILMENT_MODEL, *, allow_8_bits: bool = True) -> None:
        """The source is a name on Hugging Face, or a folder's absolute path."""
        weights, tokenizer = find_model(source)
        config = read_json(tokenizer.with_name("config.json"), if_missing={})
        labels = {int(index): str(label).lower() for index, label in config.get("id2label", {}).items()}
        self._entailment = [index for index, label in labels.items() if label.startswith("entail")]
        self._contradiction = [index for index, label in labels.items() if label.startswith("contradict")]
        if not self._entailment:
            found = ", ".join(labels.values()) or "none"
            raise UnusableModel(f"id2label in its config.json has no label 'entailment' (it has {found})")
        # The built-in model's decisions hardly change in 8 bits, but other models' may.
        quantize = allow_8_bits and source == BUILT_IN_ENTAILMENT_MODEL
        self._network = load_network(weights, cores=1, classifies=True, quantize=quantize, words_on_disk=True)
        self._tokenizer: Any = Tokenizer.from_file(str(tokenizer)).compile()
        self._max_tokens = min(self._network.max_tokens, _MAX_TOKENS)

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """Compare each premise with its hypothesis."""
        return [self.compare(premise, hypothesis) for premise, hypothesis in pairs]

    def compare(self, premise: str, hypothesis: str) -> Inference:
        """A long premise loses its end. A hypothesis is never cut: one that doesn't fit is neutral."""
        if len(self._encode("", hypothesis, None).ids) > self._max_tokens - _MIN_PREMISE_TOKENS:
            return Inference(entailment=0, contradiction=0)
        encoding = self._encode(premise, hypothesis, Truncation(self._max_tokens, "only_first"))
        [logits] = self._network.run(encoding)
        odds = np.exp(logits - logits.max())
        probabilities = odds / odds.sum()
        return Inference(
            entailment=float(probabilities[self._entailment].sum()),
            contradiction=float(probabilities[self._contradiction].sum()),
        )

    def _encode(self, premise: str, hypothesis: str, truncation: Truncation | None) -> Any:
        # A "[SEP]" in a document is text, and must not end the premise.
        return self._tokenizer.encode(
            (premise, hypothesis), encode_special_tokens=True, padding=None, truncation=truncation
        )

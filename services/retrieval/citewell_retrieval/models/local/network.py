"""Runs a model's network on one tokenized text or pair, whichever form its weights have."""

import sys
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime

from citewell_retrieval.models.local.weights import Floats

# For each input that an ONNX export may have, the field of the tokenizer's encoding that holds it.
_FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


class Network(Protocol):
    max_tokens: int

    def run(self, encoding: Any) -> Floats:
        """Return a batch of one: a vector for each token, or a classifier's logits."""


def load_network(
    weights: Path, *, cores: int, classifies: bool, quantize: bool = False, words_on_disk: bool = False
) -> Network:
    """An ONNX export runs as it is. The last three options say what to build from safetensors.

    With `quantize` it computes in 8 bits. With `words_on_disk` the words' embeddings, which can be
    most of a model, are read from its file as they are needed.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # its errors are raised, and its own log isn't JSON
    if weights.suffix == ".onnx":
        return _Export(weights, options)

    from citewell_retrieval.models.local.encoder import Encoder  # `onnx` is slow to import

    return Encoder(weights, options, classifies=classifies, quantize=quantize, words_on_disk=words_on_disk)


class _Export:
    max_tokens = sys.maxsize  # its graph doesn't say

    def __init__(self, weights: Path, options: onnxruntime.SessionOptions) -> None:
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._fields = {each.name: _FIELDS[each.name] for each in self._session.get_inputs()}

    def run(self, encoding: Any) -> Floats:
        inputs = {
            name: np.array([getattr(encoding, field)], np.int64) for name, field in self._fields.items()
        }
        return np.asarray(self._session.run(None, inputs)[0], np.float32)

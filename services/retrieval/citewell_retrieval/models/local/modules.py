"""The steps that a sentence-transformers model lists in `modules.json`, after its encoder and pooling."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from citewell_retrieval.models.local.files import UnusableModel, read_json
from citewell_retrieval.models.local.weights import Floats, Weights

Step = Callable[[Floats], Floats]

_ACTIVATIONS: dict[str, Step] = {"Identity": np.asarray, "Tanh": np.tanh}


@dataclass(frozen=True)
class Module:
    kind: str
    folder: Path


def find_modules(folder: Path) -> list[Module]:
    listed = read_json(folder / "modules.json", if_missing=[])
    return [Module(each["type"].rpartition(".")[2], folder / each["path"]) for each in listed]


def load_final_steps(folder: Path) -> list[Step]:
    """Return what is done to a pooled vector, in order."""
    steps: list[Step] = []
    for module in find_modules(folder):
        if module.kind == "Dense":
            steps.append(_load_dense(module.folder))
        elif module.kind == "Normalize":
            steps.append(_normalize)
        elif module.kind not in ("Transformer", "Pooling"):
            raise UnusableModel(f"its module {module.kind} is not supported")
    return steps


def _load_dense(folder: Path) -> Step:
    config = read_json(folder / "config.json", if_missing={})
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in _ACTIVATIONS:
        raise UnusableModel(f"its activation function {activation} is not supported")
    weights = Weights(folder / "model.safetensors")
    matrix = weights["linear.weight"].T
    bias = weights["linear.bias"] if config.get("bias", True) else np.float32(0)
    return lambda vectors: _ACTIVATIONS[activation](vectors @ matrix + bias)


def _normalize(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

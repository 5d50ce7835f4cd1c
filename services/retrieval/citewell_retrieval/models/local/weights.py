"""Reads tensors from a safetensors file."""

from collections.abc import Sequence
from pathlib import Path

import ml_dtypes  # noqa: F401 - it teaches numpy the type bfloat16
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from citewell_retrieval.models.local.files import UnusableModel

Floats = NDArray[np.float32]


class Weights:
    def __init__(self, path: Path, prefix: str = "") -> None:
        """A model with a head keeps its encoder's tensors under `prefix`, which their names here lack."""
        self._file = safe_open(path, framework="numpy")
        stored_names: list[str] = self._file.keys()  # type: ignore[no-untyped-call]
        self._stored_names = {_usual_name(name.removeprefix(prefix)): name for name in stored_names}

    def __contains__(self, name: str) -> bool:
        return name in self._stored_names

    def __getitem__(self, name: str) -> Floats:
        tensor = self._file.get_tensor(self._find(name))  # type: ignore[no-untyped-call]
        return np.asarray(tensor, np.float32)

    def read_rows(self, name: str, indexes: Sequence[int]) -> Floats:
        """Read some rows of a matrix, and leave the rest on disk."""
        matrix = self._file.get_slice(self._find(name))  # type: ignore[no-untyped-call]
        return np.concatenate([matrix[index : index + 1] for index in indexes], dtype=np.float32)

    def _find(self, name: str) -> str:
        if name not in self:
            raise UnusableModel(f"its weights have no {name}")
        return self._stored_names[name]


def _usual_name(name: str) -> str:
    """The first BERT models still have TensorFlow's names."""
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")

"""Turns text into vectors, with an ONNX model on this machine."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

Vector = NDArray[np.float32]

_WINDOW_TOKENS = 256  # the longest that the model was trained to take
_BATCH = 8


class Embedder:
    """Queries and ingestion each get one, so that neither queues behind the other. `cores=0` uses all."""

    def __init__(self, model: Path, tokenizer: Path, *, cores: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores
        options.add_session_config_entry(
            "session.intra_op.allow_spinning", "0"
        )  # other services share the cores
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self._thread = ThreadPoolExecutor(1, "embedder")

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))  # less padding
        vectors: dict[int, Vector] = {}
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            work = self._thread.submit(self._embed_batch, [texts[index] for index in batch])
            vectors.update(zip(batch, await asyncio.wrap_future(work), strict=True))
        return [vectors[index] for index in range(len(texts))]

    def _embed_batch(self, texts: list[str]) -> Vector:
        encodings = self._tokenizer.encode_batch(
            texts, padding=Padding(), truncation=Truncation(_WINDOW_TOKENS)
        )
        ids = np.array([encoding.ids for encoding in encodings], dtype=np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        pooled = (self._session.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
        vectors: Vector = (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).astype(np.float32)
        return vectors

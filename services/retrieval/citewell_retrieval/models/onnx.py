"""Embedders and rerankers that run in this process."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import numpy as np
from async_lru import alru_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from citewell.v1.models_pb2 import POOLING_CLS, PURPOSE_RERANKING, Model
from citewell_common.models.failures import ModelFailure
from citewell_retrieval.models.local.files import describe_failure, find_model
from citewell_retrieval.models.local.modules import load_final_steps
from citewell_retrieval.models.local.network import load_network
from citewell_retrieval.models.timeouts import query_seconds
from citewell_retrieval.search_priority import CORES, HALF_THE_CORES, SEARCH_PRIORITY

DEFAULT_WINDOW_TOKENS = 256

_CORES_FOR_A_QUERY = min(HALF_THE_CORES, 4)  # its keyword search goes on meanwhile

Input = str | tuple[str, str]


async def run_onnx(model: Model, inputs: Sequence[Input], *, urgent: bool) -> NDArray[np.float32]:
    """A row for each input: a text's vector, or a pair's score.

    Each is run by itself. A batch is slower, since it outgrows a core's cache and needs padding.
    """
    # Threads work in order, so a note would otherwise wait for all the passages that a book has submitted.
    room = asyncio.Semaphore(len(inputs) if urgent else 2 * CORES)

    def in_turn(one: Input) -> NDArray[np.float32]:
        with nullcontext() if urgent else SEARCH_PRIORITY.spare_core():
            return session.run(model, one)

    async def submit(one: Input) -> NDArray[np.float32]:
        async with room:
            return await asyncio.wrap_future(threads.submit(in_turn, one))

    try:
        cores = _CORES_FOR_A_QUERY if urgent else 1
        session = await _session(model.model, cores, model.purpose == PURPOSE_RERANKING)
        threads = session.query_threads if urgent else session.bulk_threads
        work = asyncio.gather(*map(submit, inputs))
        rows = await asyncio.wait_for(work, query_seconds(model) if urgent else None)
    except TimeoutError:
        raise ModelFailure(model, f"took over {query_seconds(model)} s", retryable=True) from None
    except Exception as error:  # neither ONNX Runtime's errors nor the tokenizer's share a base class
        raise ModelFailure(model, f"can't be run ({describe_failure(error)})", retryable=False) from error
    return np.concatenate(rows)


@alru_cache(maxsize=8)
async def _session(source: str, cores: int, scores_pairs: bool) -> "_Session":
    return await asyncio.to_thread(_Session, source, cores, scores_pairs)


class _Session:
    def __init__(self, source: str, cores: int, scores_pairs: bool) -> None:
        weights, tokenizer = find_model(source)
        self._final_steps = [] if scores_pairs else load_final_steps(tokenizer.parent)
        self._network = load_network(weights, cores=cores, classifies=scores_pairs)
        self._tokenizer: Any = Tokenizer.from_file(str(tokenizer)).compile()
        # A query never queues behind ingestion, or behind another model.
        self.query_threads = ThreadPoolExecutor(CORES // _CORES_FOR_A_QUERY, "onnx-query")
        self.bulk_threads = ThreadPoolExecutor(CORES, "onnx-bulk")

    def run(self, model: Model, one: Input) -> NDArray[np.float32]:
        window = Truncation(min(model.max_input_tokens or DEFAULT_WINDOW_TOKENS, self._network.max_tokens))
        encoding = self._tokenizer.encode(one, padding=None, truncation=window)
        output = self._network.run(encoding)
        if output.ndim == 3:  # a vector for each token
            output = output[:, 0] if model.pooling == POOLING_CLS else output.mean(axis=1, dtype=np.float32)
            for step in self._final_steps:
                output = step(output)
        return np.asarray(output, np.float32)

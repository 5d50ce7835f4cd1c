"""Scores passages against a query, with a model that reads both together."""

from collections.abc import Sequence
from typing import Any

from citewell.v1.models_pb2 import PROVIDER_ONNX, Model
from citewell_retrieval.models.onnx import run_onnx
from citewell_retrieval.models.remote import post


async def relevance(model: Model, query: str, texts: Sequence[str]) -> list[float]:
    if model.provider == PROVIDER_ONNX:
        logits = await run_onnx(model, [(query, text) for text in texts], urgent=True)
        return [float(row[-1]) for row in logits.reshape(len(texts), -1)]

    def scores_in(reply: Any) -> list[float]:
        scores = {item["index"]: float(item["relevance_score"]) for item in reply["results"]}
        return [scores[index] for index in range(len(texts))]

    body = {"query": query, "documents": list(texts), "top_n": len(texts)}
    return await post(model, "rerank", body, scores_in, urgent=True)

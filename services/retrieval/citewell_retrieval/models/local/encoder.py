"""Makes an encoder's safetensors into a graph for ONNX Runtime, so that torch isn't needed.

The graph takes one text at a time. Nothing is padded, so it has no attention mask.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from citewell_retrieval.models.local.architectures import ARCHITECTURES, Architecture
from citewell_retrieval.models.local.files import UnusableModel, read_json
from citewell_retrieval.models.local.graph import Graph
from citewell_retrieval.models.local.weights import Weights

_ACTIVATIONS: dict[str, tuple[str, dict[str, str]]] = {
    "gelu": ("Gelu", {}),
    "gelu_new": ("Gelu", {"approximate": "tanh"}),
    "gelu_pytorch_tanh": ("Gelu", {"approximate": "tanh"}),
    "relu": ("Relu", {}),
}
_DEFAULT_EPSILON = 1e-12
_BUCKETS_EACH_WAY = 16  # MPNet's, for the distance between two tokens
_FARTHEST_BUCKET_DISTANCE = 128


@dataclass(frozen=True)
class Encoder:
    session: onnxruntime.InferenceSession
    max_tokens: int


def load_encoder(path: Path, options: onnxruntime.SessionOptions, *, scores_pairs: bool) -> Encoder:
    """Its session gives a vector for each token, or with `scores_pairs` the logits of its classifier."""
    config = read_json(path.with_name("config.json"), if_missing=None)
    architecture = _find_architecture(config)
    config = {architecture.config_names.get(name, name): value for name, value in config.items()}
    if config["hidden_act"] not in _ACTIVATIONS:
        raise UnusableModel(f"its activation function {config['hidden_act']} is not supported")
    builder = _Builder(Graph(), Weights(path, architecture.prefix), architecture, config)
    output = builder.encode()
    if scores_pairs:
        output = builder.classify(output)
    return Encoder(builder.graph.open_session(output, options), builder.max_tokens)


def _find_architecture(config: dict[str, Any] | None) -> Architecture:
    if config is None:
        raise UnusableModel("it has no config.json")
    name = str(config.get("model_type"))
    if (positions := config.get("position_embedding_type", "absolute")) != "absolute":
        name += f" with {positions} positions"
    if name not in ARCHITECTURES:
        raise UnusableModel(
            f"its architecture, {name}, doesn't load from safetensors; "
            f"use an ONNX export of it, or one of {', '.join(ARCHITECTURES)}"
        )
    return ARCHITECTURES[name]


@dataclass(frozen=True)
class _Builder:
    graph: Graph
    weights: Weights
    architecture: Architecture
    config: dict[str, Any]

    @property
    def max_tokens(self) -> int:
        return int(self.config["max_position_embeddings"]) - self.architecture.first_position

    def encode(self) -> str:
        graph = self.graph
        token_ids = graph.add_input("input_ids")
        length = graph.apply("Gather", graph.apply("Shape", token_ids), graph.add_integers(1))
        positions = graph.apply("Range", graph.add_integers(0), length, graph.add_integers(1))
        states = self._embed(token_ids, positions)
        bias = self._look_up_relative_bias(positions) if self.architecture.has_relative_bias else None
        names = self.architecture.layer
        for number in range(self.config["num_hidden_layers"]):
            layer = f"{names.prefix}.{number}."
            attended = self._attend(states, layer, bias)
            states = self._normalize(graph.apply("Add", attended, states), layer + names.attention_norm)
            transformed = self._feed_forward(states, layer)
            states = self._normalize(graph.apply("Add", transformed, states), layer + names.output_norm)
        return states

    def classify(self, states: str) -> str:
        hidden_layer, activation, output_layer = self.architecture.head
        if f"{output_layer}.weight" not in self.weights:
            raise UnusableModel("it has no classifier, so it is not a reranker")
        first_token = self.graph.apply("Gather", states, self.graph.add_integers(0), axis=1)
        hidden = self.graph.apply(activation, self._project(first_token, hidden_layer))
        return self._project(hidden, output_layer)

    def _embed(self, token_ids: str, positions: str) -> str:
        graph = self.graph
        shifted = graph.apply("Add", positions, graph.add_integers(self.architecture.first_position))
        indexes = {"word": token_ids, "position": shifted}
        if self.architecture.has_token_types:
            # With one type, a tokenizer may still mark a pair's second text as another.
            has_several = self.config.get("type_vocab_size", 2) > 1
            indexes["token_type"] = (
                graph.add_input("token_type_ids") if has_several else graph.add_integers(0)
            )
        embeddings = [
            graph.apply("Gather", self._load(f"embeddings.{kind}_embeddings.weight"), index)
            for kind, index in indexes.items()
        ]
        return self._normalize(graph.apply("Sum", *embeddings), "embeddings.LayerNorm")

    def _look_up_relative_bias(self, positions: str) -> str:
        """Return what each head adds to its attention, by the distance from one token to another."""
        graph = self.graph
        distances = np.arange(-self.max_tokens, self.max_tokens)
        by_distance = self.weights["encoder.relative_attention_bias.weight"][_bucket_distances(distances)]
        from_positions = graph.apply("Unsqueeze", positions, graph.add_integers([1]))
        distance = graph.apply("Sub", positions, from_positions)
        columns = graph.apply("Add", distance, graph.add_integers(self.max_tokens))
        return graph.apply("Gather", graph.add_weights(by_distance.T), columns, axis=1)

    def _attend(self, states: str, layer: str, bias: str | None) -> str:
        graph = self.graph
        names = self.architecture.layer
        heads = self.config["num_attention_heads"]
        head_size = self.config["hidden_size"] // heads

        def split_heads(name: str, order: list[int], scale: float = 1) -> str:
            projected = self._project(states, layer + name, scale)
            by_head = graph.apply("Reshape", projected, graph.add_integers([1, -1, heads, head_size]))
            return graph.apply("Transpose", by_head, perm=order)

        queries = split_heads(names.query, [0, 2, 1, 3], scale=head_size**-0.5)
        keys = split_heads(names.key, [0, 2, 3, 1])
        values = split_heads(names.value, [0, 2, 1, 3])
        scores = graph.apply("MatMul", queries, keys)
        if bias:
            scores = graph.apply("Add", scores, bias)
        mixed = graph.apply("MatMul", graph.apply("Softmax", scores), values)
        by_token = graph.apply("Transpose", mixed, perm=[0, 2, 1, 3])
        joined = graph.apply("Reshape", by_token, graph.add_integers([1, -1, heads * head_size]))
        return self._project(joined, layer + names.attention_output)

    def _feed_forward(self, states: str, layer: str) -> str:
        names = self.architecture.layer
        activation, attributes = _ACTIVATIONS[self.config["hidden_act"]]
        widened = self._project(states, layer + names.intermediate)
        return self._project(self.graph.apply(activation, widened, **attributes), layer + names.output)

    def _project(self, states: str, name: str, scale: float = 1) -> str:
        matrix = self.graph.add_weights(self.weights[f"{name}.weight"].T * scale)
        bias = self.graph.add_weights(self.weights[f"{name}.bias"] * scale)
        return self.graph.apply("Add", self.graph.apply("MatMul", states, matrix), bias)

    def _normalize(self, states: str, name: str) -> str:
        scale = self._load(f"{name}.weight")
        bias = self._load(f"{name}.bias")
        epsilon = float(self.config.get("layer_norm_eps", _DEFAULT_EPSILON))
        return self.graph.apply("LayerNormalization", states, scale, bias, epsilon=epsilon)

    def _load(self, name: str) -> str:
        return self.graph.add_weights(self.weights[name])


def _bucket_distances(distances: NDArray[np.int64]) -> NDArray[np.int64]:
    """Short distances have a bucket each, and longer ones share buckets that widen on a logarithmic scale."""
    exact = _BUCKETS_EACH_WAY // 2
    size = np.abs(distances)
    share = np.log2(np.maximum(size, exact) / exact) / np.log2(_FARTHEST_BUCKET_DISTANCE / exact)
    shared = np.minimum(exact + (share * (_BUCKETS_EACH_WAY - exact)).astype(np.int64), _BUCKETS_EACH_WAY - 1)
    buckets = np.where(size < exact, size, shared)
    return np.where(distances > 0, buckets + _BUCKETS_EACH_WAY, buckets)

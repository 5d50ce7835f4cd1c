"""Makes an encoder's safetensors into a graph for ONNX Runtime, so that torch isn't needed.

The graph takes one text at a time. Nothing is padded, so it has no attention mask.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from citewell_retrieval.models.local.architectures import ARCHITECTURES, Architecture
from citewell_retrieval.models.local.files import UnusableModel, read_json
from citewell_retrieval.models.local.graph import Graph
from citewell_retrieval.models.local.positions import DisentangledAttention, RelativeBias
from citewell_retrieval.models.local.weights import Floats, Weights

_ACTIVATIONS: dict[str, tuple[str, dict[str, str]]] = {
    "gelu": ("Gelu", {}),
    "gelu_new": ("Gelu", {"approximate": "tanh"}),
    "gelu_pytorch_tanh": ("Gelu", {"approximate": "tanh"}),
    "relu": ("Relu", {}),
}
_DEFAULT_EPSILON = 1e-12
_WORDS = "embeddings.word_embeddings.weight"


class Encoder:
    """It gives a vector for each token or, if it `classifies`, the logits of its classifier."""

    def __init__(
        self,
        path: Path,
        options: onnxruntime.SessionOptions,
        *,
        classifies: bool,
        quantize: bool,
        words_on_disk: bool,
    ) -> None:
        config = read_json(path.with_name("config.json"), if_missing=None)
        architecture = _find_architecture(config)
        config = {architecture.config_names.get(name, name): value for name, value in config.items()}
        if config["hidden_act"] not in _ACTIVATIONS:
            raise UnusableModel(f"its activation function {config['hidden_act']} is not supported")
        graph = Graph(quantize=quantize)
        builder = _Builder(graph, Weights(path, architecture.prefix), architecture, config)
        output = builder.classify() if classifies else builder.encode()
        self.max_tokens = builder.max_tokens
        self._session = graph.open_session(output, options)
        self._takes_types = any(each.name == "token_type_ids" for each in self._session.get_inputs())
        # Opened anew, so that the pages which were read for the graph leave memory.
        weights = Weights(path, architecture.prefix)
        self._embed_words: Callable[[list[int]], Floats]
        if words_on_disk:
            self._embed_words = partial(weights.read_rows, _WORDS)
        else:
            self._embed_words = partial(np.take, weights[_WORDS], axis=0)

    def run(self, encoding: Any) -> Floats:
        inputs: dict[str, Any] = {"words": self._embed_words(encoding.ids)[np.newaxis]}
        if self._takes_types:
            inputs["token_type_ids"] = np.array([encoding.type_ids], np.int64)
        return np.asarray(self._session.run(None, inputs)[0])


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


class _Builder:
    def __init__(
        self, graph: Graph, weights: Weights, architecture: Architecture, config: dict[str, Any]
    ) -> None:
        self.graph = graph
        self.weights = weights
        self.architecture = architecture
        self.config = config
        self.max_tokens = int(config["max_position_embeddings"]) - architecture.first_position
        self._words = graph.add_input("words", width=config["hidden_size"])
        length = graph.apply("Gather", graph.apply("Shape", self._words), graph.add_integers(1))
        self._positions = graph.apply("Range", graph.add_integers(0), length, graph.add_integers(1))
        self._relative_bias: RelativeBias | None = None
        self._disentangled: DisentangledAttention | None = None
        if architecture.has_relative_bias:
            self._relative_bias = RelativeBias(graph, weights, self._positions, self.max_tokens)
        if architecture.has_disentangled_attention:
            self._disentangled = DisentangledAttention(graph, weights, self._positions, config)

    def encode(self, *, first_token_only: bool = False) -> str:
        graph = self.graph
        states = self._embed()
        names = self.architecture.layer
        layers = self.config["num_hidden_layers"]
        for number in range(layers):
            layer = f"{names.prefix}.{number}."
            attended = self._attend(states, layer)
            states = self._normalize(graph.apply("Add", attended, states), layer + names.attention_norm)
            if first_token_only and number == layers - 1:  # no token looks at another after this
                states = graph.apply("Gather", states, graph.add_integers(0), axis=1)
            transformed = self._feed_forward(states, layer)
            states = self._normalize(graph.apply("Add", transformed, states), layer + names.output_norm)
        return states

    def classify(self) -> str:
        hidden_layer, activation, output_layer = self.architecture.head
        if f"{output_layer}.weight" not in self.weights:
            raise UnusableModel("it has no classifier, so it is not a reranker or an entailment model")
        first_token = self.encode(first_token_only=True)
        hidden = self.graph.apply(activation, self._project(first_token, hidden_layer))
        return self._project(hidden, output_layer)

    def _embed(self) -> str:
        graph = self.graph
        indexes = {}
        if not self._disentangled:
            first = graph.add_integers(self.architecture.first_position)
            indexes["position"] = graph.apply("Add", self._positions, first)
        types = self.config.get("type_vocab_size", 2) if self.architecture.has_token_types else 0
        if types > 1:
            indexes["token_type"] = graph.add_input("token_type_ids")
        elif types == 1:  # a tokenizer may still mark a pair's second text as another type
            indexes["token_type"] = graph.add_integers(0)
        embeddings = [
            graph.apply("Gather", self._load(f"embeddings.{kind}_embeddings.weight"), index)
            for kind, index in indexes.items()
        ]
        return self._normalize(graph.apply("Sum", self._words, *embeddings), "embeddings.LayerNorm")

    def _attend(self, states: str, layer: str) -> str:
        graph = self.graph
        names = self.architecture.layer
        heads = self.config["num_attention_heads"]
        head_size = self.config["hidden_size"] // heads
        terms = DisentangledAttention.TERMS if self._disentangled else 1
        query_layer = self._read_linear(layer + names.query, scale=(head_size * terms) ** -0.5)
        key_layer = self._read_linear(layer + names.key)

        def split_heads(linear: tuple[Floats, Floats]) -> str:
            projected = graph.apply_linear(states, *linear)
            by_head = graph.apply("Reshape", projected, graph.add_integers([1, -1, heads, head_size]))
            return graph.apply("Transpose", by_head, perm=[0, 2, 1, 3])

        queries = split_heads(query_layer)
        keys = split_heads(key_layer)
        values = split_heads(self._read_linear(layer + names.value))
        scores = graph.apply("MatMul", queries, graph.apply("Transpose", keys, perm=[0, 1, 3, 2]))
        if self._relative_bias:
            scores = self._relative_bias.add_to(scores)
        if self._disentangled:
            scores = self._disentangled.add_to(scores, queries, keys, query_layer, key_layer)
        mixed = graph.apply("MatMul", graph.apply("Softmax", scores), values)
        by_token = graph.apply("Transpose", mixed, perm=[0, 2, 1, 3])
        joined = graph.apply("Reshape", by_token, graph.add_integers([1, -1, heads * head_size]))
        return self._project(joined, layer + names.attention_output)

    def _feed_forward(self, states: str, layer: str) -> str:
        names = self.architecture.layer
        activation, attributes = _ACTIVATIONS[self.config["hidden_act"]]
        widened = self._project(states, layer + names.intermediate)
        return self._project(self.graph.apply(activation, widened, **attributes), layer + names.output)

    def _project(self, states: str, name: str) -> str:
        return self.graph.apply_linear(states, *self._read_linear(name))

    def _read_linear(self, name: str, scale: float = 1) -> tuple[Floats, Floats]:
        return self.weights[f"{name}.weight"].T * scale, self.weights[f"{name}.bias"] * scale

    def _normalize(self, states: str, name: str) -> str:
        scale = self._load(f"{name}.weight")
        bias = self._load(f"{name}.bias")
        epsilon = float(self.config.get("layer_norm_eps", _DEFAULT_EPSILON))
        return self.graph.apply("LayerNormalization", states, scale, bias, epsilon=epsilon)

    def _load(self, name: str) -> str:
        return self.graph.add_weights(self.weights[name])

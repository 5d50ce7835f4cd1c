"""The ways in which attention depends on the distance between two tokens."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from citewell_retrieval.models.local.files import UnusableModel
from citewell_retrieval.models.local.graph import Graph
from citewell_retrieval.models.local.weights import Floats, Weights

Integers = NDArray[np.int64]

_MPNET_BUCKETS_EACH_WAY = 16
_MPNET_FARTHEST_DISTANCE = 128


class RelativeBias:
    """MPNet's: each head adds a number to its attention, by the distance from one token to another."""

    def __init__(self, graph: Graph, weights: Weights, positions: str, max_tokens: int) -> None:
        self._graph = graph
        buckets = _bucket_for_mpnet(np.arange(-max_tokens, max_tokens))
        by_distance = graph.add_weights(weights["encoder.relative_attention_bias.weight"][buckets].T)
        columns = _index_by_distance(graph, positions, max_tokens)
        self._bias = graph.apply("Gather", by_distance, columns, axis=1)

    def add_to(self, scores: str) -> str:
        return self._graph.apply("Add", scores, self._bias)


class DisentangledAttention:
    """DeBERTa's: each token's query and key are also compared with an embedding of the distance."""

    TERMS = 3  # token with token, token with distance, and distance with token

    def __init__(self, graph: Graph, weights: Weights, positions: str, config: dict[str, Any]) -> None:
        _require_usual_attention(config)
        self._graph = graph
        self._heads: int = config["num_attention_heads"]
        self._embeddings = _normalize(
            weights["encoder.rel_embeddings.weight"],
            scale=weights["encoder.LayerNorm.weight"],
            bias=weights["encoder.LayerNorm.bias"],
            epsilon=config["layer_norm_eps"],
        )
        max_tokens = config["max_position_embeddings"]
        buckets = graph.add_integers(_bucket_for_deberta(-np.arange(-max_tokens, max_tokens), config))
        rows = graph.apply("Gather", buckets, _index_by_distance(graph, positions, max_tokens))

        # A short text has only some of the distances, and the others' embeddings are left out.
        first = graph.apply("ReduceMin", rows, keepdims=0)
        end = graph.apply("Add", graph.apply("ReduceMax", rows, keepdims=0), graph.add_integers(1))
        self._range = [graph.apply("Unsqueeze", each, graph.add_integers([0])) for each in (first, end)]
        columns = graph.apply("Sub", rows, first)
        each_head = graph.add_integers([1, self._heads, 1, 1])
        self._columns_by_query = graph.apply("Expand", columns, each_head)
        self._columns_by_key = graph.apply("Expand", graph.apply("Transpose", columns), each_head)

    def add_to(
        self,
        scores: str,
        queries: str,
        keys: str,
        query_layer: tuple[Floats, Floats],
        key_layer: tuple[Floats, Floats],
    ) -> str:
        """The layers are the matrix and the bias that made the queries, and those that made the keys."""
        by_query = self._compare(queries, key_layer, self._columns_by_query)
        by_key = self._compare(keys, query_layer, self._columns_by_key)
        transposed = self._graph.apply("Transpose", by_key, perm=[0, 1, 3, 2])
        return self._graph.apply("Sum", scores, by_query, transposed)

    def _compare(self, tokens: str, layer: tuple[Floats, Floats], columns: str) -> str:
        graph = self._graph
        matrix, bias = layer
        projected = self._embeddings @ matrix + bias  # the same for every text, so not in the graph
        by_head = projected.reshape(len(projected), self._heads, -1).transpose(1, 2, 0)
        in_range = graph.apply("Slice", graph.add_weights(by_head), *self._range, graph.add_integers([2]))
        return graph.apply("GatherElements", graph.apply("MatMul", tokens, in_range), columns, axis=3)


def _index_by_distance(graph: Graph, positions: str, max_tokens: int) -> str:
    """Return, for each query and key, the key's position less the query's, counted from `-max_tokens`."""
    from_positions = graph.apply("Unsqueeze", positions, graph.add_integers([1]))
    distances = graph.apply("Sub", positions, from_positions)
    return graph.apply("Add", distances, graph.add_integers(max_tokens))


def _require_usual_attention(config: dict[str, Any]) -> None:
    terms = config.get("pos_att_type") or []
    is_usual = (
        config.get("relative_attention")
        and config.get("share_att_key")
        and config.get("norm_rel_ebd") == "layer_norm"
        and config.get("position_buckets", 0) > 0
        and config.get("max_relative_positions", -1) < 1
        and not config.get("position_biased_input", True)
        and not config.get("conv_kernel_size")
        and all(term in terms for term in ("c2p", "p2c"))
    )
    if not is_usual:
        raise UnusableModel("its attention differs from DeBERTa-v3's; use an ONNX export of it")


def _normalize(rows: Floats, *, scale: Floats, bias: Floats, epsilon: float) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.sqrt(rows.var(axis=1, keepdims=True) + epsilon) * scale + bias)


def _bucket_for_mpnet(distances: Integers) -> Integers:
    """Short distances have a bucket each, and longer ones share buckets that widen on a logarithmic scale."""
    each_way = _MPNET_BUCKETS_EACH_WAY
    exact = each_way // 2
    size = np.abs(distances)
    share = np.log2(np.maximum(size, exact) / exact) / np.log2(_MPNET_FARTHEST_DISTANCE / exact)
    shared = np.minimum(exact + (share * (each_way - exact)).astype(np.int64), each_way - 1)
    buckets = np.where(size < exact, size, shared)
    return np.where(distances > 0, buckets + each_way, buckets)


def _bucket_for_deberta(distances: Integers, config: dict[str, Any]) -> Integers:
    """The idea is MPNet's, but the buckets are rounded up, and numbered from the most negative distance."""
    each_way = config["position_buckets"]
    exact = each_way // 2
    farthest = config["max_position_embeddings"] - 1
    size = np.abs(distances)
    share = np.log(np.maximum(size, exact) / exact) / np.log(farthest / exact)
    shared = exact + np.ceil(share * (exact - 1)).astype(np.int64)
    buckets = np.sign(distances) * np.where(size <= exact, size, shared)
    return np.asarray(np.clip(buckets + each_way, 0, 2 * each_way - 1))

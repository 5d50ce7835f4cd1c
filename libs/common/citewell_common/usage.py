"""Counts of tokens, and what they cost."""

from citewell.v1.runs_pb2 import Usage

MAX_TOKENS_PER_CALL = 100_000_000  # ten times the largest window that any model has
MAX_COST_PER_CALL = 1e15  # above what those tokens cost at the highest price that a Model may state
_MAX_INT64 = 2**63 - 1


def is_possible_count(tokens: object) -> bool:
    """Return whether one call to a model can have taken so many tokens."""
    return isinstance(tokens, int) and 0 <= tokens <= MAX_TOKENS_PER_CALL


def add_usage(total: Usage, more: Usage) -> None:
    """Add to the total. A sum stops at what its field holds, since 0.1.0 stored any count at all."""
    total.input_tokens = _sum(total.input_tokens, more.input_tokens)
    total.output_tokens = _sum(total.output_tokens, more.output_tokens)
    total.total_tokens = _sum(total.total_tokens, more.total_tokens)
    if more.HasField("cost"):
        total.cost = round(total.cost + more.cost, 10)


def _sum(one: int, other: int) -> int:
    return max(0, min(one + other, _MAX_INT64))

"""What every search for sources has in common."""

from citewell.v1.runs_pb2 import Notice
from citewell.v1.search_pb2 import SearchResponse

DEFAULT_PASSAGES = 6

_QUERY_CHARACTERS = 1000  # about what the embedder takes in


def as_query(question: str) -> str:
    """People put the point before or after a long text that they paste."""
    text, half = " ".join(question.split()), _QUERY_CHARACTERS // 2
    return text if len(text) <= _QUERY_CHARACTERS else f"{text[:half]} {text[-half:]}"


def degraded(found: SearchResponse) -> Notice:
    return Notice(
        code="search_degraded", message=f"The answer may miss better sources: {'; '.join(found.warnings)}."
    )

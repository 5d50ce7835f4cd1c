"""What every search for sources has in common."""

_QUERY_CHARACTERS = 1000  # about what the embedder takes in


def as_query(question: str) -> str:
    """People put the point before or after a long text that they paste."""
    text = " ".join(question.split())
    half = _QUERY_CHARACTERS // 2
    return text if len(text) <= _QUERY_CHARACTERS else f"{text[:half]} {text[-half:]}"

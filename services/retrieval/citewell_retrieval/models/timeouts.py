from citewell.v1.models_pb2 import Model

_QUERY_SECONDS = 10


def query_seconds(model: Model) -> int:
    """Return how long a search waits for a model before it goes on without it."""
    return min(model.timeout_seconds or _QUERY_SECONDS, _QUERY_SECONDS)

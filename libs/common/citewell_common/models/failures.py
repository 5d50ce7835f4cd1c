"""Why a model's call failed, in words for the person who asked, and whether to try again."""

from pydantic_ai import exceptions

from citewell.v1.models_pb2 import Model

_MAX_DETAIL_CHARACTERS = 300

# The first that matches decides: its words, and whether another try can help.
_CAUSES: list[tuple[type[Exception], str, bool]] = [
    (exceptions.ModelAuthenticationError, "refused its API key", False),
    (exceptions.ModelNotFoundError, "is not known to its server; check `model` and `base_url`", False),
    (exceptions.ModelContextWindowExceededError, "can't take a request this long", False),
    (exceptions.ModelRequestRejectedError, "rejected the request", False),
    (exceptions.ModelQuotaExceededError, "has used up its quota", False),
    (exceptions.UserError, "can't take this request", False),
    (exceptions.ContentFilterError, "withheld its answer", False),
    (exceptions.ModelRateLimitError, "is over its rate limit", True),
    (exceptions.ModelTimeoutError, "did not answer in time", True),
    (exceptions.ModelConnectionError, "could not be reached, or broke off its answer", True),
    (
        exceptions.UnexpectedModelBehavior,
        "sent a reply that can't be read; check `provider` and `base_url`",
        True,
    ),
]


class ModelFailure(Exception):
    def __init__(
        self, model: Model, cause: str, *, retryable: bool, retry_after: float | None = None
    ) -> None:
        place = f" at {model.base_url}" if model.base_url else ""
        super().__init__(f"model {model.name!r}{place} {cause}")
        self.fallback = model.fallback
        self.retryable = retryable
        self.retry_after = retry_after


def failure_for(model: Model, error: Exception) -> ModelFailure:
    code = getattr(error, "status_code", None)
    otherwise = ("failed", code is None or code >= 500)
    cause, retryable = next((row[1:] for row in _CAUSES if isinstance(error, row[0])), otherwise)
    detail = without_key(model, _detail(error))
    words = f"{cause} ({f'HTTP {code}: ' if code else ''}{detail[:_MAX_DETAIL_CHARACTERS]})"
    return ModelFailure(model, words, retryable=retryable, retry_after=getattr(error, "retry_after", None))


def _detail(error: BaseException) -> str:
    match getattr(error, "body", None):
        case {"error": {"message": str(message)}} | {"message": str(message)} | str(message):
            return message
    while error.__cause__ and str(error.__cause__):
        error = error.__cause__
    return str(error) or type(error).__name__


def without_key(model: Model, text: str) -> str:
    """Some servers repeat a key that they refuse. A short one is a stand-in, and may be an ordinary word."""
    return text.replace(model.api_key, "[key]") if len(model.api_key) >= 8 else text

"""Why a model's call failed, in words for the person who asked, and whether to try again."""

from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import Usage
from citewell_common.internal.v1.calls_pb2 import TransientFailure

_SHORTEST_SECRET = 8

WIDEN_THE_WINDOW = (
    "raise the server's window (for Ollama, OLLAMA_CONTEXT_LENGTH), and set the Model's context_tokens to it"
)


class ModelFailure(Exception):
    def __init__(
        self, model: Model, cause: str, *, retryable: bool, retry_after: float | None = None
    ) -> None:
        place = f" at {model.base_url}" if model.base_url else ""
        super().__init__(f"model {model.name!r}{place} {cause}")
        self.fallback = model.fallback
        self.retryable = retryable
        self.retry_after = retry_after

    @property
    def is_outage(self) -> bool:
        return self.retryable

    def as_transient_failure(self) -> TransientFailure:
        return TransientFailure(cause=str(self), retry_after_seconds=self.retry_after or 0)


class BadReply(ModelFailure):
    """The server is up. Another try may give a better reply, but waiting won't, and each try is paid for."""

    @property
    def is_outage(self) -> bool:
        return False


class ToolsRefused(ModelFailure):
    """The server takes no tools for this model. Nothing was generated, so the caller may ask without them."""

    def __init__(self, model: Model, detail: str) -> None:
        super().__init__(model, f"can't call tools ({detail})", retryable=False)


class PromptTruncated(ModelFailure):
    """The server refused the prompt for its length, or answered from only a part of it.

    `usage` is that of the discarded calls. `window` is given only if the server showed it exactly.
    """

    def __init__(
        self,
        model: Model,
        usage: Usage,
        counted_tokens: int = 0,
        *,
        window: int | None = None,
        outcome: str = "and dropped part of it",
    ) -> None:
        cause = f"has a window that is too small for the prompt, {outcome}; {WIDEN_THE_WINDOW}"
        super().__init__(model, cause, retryable=False)
        self.usage = usage
        self.counted_tokens = counted_tokens  # of what was left of the prompt
        self.window = window


def without_secrets(model: Model, text: str) -> str:
    """Some servers repeat a key that they refuse. A short one is a stand-in, and may be an ordinary word."""
    header_words = [word for value in model.headers.values() for word in (value, *value.split())]
    for secret in (model.api_key, *header_words):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    return text

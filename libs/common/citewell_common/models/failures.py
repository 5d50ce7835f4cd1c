"""Why a model's call failed, in words for the person who asked, and whether to try again."""

from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import Usage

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


class ToolsRefused(ModelFailure):
    """The server takes no tools for this model. Nothing was generated, so the caller may ask without them."""

    def __init__(self, model: Model, detail: str) -> None:
        super().__init__(model, f"can't call tools ({detail})", retryable=False)


class PromptTruncated(ModelFailure):
    """The server answered from only a part of the prompt. `usage` is that of the discarded calls."""

    def __init__(self, model: Model, usage: Usage, counted_tokens: int = 0) -> None:
        super().__init__(
            model,
            f"has a window that is too small for the prompt, and dropped part of it; {WIDEN_THE_WINDOW}",
            retryable=False,
        )
        self.usage = usage
        self.counted_tokens = counted_tokens  # of what was left of the prompt


def without_key(model: Model, text: str) -> str:
    """Some servers repeat a key that they refuse. A short one is a stand-in, and may be an ordinary word."""
    return text.replace(model.api_key, "[key]") if len(model.api_key) >= 8 else text

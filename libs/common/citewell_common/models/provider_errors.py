"""What each error of a chat provider means."""

import re

from pydantic_ai import exceptions

from citewell.v1.models_pb2 import Model
from citewell_common.models.failures import ModelFailure, ToolsRefused, without_key

_MAX_DETAIL_CHARACTERS = 300

# No server has a code for this. These are the words of Ollama, Bedrock, OpenRouter, vLLM and llama.cpp.
_NO_TOOLS = re.compile(
    r"(not|n't) support (tools|tool use|function calling)|No endpoints found that support tool use"
    r"|--enable-auto-tool-choice|tools param requires --jinja",
    re.IGNORECASE,
)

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


def failure_for(model: Model, error: Exception) -> ModelFailure:
    code = getattr(error, "status_code", None)
    otherwise = ("failed", code is None or code >= 500)
    cause, retryable = next((row[1:] for row in _CAUSES if isinstance(error, row[0])), otherwise)
    detail = without_key(model, _detail(error))
    quoted = f"{f'HTTP {code}: ' if code else ''}{detail[:_MAX_DETAIL_CHARACTERS]}"
    if _NO_TOOLS.search(detail):
        return ToolsRefused(model, quoted)
    words = f"{cause} ({quoted})"
    return ModelFailure(model, words, retryable=retryable, retry_after=getattr(error, "retry_after", None))


def _detail(error: BaseException) -> str:
    match getattr(error, "body", None):
        case {"error": {"message": str(message)}} | {"message": str(message)} | str(message):
            return message
    while error.__cause__ and str(error.__cause__):
        error = error.__cause__
    return str(error) or type(error).__name__

"""What each error of a chat provider means."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from pydantic_ai import exceptions

from citewell.v1.models_pb2 import PURPOSE_CHAT, PURPOSE_UNSPECIFIED, Model
from citewell.v1.runs_pb2 import Usage
from citewell_common.models.failures import (
    BadReply,
    ModelFailure,
    PromptTruncated,
    ToolsRefused,
    without_secrets,
)
from citewell_common.transient import is_tls_refusal, is_transient_status

_MAX_DETAIL_CHARACTERS = 300

# No server has a code for this. These are the words of Ollama, Bedrock, OpenRouter, vLLM and llama.cpp.
_NO_TOOLS = re.compile(
    r"(not|n't) support (tools|tool use|function calling)|No endpoints found that support tool use"
    r"|--enable-auto-tool-choice|tools param requires --jinja",
    re.IGNORECASE,
)
# OpenAI, Anthropic and Google have a code for this. Other servers have only their words.
_TOO_LONG = re.compile(
    r"maximum (context|model) length|context length is only|max_tokens must be at least 1, got -"  # vLLM
    r"|exceeds the available context size"  # llama.cpp
    r"|context length of only|greater than the context length"  # LM Studio
    r"|longer than the model's context length|exceeds the maximum allowed length"  # SGLang
    r"|tokens \+ `max_new_tokens` must be <="  # Text Generation Inference
    r"|input length exceeds the context length"  # Ollama
    r"|Input is too long for requested model"  # Bedrock
)
_STATED_WINDOW = re.compile(
    r"(?:(?:context|model) length (?:is|of)(?: only)? "
    r"|(?:context size|context length|allowed length|tokens allowed) \("
    r"|n_ctx: |tokens > |must be <= )(\d+)"
)
_NO_SCHEMA = re.compile(r"response_format|json_schema|structured output", re.IGNORECASE)

# The first that matches decides: its words, and whether another try can help.
_CAUSES: list[tuple[type[Exception], str, bool]] = [
    (exceptions.ModelAuthenticationError, "refused its API key", False),
    (exceptions.ModelNotFoundError, "is not known to its server; check `model` and `base_url`", False),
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


@contextmanager
def translating_errors(model: Model) -> Iterator[None]:
    """Raise each error of a call to the model as a `ModelFailure`."""
    try:
        yield
    except (exceptions.AgentRunError, exceptions.UserError, httpx2.HTTPError) as error:
        raise failure_for(model, error) from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # the SDKs trust a reply's shape
        raise failure_for(model, exceptions.UnexpectedModelBehavior(repr(error))) from error


def is_schema_refusal(error: exceptions.ModelHTTPError) -> bool:
    return error.status_code in (400, 422) and bool(_NO_SCHEMA.search(_detail(error)))


def failure_for(model: Model, error: Exception) -> ModelFailure:
    code = getattr(error, "status_code", None)
    otherwise = ("failed", code is None or is_transient_status(code))
    cause, retryable = next((row[1:] for row in _CAUSES if isinstance(error, row[0])), otherwise)
    detail = without_secrets(model, _detail(error))
    quoted = f"{f'HTTP {code}: ' if code else ''}{detail[:_MAX_DETAIL_CHARACTERS]}"
    if _NO_TOOLS.search(detail):
        return ToolsRefused(model, quoted)
    is_chat = model.purpose in (PURPOSE_UNSPECIFIED, PURPOSE_CHAT)
    if is_chat and (
        isinstance(error, exceptions.ModelContextWindowExceededError) or _TOO_LONG.search(detail)
    ):
        stated = _STATED_WINDOW.search(detail)
        window = int(stated[1]) if stated else None
        return PromptTruncated(model, Usage(), window=window, outcome=f"and refused it ({quoted})")
    words = f"{cause} ({quoted})"
    if isinstance(error, exceptions.UnexpectedModelBehavior):
        return BadReply(model, words, retryable=retryable)
    retryable = retryable and not is_tls_refusal(error)
    return ModelFailure(model, words, retryable=retryable, retry_after=getattr(error, "retry_after", None))


def _detail(error: BaseException) -> str:
    match getattr(error, "body", None):
        case {"error": {"message": str(message)}} | {"message": str(message)} | str(message):
            return message
        case {"Error": {"Message": str(message)}}:  # Bedrock's
            return message
    while error.__cause__ and str(error.__cause__):
        error = error.__cause__
    return str(error) or type(error).__name__

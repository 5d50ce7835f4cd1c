"""One streamed call to a chat model."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2
from pydantic_ai import messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import AgentRunError, UnexpectedModelBehavior, UserError
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from citewell.v1.models_pb2 import PROVIDER_ONNX, Model
from citewell.v1.runs_pb2 import Usage
from citewell_common.models.failures import ModelFailure
from citewell_common.models.pace import PACE
from citewell_common.models.provider_errors import failure_for
from citewell_common.models.providers import model_client

_DEFAULT_TIMEOUT_SECONDS = 120
_DEFAULT_CONTEXT_TOKENS = 32_000
_CHARACTERS_A_TOKEN = 4

Listener = Callable[[str], None]


@dataclass(frozen=True)
class Prompt:
    instructions: str
    messages: Sequence[messages.ModelMessage]
    tools: Sequence[ToolDefinition] = ()
    schema: dict[str, Any] | None = None  # for the server to enforce, if it can


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str
    message: messages.ModelResponse
    usage: Usage

    @property
    def cut_short(self) -> bool:
        return self.message.finish_reason in ("length", "content_filter")


def from_user(parts: Iterable[str | bytes]) -> messages.ModelRequest:
    """A message made of texts and JPEG pictures."""
    content = [
        part if isinstance(part, str) else messages.BinaryContent(part, media_type="image/jpeg")
        for part in parts
    ]
    texts = [part for part in content if isinstance(part, str)]
    return messages.ModelRequest(
        [messages.UserPromptPart("\n\n".join(texts) if texts == content else content)]
    )


async def reply_to(model: Model, instructions: str, parts: Iterable[str | bytes]) -> Reply:
    return await chat(model, Prompt(instructions, [from_user(parts)]))


async def chat(
    model: Model, prompt: Prompt, on_text: Listener | None = None, on_reasoning: Listener | None = None
) -> Reply:
    """Passes on the reply piece by piece. Raises `ModelFailure`."""
    text, reasoning = _Pieces(on_text), _Pieces(on_reasoning)
    try:
        with PACE.replying():
            response = await _stream(model, prompt, text, reasoning)
    except (AgentRunError, UserError, httpx2.HTTPError) as error:
        raise failure_for(model, error) from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # the SDKs trust a reply's shape
        raise failure_for(model, UnexpectedModelBehavior(repr(error))) from error
    if response.finish_reason in (None, "error"):
        raise ModelFailure(model, "broke off its answer", retryable=True)
    if not str(text).strip() and not (prompt.tools and response.tool_calls):
        cause = f"gave no answer (it ended with {response.finish_reason!r})"
        raise ModelFailure(model, cause, retryable=response.finish_reason in ("stop", "tool_call"))
    if not response.usage.total_tokens:  # or no budget would ever run out
        response.usage.input_tokens = (
            _estimated_tokens(prompt.messages) + len(prompt.instructions) // _CHARACTERS_A_TOKEN
        )
        response.usage.output_tokens = _estimated_tokens([response])
    return Reply(str(text), str(reasoning), response, _usage(model, response))


async def context_tokens(model: Model) -> int:
    if model.context_tokens or model.base_url:  # another server may give a known model a smaller window
        return model.context_tokens or _DEFAULT_CONTEXT_TOKENS
    client = await model_client(model.provider, model.model, model.base_url, model.api_key)
    return client.context_window or _DEFAULT_CONTEXT_TOKENS


class _Pieces:
    def __init__(self, listener: Listener | None) -> None:
        self._listener = listener
        self._pieces: list[str] = []

    def __str__(self) -> str:
        return "".join(self._pieces)

    @property
    def begun(self) -> bool:
        return bool(self._pieces)

    def add(self, piece: str | None) -> None:
        if piece:
            self._pieces.append(piece.encode(errors="replace").decode())  # JSON can hold half a character
            if self._listener:
                self._listener(self._pieces[-1])


async def _stream(model: Model, prompt: Prompt, text: _Pieces, reasoning: _Pieces) -> messages.ModelResponse:
    if model.provider == PROVIDER_ONNX:
        raise ModelFailure(model, "is not a chat model", retryable=False)
    client = await model_client(model.provider, model.model, model.base_url, model.api_key)
    settings = ModelSettings(timeout=model.timeout_seconds or _DEFAULT_TIMEOUT_SECONDS)
    if model.max_output_tokens:
        settings["max_tokens"] = model.max_output_tokens
    if model.HasField("temperature"):
        settings["temperature"] = model.temperature
    parameters = ModelRequestParameters(
        function_tools=list(prompt.tools),
        instruction_parts=[messages.InstructionPart(prompt.instructions)] if prompt.instructions else None,
    )
    if prompt.schema and client.profile.get("supports_json_schema_output"):
        parameters.output_mode = "native"
        parameters.output_object = OutputObjectDefinition(prompt.schema, name="answer")
    async with model_request_stream(
        client, prompt.messages, model_settings=settings, model_request_parameters=parameters
    ) as stream:
        async for event in stream:
            match event:
                case (
                    messages.PartStartEvent(part=messages.TextPart(content=piece))
                    | messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=piece))
                ):
                    # The blank lines after a `<think>` block are no part of the answer.
                    text.add(piece.lstrip() if reasoning.begun and not text.begun else piece)
                case (
                    messages.PartStartEvent(part=messages.ThinkingPart(content=thought))
                    | messages.PartDeltaEvent(delta=messages.ThinkingPartDelta(content_delta=thought))
                ):
                    reasoning.add(thought)
    return stream.get()


def _estimated_tokens(said: Sequence[messages.ModelMessage]) -> int:
    contents = (
        getattr(part, "content", None) or getattr(part, "args", "") for each in said for part in each.parts
    )
    pieces = (piece for each in contents for piece in (each if isinstance(each, list) else [each]))
    return (
        1 + sum(len(str(piece)) for piece in pieces if isinstance(piece, str | dict)) // _CHARACTERS_A_TOKEN
    )


def _usage(model: Model, response: messages.ModelResponse) -> Usage:
    tokens = response.usage
    usage = Usage(
        input_tokens=tokens.input_tokens, output_tokens=tokens.output_tokens, total_tokens=tokens.total_tokens
    )
    if model.HasField("input_price") or model.HasField("output_price"):
        usage.cost = (usage.input_tokens * model.input_price + usage.output_tokens * model.output_price) / 1e6
    elif not model.base_url:
        with suppress(LookupError):
            usage.cost = float(response.cost().total_price)
    return usage

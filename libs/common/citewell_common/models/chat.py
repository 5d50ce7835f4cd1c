"""One streamed call to a chat model."""

import asyncio
import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic_ai import messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings, ThinkingLevel
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from citewell.v1 import models_pb2
from citewell.v1.models_pb2 import Model, ReasoningEffort
from citewell.v1.runs_pb2 import Usage
from citewell_common.models.failures import BadReply, ModelFailure, PromptTruncated
from citewell_common.models.http import closing_responses, timeout_seconds
from citewell_common.models.pace import PACE
from citewell_common.models.prices import usage_of
from citewell_common.models.provider_errors import is_schema_refusal, translating_errors
from citewell_common.models.providers import chat_client
from citewell_common.models.sizes import fractional_tokens, likely_tokens, texts_in
from citewell_common.models.truncation import Truncation, truncation_of, window_cut_to
from citewell_common.usage import add_usage, is_possible_count

_THINKING_BY_EFFORT: dict[ReasoningEffort.ValueType, ThinkingLevel] = {
    models_pb2.REASONING_EFFORT_NONE: False,
    models_pb2.REASONING_EFFORT_MINIMAL: "minimal",
    models_pb2.REASONING_EFFORT_LOW: "low",
    models_pb2.REASONING_EFFORT_MEDIUM: "medium",
    models_pb2.REASONING_EFFORT_HIGH: "high",
    models_pb2.REASONING_EFFORT_XHIGH: "xhigh",
}

Listener = Callable[[str], None]
StoppedAt = Literal["time", "tokens"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Allowance:
    """How long a reply may take, and how many tokens it may have, with its reasoning and tool calls."""

    seconds: float
    tokens: int


# For a caption, a query or a verdict. It leaves room for a slow model that reasons first.
SHORT_REPLY = Allowance(seconds=1800, tokens=16_000)


@dataclass(frozen=True)
class Prompt:
    instructions: str
    messages: Sequence[messages.ModelMessage]
    tools: Sequence[ToolDefinition] = ()
    schema: dict[str, Any] | None = None  # for the server to enforce, if it can

    @property
    def preamble(self) -> str:
        return "\n".join([self.instructions, *(tool.description or "" for tool in self.tools)])

    @property
    def text(self) -> str:
        """Return the words of the prompt, for estimates of its size."""
        return "\n".join([self.preamble, *texts_in(self.messages)])


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str
    message: messages.ModelResponse
    usage: Usage
    stopped_at: StoppedAt | None = None  # the part of its allowance that ran out
    prompt_in_doubt: bool = False  # the server counted too few tokens, for a reason that is not known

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
    """Return a whole reply to one message. Raises `ModelFailure`."""
    reply = await chat(model, Prompt(instructions, [from_user(parts)]))
    if reply.stopped_at:
        raise ModelFailure(model, f"was stopped at its limit on {reply.stopped_at}", retryable=False)
    return reply


async def chat(
    model: Model,
    prompt: Prompt,
    on_text: Listener | None = None,
    on_reasoning: Listener | None = None,
    allowance: Allowance = SHORT_REPLY,
) -> Reply:
    """Pass on the reply piece by piece, and stop it when the allowance is used up. Raises `ModelFailure`."""
    received = _Received(on_text, on_reasoning, allowance.tokens)
    try:
        with PACE.replying(), translating_errors(model):
            async with closing_responses(), asyncio.timeout(allowance.seconds):
                response = await _stream_with_schema_if_taken(model, prompt, received)
                if received.is_too_long:
                    return await _stopped(model, prompt, received)
                if response.finish_reason in (None, "error"):
                    raise ModelFailure(model, "broke off its answer", retryable=True)
                truncation, usage = await _check_truncation(model, prompt, response)
    except TimeoutError:
        return await _stopped(model, prompt, received)
    if not response.usage.total_tokens:  # or no budget would ever run out
        response.usage = _estimated_usage(prompt, received)
    add_usage(usage, await usage_of(model, response))
    if truncation is Truncation.CERTAIN:
        counted = response.usage.input_tokens
        raise PromptTruncated(model, usage, counted, window=window_cut_to(counted))
    if not str(received.text).strip() and not (prompt.tools and response.tool_calls):
        cause = f"gave no answer (it ended with {response.finish_reason!r})"
        raise BadReply(model, cause, retryable=response.finish_reason in ("stop", "tool_call"))
    in_doubt = truncation is Truncation.SUSPECTED
    return Reply(str(received.text), str(received.reasoning), response, usage, prompt_in_doubt=in_doubt)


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


class _Received:
    """What has arrived of a reply so far."""

    def __init__(self, on_text: Listener | None, on_reasoning: Listener | None, max_tokens: int) -> None:
        self.text = _Pieces(on_text)
        self.reasoning = _Pieces(on_reasoning)
        self._max_tokens = max_tokens
        self._tokens = 0.0

    @property
    def tokens(self) -> int:
        return math.ceil(self._tokens)

    @property
    def is_too_long(self) -> bool:
        return self.tokens > self._max_tokens

    def take(self, event: messages.ModelResponseStreamEvent) -> None:
        piece: str | None = None
        match event:
            case (
                messages.PartStartEvent(part=messages.TextPart(content=piece))
                | messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=piece))
            ):
                # The blank lines after a `<think>` block are no part of the answer.
                self.text.add(piece.lstrip() if self.reasoning.begun and not self.text.begun else piece)
            case (
                messages.PartStartEvent(part=messages.ThinkingPart(content=piece))
                | messages.PartDeltaEvent(delta=messages.ThinkingPartDelta(content_delta=piece))
            ):
                self.reasoning.add(piece)
            case messages.PartStartEvent(part=messages.ToolCallPart(tool_name=name, args=arguments)):
                piece = f"{name}{arguments or ''}"
            case messages.PartDeltaEvent(delta=messages.ToolCallPartDelta(args_delta=arguments)):
                piece = str(arguments or "")
        self._tokens += fractional_tokens(piece or "")


async def _stream_with_schema_if_taken(
    model: Model, prompt: Prompt, received: _Received
) -> messages.ModelResponse:
    """A server that can't enforce a schema is asked without it. The instructions still give it."""
    try:
        return await _stream(model, prompt, received)
    except ModelHTTPError as error:
        if not (prompt.schema and is_schema_refusal(error)):
            raise
    return await _stream(model, replace(prompt, schema=None), received)


async def _stream(
    model: Model, prompt: Prompt, received: _Received, extra_body: dict[str, Any] | None = None
) -> messages.ModelResponse:
    client = await chat_client(model)
    settings = ModelSettings(timeout=timeout_seconds(model))
    if extra_body:
        settings["extra_body"] = extra_body
    if model.max_output_tokens:
        settings["max_tokens"] = model.max_output_tokens
    if model.HasField("temperature"):
        settings["temperature"] = model.temperature
    if model.reasoning_effort:
        settings["thinking"] = _THINKING_BY_EFFORT[model.reasoning_effort]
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
            received.take(event)
            if received.is_too_long:
                break
    response = stream.get()
    _drop_impossible_usage(model, response)
    return response


def _drop_impossible_usage(model: Model, response: messages.ModelResponse) -> None:
    """Treat a count that can't be true as no count, so that it reaches no budget, quota or bill."""
    usage = response.usage
    counts = [usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens]
    if not all(map(is_possible_count, counts)) or not is_possible_count(usage.total_tokens):
        log.warning(
            "model %r reported %.30r input and %.30r output tokens, which can't be; an estimate is used",
            model.name,
            usage.input_tokens,
            usage.output_tokens,
        )
        response.usage = RequestUsage()


async def _check_truncation(
    model: Model, prompt: Prompt, response: messages.ModelResponse
) -> tuple[Truncation, Usage]:
    """Return whether the server dropped part of the prompt, and what it took to find that out."""
    if not model.base_url:  # the providers' own services refuse a prompt that is too long
        return Truncation.NONE, Usage()
    truncation = truncation_of(prompt.preamble, prompt.messages, response)
    if truncation is not Truncation.TO_BE_CHECKED:
        return truncation, Usage()
    # The oldest message is the first to be dropped, so a new one adds to the count only if all the rest fit.
    longer = replace(prompt, messages=[from_user(["Hello."]), *prompt.messages])
    unheard = _Received(None, None, SHORT_REPLY.tokens)
    recount = await _stream(model, longer, unheard, extra_body={"max_tokens": 1})
    was_dropped = 0 < recount.usage.input_tokens <= response.usage.input_tokens
    return Truncation.CERTAIN if was_dropped else Truncation.NONE, await usage_of(model, recount)


async def _stopped(model: Model, prompt: Prompt, received: _Received) -> Reply:
    """Return the text so far. Tool calls are left out, since their arguments may be incomplete."""
    limit: StoppedAt = "tokens" if received.is_too_long else "time"
    text = str(received.text)
    usage = _estimated_usage(prompt, received)
    response = messages.ModelResponse([messages.TextPart(text)], usage=usage, finish_reason="length")
    return Reply(text, str(received.reasoning), response, await usage_of(model, response), stopped_at=limit)


def _estimated_usage(prompt: Prompt, received: _Received) -> RequestUsage:
    return RequestUsage(input_tokens=likely_tokens(prompt.text), output_tokens=received.tokens)

"""One streamed call to a chat model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import httpx2
from pydantic_ai import messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import AgentRunError, UnexpectedModelBehavior
from pydantic_ai.settings import ModelSettings

from citewell.v1.models_pb2 import PROVIDER_ONNX, Model
from citewell.v1.runs_pb2 import SPEAKER_ASSISTANT, ChatMessage, Usage
from citewell_common.models.failures import ModelFailure, failure_for
from citewell_common.models.providers import model_client

_DEFAULT_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Reply:
    usage: Usage
    cut_short: bool  # by a limit on its length, or by the provider's filter


async def chat(
    model: Model, instructions: str, turns: Iterable[ChatMessage], on_text: Callable[[str], None]
) -> Reply:
    """Passes the answer to `on_text` piece by piece. Raises `ModelFailure`."""
    return await _stream(model, _messages(instructions, turns), on_text)


async def reply_to(model: Model, instructions: str, parts: Iterable[str | bytes]) -> str:
    """The whole reply to one message, made of texts and JPEG pictures."""
    content = [
        part if isinstance(part, str) else messages.BinaryContent(part, media_type="image/jpeg")
        for part in parts
    ]
    pieces: list[str] = []
    await _stream(
        model,
        [messages.ModelRequest([messages.UserPromptPart(content)], instructions=instructions or None)],
        pieces.append,
    )
    return "".join(pieces)


async def _stream(
    model: Model, conversation: list[messages.ModelMessage], on_text: Callable[[str], None]
) -> Reply:
    if model.provider == PROVIDER_ONNX:
        raise ModelFailure(model, "is not a chat model", retryable=False)
    client = await model_client(model.provider, model.model, model.base_url, model.api_key)
    settings = ModelSettings(timeout=model.timeout_seconds or _DEFAULT_TIMEOUT_SECONDS)
    if model.max_output_tokens:
        settings["max_tokens"] = model.max_output_tokens
    try:
        async with model_request_stream(client, conversation, model_settings=settings) as stream:
            async for event in stream:
                match event:
                    case (
                        messages.PartStartEvent(part=messages.TextPart(content=text))
                        | messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text))
                    ):
                        on_text(text.encode(errors="replace").decode())  # JSON can hold half a character
    except (AgentRunError, httpx2.HTTPError) as error:
        raise failure_for(model, error) from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # the SDKs trust a reply's shape
        raise failure_for(model, UnexpectedModelBehavior(repr(error))) from error
    response = stream.get()
    if response.finish_reason in (None, "error"):
        raise ModelFailure(model, "broke off its answer", retryable=True)
    if not response.text:
        cause = f"gave no answer (it ended with {response.finish_reason!r})"
        raise ModelFailure(model, cause, retryable=response.finish_reason == "stop")
    tokens = response.usage
    usage = Usage(
        input_tokens=tokens.input_tokens, output_tokens=tokens.output_tokens, total_tokens=tokens.total_tokens
    )
    return Reply(usage, cut_short=response.finish_reason in ("length", "content_filter"))


def _messages(instructions: str, turns: Iterable[ChatMessage]) -> list[messages.ModelMessage]:
    result: list[messages.ModelMessage] = []
    for turn in turns:
        if turn.speaker == SPEAKER_ASSISTANT:
            result.append(messages.ModelResponse([messages.TextPart(turn.text)]))
        else:
            prompt = messages.UserPromptPart(turn.text)
            result.append(messages.ModelRequest([prompt], instructions=instructions or None))
    return result

"""OpenAI's protocol as compatible servers speak it."""

from collections.abc import AsyncIterator

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse


class _CallsToldApartById(OpenAIStreamedResponse):
    """Some servers stream every tool call at index 0, so a new id is what begins a new call."""

    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        places: dict[tuple[int, str | None], int] = {}
        latest_id: dict[int, str] = {}
        async for chunk in super().validate_chunks():
            if chunk.system_fingerprint:  # it tells Ollama from other servers
                details = self.provider_details or {}
                self.provider_details = {**details, "system_fingerprint": chunk.system_fingerprint}
            for choice in chunk.choices or ():
                for piece in (choice.delta and choice.delta.tool_calls) or ():
                    # Others give each piece of a call a new id, but name the function only once.
                    if piece.id and piece.function and piece.function.name:
                        latest_id[piece.index] = piece.id
                    piece.index = places.setdefault((piece.index, latest_id.get(piece.index)), len(places))
            yield chunk


class CompatibleChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _CallsToldApartById

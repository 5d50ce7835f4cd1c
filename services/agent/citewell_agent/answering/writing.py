"""A model's answer while it is being written."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Self

from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import ChatMessage, TextDelta
from citewell_common.models.chat import Reply, chat

# Each delta costs three processes some work, so those after the first are joined for this long.
_JOIN_SECONDS = 0.04


class Writing:
    """The model is called at once, so other work can be done while it thinks."""

    def __init__(self, model: Model, instructions: str, turns: Iterable[ChatMessage]) -> None:
        self.text = ""
        self._unsent: list[str] = []
        self._news = asyncio.Event()
        self._call = asyncio.create_task(chat(model, instructions, turns, self._receive))
        self._call.add_done_callback(lambda _: self._news.set())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._call.cancel()

    async def deltas(self) -> AsyncIterator[TextDelta]:
        while self._unsent or not self._call.done():
            await self._news.wait()
            self._news.clear()
            piece, self._unsent = "".join(self._unsent), []
            if piece:
                delta = TextDelta(text=piece, offset=len(self.text))
                self.text += piece
                yield delta
                await asyncio.wait([self._call], timeout=_JOIN_SECONDS)

    def reply(self) -> Reply:
        """Once the deltas have ended. Raises `ModelFailure`."""
        return self._call.result()

    def _receive(self, piece: str) -> None:
        self._unsent.append(piece)
        self._news.set()

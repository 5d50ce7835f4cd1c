"""What other products' protocols share: lenient requests, and an answer whose text is never taken back."""

import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Self

from fastapi import Request, Response
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic import BaseModel, ValidationError

from citewell.errors import CitewellError, InvalidArgument
from citewell.pauses import check_outcome, run_in, takes_a_message, what_to_do
from citewell.transcript import Transcript
from citewell.v1.runs_pb2 import RUN_STATUS_WAITING, CreateRunRequest, Run, RunEvent
from citewell.v1.sources_pb2 import SOURCE_KIND_TOOL, Source
from citewell_gateway.api import Api
from citewell_gateway.sessions import Session

ANY_OBJECT = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}
}
_STREAM_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
KEEP_ALIVE = b": waiting to try again\n\n"  # a comment, which clients skip
_SILENT_START_SECONDS = 40  # longer than a question waits for a model, and shorter than proxies allow silence


class Body(BaseModel):
    """Fields that it doesn't know are ignored."""

    @classmethod
    def parse(cls, body: object) -> Self:
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            deepest = max(error.errors(), key=lambda each: len(each["loc"]))
            place = ".".join(str(part) for part in deepest["loc"] if "[" not in str(part)) or "the body"
            raise InvalidArgument(f"{place}: {deepest['msg']}") from None


@dataclass
class Answer:
    """Its fields follow the events. A run that waits for a person ends the text by saying what for."""

    run: Run
    _events: AsyncGenerator[RunEvent, None]
    sources: dict[int, Source] = field(default_factory=dict)
    finish_reason: str = "stop"

    @classmethod
    async def to(cls, api: Api, session: Session, request: Request, asked: CreateRunRequest) -> Self:
        asked.agent = session.caller.agent or asked.agent
        asked.idempotency_key = request.headers.get("Idempotency-Key", "")
        if not asked.agent:
            raise InvalidArgument("name an agent, or use a key that is limited to one")
        run = await api.create_run(session, asked)
        return cls(run, api.events_until_pause(session, run.id))

    async def pieces(self) -> AsyncGenerator[tuple[RunEvent, str], None]:
        """Each event with the text that it adds. It raises if the run fails or is cancelled."""
        transcript, has_text = Transcript(), False
        async with aclosing(self._events):
            async for event in self._events:
                self.sources |= {
                    each.number: each for each in event.sources.sources if each.kind != SOURCE_KIND_TOOL
                }
                if event.notice.code == "answer_cut_short":
                    self.finish_reason = "length"
                if event.HasField("run_waiting") or event.HasField("run_finished"):
                    self.run = run_in(event)
                    check_outcome(self.run)
                text = transcript.told(event)
                if event.run_waiting.status == RUN_STATUS_WAITING:
                    self.run.output = _waiting_for(self.run)
                    text = transcript.settle("\n\n" * has_text + self.run.output)
                has_text |= bool(text)
                yield event, text

    async def whole(self) -> Run:
        async for _ in self.pieces():
            pass
        return self.run


async def streamed(
    frames: AsyncGenerator[bytes, None], on_error: Callable[[CitewellError], Iterable[bytes]]
) -> Response:
    """It waits for the first frame, so that a model that is down can still give an error status."""
    deadline = time.monotonic() + _SILENT_START_SECONDS
    first = await anext(frames)
    while first == KEEP_ALIVE and time.monotonic() < deadline:
        first = await anext(frames)

    async def every_frame() -> AsyncIterator[bytes]:
        async with aclosing(frames):
            yield first
            try:
                async for frame in frames:
                    yield frame
            except CitewellError as error:
                for frame in on_error(error):
                    yield frame

    return EventSourceResponse(every_frame(), headers=_STREAM_HEADERS)


def sse(data: object, **fields: Any) -> bytes:
    return format_sse_event(data_str=data if isinstance(data, str) else json.dumps(data), **fields)


def _waiting_for(run: Run) -> str:
    return "\n\n".join(
        each.prompt
        if run.conversation_id and takes_a_message(each) and not each.choices
        else what_to_do(each)
        for each in run.approvals
    )

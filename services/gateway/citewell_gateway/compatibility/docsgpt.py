"""DocsGPT's routes for answers and search."""

import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from itertools import count
from pathlib import PurePosixPath
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, Json

from citewell.codec import from_json
from citewell.errors import CitewellError, InvalidArgument
from citewell.v1.options_pb2 import OPEN_TO_AGENT_KEYS
from citewell.v1.runs_pb2 import CreateRunRequest, RunEvent
from citewell.v1.search_pb2 import SearchRequest
from citewell_common.internal.v1.catalog_pb2 import GetLiveAgentRequest
from citewell_gateway.api import Api
from citewell_gateway.compatibility.answering import ANY_OBJECT, KEEP_ALIVE, Answer, Body, sse, streamed
from citewell_gateway.sessions import Proof, Session
from citewell_gateway.web.requests import json_body, session_of

ANSWER, STREAM, SEARCH = PATHS = "/api/answer", "/stream", "/api/search"
_PREVIEW_CHARACTERS = 100
_NODE_STATUSES = {"step_started": "running", "step_finished": "completed", "step_failed": "failed"}


class _Turn(BaseModel):
    prompt: str = ""
    response: str | None = None


class _Request(Body):
    question: str = Field(min_length=1)
    agent_id: str | None = None
    agent_type: Literal["classic", "react", "agentic", "research", "workflow", ""] | None = None
    conversation_id: str | None = None
    history: Json[list[_Turn]] | list[_Turn] | Literal[""] | None = None
    stream: bool | None = None
    chunks: int | None = None

    def as_request(self, session: Session) -> CreateRunRequest:
        turns = (turn for turn in self.history or () if turn.prompt or turn.response)
        said = [
            {"speaker": speaker, "text": text}
            for turn in turns
            for speaker, text in (("user", turn.prompt), ("assistant", turn.response or ""))
        ]
        mode = "classic" if self.agent_type == "react" else self.agent_type or None
        fields = {
            "agent": self.agent_id,
            "question": self.question,
            "mode": None if session.caller.agent else mode,
            "conversation_id": self.conversation_id or None,
            "history": {"messages": said} if said and not self.conversation_id else None,
        }
        return from_json(CreateRunRequest, fields)


def docsgpt_routes(api: Api) -> APIRouter:
    router = APIRouter(tags=["DocsGPT"])

    async def read(request: Request) -> tuple[Session, _Request]:
        body = await json_body(request)
        if isinstance(body, dict) and isinstance(key := body.get("api_key"), str) and key.isascii() and key:
            return await api.door.open_session(Proof(key), OPEN_TO_AGENT_KEYS), _Request.parse(body)
        return await session_of(request, api, OPEN_TO_AGENT_KEYS), _Request.parse(body)

    @router.post(ANSWER, operation_id="AnswerAsDocsGpt", openapi_extra=ANY_OBJECT)
    @router.post(STREAM, operation_id="StreamAsDocsGpt", openapi_extra=ANY_OBJECT)
    async def answer(request: Request) -> Response:
        """Asks an agent in DocsGPT's protocol."""
        session, body = await read(request)
        telling = _Telling(await Answer.to(api, session, request, body.as_request(session)))
        if not (body.stream or request.url.path == STREAM):
            return JSONResponse(await telling.whole())
        numbers = map(str, count())
        frames = (sse(frame, id=next(numbers)) if frame else KEEP_ALIVE async for frame in telling.frames())
        return await streamed(
            frames, lambda error: [sse({"type": "error", "error": str(error)}, id=next(numbers))]
        )

    @router.post(SEARCH, operation_id="SearchAsDocsGpt", openapi_extra=ANY_OBJECT)
    async def search(request: Request) -> Response:
        """Searches an agent's collections in DocsGPT's protocol."""
        session, body = await read(request)
        if not (name := session.caller.agent or body.agent_id):
            raise InvalidArgument("give agent_id, or use a key that is limited to an agent")
        agent = await api.catalog.GetLiveAgent(
            GetLiveAgentRequest(name=name), metadata=session.caller.credentials
        )
        if not agent.collections or body.chunks == 0:
            return JSONResponse([])
        wanted = {"collections": list(agent.collections), "query": body.question, "limit": body.chunks or 5}
        hits = (await api.search_readable(session, from_json(SearchRequest, wanted))).hits
        return JSONResponse([{"text": hit.text, "title": hit.title, "source": hit.document} for hit in hits])

    return router


def error_response(error: CitewellError) -> JSONResponse:
    """DocsGPT has two shapes, and this is both."""
    return JSONResponse({"success": False, "message": str(error), "error": str(error)}, error.http_code)


class _Telling:
    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._calls: dict[int, dict[str, Any]] = {}
        self._node_kinds: dict[int, str] = {}

    async def whole(self) -> dict[str, Any]:
        thought = "".join([frame.get("thought", "") async for frame in self.frames()])
        run = self._answer.run
        return {
            "answer": run.output,
            "conversation_id": run.conversation_id or None,
            "sources": self._sources(),
            "thought": thought,
            "tool_calls": list(self._calls.values()),
        }

    async def frames(self) -> AsyncGenerator[dict[str, Any], None]:
        run_id, conversation = self._answer.run.id, self._answer.run.conversation_id or None
        yield {
            "type": "message_id",
            "message_id": run_id,
            "conversation_id": conversation,
            "request_id": run_id,
        }
        async with aclosing(self._answer.pieces()) as pieces:
            async for event, text in pieces:
                for frame in [{"type": "answer", "answer": text}] if text else self._progress(event):
                    yield frame
        yield {"type": "source", "source": self._sources()}
        yield {"type": "tool_calls", "tool_calls": list(self._calls.values())}
        yield {"type": "id", "id": conversation}
        yield {"type": "end"}

    def _progress(self, event: RunEvent) -> Iterator[dict[str, Any]]:
        if event.step_failed.will_retry:
            yield {}  # the protocol has no frame for a wait, so this only keeps the connection open
        elif thought := event.reasoning_delta.text:
            yield {"type": "thought", "thought": thought}
        elif name := event.tool_called.name:
            call = {"tool_name": name, "call_id": str(event.step), "action_name": name, "status": "pending"}
            self._calls[event.step] = call | {"arguments": _arguments(event.tool_called.arguments)}
            yield {"type": "tool_call", "data": self._calls[event.step]}
        elif event.HasField("tool_finished"):
            status, what = ("error", "error") if event.tool_finished.failed else ("completed", "result")
            self._calls[event.step] |= {"status": status, what: event.tool_finished.result}
            yield {"type": "tool_call", "data": self._calls[event.step]}
        elif event.node and event.type in _NODE_STATUSES:
            kind = self._node_kinds.setdefault(event.step, event.step_started.node_kind)
            node = {"node_id": event.node, "node_type": kind, "node_title": event.node}
            yield {"type": "workflow_step", **node, "status": _NODE_STATUSES[event.type]}

    def _sources(self) -> list[dict[str, Any]]:
        return [
            {
                "text": f"{source.text[:_PREVIEW_CHARACTERS].strip()}...",
                "title": source.title,
                "source": source.document,
                "filename": PurePosixPath(source.document).name,
                "source_id": source.collection,
                "chunk_key": source.source_hash,
            }
            for _, source in sorted(self._answer.sources.items())
        ]


def _arguments(text: str) -> object:
    try:
        return json.loads(text)
    except (RecursionError, ValueError):  # they were cut short, or the model wrote no JSON
        return text

"""`/v1/chat/completions` and `/v1/models`, where a model is an agent."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from citewell.errors import CitewellError, NotFound
from citewell.v1.agents_pb2 import Agent, GetAgentRequest, ListAgentsRequest
from citewell.v1.options_pb2 import OPEN_TO_AGENT_KEYS
from citewell.values import packed
from citewell_gateway.api import Api
from citewell_gateway.compatibility.answering import ANY_OBJECT, KEEP_ALIVE, Answer, sse, streamed
from citewell_gateway.compatibility.chats import Chat, chunk, completion, proof_of, usage_of
from citewell_gateway.web.requests import json_body, session_of


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: dict[str, Any] = Field(default_factory=dict)


class _Request(Chat):
    """Other fields, such as `temperature` and `tools`, are ignored: the agent decides how it answers."""

    stream_options: _StreamOptions | None = None
    response_format: _ResponseFormat | None = None
    n: Literal[1] | None = None


def openai_routes(api: Api) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["OpenAI"])

    @router.post("/chat/completions", operation_id="CreateChatCompletion", openapi_extra=ANY_OBJECT)
    async def complete(request: Request) -> Response:
        """Asks the agent that `model` names, in OpenAI's protocol. The reply also has `citations`."""
        session = await session_of(request, api, OPEN_TO_AGENT_KEYS)
        chat = _Request.parse(await json_body(request))
        asked = await chat.as_request(api, session)
        if (wanted := chat.response_format) and wanted.type != "text":
            asked.output_schema.CopyFrom(packed(wanted.json_schema.get("schema", {"type": "object"})))
        answer = await Answer.to(api, session, request, asked)
        if not chat.stream:
            return JSONResponse(completion(await answer.whole(), answer.finish_reason))
        with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
        return await streamed(_chunks(answer, with_usage), lambda error: [sse(_error_body(error))])

    @router.get("/models", operation_id="ListOpenAIModels")
    async def list_models(request: Request) -> Response:
        """Lists the agents that the caller may ask."""
        session = await session_of(request, api, OPEN_TO_AGENT_KEYS)
        if name := session.caller.agent:
            agents = [await api.call(session, "GetAgent", GetAgentRequest(name=name))]
        else:
            agents = await api.list_all(session, "ListAgents", ListAgentsRequest())
        return JSONResponse({"object": "list", "data": list(map(_as_model, agents))})

    @router.get("/models/{name}", operation_id="GetOpenAIModel")
    async def get_model(request: Request, name: str) -> Response:
        """Gets an agent as a model."""
        session = await session_of(request, api, OPEN_TO_AGENT_KEYS)
        if session.caller.agent.casefold() not in ("", name.casefold()):
            raise NotFound(f"agent {name[:300]!r} was not found")
        return JSONResponse(_as_model(await api.call(session, "GetAgent", GetAgentRequest(name=name))))

    return router


def error_response(error: CitewellError) -> JSONResponse:
    # A failed run has had its retries. OpenAI's clients would start it twice more.
    headers = {} if error.retry_after_seconds else {"x-should-retry": "false"}
    return JSONResponse(_error_body(error), error.http_code, headers)


def _error_body(error: CitewellError) -> dict[str, Any]:
    kind = "invalid_request_error" if error.http_code < 500 else "server_error"
    return {"error": {"message": str(error), "type": kind, "param": None, "code": error.status_name()}}


def _as_model(agent: Agent) -> dict[str, Any]:
    return {
        "id": agent.name,
        "object": "model",
        "created": agent.create_time.seconds,
        "owned_by": agent.owner,
    }


async def _chunks(answer: Answer, with_usage: bool) -> AsyncGenerator[bytes, None]:
    opening = {"role": "assistant"}
    async with aclosing(answer.pieces()) as pieces:
        async for event, text in pieces:
            if text or event.reasoning_delta.text:
                delta = {"content": text} if text else {"reasoning_content": event.reasoning_delta.text}
                yield sse(chunk(answer.run, opening | delta))
                opening = {}
            elif event.step_failed.will_retry:
                yield KEEP_ALIVE
    yield sse(chunk(answer.run, opening, answer.finish_reason) | proof_of(answer.run))
    if with_usage:
        yield sse(chunk(answer.run, None) | usage_of(answer.run))
    yield sse("[DONE]")

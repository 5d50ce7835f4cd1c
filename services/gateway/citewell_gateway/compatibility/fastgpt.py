"""FastGPT's chat route, which is OpenAI's with a stored conversation and, with `detail`, named events."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from hashlib import sha256
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from citewell.errors import CitewellError
from citewell.v1.options_pb2 import OPEN_TO_AGENT_KEYS
from citewell_gateway.api import Api
from citewell_gateway.compatibility.answering import ANY_OBJECT, KEEP_ALIVE, Answer, sse, streamed
from citewell_gateway.compatibility.chats import Chat, chunk, completion
from citewell_gateway.web.requests import json_body, session_of

PATH = "/api/v1/chat/completions"


class _Request(Chat):
    chat_id: str | None = Field(None, alias="chatId", coerce_numbers_to_str=True)
    custom_uid: str | None = Field(None, alias="customUid", coerce_numbers_to_str=True)
    detail: bool | None = None


def fastgpt_routes(api: Api) -> APIRouter:
    router = APIRouter(tags=["FastGPT"])

    @router.post(PATH, operation_id="CreateFastGptCompletion", openapi_extra=ANY_OBJECT)
    async def complete(request: Request) -> Response:
        """Asks an agent in FastGPT's protocol. With a `chatId`, only the last message is read."""
        session = await session_of(request, api, OPEN_TO_AGENT_KEYS)
        chat = _Request.parse(await json_body(request))
        asked = await chat.as_request(api, session, with_history=not chat.chat_id)
        if chat.chat_id:
            asked.conversation_key = sha256(
                json.dumps([chat.custom_uid or None, chat.chat_id]).encode()
            ).hexdigest()
        answer = await Answer.to(api, session, request, asked)
        if chat.stream:
            return await streamed(
                _events(answer, bool(chat.detail)), lambda error: [sse(_error_body(error), event="error")]
            )
        reply = completion(await answer.whole(), answer.finish_reason)
        return JSONResponse(
            reply | ({"responseData": _modules(answer), "newVariables": {}} if chat.detail else {})
        )

    return router


def error_response(error: CitewellError) -> JSONResponse:
    return JSONResponse(_error_body(error), error.http_code)


def _error_body(error: CitewellError) -> dict[str, Any]:
    return {"code": error.http_code, "statusText": error.status_name(), "message": str(error), "data": None}


async def _events(answer: Answer, in_detail: bool) -> AsyncGenerator[bytes, None]:
    said = partial(sse, event="answer" if in_detail else None)
    async with aclosing(answer.pieces()) as pieces:
        async for event, text in pieces:
            if text or event.reasoning_delta.text:
                delta = {"content": text} if text else {"reasoning_content": event.reasoning_delta.text}
                yield said(chunk(answer.run, {"role": "assistant", **delta}))
            elif event.step_failed.will_retry:
                yield KEEP_ALIVE
            elif in_detail and (
                name := event.tool_called.name or event.node * event.HasField("step_started")
            ):
                yield sse({"status": "running", "name": name}, event="flowNodeStatus")
    yield said(chunk(answer.run, {}, answer.finish_reason))
    yield said("[DONE]")
    if in_detail:
        yield sse(_modules(answer), event="flowResponses")


def _modules(answer: Answer) -> list[dict[str, Any]]:
    """The run, as the two nodes of FastGPT's simplest application."""
    run = answer.run
    quotes = [
        {
            "id": each.source_hash,
            "q": each.text,
            "a": "",
            "datasetId": each.collection,
            "sourceName": each.document,
        }
        for _, each in sorted(answer.sources.items())
    ]
    search = {
        "moduleName": "Search",
        "moduleType": "datasetSearchNode",
        "query": run.question,
        "quoteList": quotes,
    }
    chat = {
        "moduleName": run.agent,
        "moduleType": "chatNode",
        "query": run.question,
        "tokens": run.usage.total_tokens,
    }
    return [*[search] * bool(quotes), chat]

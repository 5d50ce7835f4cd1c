"""Search, and the published agents and workflows that a caller may run, as MCP's tools."""

import hashlib
import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import count
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from citewell.codec import from_json, to_json
from citewell.errors import CitewellError, NotFound
from citewell.pauses import run_in, what_to_do
from citewell.v1.collections_pb2 import ListCollectionsRequest
from citewell.v1.roles_pb2 import PERMISSION_READ, PERMISSION_RUN
from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, RUN_STATUS_WAITING, CreateRunRequest
from citewell.v1.search_pb2 import SearchRequest
from citewell.values import unpacked
from citewell_common.internal.v1.catalog_pb2 import ListPublishedRequest, Published
from citewell_common.internal.v1.context_pb2 import BuildContextResponse
from citewell_common.rpc.wire import MAX_REQUEST_BYTES
from citewell_common.schemas import mismatch
from citewell_gateway.api import Api
from citewell_gateway.sessions import Session

_VERSION = version("citewell")
_INSTRUCTIONS = "Citewell has the company's documents. Search them, or ask an agent for a cited answer."
_LONGEST_NAME = 64  # that models' APIs take
_TEXT = {"type": "string"}
_FILTER = {
    "paths": {"type": "array", "items": _TEXT, "description": "Only documents at or below one of these."},
    "metadata": {
        "type": "object",
        "additionalProperties": _TEXT,
        "description": "Only documents that have all of this metadata.",
    },
    "modified_after": _TEXT
    | {"description": "Only documents modified on or after a date such as 2030-01-31."},
    "modified_before": _TEXT | {"description": "Only documents modified before this date."},
}
_SEARCH = {
    "query": _TEXT,
    "collections": {"type": "array", "items": _TEXT, "description": "By default, all that you may read."},
    "limit": {
        "type": "integer",
        "minimum": 1,
        "maximum": 200,
        "description": "By default, the relevant passages that fit in about 8,000 tokens.",
    },
    **_FILTER,
}
_QUESTION = {
    "question": _TEXT,
    "conversation_id": _TEXT | {"description": "Of an earlier answer, to follow it up."},
    **_FILTER,
}
_OF_A_RUN = (
    "id",
    "status",
    "output",
    "structured_output",
    "citations",
    "evidence",
    "conversation_id",
    "error",
)
_OF_A_HIT = ("collection", "document", "title", "page", "text", "score", "modified_time", "metadata")

Context = ServerRequestContext[Any]


def transport_for(api: Api, session: Session) -> StreamableHTTPSessionManager:
    tools = _Tools(api, session)
    server = Server(
        "citewell",
        version=_VERSION,
        instructions=_INSTRUCTIONS,
        get_tool_input_schema=lambda _: None,
        on_list_tools=tools.list,
        on_call_tool=tools.call,
    )
    return StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=MAX_REQUEST_BYTES)


@dataclass(frozen=True)
class _Offer:
    tool: types.Tool
    perform: Callable[[Context, dict[str, Any]], Awaitable[types.CallToolResult]]


@dataclass(frozen=True)
class _Tools:
    api: Api
    session: Session

    async def list(
        self, context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[offer.tool for offer in (await self._offers()).values()])

    async def call(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = params.arguments or {}
        try:
            if not (offer := (await self._offers()).get(params.name)):
                raise NotFound(f"there is no tool {params.name[:100]!r}")
            if problem := mismatch(offer.tool.input_schema, arguments):
                return _result(f"the arguments don't fit: {problem}", is_error=True)
            return await offer.perform(context, arguments)
        except CitewellError as error:
            return _result(str(error), is_error=True)

    async def _offers(self) -> dict[str, _Offer]:
        caller, offers = self.session.caller, []
        if caller.may(PERMISSION_READ) and not caller.agent:
            about = "Find passages in the company's documents, by their words and their meaning."
            offers.append(_Offer(_tool("search", about, _object(_SEARCH), read_only=True), self._search))
        if caller.may(PERMISSION_RUN):
            listed = await self.api.catalog.ListPublished(ListPublishedRequest(), metadata=caller.credentials)
            usable = (
                each for each in listed.published if caller.agent.casefold() in ("", each.agent.casefold())
            )
            offers += sorted(map(self._offer_of, usable), key=lambda offer: offer.tool.name)
            about = "Get the result of a run that was waiting for a person."
            offers.append(
                _Offer(_tool("get_run", about, _object({"run_id": _TEXT}), read_only=True), self._get_run)
            )
        return {offer.tool.name: offer for offer in offers}

    def _offer_of(self, published: Published) -> _Offer:
        if published.agent:
            about = f"Ask the agent {published.agent}. {published.description}"
            tool = _tool(f"ask_{published.agent}", about, _object(_QUESTION))
        else:
            about = f"Run the workflow {published.workflow}. {published.description}"
            tool = _tool(f"run_{published.workflow}", about, unpacked(published.inputs))
        return _Offer(tool, partial(self._run, published))

    async def _search(self, context: Context, arguments: dict[str, Any]) -> types.CallToolResult:
        request = from_json(SearchRequest, arguments)
        if request.collections:
            await self.api.check_readable(self.session, request.collections)
        else:
            every = await self.api.list_all(self.session, "ListCollections", ListCollectionsRequest())
            request.collections.extend(each.name for each in every)
        found = BuildContextResponse()
        if request.collections:
            found = await self.api.build_context(self.session, request)
        hits = [{name: hit[name] for name in _OF_A_HIT} for hit in map(to_json, found.hits)]
        text = found.text or "Nothing was found."
        if found.filter_matches_nothing:
            text = "No document that you may read matches the filter."
        if found.degraded:
            text += "\n\nAn index is unavailable, so the search may have missed something."
        return _result(text, {"hits": hits, "degraded": found.degraded})

    async def _run(
        self, published: Published, context: Context, arguments: dict[str, Any]
    ) -> types.CallToolResult:
        fields = (
            {"agent": published.agent, **arguments}
            if published.agent
            else {"workflow": published.workflow, "inputs": arguments}
        )
        run = await self.api.create_run(self.session, from_json(CreateRunRequest, fields))
        return await self._get_run(context, {"run_id": run.id})

    async def _get_run(self, context: Context, arguments: dict[str, Any]) -> types.CallToolResult:
        async with aclosing(self.api.events_until_pause(self.session, arguments["run_id"])) as events:
            progress = count(1)  # the protocol wants it to grow, and it keeps a client from giving up
            async for event in events:
                if event.HasField("step_started"):
                    await context.session.report_progress(next(progress), message=event.node or None)
                elif event.step_failed.will_retry:
                    message = f"Waiting to try again: {event.step_failed.error}"
                    await context.session.report_progress(next(progress), message=message)
        run = run_in(event)
        if run.status == RUN_STATUS_WAITING:
            text = "\n\n".join([f"Run {run.id} waits for a person.", *map(what_to_do, run.approvals)])
        else:
            sources = [f"[{each.number}] {each.document}" for each in run.citations]
            text = "\n".join(
                [run.error or run.output or run.structured_output.text, *[""] * bool(sources), *sources]
            )
        shown = to_json(run)
        is_error = run.status not in (RUN_STATUS_SUCCEEDED, RUN_STATUS_WAITING)
        return _result(text or shown["status"], {name: shown[name] for name in _OF_A_RUN}, is_error=is_error)


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    """Its first property is required."""
    required = [next(iter(properties))]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _tool(name: str, description: str, schema: dict[str, Any], *, read_only: bool = False) -> types.Tool:
    if (plain := re.sub(r"[^A-Za-z0-9_-]", "_", name)) != name or len(name) > _LONGEST_NAME:
        plain = f"{plain[: _LONGEST_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    hints = types.ToolAnnotations(read_only_hint=read_only)
    return types.Tool(name=plain, description=description.strip(), input_schema=schema, annotations=hints)


def _result(
    text: str, value: dict[str, Any] | None = None, *, is_error: bool = False
) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=value, is_error=is_error
    )

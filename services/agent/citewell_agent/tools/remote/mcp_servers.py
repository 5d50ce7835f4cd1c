"""The tools of MCP servers. A connection serves one caller only."""

import asyncio
import json
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any, TextIO, cast

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client import Transport
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from citewell.v1.tools_pb2 import AUTH_TYPE_OAUTH
from citewell_agent.settings import McpCommand
from citewell_agent.tools.parameters import parameters_from
from citewell_agent.tools.remote.access import Access, NeedsAuthorization, Operation, chosen, hidden
from citewell_agent.tools.remote.oauth import OAuth
from citewell_agent.tools.remote.pool import Pool
from citewell_common.egress import EgressPolicy, egress_client
from citewell_common.transient import (
    is_transient_connection_error,
    is_transient_status,
    retry_after_in,
    transient,
)
from citewell_common.web import FROM_A_PROXY, CallFailure, Unanswered, Unreached

_MAX_PAGES = 50
_SPEAKS_ONLY_SSE = (400, 404, 405)  # as the specification has clients tell
_SILENCE_SECONDS = 1800  # a Tool's own timeout is what ends a call
_TURNED_AWAY = (408, 429, 502, 503, 504)  # a server may send a tool's own error with 500


class _TurnedAway(httpx2.RequestError):
    """The SDK hides the status of a reply, but passes on an error of this kind as a cause."""

    def __init__(self, response: httpx2.Response) -> None:
        message = f"its server answered HTTP {response.status_code}"
        super().__init__(message)
        failure = CallFailure(message)
        if response.status_code in FROM_A_PROXY:
            failure = Unanswered(message)
        self.failure = transient(failure, retry_after_in(response.headers))


class McpBackend:
    def __init__(self, policy: EgressPolicy, oauth: OAuth, commands: Mapping[str, McpCommand]) -> None:
        self._policy = policy
        self._oauth = oauth
        self._commands = commands
        self._about = types.Implementation(name="citewell", version=version("citewell"))
        self.pool = Pool(self._connect, Client.list_tools)

    async def operations(self, access: Access) -> Sequence[Operation]:
        tools: dict[str, types.Tool] = {}
        async with self._client(access) as client:
            cursor = None
            for _ in range(_MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    break
        # A server's own word that a tool only reads is not to be trusted.
        return [
            Operation(
                name,
                tools[name].description or "",
                parameters_from(tools[name].input_schema),
                read_only=False,
            )
            for name in chosen(access.tool.mcp.operations, list(tools))
        ]

    async def call(self, access: Access, operation: str, arguments: Mapping[str, Any], key: str) -> str:
        if operation not in (access.tool.mcp.operations or [operation]):
            raise CallFailure(f"it no longer has the operation {operation!r}")
        async with self._client(access) as client:
            try:
                result = await client.call_tool(
                    operation, dict(arguments), meta=cast(Any, {"citewell/idempotency-key": key})
                )
            except ConnectionClosedError as error:
                if isinstance(error.__cause__, _TurnedAway):
                    raise error.__cause__.failure from None
                raise transient(Unanswered("the connection closed; the call may have taken effect")) from None
        text = "\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if access.tool.auth.type == AUTH_TYPE_OAUTH:
            with suppress(OAuthError):
                text = hidden(await self._oauth.auth(access).get_access_token(), text)
        if result.is_error:
            raise CallFailure(text or "it gave no reason")
        return text or "Done."

    @asynccontextmanager
    async def _client(self, access: Access) -> AsyncIterator[Client]:
        is_connected = False
        try:
            async with self.pool.connection(access) as client:
                is_connected = True
                yield client
        except Exception as error:  # noqa: BLE001 - the SDK passes on those of httpx, anyio and the system
            cause = _first_of(error)
            if isinstance(cause, AuthorizationRequiredError):
                raise NeedsAuthorization(access.tool.name, await self._oauth.link(access, cause)) from None
            failure = _as_failure(cause, is_remote=not access.tool.mcp.command)
            if not is_connected:
                failure = transient(
                    Unreached(str(failure)), failure.retry_after_seconds, when=failure.is_transient
                )
            raise failure from None

    @asynccontextmanager
    async def _connect(self, access: Access) -> AsyncIterator[Client]:
        async with AsyncExitStack() as stack:
            async with asyncio.timeout(access.seconds):
                if access.tool.mcp.command:
                    client = await stack.enter_async_context(self._over(self._process(access)))
                else:
                    client = await self._over_http(access, stack)
            yield client

    async def _over_http(self, access: Access, stack: AsyncExitStack) -> Client:
        url, statuses = access.tool.mcp.url, [0]

        async def note(response: httpx2.Response) -> None:
            statuses[0] = response.status_code
            if response.status_code in _TURNED_AWAY and response.request.method == "POST":
                raise _TurnedAway(response)

        def http_client(*_: object, **__: object) -> httpx2.AsyncClient:
            client = egress_client(self._policy)
            client.auth = self._oauth.auth(access) if access.tool.auth.type == AUTH_TYPE_OAUTH else access
            client.timeout = httpx2.Timeout(15, read=_SILENCE_SECONDS)
            client.event_hooks["response"].append(note)
            return client

        http = await stack.enter_async_context(http_client())
        for transport in (
            streamable_http_client(url, http_client=http, keep_open_on_network_error=True),
            sse_client(url, httpx_client_factory=http_client, sse_read_timeout=_SILENCE_SECONDS),
        ):
            try:
                return await stack.enter_async_context(self._over(transport))
            except Exception as error:
                if statuses[0] < 400 or not isinstance(_first_of(error), MCPError | httpx2.HTTPStatusError):
                    raise
                if statuses[0] not in _SPEAKS_ONLY_SSE:
                    break
        if is_transient_status(statuses[0]):
            raise transient(CallFailure(f"its server answered HTTP {statuses[0]}"))
        advice = "check its `auth`" if statuses[0] in (401, 403) else "check its `url`"
        raise CallFailure(f"its server answered HTTP {statuses[0]}; {advice}")

    def _process(self, access: Access) -> Transport:
        listed = self._commands.get(access.tool.mcp.command)
        if listed is None:
            raise CallFailure(f"its command {access.tool.mcp.command!r} is not in CITEWELL_MCP_COMMANDS")
        program, *arguments = listed.command
        secret = {listed.secret_variable: access.secret} if listed.secret_variable and access.secret else {}
        process = StdioServerParameters(command=program, args=arguments, env=listed.env | secret)
        return stdio_client(process, errlog=cast(TextIO, subprocess.DEVNULL))  # it may print its secret

    def _over(self, transport: Transport) -> Client:
        return Client(transport, client_info=self._about, cache=None, validate_tool_results=False)


def _as_failure(cause: BaseException, *, is_remote: bool) -> CallFailure:
    if isinstance(cause, CallFailure):
        return cause
    if isinstance(cause, _TurnedAway):
        return cause.failure
    failure = CallFailure(str(cause) or f"its server could not be reached ({type(cause).__name__})")
    return transient(failure, when=is_remote and is_transient_connection_error(cause))


def _first_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.__cause__ if isinstance(error, ConnectionClosedError) and error.__cause__ else error


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"(content of the type {block.type})"

"""What is checked when a Tool is saved. No server is called."""

import asyncio
import re
from collections.abc import Collection

from citewell.errors import InvalidArgument
from citewell.v1.tools_pb2 import AUTH_TYPE_API_KEY, AUTH_TYPE_BASIC, AUTH_TYPE_OAUTH, Tool
from citewell.values import unpacked
from citewell_agent.tools.remote.endpoints import PLACEHOLDER
from citewell_agent.tools.remote.http import endpoint_of
from citewell_agent.tools.remote.openapi import endpoints_in
from citewell_common.egress import parsed_url
from citewell_common.schemas import validator_for
from citewell_common.web import CallFailure, fits_a_header, is_header_name


async def check_tool(tool: Tool, commands: Collection[str]) -> None:
    urls = {
        "openapi.url": tool.openapi.url,
        "openapi.base_url": tool.openapi.base_url,
        "mcp.url": tool.mcp.url,
        "auth.issuer": tool.auth.issuer,
    }
    for name, url in urls.items():
        if url and parsed_url(url, name) and PLACEHOLDER.search(url):
            raise InvalidArgument(f"{name} can't have placeholders")
    if tool.HasField("http"):
        _check_http(tool)
    if tool.openapi.HasField("document"):
        try:
            await asyncio.to_thread(endpoints_in, tool.openapi.document.text, tool.openapi)
        except CallFailure as error:
            raise InvalidArgument(f"tool {tool.name!r} can't be used: {error}") from None
    if tool.HasField("mcp") and not tool.mcp.url and tool.mcp.command not in commands:
        listed = ", ".join(commands) or "none"
        raise InvalidArgument(
            f"mcp.command must be one that CITEWELL_MCP_COMMANDS lists, and it lists {listed}"
        )
    if tool.HasField("auth") and tool.HasField("workflow"):
        raise InvalidArgument("auth is not for a workflow")
    if tool.HasField("auth"):
        _check_auth(tool)


def _check_http(tool: Tool) -> None:
    http = tool.http
    if re.match(r"[^/]*//[^/?]*[{}]", http.url):
        raise InvalidArgument("http.url can have placeholders only in its path and query")
    parsed_url(http.url, "http.url")
    if http.HasField("parameters"):
        schema = unpacked(http.parameters)
        validator_for(schema, "http.parameters")
        if schema.get("type", "object") != "object":
            raise InvalidArgument("http.parameters must have the type object")
    known = endpoint_of(tool).parameters["properties"]
    if unknown := [name for name in PLACEHOLDER.findall(http.url) if name not in known]:
        raise InvalidArgument(f"http.url has {{{unknown[0]}}}, which is not among http.parameters")
    for name, value in http.headers.items():
        if not (is_header_name(name) and fits_a_header(value)):
            raise InvalidArgument(f"http.headers has {name[:100]!r}, whose name or value can't be sent")


def _check_auth(tool: Tool) -> None:
    auth = tool.auth
    belongs_to = {
        "header": AUTH_TYPE_API_KEY,
        "query": AUTH_TYPE_API_KEY,
        "username": AUTH_TYPE_BASIC,
        **dict.fromkeys(("client_id", "issuer", "scopes"), AUTH_TYPE_OAUTH),
    }
    for field, _ in auth.ListFields():
        if belongs_to.get(field.name, auth.type) != auth.type:
            raise InvalidArgument(f"auth.{field.name} is not for this type of auth")
    if auth.type == AUTH_TYPE_OAUTH:
        if not tool.mcp.url:
            raise InvalidArgument("oauth is for MCP servers that have a url")
        if bool(auth.client_id) != bool(auth.issuer):
            raise InvalidArgument("auth.client_id and auth.issuer go together")
    elif not tool.has_secret and auth.type != AUTH_TYPE_BASIC:
        raise InvalidArgument("auth.secret is required")
    if auth.type != AUTH_TYPE_BASIC and not fits_a_header(auth.secret):
        raise InvalidArgument("auth.secret has characters that can't be sent in a header; copy it again")
    if auth.HasField("header") and not is_header_name(auth.header):
        raise InvalidArgument("auth.header is not the name of a header")

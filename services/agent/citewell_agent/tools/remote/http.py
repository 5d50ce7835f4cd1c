"""Tools that make HTTP requests: one that is written out, or those of an OpenAPI document."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

import httpx2
from async_lru import alru_cache

from citewell.v1.tools_pb2 import Tool
from citewell.values import unpacked
from citewell_agent.tools.parameters import parameters_from
from citewell_agent.tools.remote.access import Access
from citewell_agent.tools.remote.endpoints import Endpoint
from citewell_agent.tools.remote.openapi import endpoints_in
from citewell_common.text import STORED_CHARACTERS
from citewell_common.transient import transient
from citewell_common.web import SAFE_METHODS, CallFailure, Unreached, Web, same_origin

_MAX_DOCUMENT_CHARACTERS = 20_000_000
_DOCUMENT_SECONDS = 60  # for which a fetched one is reused


def endpoint_of(tool: Tool) -> Endpoint:
    http = tool.http
    return Endpoint(
        name=tool.name,
        description=tool.description,
        parameters=parameters_from(unpacked(http.parameters)),
        read_only=http.method in SAFE_METHODS,
        method=http.method,
        url=http.url,
        fixed_headers=dict(http.headers),
        body_type="" if http.method in (*SAFE_METHODS, "DELETE") else "application/json",
    )


class HttpBackend:
    def __init__(self, web: Web) -> None:
        self._web = web
        self._described = alru_cache(maxsize=64, ttl=_DOCUMENT_SECONDS)(self._read_document)

    async def operations(self, access: Access) -> Sequence[Endpoint]:
        if access.tool.HasField("http"):
            return [endpoint_of(access.tool)]
        return await self._described(replace(access, caller_id=UUID(int=0)))  # it is the same for everyone

    async def call(self, access: Access, operation: str, arguments: Mapping[str, Any], key: str) -> str:
        for endpoint in await self.operations(access):
            if endpoint.name == operation:
                reply = await self._web.send(endpoint.request(arguments, key), access, STORED_CHARACTERS)
                return reply.text or reply.status
        raise CallFailure(f"it no longer has the operation {operation!r}")

    async def _read_document(self, access: Access) -> list[Endpoint]:
        openapi = access.tool.openapi
        text = openapi.document.text
        if openapi.url:
            request = httpx2.Request("GET", openapi.url, headers={"User-Agent": "Citewell"})
            auth = access if same_origin(request.url, httpx2.URL(openapi.base_url)) else None
            try:
                async with asyncio.timeout(access.seconds):
                    text = (await self._web.send(request, auth, _MAX_DOCUMENT_CHARACTERS)).text
            except CallFailure as error:
                hint = " (its credentials go only to the origin of `base_url`)" * bool(
                    access.secret and not auth
                )
                failure = Unreached(f"its document can't be fetched{hint}: {error}")
                raise transient(failure, error.retry_after_seconds, when=error.is_transient) from None
            if len(text) > _MAX_DOCUMENT_CHARACTERS:
                raise CallFailure(f"its document is longer than {_MAX_DOCUMENT_CHARACTERS:,} characters")
        return await asyncio.to_thread(endpoints_in, text, openapi)

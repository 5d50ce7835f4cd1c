"""Requests to a source, which wait out its rate limits and its passing trouble."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from citewell.errors import PermissionDenied
from citewell_retrieval.connectors.protocol import SourceError

AGENT = "Citewell"
_PAUSE_SECONDS = (0.25, 0.5, 1, 2)
_TRIES_WHEN_TOLD_TO_WAIT = 10
_LONGEST_WAIT_SECONDS = 3600  # Atlassian's quotas are hourly
_PASSING = (408, 429, 500, 502, 503, 504)
_MAX_JSON_BYTES = 64 * 2**20


@dataclass
class Web:
    http: httpx2.AsyncClient
    base_url: str
    authorization: Callable[[], Awaitable[str]] | None = None
    spacing: float = 0  # the least number of seconds from a reply to the next request
    _not_before: float = 0
    _last_reply: float = 0
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @asynccontextmanager
    async def open(
        self,
        url: str | httpx2.URL,
        *,
        headers: Mapping[str, str] | None = None,
        form: Mapping[str, str] | None = None,
        follow_redirects: bool = True,
    ) -> AsyncIterator[httpx2.Response]:
        """Raises `SourceError` for an error's status, and for trouble while the body is read."""
        try:
            response = await self._patiently(
                httpx2.URL(self.base_url).join(url), headers or {}, form, follow_redirects
            )
            try:
                if response.is_error:
                    status = None if response.status_code in _PASSING else response.status_code
                    raise SourceError(f"{_plain(response.url)} gave {await _complaint(response)}", status)
                yield response
            finally:
                await response.aclose()
        except PermissionDenied as error:
            raise SourceError(str(error), 403) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error) or "it took too long"
            raise SourceError(f"{str(url).partition('?')[0]} could not be fetched: {cause}") from None

    async def json(self, url: str, form: Mapping[str, str] | None = None) -> Any:
        async with self.open(url, headers={"Accept": "application/json"}, form=form) as response:
            body = await body_of(response, _MAX_JSON_BYTES)
        try:
            return json.loads(body)
        except ValueError:
            raise SourceError(f"{_plain(response.url)} gave something other than JSON") from None

    async def pieces(self, url: str) -> AsyncIterator[bytes]:
        async with self.open(url) as response:
            async for piece in response.aiter_bytes():
                yield piece

    async def _patiently(
        self, url: httpx2.URL, headers: Mapping[str, str], form: Mapping[str, str] | None, follow: bool
    ) -> httpx2.Response:
        pauses, waits = list(_PAUSE_SECONDS), _TRIES_WHEN_TOLD_TO_WAIT
        while True:
            try:
                async with self._in_turn():
                    response = await self._send(url, headers, form, follow)
            except httpx2.TransportError:
                if not pauses:
                    raise
                self._hold(pauses.pop(0))
                continue
            wait = _retry_after(response)
            if response.status_code not in _PASSING or not (pauses if wait is None else waits):
                return response
            if wait and wait > _LONGEST_WAIT_SECONDS:
                return response
            await response.aclose()
            waits -= wait is not None
            self._hold(pauses.pop(0) if wait is None else wait)

    async def _send(
        self, url: httpx2.URL, headers: Mapping[str, str], form: Mapping[str, str] | None, follow: bool
    ) -> httpx2.Response:
        sent = {"User-Agent": AGENT, **headers}
        if self.authorization and origin_of(url) == origin_of(httpx2.URL(self.base_url)):
            sent["Authorization"] = await self.authorization()
        request = self.http.build_request("POST" if form else "GET", url, headers=sent, data=form)
        return await self.http.send(request, stream=True, follow_redirects=follow)

    @asynccontextmanager
    async def _in_turn(self) -> AsyncIterator[None]:
        """Spacing counts from the reply, since a request that is slow to arrive would shorten the gap."""
        async with self._turn if self.spacing else nullcontext():
            while (left := max(self._not_before, self._last_reply + self.spacing) - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(left)
            try:
                yield
            finally:
                self._last_reply = time.monotonic()

    def _hold(self, seconds: float) -> None:
        """Every request waits, since a source counts those that it refuses too."""
        self._not_before = max(self._not_before, time.monotonic() + seconds)


def origin_of(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


async def body_of(response: httpx2.Response, limit: int) -> bytes:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > limit:
            raise SourceError(f"{_plain(response.url)} is larger than the limit of {limit // 2**20} MB", 413)
    return bytes(body)


async def whole(content: bytes) -> AsyncIterator[bytes]:
    yield content


def _retry_after(response: httpx2.Response) -> float | None:
    said = response.headers.get("Retry-After", "").strip()
    with suppress(ValueError):
        return (
            int(said) if said.isdecimal() else max(parsedate_to_datetime(said).timestamp() - time.time(), 0)
        )
    return None


async def _complaint(response: httpx2.Response) -> str:
    """An API says why in its body. A website's error page is of no help."""
    is_json = "json" in response.headers.get("Content-Type", "")
    detail = (await anext(response.aiter_bytes(300), b"")).decode(errors="replace") if is_json else ""
    return f"HTTP {response.status_code} {response.reason_phrase}{f': {detail}' * bool(detail)}"


def _plain(url: httpx2.URL) -> str:
    """A query may hold a signature."""
    return str(url.copy_with(query=None))

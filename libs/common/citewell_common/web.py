"""Sends the requests of tools, nodes and channels through the egress guard, with no cookies."""

import re
from contextlib import aclosing
from dataclasses import dataclass
from http.cookiejar import DefaultCookiePolicy
from typing import Self

import httpx2

from citewell.errors import CitewellError, FailedPrecondition, PermissionDenied
from citewell_common.charsets import decode_reply
from citewell_common.egress import EgressPolicy, egress_client
from citewell_common.text import printable
from citewell_common.transient import (
    is_transient_connection_error,
    is_transient_status,
    retry_after_in,
    transient,
)

_MAX_REDIRECTS = 5
_BYTES_A_CHARACTER = 4  # at most
FROM_A_PROXY = httpx2.codes.BAD_GATEWAY, httpx2.codes.GATEWAY_TIMEOUT
_BINARY_TYPES = (
    "image/",
    "audio/",
    "video/",
    "font/",
    "application/pdf",
    "application/zip",
    "application/gzip",
)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.LocalProtocolError)


SAFE_METHODS = ("GET", "HEAD")


class CallFailure(FailedPrecondition):
    """Another system failed or refused, as opposed to a part of Citewell."""

    def reworded(self, message: str) -> Self:
        return transient(type(self)(message), self.retry_after_seconds, when=self.is_transient)


class Unreached(CallFailure):
    """The call was never sent, so even a write can be made again."""


class Unanswered(CallFailure):
    """The call may have taken effect."""


@dataclass(frozen=True)
class Reply:
    status: str
    text: str


def can_wait_out(error: CitewellError, *, is_repeatable: bool) -> bool:
    """Say whether the failure may pass, and making the call again can't repeat a write."""
    return error.is_transient and (is_repeatable or isinstance(error, Unreached))


def is_header_name(name: str) -> bool:
    return bool(re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII))


def fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable() and value == value.strip()


def same_origin(one: httpx2.URL, other: httpx2.URL) -> bool:
    return (one.scheme, one.netloc) == (other.scheme, other.netloc)


class Web:
    def __init__(self, policy: EgressPolicy) -> None:
        self._client = egress_client(policy)
        self._client.cookies.jar.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        self._client.timeout = httpx2.Timeout(None, connect=15)  # callers limit the whole exchange

    async def close(self) -> None:
        await self._client.aclose()

    async def send(
        self,
        request: httpx2.Request,
        auth: httpx2.Auth | None,
        characters: int,
        redirects: int = _MAX_REDIRECTS,
    ) -> Reply:
        """The reply is cut somewhere past `characters`. `auth` is never redirected away."""
        first_request = request
        try:
            for _ in range(redirects + 1):
                sending = self._client.send(request, auth=auth, stream=True, follow_redirects=False)
                async with aclosing(await sending) as response:
                    onward = response.next_request
                    if not onward or not _may_follow(request, response, onward, has_auth=bool(auth)):
                        return await _result(response, characters)
                    request = onward
        except (PermissionDenied, *_NEVER_SENT) as error:
            kind = Unreached if request is first_request else CallFailure
            failure = kind(f"{request.url.host} could not be reached: {str(error) or 'no answer'}")
            raise transient(failure, when=is_transient_connection_error(error)) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            failure = Unanswered(f"the reply broke off ({error!r}); the call may have taken effect")
            raise transient(failure, when=is_transient_connection_error(error)) from None
        raise CallFailure(f"it was redirected more than {redirects} times")


def _may_follow(
    request: httpx2.Request, response: httpx2.Response, onward: httpx2.Request, *, has_auth: bool
) -> bool:
    """After 301 or 302 a write would go on as a GET, whose success says nothing about the write."""
    keeps_meaning = onward.method == request.method or response.status_code == httpx2.codes.SEE_OTHER
    return keeps_meaning and (not has_auth or same_origin(onward.url, request.url))


async def _result(response: httpx2.Response, characters: int) -> Reply:
    status = f"HTTP {response.status_code} {response.reason_phrase}".strip()
    if response.status_code == httpx2.codes.SEE_OTHER and response.request.method not in SAFE_METHODS:
        return Reply(status, "")
    if response.next_request:
        elsewhere = response.next_request.url.copy_with(query=None)
        raise CallFailure(f"{status}: redirects to {elsewhere} are not followed")
    media_type = response.headers.get("Content-Type", "").lower()
    text = (
        f"(a file of the type {media_type})"
        if media_type.startswith(_BINARY_TYPES)
        else await _text(response, characters)
    )
    if response.is_success:
        return Reply(status, text)
    failure = CallFailure(printable(f"{status}: {text}".removesuffix(": ")))
    if response.status_code in FROM_A_PROXY and response.request.method not in SAFE_METHODS:
        failure = Unanswered(f"{status}; the call may have taken effect")
    raise transient(failure, retry_after_in(response.headers), when=is_transient_status(response.status_code))


async def _text(response: httpx2.Response, characters: int) -> str:
    content = bytearray()
    async for piece in response.aiter_bytes():
        content += piece
        if len(content) > _BYTES_A_CHARACTER * characters:
            break
    return decode_reply(response, bytes(content))

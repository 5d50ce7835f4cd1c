"""Sends tools' requests through the egress guard. No cookie is kept, and no secret is redirected away."""

from contextlib import aclosing
from http.cookiejar import DefaultCookiePolicy

import httpx2

from citewell.errors import PermissionDenied
from citewell_agent.tools.remote.access import ToolFailure
from citewell_common.egress import EgressPolicy, egress_client

_MAX_REDIRECTS = 5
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


def same_origin(one: httpx2.URL, other: httpx2.URL) -> bool:
    return (one.scheme, one.netloc) == (other.scheme, other.netloc)


class Web:
    def __init__(self, policy: EgressPolicy) -> None:
        self._client = egress_client(policy)
        self._client.cookies.jar.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        self._client.timeout = httpx2.Timeout(None, connect=15)  # callers limit the whole exchange

    async def close(self) -> None:
        await self._client.aclose()

    async def send(self, request: httpx2.Request, auth: httpx2.Auth | None, characters: int) -> str:
        """The reply, which is read no further than a little past `characters`."""
        try:
            for _ in range(_MAX_REDIRECTS + 1):
                sending = self._client.send(request, auth=auth, stream=True, follow_redirects=False)
                async with aclosing(await sending) as response:
                    onward = response.next_request
                    if not onward or (auth and not same_origin(onward.url, request.url)):
                        return await _result(response, characters)
                    request = onward
        except (PermissionDenied, *_NEVER_SENT) as error:
            raise ToolFailure(
                f"{request.url.host} could not be reached: {str(error) or 'no answer'}"
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ToolFailure(f"the reply broke off ({error!r}); the call may have taken effect") from None
        raise ToolFailure(f"it was redirected more than {_MAX_REDIRECTS} times")


async def _result(response: httpx2.Response, characters: int) -> str:
    status = f"HTTP {response.status_code} {response.reason_phrase}".strip()
    if response.next_request:
        raise ToolFailure(f"{status}: redirects to {response.next_request.url.host} are not followed")
    media_type = response.headers.get("Content-Type", "").lower()
    text = (
        f"(a file of the type {media_type})"
        if media_type.startswith(_BINARY_TYPES)
        else await _text(response, characters)
    )
    if not response.is_success:
        raise ToolFailure(f"{status}: {text}".removesuffix(": "))
    return text or status


async def _text(response: httpx2.Response, characters: int) -> str:
    pieces = []
    async for piece in response.aiter_text():
        pieces.append(piece)
        characters -= len(piece)
        if characters < 0:
            break
    return "".join(pieces)

"""Downloads a URL that a user gave, through the egress guard."""

import asyncio
import hashlib
import re
import unicodedata
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

import httpx2

from citewell.errors import InvalidArgument, OutOfRange
from citewell.files import MAX_FILE_BYTES, TOO_LARGE
from citewell_common.transient import (
    is_transient_connection_error,
    is_transient_status,
    lookup_errors_in,
    retry_after_in,
    transient,
)
from citewell_retrieval.parsing.formats import can_read, checked_ending, ending_of, ending_of_type
from citewell_retrieval.parsing.times import time_in_header

_SECONDS = 100  # under the SDK's patience
_MAX_PATH_CHARACTERS = 240
# How signed links and APIs name their secrets, as in `X-Amz-Signature`, `sig`, `access_token` and `rlkey`.
_SECRET_PARAMETER = re.compile(
    rb"(?<![^&])(?P<name>[^&=]*(token|key|secret|password|pwd|credential|auth|jwt|sig|signature))"
    rb"=(?P<value>[^&]+)",
    re.IGNORECASE,
)
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream", "binary/octet-stream")


@dataclass(frozen=True)
class Download:
    ending: str  # which says how to read it
    pieces: AsyncIterator[bytes]
    modified_time: datetime | None


def without_credentials(url: httpx2.URL) -> httpx2.URL:
    """Return the URL as its document's readers may see it.

    A secret's digest takes its place, since two links that differ only in a token may be two documents.
    """

    def masked(parameter: re.Match[bytes]) -> bytes:
        return parameter["name"] + b"=~" + hashlib.sha256(parameter["value"]).hexdigest()[:12].encode()

    query = _SECRET_PARAMETER.sub(masked, url.query) or None
    return url.copy_with(username="", password="", query=query)


def path_for(url: httpx2.URL) -> str:
    return tidy_path(f"{url.netloc.decode()}{url.path}{'?' + url.query.decode() if url.query else ''}")


def tidy_path(whole: str) -> str:
    """A document's path, from a name that another system gave."""
    path = "/".join(
        part
        for part in re.sub(r"[\x00-\x1f\x7f-\x9f]", "_", unicodedata.normalize("NFC", whole)).split("/")
        if part.strip(".")
    )
    if len(path) > _MAX_PATH_CHARACTERS:
        return f"{path[:_MAX_PATH_CHARACTERS]}~{hashlib.sha256(path.encode()).hexdigest()[:12]}"
    return path


@asynccontextmanager
async def download(http: httpx2.AsyncClient, url: httpx2.URL) -> AsyncIterator[Download]:
    try:
        async with (
            asyncio.timeout(_SECONDS),
            http.stream("GET", url, headers={"User-Agent": "Citewell"}) as response,
        ):
            if not response.is_success:
                refusal = InvalidArgument(f"{url} gave HTTP {response.status_code} {response.reason_phrase}")
                may_pass = is_transient_status(response.status_code)
                raise transient(refusal, retry_after_in(response.headers), when=may_pass)
            length = response.headers.get("Content-Length", "")
            if length.isdecimal() and int(length) > MAX_FILE_BYTES:
                raise OutOfRange(TOO_LARGE)
            yield Download(ending_for(response), response.aiter_bytes(), last_modified(response))
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        failure = InvalidArgument(f"{url} could not be fetched: {str(error) or 'it took too long'}")
        # A model may have guessed the host, and on a closed network every failed lookup seems temporary.
        may_pass = is_transient_connection_error(error) and not lookup_errors_in(error)
        raise transient(failure, when=may_pass) from None
    finally:
        http.cookies.clear()  # the next fetch may be another user's


def last_modified(response: httpx2.Response) -> datetime | None:
    return time_in_header(response.headers.get("Last-Modified", ""))


def ending_for(response: httpx2.Response) -> str:
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if media_type in _VAGUE_TYPES:
        named = ending_of(response.url.path)
        return (
            "txt" if media_type == "text/plain" and not can_read(named) else checked_ending(response.url.path)
        )
    if not (ending := ending_of_type(media_type)):
        raise InvalidArgument(f"{response.url} is of the type {media_type}, which can't be read")
    return ending

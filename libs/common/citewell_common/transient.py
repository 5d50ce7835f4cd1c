"""Tells the failures of other systems that may pass from those that waiting won't mend."""

import socket
import ssl
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx2

from citewell.errors import CitewellError
from citewell_common.internal.v1.calls_pb2 import TransientFailure

E = TypeVar("E", bound=CitewellError)

# These are about the request or the setup, such as 501 and Cloudflare's 526, a bad certificate.
_LASTING_SERVER_ERRORS = (501, 505, 506, 508, 510, 511, 526)
_BROKEN_CONNECTIONS = (
    httpx2.TimeoutException,
    httpx2.NetworkError,
    httpx2.RemoteProtocolError,
    OSError,  # which includes TimeoutError
)
_LONGEST_RETRY_AFTER_SECONDS = 365 * 86400  # so that any header fits a proto's integer


def transient(error: E, retry_after: float | None = None, *, when: bool = True) -> E:
    """Mark the error as one that may pass. The mark travels with it between services."""
    if when:
        error.is_transient = True
        error.until(retry_after)
    return error


def as_transient_failure(error: CitewellError) -> TransientFailure | None:
    if not error.is_transient:
        return None
    return TransientFailure(cause=str(error), retry_after_seconds=error.retry_after_seconds or 0)


def is_transient_status(status: int) -> bool:
    return status in (408, 429) or (status >= 500 and status not in _LASTING_SERVER_ERRORS)


def is_transient_connection_error(error: BaseException) -> bool:
    """Say whether a connection was refused, broke or timed out. A wrong name or certificate won't pass."""
    is_misspelled = any(each.errno != socket.EAI_AGAIN for each in lookup_errors_in(error))
    return isinstance(error, _BROKEN_CONNECTIONS) and not is_misspelled and not is_tls_refusal(error)


def is_tls_refusal(error: BaseException) -> bool:
    """Say whether a certificate or the protocol was refused, as opposed to a connection that closed."""
    return any(
        isinstance(cause, ssl.SSLCertVerificationError) or type(cause) is ssl.SSLError
        for cause in _causes(error)
    )


def lookup_errors_in(error: BaseException) -> list[socket.gaierror]:
    return [cause for cause in _causes(error) if isinstance(cause, socket.gaierror)]


def retry_after_in(headers: Mapping[str, str]) -> float | None:
    """Read `Retry-After`, which is a number of seconds or a date."""
    value = headers.get("Retry-After", "").strip()
    try:
        if value.isdecimal():
            seconds = float(value)
        else:
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (OverflowError, TypeError, ValueError):
        return None
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER_SECONDS)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen: set[int] = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__

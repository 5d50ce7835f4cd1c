"""An RPC as an HTTP request, and a response as its reply. Nothing here sends anything."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any
from urllib.parse import quote, unquote

import httpx2
from google.protobuf.message import Message

from citewell.codec import from_json, to_json
from citewell.errors import CitewellError, InvalidArgument, Unavailable, error_for
from citewell.routes import VARIABLE, Route, reply_class
from citewell.v1.files_pb2 import FilePiece

MAX_EVENT_BYTES = 64 * 2**20
_MAX_URL_BYTES = 64_000  # the HTTP client and the gateway's server each take little more


def http_request(
    http: httpx2.Client | httpx2.AsyncClient, route: Route, request: Message, content: Any = None
) -> httpx2.Request:
    """`content` is the body of an upload."""
    path, fields = VARIABLE.sub(partial(_path_value, request), route.template), to_json(request, sparse=True)
    has_json = route.body and content is None
    body = None if not has_json else fields if route.body == "*" else fields.get(route.body, {})
    # A call that waits for a run takes as long as the run does.
    timeout = httpx2.Timeout(http.timeout.connect, read=None) if fields.get("wait") else http.timeout
    query = _query(route, request)
    if len(path) + len(str(httpx2.QueryParams(query))) > _MAX_URL_BYTES:
        longest = max(query, key=lambda name: len(str(query[name])), default="the path").partition("[")[0]
        raise InvalidArgument(f"{longest} is too long, since it is sent in a URL, which holds 64 kB in all")
    return http.build_request(route.verb, path, params=query, json=body, content=content, timeout=timeout)


@contextmanager
def reaching(http: httpx2.Client | httpx2.AsyncClient) -> Iterator[None]:
    try:
        yield
    except httpx2.TransportError as error:
        raise Unavailable(f"can't reach Citewell at {http.base_url}: {error}") from error


def first_piece(response: httpx2.Response) -> FilePiece:
    name = response.headers.get("content-disposition", "").rpartition("''")[2]
    size = response.headers.get("content-length")
    return FilePiece(name=unquote(name), size_bytes=int(size) if size else None)


def event_in(route: Route, event: httpx2.ServerSentEvent) -> Any:
    if event.event == "error":
        raise _error(event.json())
    return from_json(reply_class(route.method), event.json(), lenient=True)


def _path_value(request: Message, variable: re.Match[str]) -> str:
    value = str(reduce(getattr, variable["field"].split("."), request))
    segments = value.split("/")
    # These would make the URL name something else.
    if {"", ".", ".."} & set(segments) or (len(segments) > 1 and not variable["rest"]):
        raise InvalidArgument(f"{value!r} is not a valid {variable['field'].rpartition('.')[2]}")
    return quote(value)


def _query(route: Route, request: Message) -> dict[str, Any]:
    others = type(request)()
    others.CopyFrom(request)
    for field, _ in request.ListFields():
        if field not in route.query_fields:
            others.ClearField(field.name)
    query = to_json(others, sparse=True)
    for name in [name for name, value in query.items() if isinstance(value, dict)]:
        query |= {f"{name}[{key}]": value for key, value in query.pop(name).items()}
    return query


def reply_in(route: Route, response: httpx2.Response) -> Any:
    return from_json(reply_class(route.method), _json(response), lenient=True)


def refusal_in(response: httpx2.Response) -> CitewellError:
    match _json(response):
        case {"error": {"status": str(), "message": str()}} as reply:
            return _error(reply).until(response.headers.get("retry-after"))
    return _foreign(response)


def _json(response: httpx2.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise _foreign(response) from None


def _error(reply: Any) -> CitewellError:
    return error_for(reply["error"]["status"], reply["error"]["message"])


def _foreign(response: httpx2.Response) -> CitewellError:
    """A reply from something other than Citewell, such as a proxy in front of it."""
    kind = Unavailable if response.is_server_error else CitewellError
    return kind(f"{response.url.copy_with(query=None)} gave HTTP {response.status_code}, not Citewell's JSON")

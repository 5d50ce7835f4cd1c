"""Reads an HTTP request as its caller and its RPC's message."""

import json
from contextlib import suppress
from typing import Any

from fastapi import Request

from citewell.codec import from_json, from_text
from citewell.errors import InvalidArgument, OutOfRange, Unauthenticated
from citewell.fields import is_map
from citewell.routes import Route, request_class
from citewell.v1.options_pb2 import OPEN_TO_UNSPECIFIED
from citewell_common.auth.admission import bearer_secret
from citewell_common.auth.caller import Caller
from citewell_common.rpc.wire import MAX_REQUEST_BYTES
from citewell_gateway.api import Api
from citewell_gateway.sessions import Proof, Session

# Fields that HTTP has a standard header for.
HEADERS = {"idempotency_key": "Idempotency-Key", "last_event_id": "Last-Event-ID"}
VISITOR_HEADER = "Citewell-Visitor"


def path_parameter(field: str) -> str:
    return field.rpartition(".")[2]


async def session_of(request: Request, api: Api, open_to: int = OPEN_TO_UNSPECIFIED) -> Session:
    if "authorization" not in request.headers and (cookie := api.browsers.cookie(request)):
        api.browsers.check_origin(request)
        return await api.door.open_session(Proof(cookie=cookie))
    key, visitor = (
        bearer_secret(request.headers.get("authorization", "")),
        request.headers.get(VISITOR_HEADER),
    )
    return await api.door.open_session(
        Proof(key, origin=request.headers.get("origin"), visitor=visitor), open_to
    )


async def browser_caller(request: Request, api: Api) -> Caller | None:
    """For a page, which counts against no rate."""
    with suppress(Unauthenticated):
        if cookie := api.browsers.cookie(request):
            return (await api.door.look_up(Proof(cookie=cookie)))[0]
    return None


async def raw_body(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_REQUEST_BYTES:
            raise OutOfRange(f"the body is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MB")
    return bytes(body)


async def json_body(request: Request) -> Any:
    try:
        return json.loads(await raw_body(request) or b"{}")
    except RecursionError:
        raise InvalidArgument("the body is nested too deeply") from None
    except ValueError as error:
        raise InvalidArgument(f"the body is not valid JSON: {error}") from None


def message_for(route: Route, request: Request, body: Any = None) -> Any:
    if not isinstance(body, dict | None):
        raise InvalidArgument("the body must be a JSON object")
    fields: dict[str, Any] = (
        dict(body or {}) if route.body == "*" else {route.body: body} if route.body else {}
    )
    fields |= _query_fields(route, request)
    known = route.method.input_type.fields_by_name
    if body and "update_mask" in known:
        fields.setdefault("update_mask", ",".join(body))  # so that `false` and `[]` count as changes
        if fields["update_mask"] == "*":  # protobuf can't tell an emptied list from one that was left out
            fields["update_mask"] = ",".join(["*", *(name for name in body if body[name] == [])])
    for name, header in HEADERS.items():
        if name in known and header in request.headers:
            fields[name] = request.headers[header]
    message = from_json(request_class(route.method), fields)
    for field in route.path_fields:
        parent, _, name = field.rpartition(".")
        holder, value = getattr(message, parent) if parent else message, request.path_params[name]
        if (given := getattr(holder, name)) and str(given).casefold() != value.casefold():
            raise InvalidArgument(f"{name} in the body differs from the one in the URL")
        holder.MergeFrom(
            from_json(type(holder), {name: from_text(holder.DESCRIPTOR.fields_by_name[name], value)})
        )
    return message


def _query_fields(route: Route, request: Request) -> dict[str, Any]:
    known = {field.name: field for field in route.query_fields}
    fields: dict[str, Any] = {}
    for name in request.query_params:
        field, bracket, key = name.removesuffix("]").partition("[")
        if bracket and field in known and is_map(known[field]):
            fields[field] = {**fields.get(field, {}), key: request.query_params[name]}
            continue
        if name not in known or is_map(known[name]):
            raise InvalidArgument(f"unknown query parameter {name[:100]!r}")
        values = [from_text(known[name], text) for text in request.query_params.getlist(name)]
        fields[name] = values if known[name].is_repeated else values[-1]
    return fields

import asyncio
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit

import httpx2

from citewell.errors import DeadlineExceeded, FailedPrecondition, InvalidArgument, OutOfRange
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_SIGN_OFF,
    APPROVAL_STATUS_ANSWERED,
    APPROVAL_STATUS_REJECTED,
    Approval,
    CoveredCall,
)
from citewell.v1.nodes_pb2 import HttpNode
from citewell.values import packed
from citewell_common.egress import parsed_url
from citewell_common.text import cut, printable
from citewell_common.transient import transient
from citewell_common.web import (
    SAFE_METHODS,
    CallFailure,
    Unanswered,
    can_wait_out,
    fits_a_header,
    is_header_name,
)
from citewell_workflow.engine.core.attempt import WORK_SECONDS
from citewell_workflow.engine.core.effects import begin_write, idempotency_key
from citewell_workflow.engine.sign_offs.clearance import hold_write
from citewell_workflow.engine.visits.types import Effect, Then, Work
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.asking import rejection_of
from citewell_workflow.journal.state import MAX_VALUE_BYTES, json_or_text

_DEFAULT_SECONDS = 60
_CONTENT_TYPES = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "text": "text/plain; charset=utf-8",
}


class Http(Effect[HttpNode]):
    is_recorded = True

    def problems(self, spec: HttpNode, body: Body) -> Iterator[str]:
        if not re.match(r"(?i)\s*(https?://|\{)", spec.url):
            yield "url must start with http:// or https://"
        yield from (
            f"{name[:100]!r} is not the name of a header" for name in spec.headers if not is_header_name(name)
        )

    async def request(self, visit: Visit, spec: HttpNode) -> dict[str, Any]:
        body = spec.WhichOneof("body")
        request: dict[str, Any] = {
            "method": spec.method.upper() or ("POST" if body else "GET"),
            "url": (await visit.text(spec.url.strip(), is_url=True)).strip(),
            "headers": {
                name: (await visit.text(spec.headers[name])).strip() for name in sorted(spec.headers)
            },
        }
        if body == "text":
            request[body] = await visit.text(spec.text)
        elif body:
            request[body] = await visit.value(getattr(spec, body), dict if body == "form" else object)
        _check(request)
        return request

    async def perform(self, work: Work, spec: HttpNode) -> Then | None:
        seen = work.visit
        request = _built(seen.request, idempotency_key(seen.change.run.id, seen.step))
        if request.method not in SAFE_METHODS and (instead := await hold_write(work, _as_covered_call(seen))):
            return instead
        is_repeatable = request.method in SAFE_METHODS or spec.idempotent
        if not is_repeatable:
            about = Approval(tool=f"{request.method} {cut(str(request.url), 300)}", node=seen.node.id)
            if not await work.attempt.change(partial(begin_write, about)):
                return None
        seconds = WORK_SECONDS if seen.deadline else _DEFAULT_SECONDS
        try:
            async with asyncio.timeout(seconds):
                reply = await seen.peers.web.send(request, None, MAX_VALUE_BYTES)
        except TimeoutError:
            silence = DeadlineExceeded(f"{request.url.host} gave no answer in {seconds:g} s")
            raise transient(silence, when=is_repeatable) from None
        except CallFailure as error:
            failure = FailedPrecondition(cut(printable(str(error)), 1000))
            transient(
                failure, error.retry_after_seconds, when=can_wait_out(error, is_repeatable=is_repeatable)
            )
            if isinstance(error, Unanswered):
                raise failure from None
            return partial(_refused, failure)
        if len(reply.text) > MAX_VALUE_BYTES:
            raise OutOfRange(f"the reply is larger than the limit of {MAX_VALUE_BYTES // 2**20} MB")
        result = json_or_text(reply.text)
        return lambda visit: visit.finish(result)

    async def decided(self, visit: Visit, spec: HttpNode, approval: Approval) -> None:
        if approval.kind == APPROVAL_KIND_SIGN_OFF:
            is_rejected = approval.status == APPROVAL_STATUS_REJECTED
            await (visit.give_up(rejection_of(approval.node)) if is_rejected else self.begin(visit, spec))
        elif approval.status == APPROVAL_STATUS_ANSWERED:
            await visit.finish(json_or_text(approval.values.text or approval.comment))
        elif approval.status == APPROVAL_STATUS_REJECTED:
            await visit.give_up(FailedPrecondition("the call was cut off, and may have taken effect"))
        else:
            visit.step.record.effect.began = False
            await self.begin(visit, spec)


def _as_covered_call(visit: Visit) -> CoveredCall:
    """Describe the request without its headers, which may hold credentials."""
    request = visit.request
    call = CoveredCall(node=visit.node.id, tool=f"{request['method']} {request['url']}")
    for kind in _CONTENT_TYPES.keys() & request.keys():
        call.arguments.CopyFrom(packed(request[kind]))
    return call


async def _refused(error: FailedPrecondition, visit: Visit) -> None:
    visit.step.record.effect.began = False
    await visit.wait_or_fail(error)


def _check(request: dict[str, Any]) -> None:
    parsed_url(request["url"])
    if not {".", ".."}.isdisjoint(urlsplit(request["url"]).path.split("/")):
        raise InvalidArgument("a part of the url is only dots, so it would name another resource")
    for name, value in request["headers"].items():
        if not fits_a_header(value):
            raise InvalidArgument(f"the header {name} must be one line of ASCII")


def _built(request: dict[str, Any], key: str) -> httpx2.Request:
    headers = httpx2.Headers({"User-Agent": "Citewell", "Accept": "application/json, */*;q=0.8"})
    if request["method"] not in SAFE_METHODS:
        headers["Idempotency-Key"] = key
    content = None
    for kind in _CONTENT_TYPES.keys() & request.keys():
        headers["Content-Type"], content = _CONTENT_TYPES[kind], _content(kind, request[kind])
    headers.update(request["headers"])
    return httpx2.Request(request["method"], request["url"], headers=headers, content=content)


def _content(kind: str, body: Any) -> str:
    if kind != "form":
        return json.dumps(body) if kind == "json" else str(body)
    pairs = (
        (name, item)
        for name, value in body.items()
        for item in (value if isinstance(value, list) else [value])
    )
    return urlencode(
        [
            (name, item if isinstance(item, str) else json.dumps(item))
            for name, item in pairs
            if item is not None
        ]
    )

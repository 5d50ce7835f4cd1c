"""Turns a call's arguments into an HTTP request, in which they stay values."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import quote, urlencode

import httpx2

from citewell_agent.tools.remote.access import Operation
from citewell_common.egress import parsed_url
from citewell_common.web import SAFE_METHODS, CallFailure

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
WHOLE_BODY = "body"

# How a list or object goes into a query: `a=1&a=2`, `a=1,2`, or `a[key]=1`.
QueryStyle = Literal["exploded", "joined", "deep"]


@dataclass(frozen=True)
class Endpoint(Operation):
    method: str
    url: str  # with placeholders
    in_query: Mapping[str, QueryStyle] = field(default_factory=dict)
    in_headers: tuple[str, ...] = ()
    fixed_headers: Mapping[str, str] = field(default_factory=dict)
    body_type: str = ""  # with none, the remaining arguments go into the query
    body_is_argument: bool = False  # as opposed to all that remain

    def request(self, arguments: Mapping[str, Any], idempotency_key: str) -> httpx2.Request:
        url = PLACEHOLDER.sub(lambda match: _segment(match[1], arguments), self.url).partition("#")[0]
        elsewhere = {*PLACEHOLDER.findall(self.url), *self.in_query, *self.in_headers}
        rest = {name: value for name, value in arguments.items() if name not in elsewhere}
        query = {name: arguments.get(name) for name in self.in_query} | ({} if self.body_type else rest)
        fixed = parsed_url(url).params
        if encoded := self._encoded({name: value for name, value in query.items() if name not in fixed}):
            url += f"{'&' if '?' in url else '?'}{encoded}"
        headers = httpx2.Headers({"User-Agent": "Citewell", "Accept": "application/json, */*;q=0.8"})
        if self.method not in SAFE_METHODS:
            headers["Idempotency-Key"] = idempotency_key
        for name in (name for name in self.in_headers if arguments.get(name) is not None):
            headers[name] = _header_value(name, arguments[name])
        body, content = rest.get(WHOLE_BODY) if self.body_is_argument else rest, None
        if self.body_type and body is not None:
            headers["Content-Type"] = self.body_type
            is_form = "json" not in self.body_type and isinstance(body, dict)
            content = self._encoded(body) if is_form else json.dumps(body)
        headers.update(self.fixed_headers)
        return httpx2.Request(self.method, url, headers=headers, content=content)

    def _encoded(self, values: Mapping[str, Any]) -> str:
        pairs = (
            pair for name, value in values.items() for pair in _pairs(name, value, self.in_query.get(name))
        )
        return urlencode(list(pairs), quote_via=quote)


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _segment(name: str, arguments: Mapping[str, Any]) -> str:
    text = "" if arguments.get(name) is None else _text(arguments[name])
    if not text.strip("."):  # the URL would name another resource
        raise CallFailure(f"the argument {name} is part of the URL, and can't be empty or only dots")
    return quote(text, safe="")


def _header_value(name: str, value: object) -> str:
    text = _text(value).strip()
    if not (text.isascii() and text.isprintable()):
        raise CallFailure(f"the argument {name} is a header, and must be one line of ASCII")
    return text


def _pairs(name: str, value: object, style: QueryStyle | None) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and style in ("exploded", "deep"):
        for key, item in value.items():
            yield from _pairs(f"{name}[{key}]" if style == "deep" else key, item, style)
    elif isinstance(value, list) and style != "joined":
        yield from ((name, _text(item)) for item in value)
    elif value is not None:
        yield name, _text(value)

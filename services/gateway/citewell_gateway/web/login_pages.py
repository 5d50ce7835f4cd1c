"""The few pages that a browser sees before it is signed in. They have the portal's words, and no scripts."""

import json
from collections.abc import Awaitable, Callable
from functools import cache, wraps
from typing import Any, Self

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from citewell.errors import CitewellError
from citewell_gateway.web.portal import FILES

Endpoint = Callable[..., Awaitable[Response]]

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PAGE = Markup("""<!doctype html>
<html lang="{language}"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title} · Citewell</title><link rel="icon" href="/{icon}"><link rel="stylesheet" href="/{styles}">
<main class="door"><img src="/{icon}" alt="Citewell"><h1>{title}</h1>{parts}</main></html>""")


class Page:
    def __init__(self, request: Request) -> None:
        self._is_chinese = request.headers.get("accept-language", "").startswith("zh")
        self._parts = Markup()

    def say(self, key: str) -> str:
        return _catalog()[key][self._is_chinese]

    def paragraph(self, key: str, code: str = "") -> Self:
        return self._add("<p>{} <code>{}</code></p>", self.say(key), code)

    def sentence(self, message: str) -> Self:
        return self._add("<p>{}{}.</p>", message[:1].upper(), message[1:])

    def link(self, label: str, url: str) -> Self:
        return self._add('<a class="btn primary" href="{}">{}</a>', url, label)

    def button(self, key: str, url: str) -> Self:
        return self._add(
            '<form method="post" action="{}"><button class="btn">{}</button></form>', url, self.say(key)
        )

    def titled(self, key: str, status: int = 200) -> HTMLResponse:
        language = "zh-CN" if self._is_chinese else "en"
        files = {"icon": _asset("logo-*.svg"), "styles": _asset("index-*.css")}
        return HTMLResponse(
            _PAGE.format(language=language, title=self.say(key), parts=self._parts, **files), status, HEADERS
        )

    def _add(self, template: str, *values: str) -> Self:
        self._parts += Markup(template).format(*values)
        return self


def as_page(endpoint: Endpoint) -> Endpoint:
    """Show the endpoint's errors as pages, and not as JSON."""

    @wraps(endpoint)
    async def shown(**arguments: Any) -> Response:
        try:
            return await endpoint(**arguments)
        except CitewellError as error:
            return error_page(arguments["request"], error)

    return shown


def error_page(request: Request, error: CitewellError) -> Response:
    page = Page(request).sentence(str(error))
    return page.link(page.say("login.title"), "/login").titled("login.failed", error.http_code)


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303, HEADERS)


@cache
def _catalog() -> dict[str, list[str]]:
    return dict(json.loads((FILES / "catalog.json").read_bytes()))


@cache
def _asset(pattern: str) -> str:
    return next(FILES.glob(f"assets/{pattern}")).relative_to(FILES).as_posix()

"""Cookies, and the guards that a browser needs: it sends them wherever a page tells it to."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, unquote, urlsplit

from fastapi import Request, Response

from citewell.errors import PermissionDenied

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# Browsers read a backslash as a slash, and drop white space.
_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")
_LONGEST_RETURN_PATH = 1000  # it shares a cookie with the rest of a provider's sign-in
SECONDS_TO_SIGN_IN = 900


def own_path(wanted: str) -> str:
    return wanted if len(wanted) <= _LONGEST_RETURN_PATH and _OWN_PATH.fullmatch(wanted) else "/"


@dataclass(frozen=True)
class Browsers:
    public_url: str

    @cached_property
    def _is_secure(self) -> bool:
        return self.public_url.startswith("https:")

    def cookie(self, request: Request, name: str = "session") -> str:
        return request.cookies.get(self._full_name(name), "")

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None = None) -> None:
        """Lax, since a provider's redirect and a link in a mail both come from another site."""
        response.set_cookie(
            self._full_name(name), value, seconds, secure=self._is_secure, httponly=True, samesite="lax"
        )

    def set_pending_path(self, response: Response, path: str) -> None:
        """Have the browser go to `path` after its next sign-in, whether by a provider or by a link."""
        self.set_cookie(response, "pending", quote(path, safe=""), SECONDS_TO_SIGN_IN if path else 0)

    def pending_path(self, request: Request) -> str:
        path = unquote(self.cookie(request, "pending"))
        return path if _OWN_PATH.fullmatch(path) else ""

    def check_origin(self, request: Request) -> None:
        """A browser says which page caused a request, and no page can forge that."""
        if request.method in _SAFE_METHODS:
            return
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin", "")
        if not (site == "same-origin" if site else origin.lower() == self.public_url.lower()):
            raise PermissionDenied(
                f"a change that is made with a cookie must come from a page of {self.public_url}"
            )

    def _full_name(self, name: str) -> str:
        """Cookies ignore ports, and two Citewells may share a host."""
        port = urlsplit(self.public_url).port
        return f"{'__Host-' * self._is_secure}citewell_{name}{f'_{port}' * bool(port)}"

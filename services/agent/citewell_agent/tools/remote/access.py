"""What the kinds of remote tool have in common."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import quote, quote_plus
from uuid import UUID

import httpx2

from citewell.errors import FailedPrecondition
from citewell.v1.approvals_pb2 import APPROVAL_KIND_AUTHORIZATION, Approval
from citewell.v1.tools_pb2 import AUTH_TYPE_API_KEY, AUTH_TYPE_BASIC, AUTH_TYPE_BEARER, Tool
from citewell_agent.tools.parameters import Schema
from citewell_common.web import CallFailure

_DEFAULT_TIMEOUT_SECONDS = 60
_SHORTEST_SECRET_TO_HIDE = 4
_HIDDEN = "[secret]"


class NeedsAuthorization(FailedPrecondition):
    def __init__(self, tool: str, url: str) -> None:
        super().__init__(f"tool {tool!r} needs your authorization at {url}")
        self.tool = tool
        self.url = url

    def as_approval(self) -> Approval:
        prompt = f"Open the link to let {self.tool} act for you."
        return Approval(kind=APPROVAL_KIND_AUTHORIZATION, prompt=prompt, tool=self.tool, url=self.url)


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    parameters: Schema
    read_only: bool


@dataclass(frozen=True)
class Access(httpx2.Auth):
    """A caller's use of one version of a Tool, which it signs requests for."""

    caller_id: UUID
    workspace: UUID
    tool_id: UUID
    version: int
    tool: Tool = field(compare=False)
    secret: str = field(compare=False, repr=False)

    @property
    def seconds(self) -> int:
        return self.tool.timeout_seconds or _DEFAULT_TIMEOUT_SECONDS

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        auth = self.tool.auth
        if auth.type == AUTH_TYPE_BEARER:
            request.headers["Authorization"] = f"Bearer {self.secret}"
        elif auth.type == AUTH_TYPE_BASIC:
            request.headers["Authorization"] = f"Basic {self._basic()}"
        elif auth.query:
            request.url = request.url.copy_set_param(auth.query, self.secret)
        elif auth.type == AUTH_TYPE_API_KEY:
            request.headers[auth.header or "X-API-Key"] = self.secret
        yield request

    def without_secret(self, text: str) -> str:
        """Servers repeat credentials, in errors above all."""
        return hidden(self.secret, text.replace(self._basic(), _HIDDEN) if self.secret else text)

    def _basic(self) -> str:
        return b64encode(f"{self.tool.auth.username}:{self.secret}".encode()).decode()


class Backend(Protocol):
    """Each method may raise `CallFailure` or `NeedsAuthorization`."""

    async def operations(self, access: Access) -> Sequence[Operation]: ...

    async def call(self, access: Access, operation: str, arguments: Mapping[str, Any], key: str) -> str: ...


def hidden(secret: str, text: str) -> str:
    """However it is escaped there: for JSON, HTML or a URL."""
    if len(secret) < _SHORTEST_SECRET_TO_HIDE:
        return text

    def spellings(character: str) -> str:
        code = ord(character)
        plain = {
            character,
            html.escape(character),
            json.dumps(character)[1:-1],
            f"\\{character}",
            quote_plus(character),
        }
        coded = rf"(?i:{re.escape(quote(character, ''))}|\\u{code:04x}|&#x0*{code:x};|&#0*{code};)"
        return (
            character
            if character.isascii() and character.isalnum()
            else f"(?:{'|'.join(map(re.escape, sorted(plain, reverse=True)))}|{coded})"
        )

    return re.sub("".join(map(spellings, secret)), _HIDDEN, text)


def chosen(names: Sequence[str], offered: Sequence[str]) -> Sequence[str]:
    if unknown := [name for name in names if name not in offered]:
        raise CallFailure(
            f"it has no operation {unknown[0]!r}, but {', '.join(offered[:50]) or 'none at all'}"
        )
    return names or offered

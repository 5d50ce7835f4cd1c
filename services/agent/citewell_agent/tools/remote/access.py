"""What the kinds of remote tool have in common."""

import json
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

_DEFAULT_TIMEOUT_SECONDS = 60
_SHORTEST_SECRET_TO_HIDE = 4


class ToolFailure(FailedPrecondition):
    """The tool's server failed or refused, as opposed to a part of Citewell."""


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
        if len(self.secret) >= _SHORTEST_SECRET_TO_HIDE:
            in_json = json.dumps(self.secret)[1:-1]
            spellings = in_json, in_json.replace("/", "\\/"), quote(self.secret, ""), quote_plus(self.secret)
            for spelling in (self._basic(), *spellings, self.secret):
                text = text.replace(spelling, "[secret]")
        return text

    def _basic(self) -> str:
        return b64encode(f"{self.tool.auth.username}:{self.secret}".encode()).decode()


class Backend(Protocol):
    """Each method may raise `ToolFailure` or `NeedsAuthorization`."""

    async def operations(self, access: Access) -> Sequence[Operation]: ...

    async def call(self, access: Access, operation: str, arguments: Mapping[str, Any], key: str) -> str: ...


def chosen(names: Sequence[str], offered: Sequence[str]) -> Sequence[str]:
    if unknown := [name for name in names if name not in offered]:
        raise ToolFailure(
            f"it has no operation {unknown[0]!r}, but {', '.join(offered[:50]) or 'none at all'}"
        )
    return names or offered

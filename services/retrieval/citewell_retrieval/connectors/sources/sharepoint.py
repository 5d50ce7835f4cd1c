"""SharePoint's document libraries and OneDrives, through Microsoft Graph."""

import time
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from citewell.v1.connectors_pb2 import SharePointSource
from citewell_retrieval.connectors.protocol import Context, Grantee, Item, SourceError, apart, time_in
from citewell_retrieval.connectors.sources.sharepoint_permissions import (
    Site,
    grantees_in,
    is_restriction_stated,
)
from citewell_retrieval.connectors.web import Web

_GRAPH, _LOGIN = "https://graph.microsoft.com", "https://login.microsoftonline.com"
_FIELDS = "id,name,parentReference,root,file,deleted,eTag,size,webUrl,publication,lastModifiedDateTime"
_RESTRICTION_UNKNOWN = (
    "its documents are closed, since Microsoft Graph doesn't tell whether it has an access restriction; "
    "if it has none, add {name!r} to the connector's `unrestricted`, or '*' if no site or OneDrive has one; "
    "otherwise add it to `restrictions`, with its groups"
)


async def items(source: SharePointSource, context: Context) -> AsyncGenerator[Item, None]:
    graph_url = source.graph_url.rstrip("/") or _GRAPH
    login = _Login(Web(context.http, source.login_url or _LOGIN), source, context.secret, graph_url)
    graph = Web(context.http, f"{graph_url}/v1.0/", login.authorization)
    await login.authorization()
    for site in map(Site.at, source.sites):
        is_closed = not is_restriction_stated(source, site)
        if is_closed:
            context.warn(site.folder, _RESTRICTION_UNKNOWN.format(name=site.folder))
        with apart(context, site.folder, fail_closed=is_closed):
            for library in await _libraries(graph, site):
                folder = f"{site.folder}/{library['name']}"
                with apart(context, folder, fail_closed=is_closed):
                    async for item in _Drive(graph, context, library["id"], folder, site, is_closed).files():
                        yield item
    for user in source.onedrives:
        is_closed = not is_restriction_stated(source, user)
        if is_closed:
            context.warn(user, _RESTRICTION_UNKNOWN.format(name=user))
        with apart(context, user, fail_closed=is_closed):
            drive = await graph.json(f"users/{quote(user, safe='@')}/drive")
            async for item in _Drive(
                graph, context, drive["id"], user, site=None, is_closed=is_closed
            ).files():
                yield item


@dataclass(frozen=True)
class _Drive:
    graph: Web
    context: Context
    id: str
    folder: str
    site: Site | None
    is_closed: bool  # to all but the connector's owner, whatever its files' permissions say

    async def files(self) -> AsyncIterator[Item]:
        """Only `delta` is sure to give every item while others write. An item's last entry holds."""
        delta = _listed(self.graph, f"drives/{self.id}/root/delta?$select={_FIELDS}")
        entries = {each["id"]: each async for each in delta}
        for entry in entries.values():
            if "file" not in entry or not (name := _path(entry, entries)):
                continue
            path = f"{self.folder}/{name}"
            if self.context.wants(path):
                with apart(self.context, path, fail_closed=True):
                    if item := await self._published(path, entry):
                        yield item

    async def _published(self, path: str, entry: Any) -> Item | None:
        """Return the version that the file's readers see, if there is one. The application sees drafts."""
        url = f"drives/{self.id}/items/{entry['id']}"
        item = partial(Item, path, id=url, url=entry.get("webUrl", ""), grantees=partial(self._grantees, url))
        etag, size = entry["eTag"], entry.get("size")  # `delta` leaves out `cTag`
        time = time_in(entry.get("lastModifiedDateTime"))
        if not entry.get("publication"):  # the drive has no drafts
            return item(etag, partial(self.graph.pieces, f"{url}/content"), size=size, modified_time=time)
        if _is_published(entry):
            return item(etag, partial(self._content_while_published, url), size=size, modified_time=time)
        async for version in _listed(self.graph, f"{url}/versions"):  # newest first
            if _is_published(version):
                content = partial(self.graph.pieces, f"{url}/versions/{version['id']}/content")
                time = time_in(version.get("lastModifiedDateTime"))
                return item(
                    f"{entry['id']}:{version['id']}", content, size=version.get("size"), modified_time=time
                )
        return None

    async def _content_while_published(self, url: str) -> AsyncIterator[bytes]:
        """Graph serves only the newest content, which may be a draft that was saved after the listing."""
        async for piece in self.graph.pieces(f"{url}/content"):
            yield piece
        if not _is_published(await self.graph.json(f"{url}?$select=publication")):
            raise SourceError(
                "a draft was saved during the sync; the next sync takes the published version", 409
            )

    async def _grantees(self, url: str) -> list[Grantee]:
        if self.is_closed:
            return []
        permissions = [each async for each in _listed(self.graph, f"{url}/permissions")]
        return list(grantees_in(permissions, self.site))


def _is_published(file_or_version: Any) -> bool:
    """The other levels are `checkout` and `draft`, which also covers what awaits approval."""
    return (file_or_version.get("publication") or {}).get("level") == "published"


@dataclass
class _Login:
    web: Web
    source: SharePointSource
    secret: str
    graph_url: str
    _token: str = ""
    _good_until: float = 0

    async def authorization(self) -> str:
        if time.monotonic() >= self._good_until:
            form = {
                "grant_type": "client_credentials",
                "client_id": self.source.client_id,
                "client_secret": self.secret,
                "scope": f"{self.graph_url}/.default",
            }
            reply = await self.web.json(f"/{quote(self.source.tenant_id, safe='')}/oauth2/v2.0/token", form)
            self._token, self._good_until = (
                reply["access_token"],
                time.monotonic() + int(reply["expires_in"]) / 2,
            )
        return f"Bearer {self._token}"


async def _libraries(graph: Web, site: Site) -> list[Any]:
    address = f"{site.host}:{quote(site.path)}" if site.path else site.host
    found = await graph.json(f"sites/{address}")
    return [drive async for drive in _listed(graph, f"sites/{found['id']}/drives")]


async def _listed(graph: Web, url: str) -> AsyncIterator[Any]:
    while url:
        page = await graph.json(url)
        for entry in page["value"]:
            yield entry
        url = page.get("@odata.nextLink", "")


def _path(entry: Any, entries: dict[str, Any]) -> str | None:
    """None if it, or a folder that it is in, has been deleted."""
    names: list[str] = []
    while "root" not in entry:
        if "deleted" in entry:
            return None
        names.insert(0, entry["name"])
        if (parent := entry["parentReference"]["id"]) not in entries or len(names) > len(entries):
            raise SourceError(f"the listing lacks the folder of {'/'.join(names)}")
        entry = entries[parent]
    return "/".join(names)

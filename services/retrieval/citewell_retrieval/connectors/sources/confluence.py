"""Confluence Cloud: pages and attachments through its v2 API, and restrictions and groups through v1.

To read a page, one must be let in by its space, by its own restriction, and by that of each ancestor.
"""

import base64
import re
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from html import escape
from itertools import count
from typing import Any
from urllib.parse import urlencode

from async_lru import alru_cache

from citewell.v1.connectors_pb2 import ConfluenceSource
from citewell_retrieval.connectors.protocol import Context, Grantee, Item, SourceError, apart, time_in
from citewell_retrieval.connectors.web import Web

_PAGE, _V1_PAGE = 250, 200  # the most that each takes
_Principal = tuple[str, str]  # a type, such as `user` or `group`, and an id
_Gate = frozenset[_Principal]


async def items(source: ConfluenceSource, context: Context) -> AsyncGenerator[Item, None]:
    async def authorization() -> str:
        return f"Basic {base64.b64encode(f'{source.email}:{context.secret}'.encode()).decode()}"

    root = re.sub(r"(?<!/)/wiki(/.*)?$", "", source.url).rstrip("/")
    site = _Site(Web(context.http, f"{root}/wiki/", authorization))
    spaces = {each["key"]: each["id"] async for each in site.listed("spaces", keys=",".join(source.spaces))}
    for key in sorted(set(map(str.upper, source.spaces)) - set(map(str.upper, spaces))):
        context.missed(key, SourceError(f"{source.email} sees no space with the key {key}", 404))
    for key, space in spaces.items():
        with apart(context, key):
            async for item in _in_space(site, context, key, space):
                yield item


async def _in_space(site: "_Site", context: Context, key: str, space: str) -> AsyncIterator[Item]:
    pages = [page async for page in site.listed(f"spaces/{space}/pages", status="current", sort="id")]
    site.parents |= {page["id"]: page.get("parentId") for page in pages}
    for page in pages:
        path = f"{key}/{page['title'].replace('/', '-')}"
        url = site.web.base_url[:-1] + page["_links"]["webui"]
        item = partial(Item, url=url, grantees=partial(site.grantees, space, page["id"]))
        yield item(
            f"{path}.html",
            _version(page),
            partial(site.body, page["id"]),
            id=page["id"],
            modified_time=_time(page),
        )
        # The page may just have been restricted, so its old attachments can't keep their readers.
        with apart(context, path, fail_closed=True):
            async for file in site.listed(f"pages/{page['id']}/attachments", status="current"):
                download = f"rest/api/content/{page['id']}/child/attachment/{file['id']}/download"
                content = partial(site.web.pieces, download)
                size = file.get("fileSize")
                yield item(
                    f"{path}/{file['title']}",
                    _version(file),
                    content,
                    size=size,
                    id=file["id"],
                    modified_time=_time(file),
                )


def _version(content: Any) -> str:
    return f"{content['id']}:{content['version']['number']}"


def _time(content: Any) -> datetime | None:
    """Return when its present version was made. Its own `createdAt` is that of the first."""
    return time_in(content["version"].get("createdAt"))


@dataclass
class _Site:
    web: Web

    def __post_init__(self) -> None:
        self.parents: dict[str, str | None] = {}
        self._known: dict[_Principal, Grantee] = {}
        remembered = alru_cache(maxsize=None)
        self._space_gate, self._own_gate = remembered(self._read_space_gate), remembered(self._read_own_gate)
        self._users_in, self._through = remembered(self._read_users_in), remembered(self._let_through)

    async def listed(self, path: str, **query: str) -> AsyncIterator[Any]:
        url: str | None = f"api/v2/{path}?{urlencode({**query, 'limit': _PAGE})}"
        while url:
            page = await self.web.json(url)
            for result in page["results"]:
                yield result
            url = page.get("_links", {}).get("next", "").rpartition("/wiki/")[2]

    async def body(self, page_id: str) -> AsyncIterator[bytes]:
        """As it is stored. A rendered page would hold what its macros include from restricted ones."""
        page = await self.web.json(f"api/v2/pages/{page_id}?body-format=storage")
        title, text = escape(page["title"]), _as_html(page["body"]["storage"]["value"])
        yield f'<meta charset="utf-8"><title>{title}</title><h1>{title}</h1>{text}'.encode()

    async def grantees(self, space: str, page_id: str) -> list[Grantee]:
        gates = [await self._own_gate(each) for each in await self._lineage(page_id)]
        return await self._through(frozenset([await self._space_gate(space), *filter(None, gates)]))

    async def _let_through(self, gates: frozenset[_Gate]) -> list[Grantee]:
        """A group stays one if every gate lets in all of it. Of the others, single members get through."""
        principals = set(frozenset.intersection(*gates))
        if len(gates) > 1:
            admitted = set.intersection(*[await self._all_users_in(gate) for gate in gates])
            for principal in frozenset.union(*gates):
                if (users := await self._users_in(principal)) and users <= admitted:
                    principals.add(principal)
            principals |= admitted - await self._all_users_in(frozenset(principals))
        return [await self._grantee(principal) for principal in principals]

    async def _lineage(self, page_id: str) -> list[str]:
        """An ancestor may be a folder or a whiteboard, which the list of pages lacks."""
        lineage = [page_id]
        while (parent := self.parents[lineage[-1]]) in self.parents and parent not in lineage:
            lineage.append(parent)
        highest = f"pages/{lineage[-1]}" if parent else None
        while highest:
            above = (await self.web.json(f"api/v2/{highest}/ancestors?limit={_PAGE}"))["results"]
            if parent not in [*lineage, *(each["id"] for each in above)]:
                raise SourceError("one of its ancestors is hidden from the connector's account", 403)
            lineage += [each["id"] for each in above]
            highest = f"{above[0]['type']}s/{above[0]['id']}" if len(above) == _PAGE else None
        return lineage

    async def _read_space_gate(self, space: str) -> _Gate:
        return frozenset(
            [
                (each["principal"]["type"], each["principal"]["id"])
                async for each in self.listed(f"spaces/{space}/permissions")
                if each.get("principal") and each["operation"] == {"key": "read", "targetType": "space"}
            ]
        )

    async def _read_own_gate(self, content: str) -> _Gate:
        """It is empty if there is no restriction."""
        gate: set[_Principal] = set()
        url = f"rest/api/content/{content}/restriction/byOperation/read"
        url += "?expand=restrictions.user,restrictions.group"
        for start in count(step=_V1_PAGE):
            found = (await self.web.json(f"{url}&start={start}&limit={_V1_PAGE}"))["restrictions"]
            users, groups = found["user"]["results"], found["group"]["results"]
            gate.update(map(self._note_user, users), map(self._note_group, groups))
            if max(len(users), len(groups)) < _V1_PAGE:
                break
        return frozenset(gate)

    async def _all_users_in(self, gate: _Gate) -> set[_Principal]:
        return {user for principal in gate for user in await self._users_in(principal)}

    async def _read_users_in(self, principal: _Principal) -> set[_Principal]:
        kind, principal_id = principal
        users = {principal} if kind == "user" else set()
        start = 0
        while kind == "group":
            page = await self.web.json(
                f"rest/api/group/{principal_id}/membersByGroupId?start={start}&limit={_V1_PAGE}"
            )
            users.update(map(self._note_user, page["results"]))
            start += len(page["results"])
            if len(page["results"]) < max(page.get("limit", _V1_PAGE), 1):
                break
        return users

    async def _grantee(self, principal: _Principal) -> Grantee:
        kind, principal_id = principal
        if principal not in self._known:
            try:
                if kind == "user":
                    self._note_user(
                        await self.web.json(f"rest/api/user?{urlencode({'accountId': principal_id})}")
                    )
                elif kind == "group":
                    self._note_group(
                        await self.web.json(f"rest/api/group/by-id?{urlencode({'id': principal_id})}")
                    )
            except SourceError as error:
                if not error.status:  # a space may still name one that has been deleted
                    raise
        return self._known.setdefault(principal, Grantee.with_id(principal_id, kind))

    def _note_user(self, user: Any) -> _Principal:
        """Their profile's privacy may hide their address."""
        principal = "user", user["accountId"]
        address = user.get("email") or ""
        self._known[principal] = Grantee.user(user["accountId"], address, user.get("displayName", ""))
        return principal

    def _note_group(self, group: Any) -> _Principal:
        name = group["name"]  # no other group of the site has it
        self._known["group", group["id"]] = Grantee.with_id(group["id"], name, name, subject=f"group:{name}")
        return "group", group["id"]


def _as_html(stored: str) -> str:
    """An HTML parser would drop code and the titles of links, and show macros' settings."""
    stored = re.sub(r"<!\[CDATA\[(.*?)\]\]>", lambda found: escape(found[1]), stored, flags=re.DOTALL)
    stored = re.sub(r"<(ac:parameter|ac:task-id|ac:task-uuid|ac:placeholder)\b[^<>/]*>[^<]*</\1>", "", stored)
    stored = re.sub(r'<ri:page\b[^<>]*ri:content-title="([^"]*)"[^<>]*/></ac:link>', r"\1</ac:link>", stored)
    stored = re.sub(r'<time datetime="([^"]*)"\s*/>', r"\1", stored)
    return re.sub(r"(</?)ac:task>", r"\1p>", re.sub(r"(</?)ac:plain-text-body>", r"\1pre>", stored))

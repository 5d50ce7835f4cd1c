"""Reads whom a SharePoint file's permissions let in, and how a connector's `subjects` may name them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from citewell.errors import InvalidArgument
from citewell.v1.connectors_pb2 import SharePointSource
from citewell_retrieval.connectors.protocol import Grantee

_READING_ROLES = {"read", "write", "owner"}
_ALL_STAFF = "Everyone except external users"
_ALL_STAFF_LOGIN = "c:0-.f|rolemanager|spo-grid-all-users/"
_PERSON_LOGIN = "i:0#.f|membership|"
# An object id, an address or a login name. Each means the same on every site.
_TENANT_WIDE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(_o)?|[^/]*[@|].*", re.IGNORECASE)


@dataclass(frozen=True)
class Site:
    host: str
    path: str

    @classmethod
    def at(cls, url: str) -> "Site":
        try:
            address = urlsplit(url if "//" in url else f"//{url}")
        except ValueError:
            raise InvalidArgument(f"{url!r} is not the URL of a site") from None
        return cls(address.hostname or "", unquote(address.path).rstrip("/"))

    @property
    def folder(self) -> str:
        """The folder that holds the site's libraries, below the connector's."""
        return self.path.lstrip("/").removeprefix("sites/") or "root"

    def key_of(self, group: str) -> str:
        return f"https://{self.host}{self.path}/{group}"


def qualify(source: SharePointSource, name: str, subject: str) -> list[str]:
    """Return the keys that an entry of `subjects` stands for. A display name means one site's own group."""
    if name.casefold() == _ALL_STAFF.casefold() or name.casefold().startswith(_ALL_STAFF_LOGIN):
        if subject.strip(" :").casefold() == "everyone":
            raise InvalidArgument("can't be everyone, which includes guests and widget visitors; use a group")
        return [_ALL_STAFF]
    if _TENANT_WIDE.fullmatch(name):
        return [name]
    place, _, group = name.rpartition("/")  # SharePoint allows no slash in a group's name
    sites = {site for site in map(Site.at, source.sites) if not place or _is_at(site, place)}
    if len(sites) > 1:
        choices = " or ".join(sorted(repr(site.key_of(group)) for site in sites)[:2])
        raise InvalidArgument(f"is ambiguous, since each site has its own groups; write it as {choices}")
    if not sites:
        raise InvalidArgument("is no object id or address, and no group of one of the connector's sites")
    return [name, sites.pop().key_of(group)]


def is_restriction_stated(source: SharePointSource, place: Site | str) -> bool:
    """Whether the connector says if this site, or this user's OneDrive, has an access restriction."""
    names = [*source.unrestricted, *(restriction.site for restriction in source.restrictions)]
    if "*" in source.unrestricted:
        return True
    if isinstance(place, Site):
        return any(_is_at(place, name) for name in names)
    return place.casefold() in map(str.casefold, names)


def _is_at(site: Site, place: str) -> bool:
    """Whether `place` is the site's folder or its URL."""
    is_folder = place.casefold() == site.folder.casefold()
    return is_folder or Site.at(place).key_of("").casefold() == site.key_of("").casefold()


def grantees_in(permissions: Iterable[Any], site: Site | None) -> Iterator[Grantee]:
    """A link for anyone or for the organization names no one: it lets in only those who were sent it."""
    for permission in filter(_allows_download, permissions):
        for identities in [permission.get("grantedToV2") or {}, *permission.get("grantedToIdentitiesV2", ())]:
            if grantee := _grantee(identities, site):
                yield grantee


def _allows_download(permission: Any) -> bool:
    """A document's readers can download its file, so the right to view it in a browser is not enough."""
    link = permission.get("link") or {}
    if link.get("preventsDownload") or link.get("type") == "blocksDownload":
        return False
    end = datetime.fromisoformat(permission.get("expirationDateTime") or "0001-01-01T00:00:00Z")
    has_expired = end.year > 1 and end < datetime.now(UTC)
    return not has_expired and not _READING_ROLES.isdisjoint(permission.get("roles", ()))


def _grantee(identities: Any, site: Site | None) -> Grantee | None:
    """Anyone can give a user or group any display name, so only a site's own groups go by theirs."""
    member = identities.get("siteUser") or {}
    login = member.get("loginName", "")
    if login.startswith(_ALL_STAFF_LOGIN):
        # Entra provisions guests just as it does members, so no subject here is known to exclude them.
        return Grantee(_ALL_STAFF, (_ALL_STAFF,))
    if group := identities.get("group"):
        name = group.get("displayName", "")
        if login.endswith("_o"):  # the group's owners, under the group's own id
            return Grantee.with_id(f"{group['id']}_o", name)
        return Grantee.with_id(group["id"], name, subject=f"group:{group['id']}")
    if user := identities.get("user") or member:
        # The id of a `siteUser` is a number that means someone else on each site.
        user_id = login if user is member else user.get("id", "")
        address = user.get("email") or (login.removeprefix(_PERSON_LOGIN) if _PERSON_LOGIN in login else "")
        return Grantee.user(user_id, address, user.get("displayName", ""))
    if site and (site_group := identities.get("siteGroup")):
        name = site_group.get("displayName", "")
        return Grantee(f"{site.folder}/{name}", (site.key_of(name),))
    return None

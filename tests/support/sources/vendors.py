"""Confluence Cloud and Microsoft Graph, as far as the connectors use them, after their API references."""

import base64
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.http_server import LoopbackServer

_PAGE = 2  # whatever a client asks for, so that every list has pages


@dataclass
class Redirect:
    location: str


class _Api(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.paths = []
        self.trouble = {}  # by a part of the URL: the statuses to give first
        self.downloads = []

    def respond(self, request, body):
        self.paths.append(request.path)
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query or body.decode()))
        statuses = next((each for part, each in self.trouble.items() if part in request.path and each), None)
        reply = statuses.pop(0) if statuses else self._reply(request, unquote(url.path), query)
        if isinstance(reply, int):
            request.start(reply, {"Retry-After": "1"} if reply == 429 else {})
        elif isinstance(reply, Redirect):
            request.start(302, {"Location": reply.location})
        else:
            request.start(200, {"Content-Type": "application/json"})
            request.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def _reply(self, request, path, query):
        if not self.admits(path, request.headers.get("Authorization")):
            return 401
        for pattern, handler in self.routes().items():
            if found := re.fullmatch(pattern, path):
                return handler(path, query, *found.groups())
        return 404


def time_of_version(number):
    return f"2020-01-{number:02}T09:00:00.000Z"


@dataclass
class Page:
    title: str
    body: str = "<p>Some words.</p>"
    parent: str | None = None
    readers: list = field(default_factory=list)  # ids of users and groups
    attachments: dict = field(default_factory=dict)
    version: int = 1
    type: str = "page"
    space: str = "HR"


class Confluence(_Api):
    """It has the spaces HR and ENG, which have the same readers."""

    email, token = "bot@example.com", "a-token"

    def __init__(self):
        super().__init__()
        self.pages = {}
        self.users = {}  # by id: the address, which may be hidden
        self.display_names = {}  # by id, for those who have chosen one
        self.groups = {}  # by name, which is also the id after "id-": the members
        self.space_readers = []
        self.spaces = {"7": "HR", "8": "ENG"}

    def admits(self, path, authorization):
        return authorization == f"Basic {base64.b64encode(f'{self.email}:{self.token}'.encode()).decode()}"

    def routes(self):
        return {
            "/wiki/api/v2/spaces": self._spaces,
            r"/wiki/api/v2/spaces/(\d+)/pages": self._pages,
            r"/wiki/api/v2/spaces/\d+/permissions": self._permissions,
            r"/wiki/api/v2/pages/(\w+)": self._page,
            r"/wiki/api/v2/pages/(\w+)/ancestors": self._ancestors,
            r"/wiki/api/v2/pages/(\w+)/attachments": self._attachments,
            r"/wiki/rest/api/content/(\w+)/child/attachment/att-(.+)/download": self._download,
            r"/wiki/rest/api/content/(\w+)/restriction/byOperation/read": self._restriction,
            "/wiki/rest/api/group/id-(.+)/membersByGroupId": self._members,
            "/wiki/rest/api/group/by-id": lambda _, query: self._group(query["id"].removeprefix("id-")),
            "/wiki/rest/api/user": lambda _, query: self._user(query["accountId"]),
        }

    def _paged(self, path, query, results):
        start = int(query.get("cursor", 0))
        following = {"next": f"{path}?{urlencode(query | {'cursor': start + _PAGE})}"}
        return {
            "results": results[start : start + _PAGE],
            "_links": following if results[start + _PAGE :] else {},
        }

    def _about(self, page_id):
        page = self.pages[page_id]
        links = {"webui": f"/spaces/HR/pages/{page_id}"}
        return {
            "id": page_id,
            "title": page.title,
            "parentId": page.parent,
            "version": {"number": page.version, "createdAt": time_of_version(page.version)},
            "_links": links,
        }

    def _spaces(self, path, query):
        spaces = [{"id": space, "key": key} for space, key in self.spaces.items()]
        return self._paged(path, query, [each for each in spaces if each["key"] in query["keys"].split(",")])

    def _pages(self, path, query, space):
        listed = [
            each
            for each, page in self.pages.items()
            if page.type == "page" and page.space == self.spaces[space]
        ]
        return self._paged(path, query, list(map(self._about, listed)))

    def _page(self, path, query, page_id):
        self.downloads.append(self.pages[page_id].title)
        return self._about(page_id) | {"body": {query["body-format"]: {"value": self.pages[page_id].body}}}

    def _ancestors(self, path, query, page_id):
        above = []
        while page_id := self.pages[page_id].parent:
            above.insert(0, {"id": page_id, "type": self.pages[page_id].type})
        return {"results": above}

    def _attachments(self, path, query, page_id):
        files = self.pages[page_id].attachments
        about = [
            {
                "id": f"att-{name}",
                "title": name,
                "fileSize": len(files[name]),
                "version": {"number": 1, "createdAt": time_of_version(9)},
            }
            for name in files
        ]
        return self._paged(path, query, about)

    def _download(self, path, query, page_id, name):
        if not query:
            return Redirect(f"{path}?signed=yes")
        self.downloads.append(name)
        return self.pages[page_id].attachments[name].encode()

    def _permissions(self, path, query):
        def entry(who, key):
            principal = (
                {"type": "group", "id": f"id-{who}"} if who in self.groups else {"type": "user", "id": who}
            )
            return {"id": "1", "principal": principal, "operation": {"key": key, "targetType": "space"}}

        others = [entry(who, "export") for who in self.users]
        return self._paged(path, query, [*others, *(entry(who, "read") for who in self.space_readers)])

    def _restriction(self, path, query, page_id):
        readers, wanted = (
            self.pages[page_id].readers,
            slice(start := int(query["start"]), start + int(query["limit"])),
        )
        users = [self._user(each) for each in readers if each in self.users]
        groups = [self._group(each) for each in readers if each in self.groups]
        return {
            "operation": "read",
            "restrictions": {"user": {"results": users[wanted]}, "group": {"results": groups[wanted]}},
        }

    def _members(self, path, query, name):
        members = self.groups[name][(start := int(query["start"])) : start + _PAGE]
        return {
            "results": list(map(self._user, members)),
            "start": start,
            "limit": _PAGE,
            "size": len(members),
        }

    def _user(self, user):
        name = self.display_names.get(user, user.title())
        return {"type": "known", "accountId": user, "email": self.users[user], "displayName": name}

    def _group(self, name):
        return {"type": "group", "id": f"id-{name}", "name": name}


@dataclass
class File:
    content: str
    permissions: list
    version: int = 1
    level: str | None = None  # of publication, in a library that has drafts
    history: list = field(default_factory=list)  # the level and content of each earlier version, oldest first
    first_path: str | None = None  # once it has moved, since it keeps the id that it had there

    def facets(self):
        publication = {"level": self.level, "versionId": f"{len(self.history) + 1}.0"}
        return {"publication": publication} if self.level else {}


class Graph(_Api):
    """It has the sites `finance` and `legal`, each with one library, and a OneDrive for any user."""

    secret = "a-secret"

    def __init__(self):
        super().__init__()
        self.drives = {"library": {}, "legal": {}, "personal": {}}  # files by path

    def admits(self, path, authorization):
        return not path.startswith("/v1.0/") or authorization == "Bearer a-token"

    def routes(self):
        return {
            "/tenant/oauth2/v2.0/token": self._token,
            "/v1.0/sites/example.sharepoint.com:/sites/finance": lambda *_: {"id": "example,1,2"},
            "/v1.0/sites/example,1,2/drives": lambda *_: {"value": [{"id": "library", "name": "Documents"}]},
            "/v1.0/sites/example.sharepoint.com:/sites/legal": lambda *_: {"id": "example,3,4"},
            "/v1.0/sites/example,3,4/drives": lambda *_: {"value": [{"id": "legal", "name": "Documents"}]},
            r"/v1.0/drives/(\w+)/items/(\w+)": lambda _, query, *item: self._selected(
                query, self._file(*item)
            ),
            r"/v1.0/drives/(\w+)/items/(\w+)/versions": self._versions,
            r"/v1.0/drives/(\w+)/items/(\w+)/versions/(\d+)\.0/content": self._earlier_content,
            "/v1.0/users/.+/drive": lambda *_: {"id": "personal"},
            r"/v1.0/drives/(\w+)/root/delta": self._delta,
            r"/v1.0/drives/(\w+)/items/(\w+)/content": lambda _, __, drive, item: Redirect(
                f"/download/{drive}/{item}"
            ),
            r"/v1.0/drives/(\w+)/items/(\w+)/permissions": lambda path, query, *item: self._paged(
                path, query, self._file(*item).permissions
            ),
            r"/download/(\w+)/(\w+)": self._download,
        }

    def _token(self, path, form):
        is_right = (form["grant_type"], form["client_secret"], form["scope"]) == (
            "client_credentials",
            self.secret,
            f"{self.url}/.default",
        )
        return {"token_type": "Bearer", "expires_in": 3599, "access_token": "a-token"} if is_right else 401

    def _paged(self, path, query, entries):
        start = int(query.get("token", 0))
        others = {name: value for name, value in query.items() if name != "token"}
        link = f"{self.url}{path}?{urlencode({'token': start + _PAGE, **others})}"
        following = {"@odata.nextLink": link} if entries[start + _PAGE :] else {}
        return {"value": entries[start : start + _PAGE], **following}

    def _delta(self, path, query, drive):
        def entry(place, **facets):
            folder, _, name = place.rpartition("/")
            return {
                "id": f"i{place.encode().hex()}",
                "name": name,
                "parentReference": {"id": f"i{folder.encode().hex()}"},
                **facets,
            }

        files = self.drives[drive]
        folders = {place[: found.start()] for place in files for found in re.finditer("/", place)}
        entries = [
            entry("deleted meanwhile.txt", file={}, eTag="1", size=1),
            *(
                entry(place, file={}, eTag=f"{place},{file.version}", size=len(file.content))
                | self._selected(query, file)
                | {"id": entry(file.first_path or place)["id"]}
                for place, file in files.items()
            ),
            *(entry(place, folder={}) for place in sorted(folders)),
            {"id": "i", "name": "root", "root": {}, "folder": {}},
            {"id": entry("deleted meanwhile.txt")["id"], "file": {}, "deleted": {"state": "deleted"}},
        ]
        return self._paged(path, query, entries)

    def _selected(self, query, file):
        """Graph returns only the properties that are asked for."""
        properties = file.facets() | {
            "lastModifiedDateTime": time_of_version(len(file.history) + file.version)
        }
        return {
            name: value for name, value in properties.items() if name in query.get("$select", "").split(",")
        }

    def _versions(self, path, query, *item):
        file = self._file(*item)
        versions = [
            {
                "id": f"{number}.0",
                "size": len(content),
                "publication": {"level": level},
                "lastModifiedDateTime": time_of_version(number),
            }
            for number, (level, content) in enumerate([*file.history, (file.level, file.content)], 1)
        ]
        return self._paged(path, query, versions[::-1])

    def _earlier_content(self, path, query, drive, item, number):
        history = self._file(drive, item).history
        return history[int(number) - 1][1].encode() if int(number) <= len(history) else 400

    def _file(self, drive, item):
        files = {file.first_path or place: file for place, file in self.drives[drive].items()}
        return files[bytes.fromhex(item[1:]).decode()]

    def _download(self, path, query, drive, item):
        self.downloads.append(bytes.fromhex(item[1:]).decode())
        return self._file(drive, item).content.encode()


def granted(roles=("read",), **identities):
    return {"id": "1", "roles": list(roles), "grantedToV2": identities}


def user(name):
    return {
        "siteUser": {"id": "3", "displayName": name, "loginName": f"i:0#.f|membership|{name}@example.com"}
    }

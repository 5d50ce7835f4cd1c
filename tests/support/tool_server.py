"""Another system's HTTP API, for tools to call."""

import json
import threading
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from tests.support.http_server import LoopbackServer


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: str = '{"ticket": 7}'
    status: int = 200
    headers: dict = field(default_factory=dict)
    after: threading.Event | None = None


class ToolServer(LoopbackServer):
    def __init__(self, host="127.0.0.1", port=0):
        super().__init__(host, port)
        self.requests = []
        self.replies = {}  # by path: a reply, or a function from the request to one

    def respond(self, handler, body):
        url = urlsplit(handler.path)
        headers = {name.lower(): value for name, value in handler.headers.items()}
        request = Request(handler.command, url.path, parse_qs(url.query), headers, body)
        self.requests.append(request)
        reply = self.replies.get(url.path, Reply())
        reply = reply(request) if callable(reply) else reply
        if reply.after:
            reply.after.wait(120)
        handler.start(reply.status, {"Content-Type": "application/json", **reply.headers})
        handler.wfile.write(reply.body.encode())

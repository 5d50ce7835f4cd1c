"""A website on loopback."""

import hashlib
import time

from tests.support.http_server import LoopbackServer

TYPES = {"txt": "text/plain", "xml": "application/xml", "gz": "application/gzip", "zip": "application/zip"}


class Site(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.pages = {}  # by path: content, or a status and headers, or a function that gives either
        self.headers = {}  # of every page
        self.asked = []
        self.sent = []

    def respond(self, request, _):
        self.asked.append((request.path, time.monotonic()))
        page = self.pages.get(request.path, (404, {}))
        page = page() if callable(page) else page
        if isinstance(page, tuple):
            return request.start(*page)
        content = page.encode() if isinstance(page, str) else page
        tag = f'"{hashlib.sha256(content).hexdigest()}"'
        if request.headers.get("If-None-Match") == tag:
            return request.start(304)
        self.sent.append(request.path)
        request.start(
            200,
            {
                "ETag": tag,
                "Content-Type": TYPES.get(request.path.rpartition(".")[2], "text/html"),
                **self.headers,
            },
        )
        request.wfile.write(content)


def page(text, *links, head=""):
    return f"<html><head>{head}</head><p>{text}</p>{''.join(f'<a href={link!r}>more</a>' for link in links)}"

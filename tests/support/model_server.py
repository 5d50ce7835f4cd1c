"""A scripted model, which speaks each provider's streaming protocol."""

import json
import re
import select
import threading
import time
from dataclasses import dataclass, field

from tests.support.http_server import LoopbackServer
from tests.support.model_protocols import BY_PATH, ToolCall, bedrock


class Gate(threading.Event):
    """Among a reply's pieces, it holds back the rest until it is set."""


@dataclass
class Says:
    pieces: list  # text, thoughts and tool calls to send, seconds to pause, or a gate
    ending: str | None = "stop"  # or "length"; with none, the stream just breaks off
    last_chunk: dict = field(default_factory=dict)  # in OpenAI's protocol, fields in place of the usual ones


def uses(tool, /, **arguments):
    return Says([ToolCall(tool, arguments)])


@dataclass
class Refuses:
    status: int
    message: str = "no"
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    time: float
    abandoned: bool = False

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def tools(self):
        """Like `results`, only for OpenAI's protocol."""
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", ())}

    @property
    def results(self):
        """Without the numbers to cite them by."""
        told = (message["content"] for message in self.body["messages"] if message["role"] == "tool")
        return [re.sub(r"\n\n\(Cite this as \[\d+\]\.\)", "", result) for result in told]


class ModelServer(LoopbackServer):
    def __init__(self, host="127.0.0.1"):
        super().__init__(host)
        self.calls = []
        # By path, the JSON that other requests get, or a function from the call to it.
        self.pages = {}
        self.page_requests = []
        self.script(Says(["It is ", "28 days ", "[1]."]))

    def script(self, *replies):
        """One for each call, or a function from the call to one. The last is repeated."""
        self._replies = list(replies)

    def respond(self, request, body):
        headers = {name.lower(): value for name, value in request.headers.items()}
        path = request.path.partition("?")[0]
        is_json = "json" in headers.get("content-type", "") and body
        call = Call(request.path, headers, json.loads(body) if is_json else {}, time.monotonic())
        protocol = next((each for pattern, each in BY_PATH.items() if re.fullmatch(pattern, path)), None)
        if protocol is None:
            self.page_requests.append(call)
            page = self.pages.get(path, Refuses(404))
            _send_json(request, page(call) if callable(page) else page)
            return
        reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        self.calls.append(call)
        reply = reply(call) if callable(reply) else reply
        if isinstance(reply, Refuses):
            _send_json(request, reply, is_aws=protocol is bedrock)
            return
        events = protocol(_paced(reply.pieces, request, call), reply.ending)
        if protocol is bedrock:
            _send_chunks(request, events)
            return
        request.start(200, {"Content-Type": "text/event-stream"})
        for event in events:
            if isinstance(event, dict) and event.get("choices") == []:
                event |= reply.last_chunk
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            request.wfile.write(
                f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            )


def _send_json(request, reply, *, is_aws=False):
    status, headers = 200, {}
    if isinstance(reply, Refuses):
        status, headers = reply.status, reply.headers
        error = {"code": reply.status, "message": reply.message}
        reply = {"message": reply.message} if is_aws else {"error": error}
    request.start(status, {"Content-Type": "application/json", **headers})
    request.wfile.write(json.dumps(reply).encode())


def _send_chunks(request, frames):
    """AWS's SDK passes on a frame as it arrives only if the body is chunked."""
    headers = {"Content-Type": "application/vnd.amazon.eventstream", "Transfer-Encoding": "chunked"}
    request.start(200, {**headers, "Connection": "close"})
    for frame in frames:
        request.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame))
    request.wfile.write(b"0\r\n\r\n")


def _paced(pieces, request, call):
    for piece in pieces:
        if isinstance(piece, int | float):
            time.sleep(piece)
        elif isinstance(piece, Gate):
            while not piece.wait(0.02):
                if select.select([request.connection], [], [], 0)[0]:  # the caller has hung up
                    call.abandoned = True
                    raise ConnectionError
        else:
            yield piece

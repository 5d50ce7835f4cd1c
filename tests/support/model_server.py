"""A scripted model, which speaks OpenAI's, Anthropic's and Google's streaming protocols."""

import json
import re
import select
import threading
import time
from dataclasses import dataclass, field

from tests.support.http_server import LoopbackServer
from tests.support.model_protocols import BY_PATH_ENDING, ToolCall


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
        self.script(Says(["It is ", "28 days ", "[1]."]))

    def script(self, *replies):
        """One for each call, or a function from the call to one. The last is repeated."""
        self._replies = list(replies)

    def respond(self, request, body):
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(request.path, headers, json.loads(body), time.monotonic())
        reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        self.calls.append(call)
        reply = reply(call) if callable(reply) else reply
        if isinstance(reply, Refuses):
            request.start(reply.status, {"Content-Type": "application/json", **reply.headers})
            request.wfile.write(
                json.dumps({"error": {"code": reply.status, "message": reply.message}}).encode()
            )
            return
        protocol = next(
            each for ending, each in BY_PATH_ENDING.items() if request.path.partition("?")[0].endswith(ending)
        )
        request.start(200, {"Content-Type": "text/event-stream"})
        for event in protocol(_paced(reply.pieces, request, call), reply.ending):
            if isinstance(event, dict) and event.get("choices") == []:
                event |= reply.last_chunk
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            request.wfile.write(
                f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            )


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

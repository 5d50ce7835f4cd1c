"""A scripted model, which speaks OpenAI's, Anthropic's and Google's streaming protocols."""

import json
import select
import threading
import time
from dataclasses import dataclass, field

from tests.support.http_server import LoopbackServer

INPUT_TOKENS, OUTPUT_TOKENS = 11, 7


class Gate(threading.Event):
    """Among a reply's pieces, it holds back the rest until it is set."""


@dataclass
class Says:
    pieces: list  # text to send, seconds to pause, or a gate
    ending: str | None = "stop"  # or "length"; with none, the stream just breaks off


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


class ModelServer(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.calls = []
        self.script(Says(["It is ", "28 days ", "[1]."]))

    def script(self, *replies):
        """One for each call. The last is repeated."""
        self._replies = list(replies)

    def respond(self, request, body):
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(request.path, headers, json.loads(body), time.monotonic())
        reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        self.calls.append(call)
        if isinstance(reply, Refuses):
            request.start(reply.status, {"Content-Type": "application/json", **reply.headers})
            request.wfile.write(
                json.dumps({"error": {"code": reply.status, "message": reply.message}}).encode()
            )
            return
        protocol = next(
            each for ending, each in _PROTOCOLS.items() if request.path.partition("?")[0].endswith(ending)
        )
        request.start(200, {"Content-Type": "text/event-stream"})
        for event in protocol(_paced(reply.pieces, request, call), reply.ending):
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            request.wfile.write(
                f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            )


def _paced(pieces, request, call):
    for piece in pieces:
        if isinstance(piece, str):
            yield piece
        elif isinstance(piece, Gate):
            while not piece.wait(0.02):
                if select.select([request.connection], [], [], 0)[0]:  # the caller has hung up
                    call.abandoned = True
                    raise ConnectionError
        else:
            time.sleep(piece)


def _openai(texts, ending):
    def chunk(choices, **more):
        return {
            "id": "c",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "m",
            "choices": choices,
            **more,
        }

    for text in texts:
        yield chunk([{"index": 0, "delta": {"content": text}, "finish_reason": None}])
    if ending:
        yield chunk([{"index": 0, "delta": {}, "finish_reason": ending}])
        total = INPUT_TOKENS + OUTPUT_TOKENS
        yield chunk(
            [],
            usage={"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total},
        )
        yield "[DONE]"


def _anthropic(texts, ending):
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield {
        "type": "message_start",
        "message": {**message, "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}},
    }
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for text in texts:
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}
    if ending:
        yield {"type": "content_block_stop", "index": 0}
        reason = {"stop": "end_turn", "length": "max_tokens"}[ending]
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        }
        yield {"type": "message_stop"}


def _google(texts, ending):
    def candidate(text, **more):
        return {
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, **more}],
            "modelVersion": "m",
        }

    yield from map(candidate, texts)
    if ending:
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        yield candidate("", finishReason={"stop": "STOP", "length": "MAX_TOKENS"}[ending]) | {
            "usageMetadata": usage
        }


_PROTOCOLS = {"/v1/chat/completions": _openai, "/v1/messages": _anthropic, ":streamGenerateContent": _google}

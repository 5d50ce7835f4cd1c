"""A fake server for `/embeddings` and `/rerank`.

A model's name is its dimension. A text's vector is the sum of a random vector for each word, and a
picture's is that of the word for its colour. A text's relevance is its length.
"""

import base64
import json
import re
import threading
import time
import zlib
from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image

from tests.support.http_server import LoopbackServer


@cache
def _word_vector(word, dimensions):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimensions, np.float32)


def vector_of(text, dimensions):
    return sum(
        (_word_vector(word, dimensions) for word in re.findall(r"\w+", text.lower())),
        _word_vector("", dimensions) / 100,
    )


def _as_text(item):
    if isinstance(item, str):
        return item
    pixel = Image.open(BytesIO(base64.b64decode(item["image"]))).getpixel((0, 0))
    return ("red", "green", "blue")[pixel.index(max(pixel))]


class EmbeddingServer(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.refusal = None  # a status to answer with
        self.allowance = 0  # how many requests pass before the refusals begin
        self.retry_after = 0  # None leaves the header out
        self.refused_word = None
        self.status_for_word = 400
        self.delay_seconds = 0
        self._held = []
        self._open = threading.Event()
        self._open.set()

    def hold(self):
        """Passages then wait for `release`. Queries, which start with `query:`, don't."""
        self._open.clear()

    def is_holding(self):
        return bool(self._held)

    @property
    def held(self):
        """How many requests have been made to wait."""
        return len(self._held)

    def release(self):
        self._open.set()

    def respond(self, request, body):
        asked = json.loads(body)
        self.remember(asked | {"authorization": request.headers["Authorization"]})
        if status := self._refusal_of(body):
            request.start(status, {} if self.retry_after is None else {"Retry-After": str(self.retry_after)})
            return
        time.sleep(self.delay_seconds)
        if request.path == "/v1/rerank":
            results = [
                {"index": index, "relevance_score": len(text)}
                for index, text in enumerate(asked["documents"])
            ]
            reply = {"results": sorted(results, key=lambda result: -result["relevance_score"])}
        else:
            if not self._open.is_set() and not str(asked["input"][0]).startswith("query:"):
                self._held.append(asked)
                self._open.wait(60)
            vectors = (vector_of(_as_text(item), int(asked["model"])) for item in asked["input"])
            reply = {
                "data": [{"index": index, "embedding": each.tolist()} for index, each in enumerate(vectors)][
                    ::-1
                ]
            }
        request.start(200, {"Content-Type": "application/json"})
        request.wfile.write(json.dumps(reply).encode())

    def _refusal_of(self, body):
        if self.refused_word and self.refused_word.encode() in body:
            return self.status_for_word
        if self.allowance:
            self.allowance -= 1
            return None
        return self.refusal

    def remember(self, asked):
        self.requests.append(asked)

"""A fake of Text Embeddings Inference's `/rerank`, after `router/src/http/server.rs` in its source.

A text's logit is its length.
"""

import json
import math

from tests.support.http_server import LoopbackServer

_MAX_BATCH = 32
_MAX_WORDS = 512


class TeiServer(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.statuses = []

    def respond(self, request, body):
        status, reply = _rerank(json.loads(body)) if request.path == "/rerank" else (404, "")
        self.statuses.append(status)
        is_text = isinstance(reply, str)
        request.start(status, {"Content-Type": "text/plain" if is_text else "application/json"})
        request.wfile.write((reply if is_text else json.dumps(reply)).encode())


def _rerank(asked):
    for field in ("query", "texts"):
        if field not in asked:
            return 422, f"Failed to deserialize the JSON body into the target type: missing field `{field}`"
    texts = asked["texts"]
    if not texts:
        return 400, {"error": "`texts` cannot be empty", "error_type": "Empty"}
    if len(texts) > _MAX_BATCH:
        error = f"batch size {len(texts)} > maximum allowed batch size {_MAX_BATCH}"
        return 413, {"error": error, "error_type": "Validation"}
    longest = max(len(f"{asked['query']} {text}".split()) for text in texts)
    if longest > _MAX_WORDS and not asked.get("truncate"):
        return 413, {"error": f"`inputs` must have less than {_MAX_WORDS} tokens", "error_type": "Validation"}
    scores = [len(text) if asked.get("raw_scores") else 1 / (1 + math.exp(-len(text))) for text in texts]
    ranks = [{"index": index, "score": score} for index, score in enumerate(scores)]
    return 200, sorted(ranks, key=lambda rank: -rank["score"])

"""Measures what Citewell adds before the first token of an answer: `make first-token`.

It streams from a paced model directly, and then through an agent that searches 300 documents, each time on a
new connection. The difference of the medians is Citewell's share.
"""

import http.client
import json
import random
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from citewell.v1.agents_pb2 import Agent
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from tests.support.model_server import ModelServer, Says
from tests.support.stack import Stack

TARGET_MS = 65
DOCUMENTS, WARM_UPS, SAMPLES = 300, 3, 30

_random = random.Random(1)
_WORDS = Path("examples/handbook/time-off.md").read_text().split()


def _sentence(length):
    return " ".join(_random.choices(_WORDS, k=length))


def first_token_ms(port, key):
    body = {"model": "paced", "stream": True, "messages": [{"role": "user", "content": _sentence(8)}]}
    started = time.perf_counter()
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/v1/chat/completions", json.dumps(body), {"Authorization": f"Bearer {key}"})
    arrivals = [time.perf_counter() for line in connection.getresponse() if b'"content"' in line]
    connection.close()
    return 1000 * (arrivals[0] - started)


def sample(port, key):
    return [first_token_ms(port, key) for _ in range(WARM_UPS + SAMPLES)][WARM_UPS:]


def main():
    with TemporaryDirectory() as scratch, ModelServer() as model, Stack(Path(scratch, "home")) as stack:
        model.script(Says([0.1, *["word ", 0.02] * 10]))
        (folder := Path(scratch, "documents")).mkdir()
        for number in range(DOCUMENTS):
            (folder / f"{number}.txt").write_text(_sentence(100))
        client = stack.client()
        client.add("documents", folder)
        client.apply(
            Model(name="paced", provider=PROVIDER_OPENAI, model="paced", base_url=f"{model.url}/v1"),
            Agent(name="paced", model="paced", collections=["documents"]),
        )
        direct = statistics.median(sample(model.server_port, ""))
        added = [each - direct for each in sample(stack.port, stack.admin_key)]
    median, slow = statistics.median(added), statistics.quantiles(added, n=20)[-1]
    print(f"Added before the first token: median {median:.0f} ms, p95 {slow:.0f} ms (target {TARGET_MS} ms)")
    raise SystemExit(median > TARGET_MS)


if __name__ == "__main__":
    main()

"""Measures how search and ingestion hold up as a collection grows: `make search-scale`.

The text is generated, with topics and a long tail of rare words. A fake embedder stands in for the real one,
which would need most of an hour for it.
"""

import random
import re
import statistics
import threading
import time
from contextlib import contextmanager, suppress
from itertools import accumulate, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from citewell.v1.collections_pb2 import Collection
from citewell.v1.keys_pb2 import CreateKeyRequest
from citewell.v1.models_pb2 import PROVIDER_OPENAI, PURPOSE_EMBEDDING, Model
from citewell.v1.service_accounts_pb2 import ServiceAccount
from tests.support.embedding_server import EmbeddingServer, vector_of
from tests.support.stack import Stack

SIZES = (10_000, 100_000)
DIMENSIONS, PASSAGES_A_FILE, TOPICS = 384, 50, 300
WARM_UPS, SAMPLES, RECALL_SAMPLES = 500, 500, 100
# Each account reads one file in so many.
READERS = {"everything": 1, "a-twentieth": 20, "a-thousandth": 1000}
MAX_SLOWDOWN, MIN_RECALL, MAX_MEMORY_GROWTH = 2, 0.95, 1.2

_random = random.Random(1)
_WORDS = ["".join(parts) for parts in product(map("".join, product("bdgklmnprt", "aiu")), repeat=3)]
_random.shuffle(_WORDS)
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(_WORDS))))
_TOPIC_WORDS = [_random.sample(_WORDS, 40) for _ in range(TOPICS)]


def words(count):
    general = _random.choices(_WORDS, cum_weights=_ZIPF, k=count // 2)
    return " ".join([*general, *_random.choices(_random.choice(_TOPIC_WORDS), k=count // 2)])


def serial_in(text):
    """The last, since a file's first heading is also its title."""
    return int(re.findall(r"\bn(\d+)\b", text)[-1])


class Embedder(EmbeddingServer):
    """Keeps the passages' vectors, for exact search."""

    def __init__(self):
        super().__init__()
        self.vectors = np.zeros((SIZES[-1], DIMENSIONS), np.float32)

    def remember(self, asked):
        for text in (text for text in asked["input"] if re.search(r"\bn\d", text)):
            vector = vector_of(text, DIMENSIONS)
            self.vectors[serial_in(text)] = vector / np.linalg.norm(vector)


def grow(admin, scratch, start, end):
    folders = {}
    for file in range(start // PASSAGES_A_FILE, end // PASSAGES_A_FILE):
        readers = tuple(f"service_account:{name}" for name, share in READERS.items() if file % share == 0)
        folder = folders.setdefault(readers, Path(scratch, f"{start}-{len(readers)}"))
        folder.mkdir(exist_ok=True)
        serials = range(file * PASSAGES_A_FILE, (file + 1) * PASSAGES_A_FILE)
        (folder / f"{file}.md").write_text("\n\n".join(f"## n{each}\n\n{words(50)}" for each in serials))
    added = [
        each for readers, folder in folders.items() for each in admin.add("bulk", folder, readers=readers)
    ]
    assert sum(document.passage_count for document in added) == end - start


@contextmanager
def memory_samples(pid):
    """In MB, of a process with its children."""
    samples, done, process = [], threading.Event(), psutil.Process(pid)

    def sample():
        while not done.wait(0.5):
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                samples.append(sum(each.memory_info().rss for each in family) / 2**20)

    threading.Thread(target=sample, daemon=True).start()
    yield samples
    done.set()


def p95_ms(client):
    times = []
    for query in (words(8) for _ in range(WARM_UPS + SAMPLES)):
        started = time.perf_counter()
        assert not client.search("bulk", query).degraded
        times.append(1000 * (time.perf_counter() - started))
    return statistics.quantiles(times[WARM_UPS:], n=20)[-1]


def recall(client, vectors, share):
    readable = np.flatnonzero(np.arange(len(vectors)) // PASSAGES_A_FILE % share == 0)
    found = 0
    for query in (words(8) for _ in range(RECALL_SAMPLES)):
        exact = readable[np.argsort((vectors @ vector_of(query, DIMENSIONS))[readable])[-10:]]
        hits = client.search("bulk", query, mode="vector").hits
        found += len({serial_in(hit.text) for hit in hits} & set(exact))
    return found / (10 * RECALL_SAMPLES)


def prepare(stack, embedder):
    """Gives a client for each of the readers."""
    admin = stack.client()
    connection = {"provider": PROVIDER_OPENAI, "model": str(DIMENSIONS), "base_url": f"{embedder.url}/v1"}
    admin.apply(
        Model(name="fake", purpose=PURPOSE_EMBEDDING, **connection),
        Collection(name="bulk", embedder="fake", readers=["everyone"]),
        *(ServiceAccount(name=name) for name in READERS),
    )
    return {
        name: stack.client(admin.keys.CreateKey(CreateKeyRequest(service_account=name)).key)
        for name in READERS
    }


def main():
    latencies, recalls, memories = [], [], []
    with TemporaryDirectory() as scratch, Embedder() as embedder, Stack(Path(scratch, "home")) as stack:
        clients = prepare(stack, embedder)
        for start, size in zip((0, *SIZES), SIZES, strict=False):
            started = time.perf_counter()
            with memory_samples(stack.processes()["retrieval"]["pid"]) as samples:
                grow(stack.client(), scratch, start, size)
            rate = (size - start) / (time.perf_counter() - started)
            memories.append(max(samples))
            print(f"{size:,} passages: ingested {rate:.0f} a second, in at most {memories[-1]:.0f} MB")
            for name, share in READERS.items():
                p95 = p95_ms(clients[name])
                latencies += [p95] if share == 1 else []
                recalls.append(recall(clients[name], embedder.vectors[:size], share))
                print(f"  reading {name}: hybrid p95 {p95:.0f} ms, recall@10 {recalls[-1]:.3f}", flush=True)
    targets = {
        f"p95 grows at most {MAX_SLOWDOWN} times": latencies[-1] <= MAX_SLOWDOWN * latencies[0],
        f"recall is at least {MIN_RECALL}": min(recalls) >= MIN_RECALL,
        f"memory grows at most {MAX_MEMORY_GROWTH} times": memories[-1] <= MAX_MEMORY_GROWTH * memories[0],
    }
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED'}: {target}")
    raise SystemExit(not all(targets.values()))


if __name__ == "__main__":
    main()

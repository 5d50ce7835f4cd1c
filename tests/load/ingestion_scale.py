"""Two ingestion replicas against one, on one collection with a remote embedder: `make ingestion-scale`."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import DOCUMENT_STATUS_READY
from citewell.v1.models_pb2 import PROVIDER_OPENAI, PURPOSE_EMBEDDING, Model
from citewell_cli.local.ports import Ports
from tests.load.targets import Targets
from tests.support.daemons import Daemons
from tests.support.embedding_server import EmbeddingServer
from tests.support.ingesting import listed, upload_notes
from tests.support.stack import COMMAND, Stack
from tests.support.waiting import eventually

LEAST_SPEEDUP = 1.7
WARM_UP_DOCUMENTS = 400  # a batch for each slot of two replicas


def seconds_to_ingest(admin, name, count):
    """Return the time from the first upload until the last document is ready."""
    admin.apply(Collection(name=name, embedder="remote"))
    started = time.perf_counter()
    upload_notes(admin, name, count)
    eventually(lambda: not admin.get(Collection, name).backlog, 1800)
    seconds = time.perf_counter() - started
    assert len(listed(admin, name, status=DOCUMENT_STATUS_READY)) == count
    return seconds


def measure(admin, replicas, count):
    seconds_to_ingest(admin, f"warm-up-{replicas}", WARM_UP_DOCUMENTS)
    seconds = seconds_to_ingest(admin, f"measured-{replicas}", count)
    print(f"replicas: {replicas}, {seconds:.1f} s, {count / seconds:.0f} documents a second", flush=True)
    return seconds


def start_second_replica(stack, daemons):
    """It has the settings of the stack's own retrieval service."""
    environment = psutil.Process(stack.processes()["retrieval"]["pid"]).environ()
    environment["CITEWELL_GRPC_PORT"] = str(Ports()["second replica"])
    daemons.start("second", [COMMAND, "serve", "retrieval"], environment)
    eventually(lambda: '"message": "ready"' in (daemons.folder / "second.log").read_text(), 180)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=3200)
    parser.add_argument("--delay", type=float, default=2, help="seconds for each call to the embedder")
    options = parser.parse_args()
    with (
        TemporaryDirectory() as scratch,
        EmbeddingServer() as embedder,
        Stack(Path(scratch, "home")) as stack,
        Daemons(Path(scratch)) as daemons,
    ):
        embedder.delay_seconds = options.delay
        admin = stack.client()
        url = f"{embedder.url}/v1"
        admin.apply(
            Model(
                name="remote", provider=PROVIDER_OPENAI, purpose=PURPOSE_EMBEDDING, model="64", base_url=url
            )
        )
        with_one = measure(admin, 1, options.documents)
        start_second_replica(stack, daemons)
        with_two = measure(admin, 2, options.documents)
    targets = Targets()
    targets.at_least("times as fast with two replicas", with_one / with_two, LEAST_SPEEDUP)
    raise SystemExit(targets.missed)


if __name__ == "__main__":
    main()

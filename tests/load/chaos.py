"""200 runs and ingestions under faults: `make chaos SEED=1`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.chaos import Chaos, UnsteadyEmbedder
from tests.support.model_server import ModelServer
from tests.support.stack import Stack
from tests.support.tool_server import ToolServer

JOBS = 200
SCANNED_PAGES = 12  # enough for several turns
# Any three seeds in a row freeze each once. NATS is always killed, and loses its store.
FROZEN = (
    ("gateway", "identity", "opensearch"),
    ("agent", "retrieval", "temporal"),
    ("workflow", "sandbox-broker", "postgres"),
)
FREEZE_SECONDS = 20, 45  # past a heartbeat's timeout, and mostly past a call's deadline

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    with (
        TemporaryDirectory() as scratch,
        ModelServer() as model,
        UnsteadyEmbedder() as embedder,
        ToolServer() as outside,
        Stack(Path(scratch, "home"), CITEWELL_EGRESS_ALLOW="127.0.0.1") as stack,
    ):
        chaos = Chaos(stack, model, embedder, outside, "chaos", seed, SCANNED_PAGES)
        chaos.run(JOBS, FROZEN[seed % len(FROZEN)], FREEZE_SECONDS)
    print(f"All {JOBS} ended rightly. {len(chaos.doubts)} writes were in doubt, and were put to a person.")

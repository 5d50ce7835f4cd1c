"""Gives DocsGPT and Citewell the same work, each while the other is stopped: `make bench`."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from tests.load.bench.docsgpt import VERSION, running_docsgpt
from tests.load.bench.floors import report_floors, report_parts_of_search
from tests.load.bench.ours import Citewell, idle_figures
from tests.load.bench.work import measure
from tests.load.paced_model import paced_model
from tests.load.targets import Targets
from tests.support.stack import Stack

# Each measure's label, and how many times better Citewell is to be.
_RATIOS = {
    "ingestion": ("Ingestion, documents a second", 2.5),
    "search": ("Search, ms", 2),
    "first_token": ("Added before the first token, ms", 1.8),
    "graph": ("A graph of 48 nodes, ms", 4),
    "answers": ("Answers a second, 64 streams", 4),
    "loaded_first_token": ("p95 wait for the first token, 64 streams, ms", 4),
}
_MORE_IS_BETTER = ("ingestion", "answers")


def main():
    with paced_model() as model_url, asyncio.Runner(loop_factory=uvloop.new_event_loop) as loop:
        with TemporaryDirectory() as scratch, running_docsgpt(Path(scratch), model_url) as docsgpt:
            theirs = loop.run(measure(docsgpt, Path(scratch)))
        with TemporaryDirectory() as scratch, Stack(Path(scratch, "home")) as stack:
            citewell = Citewell(stack, model_url)
            ours = loop.run(measure(citewell, Path(scratch))) | idle_figures(stack)
            loop.run(report_parts_of_search(citewell))
        with TemporaryDirectory() as scratch:
            loop.run(report_floors(Path(scratch)))
    targets = Targets()
    for name, (label, least) in _RATIOS.items():
        ratio = ours[name] / theirs[name] if name in _MORE_IS_BETTER else theirs[name] / ours[name]
        both = f"{label}: {ours[name]:.1f} against {theirs[name]:.1f} for DocsGPT {VERSION}. Times better"
        targets.at_least(both, ratio, least)
    targets.at_most("A warm start, s", ours["start"], 30)
    targets.at_most("Idle memory, GB", ours["memory"], 2.2)
    sys.exit(targets.missed)


if __name__ == "__main__":
    main()

"""What the work would take if Citewell added nothing to it."""

import statistics
from time import perf_counter

from citewell_retrieval.models.embedding import embed_passages, embed_queries
from citewell_retrieval.models.spaces import BUILT_IN
from tests.load.bench.work import DOCUMENTS, LONG_ANSWER, STREAMS
from tests.load.notes import question, write_notes
from tests.load.paced_model import FIRST_TOKEN_SECONDS, TOKEN_SECONDS


async def report_floors(citewell, scratch):
    notes = [path.read_text() for path in write_notes(scratch / "floor", DOCUMENTS).iterdir()]
    await embed_passages(BUILT_IN, notes[:2])
    documents = DOCUMENTS / await _seconds(embed_passages(BUILT_IN, notes))
    answers = STREAMS / (FIRST_TOKEN_SECONDS + (LONG_ANSWER - 1) * TOKEN_SECONDS)
    print(f"The embedder alone: {documents:.1f} documents a second")
    print(f"The model alone: {answers:.1f} answers a second")
    async with citewell:
        await _report_steps_of_search(citewell)


async def _report_steps_of_search(citewell):
    """They take turns, so that a change in the machine's speed touches each alike."""
    await citewell.call("/api/v1/collections", json={"name": "empty"}, headers=citewell.authorization)
    steps = {
        "searching an empty collection": lambda: citewell.search(question(), 5, collections=["empty"]),
        "embedding the query": lambda: embed_queries(BUILT_IN, [question()]),
        "a search by vector only": lambda: citewell.search(question(), 5, mode="vector"),
        "the whole search": lambda: citewell.search(question(), 5),
    }
    rounds = [[await _seconds(step()) for step in steps.values()] for _ in range(100)]
    for name, seconds in zip(steps, zip(*rounds, strict=True), strict=True):
        print(f"Of a search, {name}: {1000 * statistics.median(seconds):.1f} ms")


async def _seconds(work):
    started = perf_counter()
    await work
    return perf_counter() - started

"""What the work would take if Citewell added nothing to it, and what parts of a search take alone."""

import statistics
from time import perf_counter

from citewell_retrieval.models.embedding import embed_passages, embed_queries
from citewell_retrieval.models.spaces import BUILT_IN
from tests.load.bench.work import DOCUMENTS, LONG_ANSWER, STREAMS
from tests.load.notes import question, write_notes
from tests.load.paced_model import FIRST_TOKEN_SECONDS, TOKEN_SECONDS


async def report_floors(scratch):
    notes = [path.read_text() for path in write_notes(scratch / "floor", DOCUMENTS).iterdir()]
    await embed_passages(BUILT_IN, notes[:2])
    documents = DOCUMENTS / await _seconds(embed_passages(BUILT_IN, notes))
    answers = STREAMS / (FIRST_TOKEN_SECONDS + (LONG_ANSWER - 1) * TOKEN_SECONDS)
    print(f"The embedder alone: {documents:.1f} documents a second")
    print(f"The model alone: {answers:.1f} answers a second")


async def report_parts_of_search(citewell):
    """They take turns, so that a change in the machine's speed touches each alike."""
    parts = {
        "Embedding a query alone": lambda: embed_queries(BUILT_IN, [question()]),
        "A search of an empty collection": lambda: citewell.search(question(), 5, collections=["empty"]),
        "A search by vector only": lambda: citewell.search(question(), 5, mode="vector"),
        "A hybrid search": lambda: citewell.search(question(), 5),
    }
    async with citewell:
        await citewell.call("/api/v1/collections", json={"name": "empty"}, headers=citewell.authorization)
        rounds = [[await _seconds(part()) for part in parts.values()] for _ in range(100)]
    for name, seconds in zip(parts, zip(*rounds, strict=True), strict=True):
        print(f"{name}: {1000 * statistics.median(seconds):.1f} ms")


async def _seconds(work):
    started = perf_counter()
    await work
    return perf_counter() - started

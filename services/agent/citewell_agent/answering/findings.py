"""The sources that a run's earlier steps came across, as far as the caller may still read them."""

from collections.abc import Iterable
from copy import deepcopy

from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.step import Step
from citewell_agent.citing.snapshots import Snapshots
from citewell_common.sources import hashes_in, restore


async def sources_so_far(step: Step, snapshots: Snapshots) -> dict[int, Source]:
    """By number."""
    lists = [each.result.memo.sources for each in step.rounds]
    lists += [outcome.sources for each in step.rounds for outcome in each.outcomes]
    sources = list({source.number: deepcopy(source) for some in lists for source in some}.values())
    if sources:
        restore(sources, await snapshots.open(step.caller, hashes_in([sources])))
    return {source.number: source for source in sources}


def by_hash_only(sources: Iterable[Source]) -> list[Source]:
    return [Source(number=source.number, source_hash=source.source_hash) for source in sources]

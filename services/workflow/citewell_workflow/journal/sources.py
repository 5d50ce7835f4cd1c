"""Each source has one number throughout a run. The run's entries map it to its hash, and back."""

from collections.abc import Iterable, MutableSequence, Sequence

from citewell.v1.runs_pb2 import RunEvent, Sources
from citewell.v1.sources_pb2 import SOURCE_KIND_ATTACHMENT, Source
from citewell_common.markers import find_markers
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import SOURCES, Entry
from citewell_workflow.journal.step import Step

_CALCULATIONS = 20  # that bear out a number without being cited
_ATTACHED = 400  # passages of attachments that do so: all that two nodes can be shown


async def number_sources(change: Change, sources: Sequence[Source]) -> bool:
    """Whether any is new."""
    numbers = await change.entries.get([SOURCES], {source.source_hash for source in sources})
    before = change.state.last_source
    for source in sources:
        if source.source_hash not in numbers:
            change.state.last_source += 1
            numbers[source.source_hash] = b"%d" % change.state.last_source
            _record_number(change, change.state.last_source, source.source_hash)
        source.number = int(numbers[source.source_hash])
    return change.state.last_source > before


def adopt_numbers(change: Change, sources: Sequence[Source]) -> None:
    """Record the numbers that the classic mode gave its own sources, so that later sources get others."""
    for source in sources:
        if source.number > change.state.last_source:
            change.state.last_source = source.number
            _record_number(change, source.number, source.source_hash)


def _record_number(change: Change, number: int, source_hash: str) -> None:
    change.entries.put(Entry(SOURCES, source_hash, 0, 0, b"%d" % number))
    change.entries.put(Entry(SOURCES, str(number), 0, 0, source_hash.encode()))


async def announce_sources(change: Change, step: Step, sources: Sequence[Source]) -> bool:
    """Numbers them, and tells the run's followers. Gives whether any is new."""
    is_new = await number_sources(change, sources)
    if sources:
        change.emit(step, RunEvent(sources=Sources(sources=sources)))
    calculated = [each.number for each in sources if each.HasField("query")]
    attached = [each.number for each in sources if each.kind == SOURCE_KIND_ATTACHMENT]
    _keep_latest(change.state.calculations, calculated, _CALCULATIONS)
    _keep_latest(change.state.attached, attached, _ATTACHED)
    return is_new


def _keep_latest(kept: MutableSequence[int], new: Sequence[int], most: int) -> None:
    kept[:] = list(dict.fromkeys([*kept, *new]))[-most:]


async def sources_numbered(change: Change, numbers: Iterable[int]) -> list[Source]:
    """By number and hash."""
    if not change.state.last_source:
        return []
    hashes = await change.entries.get([SOURCES], set(map(str, numbers)))
    return [
        Source(number=int(number), source_hash=hashes[number].decode()) for number in sorted(hashes, key=int)
    ]


async def sources_cited_in(change: Change, text: str) -> list[Source]:
    return await sources_numbered(change, (number for number, _ in find_markers(text)))

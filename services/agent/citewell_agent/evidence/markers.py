"""Which sources an answer cites, and where."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from citewell.v1.evidence_pb2 import EvidenceFinding
from citewell.v1.sources_pb2 import SOURCE_KIND_ATTACHMENT, SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, Source
from citewell_agent.sentences import MARKER
from citewell_common.markers import marker_spans

_NEED_NO_MARKER = (SOURCE_KIND_QUERY, SOURCE_KIND_METRIC, SOURCE_KIND_ATTACHMENT)


class Markers:
    def __init__(self, answer: str, sources: Sequence[Source]) -> None:
        self._sources = {source.number: source for source in sources}
        self._spans = list(marker_spans(answer))
        known = [(start, number) for number, start, _ in self._spans if number in self._sources]
        self._starts = [start for start, _ in known]
        self._numbers = [number for _, number in known]
        self._paragraph_ends = [0, *(match.end() for match in re.finditer(r"\n\s*\n", answer)), len(answer)]
        self._by_paragraph: dict[int, tuple[Source, ...]] = {}
        self.cited = self._numbered(self._numbers)
        self._related = self._numbered(each.number for each in (*self.cited, *self._uncited_but_related()))

    def unknown(self) -> Iterator[EvidenceFinding]:
        for number, start, end in self._spans:
            if number not in self._sources:
                message = f"[{number}] is no source that this run retrieved."
                yield EvidenceFinding(code="unknown_source", message=message, start=start, end=end)

    def masked(self, prose: str) -> str:
        """Return the prose with `MARKER` in place of each marker and of the blanked space before it."""
        characters = list(prose)
        for start, end in {(start, end) for _, start, end in self._spans}:
            first = start - 1 if prose[start - 1 : start] == "\0" else start
            characters[first:end] = MARKER * (end - first)
        return "".join(characters)

    def cited_at(self, start: int, end: int) -> tuple[Source, ...]:
        """Return the sources that a sentence cites; with none, its paragraph; with none, the answer."""
        return self._between(start, end) or self._in_paragraph(start) or self.cited

    def scope_at(self, start: int, end: int) -> tuple[Source, ...]:
        """Return the sources that may support a sentence. One with no marker may rest on any."""
        others = self._related if self._between(start, end) else (*self.cited, *self._sources.values())
        return self._numbered(each.number for each in (*self.cited_at(start, end), *others))

    def _between(self, start: int, end: int) -> tuple[Source, ...]:
        first = bisect_left(self._starts, start)
        return self._numbered(self._numbers[first : bisect_left(self._starts, end)])

    def _in_paragraph(self, place: int) -> tuple[Source, ...]:
        index = bisect_right(self._paragraph_ends, place)
        if index not in self._by_paragraph:
            self._by_paragraph[index] = self._between(*self._paragraph_ends[index - 1 : index + 1])
        return self._by_paragraph[index]

    def _uncited_but_related(self) -> Iterator[Source]:
        """Yield the run's calculations, the asker's files, and the passages that adjoin a cited one."""
        places = {(each.collection, each.document, each.position) for each in self.cited}
        for source in self._sources.values():
            neighbours = {(source.collection, source.document, source.position + step) for step in (-1, 1)}
            adjoins_cited = source.HasField("position") and bool(neighbours & places)
            if adjoins_cited or source.kind in _NEED_NO_MARKER:
                yield source

    def _numbered(self, numbers: Iterable[int]) -> tuple[Source, ...]:
        return tuple(self._sources[number] for number in dict.fromkeys(numbers))

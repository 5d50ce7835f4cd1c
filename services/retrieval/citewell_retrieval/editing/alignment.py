"""Works out which words of a file's new reading stand for which words of its old one.

Readers differ in their order too, as for columns. So runs of equal words are paired wherever they are on
their page, the longest first. What is left between those runs was reformatted, added or dropped.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, product

from citewell_retrieval.editing.words import Words, may_display

_RUN_LENGTHS = (8, 4, 2, 1)
# How many old and new words may be skipped to go on along a line, the fewest first.
_SKIPS = sorted(product(range(5), repeat=2), key=sum)
# Without pages, fewer numbers than this say too little: a rounded one may equal another row's by chance.
_TELLING_NUMBERS = 4
_MAX_WORDS_COMPARED = 20  # of a line

Origin = tuple[range, ...]  # the old words that a new one may stand for; empty if it was added


class Alignment:
    def __init__(self, old: Words, new: Words) -> None:
        self.old = old
        self.new = new
        # The index of each word's equal in the other reading.
        self.in_new: list[int | None] = [None] * len(old)
        self.in_old: list[int | None] = [None] * len(new)
        self._has_pages = any(old.pages) and any(new.pages)
        for length in _RUN_LENGTHS:
            self._pair_runs(length, may_repeat=False)
        self._follow_lines()
        for length in _RUN_LENGTHS:
            self._pair_runs(length, may_repeat=True)

    def origins(self) -> Iterator[tuple[range, Origin]]:
        """Yield the runs of new words that have no equal, each with what it may stand for."""
        for gap in _gaps(self.in_old):
            yield from self._origins_in(gap)

    def _pair_runs(self, length: int, *, may_repeat: bool) -> None:
        """Pair the runs that both readings have equally often, in order, and grow them at both ends."""
        old_runs = self._unpaired_runs(self.old, self.in_new, length)
        new_runs = self._unpaired_runs(self.new, self.in_old, length)
        pairs: list[tuple[int, int]] = []
        for run, places in old_runs.items():
            if len(places) == len(new_runs.get(run, ())) and (may_repeat or len(places) == 1):
                pairs += zip(places, new_runs[run], strict=True)
        for old, new in sorted(pairs):
            if self._pair_from(old, new, step=1):
                self._pair_from(old - 1, new - 1, step=-1)

    def _follow_lines(self) -> None:
        """Go on from paired words past a few reformatted ones, to pair the common words on their line."""
        for step in (1, -1):
            for new in range(len(self.new))[::step]:
                old = self.in_old[new]
                if old is not None and 0 <= new + step < len(self.new) and self.in_old[new + step] is None:
                    self._resume(old + step, new + step, step=step)

    def _resume(self, old: int, new: int, *, step: int) -> None:
        for old_skip, new_skip in _SKIPS:
            old_next = old + old_skip * step
            new_next = new + new_skip * step
            if (
                self._can_pair(old_next, new_next)
                and self.new.forms[new_next].isalpha()
                and self.new.lines[new_next] == self.new.lines[new - step]
                and all(self.in_new[word] is None for word in range(old, old_next, step))
                and all(self.in_old[word] is None for word in range(new, new_next, step))
            ):
                self._pair_from(old_next, new_next, step=step)
                return

    def _unpaired_runs(
        self, words: Words, equals: Sequence[int | None], length: int
    ) -> dict[tuple[int, str], list[int]]:
        places = defaultdict(list)
        for gap in _gaps(equals):
            for start in range(gap.start, gap.stop - length + 1):
                run = words.forms[start : start + length]
                if self._has_pages or length >= _TELLING_NUMBERS or not "".join(run).isdecimal():
                    places[words.pages[start] if self._has_pages else 0, " ".join(run)].append(start)
        return places

    def _pair_from(self, old: int, new: int, *, step: int) -> bool:
        """Pair words for as long as they are equal, and say whether any were."""
        first = old
        while self._can_pair(old, new):
            self.in_new[old] = new
            self.in_old[new] = old
            old += step
            new += step
        return old != first

    def _can_pair(self, old: int, new: int) -> bool:
        return (
            0 <= old < len(self.old)
            and 0 <= new < len(self.new)
            and self.in_new[old] is None
            and self.in_old[new] is None
            and self.old.forms[old] == self.new.forms[new]
            and self._are_on_one_page(old, new)
        )

    def _are_on_one_page(self, old: int, new: int) -> bool:
        return not self._has_pages or self.old.pages[old] == self.new.pages[new]

    def _origins_in(self, gap: range) -> Iterator[tuple[range, Origin]]:
        """Compare a gap, line by line, with the old words that are unpaired beside the same neighbours."""
        left = self.in_old[gap.start - 1] if gap.start else -1
        right = self.in_old[gap.stop] if gap.stop < len(self.new) else len(self.old)
        assert left is not None
        assert right is not None
        after = self._unpaired_from(left + 1, step=1)
        before = self._unpaired_from(right - 1, step=-1)
        lines = self.new.by_line(gap)
        old_lines = sorted({*self.old.by_line(after), *self.old.by_line(before)}, key=lambda line: line.start)
        if after == before and len(old_lines) == len(lines):
            yield from self._origins_in_order(old_lines, lines)
            return
        rest_of_left = tuple(line for line in old_lines if self.old.are_on_one_line(left, line.start))
        rest_of_right = tuple(line for line in old_lines if self.old.are_on_one_line(line.start, right))
        for line in lines:
            origin = rest_of_left if self.new.are_on_one_line(gap.start - 1, line.start) else ()
            origin += rest_of_right if self.new.are_on_one_line(line.start, gap.stop) else ()
            spelling = self.new.joined(line)
            origin = origin or tuple(self._on_page(each, line.start) for each in (after, before))
            short = (each for each in origin if len(each) <= len(spelling))
            respelled = tuple(each for each in short if self.old.joined(each) == spelling)
            yield line, respelled or tuple(filter(None, origin))

    def _origins_in_order(self, old_lines: list[range], lines: list[range]) -> Iterator[tuple[range, Origin]]:
        """Pair equally many lines. Unlike ones may have slipped, if a row went and another came."""
        for are_alike, group in groupby(zip(old_lines, lines, strict=True), self._are_alike):
            pairs = list(group)
            together = range(pairs[0][0].start, pairs[-1][0].stop)
            for old_line, line in pairs:
                yield line, (old_line if are_alike else together,)

    def _are_alike(self, lines: tuple[range, range]) -> bool:
        old_line, line = lines
        old_forms = self.old.forms[old_line.start : old_line.stop][:_MAX_WORDS_COMPARED]
        forms = self.new.forms[line.start : line.stop][:_MAX_WORDS_COMPARED]
        found = sum(any(may_display(form, old) for old in old_forms) for form in forms)
        return 2 * found > len(forms)

    def _unpaired_from(self, old: int, *, step: int) -> range:
        stop = old
        while 0 <= stop < len(self.old) and self.in_new[stop] is None:
            stop += step
        return range(old, stop) if step > 0 else range(stop + 1, old + 1)

    def _on_page(self, old: range, new: int) -> range:
        """Return those of some old words that are on the page of a new one."""
        return self.old.on_page(old, self.new.pages[new]) if self._has_pages else old


def _gaps(equals: Sequence[int | None]) -> Iterator[range]:
    start = 0
    for is_gap, words in groupby(equals, lambda equal: equal is None):
        stop = start + len(list(words))
        if is_gap:
            yield range(start, stop)
        start = stop

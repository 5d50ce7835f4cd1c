"""Divides a page that is set in columns of prose, so that a table is not read across into its neighbour."""

from collections.abc import Iterator, Sequence

from citewell_retrieval.parsing.pdf.tables.lines import Line, Phrase

_PROSE_LINES = 4  # full lines, one under the other
_PROSE_WORDS = 4  # in each
_WIDTH_SHARES = (0.25, 0.52)  # of the page's text, for two or three columns


def flows_of(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Yield runs of lines that are each read from top to bottom."""
    done = 0
    for index, gutter in _gutters(lines):
        if index < done:
            continue
        start = stop = index
        while start > done and _stays_divided(lines[start - 1], lines[start], gutter):
            start -= 1
        while stop + 1 < len(lines) and _stays_divided(lines[stop + 1], lines[stop], gutter):
            stop += 1
        band = lines[start : stop + 1]
        sides = [
            [
                Line.of(phrases)
                for line in band
                if (phrases := [each for each in line.phrases if (each.left < gutter) == is_left])
            ]
            for is_left in (True, False)
        ]
        if min(map(len, sides)) >= _PROSE_LINES - 1:
            yield lines[done:start]
            for side in sides:
                yield from flows_of(side)
            done = stop + 1
    yield lines[done:]


def _stays_divided(line: Line, neighbor: Line, gutter: float) -> bool:
    is_new_table = (
        line.distance_to(neighbor) > 2 and line.left < gutter < line.right and len(line.phrases) > 2
    )
    return not is_new_table and not any(phrase.left < gutter < phrase.right for phrase in line.phrases)


def _gutters(lines: Sequence[Line]) -> Iterator[tuple[int, float]]:
    """Yield the line and the inner edge of each stack of prose that is a column wide."""
    if not any(line.has_cells for line in lines):
        return
    left = min(line.left for line in lines)
    right = max(line.right for line in lines)
    narrowest, widest = (share * (right - left) for share in _WIDTH_SHARES)
    stacks: list[list[Phrase]] = []
    for index, line in enumerate(lines):
        stacks = [stack for stack in stacks if line.middle - stack[-1].bottom < 1.5 * line.height]
        for phrase in line.phrases:
            if len(phrase.words) < _PROSE_WORDS or not narrowest < phrase.width < widest:
                continue
            stack = next((each for each in stacks if _is_under(phrase, each[-1])), None)
            if stack is None:
                stacks.append([phrase])
                continue
            stack.append(phrase)
            if (
                len(stack) >= _PROSE_LINES
                and sum(each.text[0].islower() for each in stack[-_PROSE_LINES:]) >= _PROSE_LINES - 1
            ):
                start, end = min(each.left for each in stack), max(each.right for each in stack)
                if start - left > 0.9 * (end - start):
                    yield index, start - line.height / 2
                elif start - left < 2 * line.height and not _ends_in_amounts(lines[index : index + 2], end):
                    yield index, end + line.height / 2


def _is_under(phrase: Phrase, above: Phrase) -> bool:
    return (
        abs(phrase.left - above.left) < 0.1 * above.width
        and abs(phrase.right - above.right) < 0.2 * above.width
    )


def _ends_in_amounts(lines: Sequence[Line], x: float) -> bool:
    """A long label is prose too, but what stands beside it is its row's amounts."""
    beside = (next((phrase for phrase in line.phrases if phrase.left > x), None) for line in lines)
    return all(phrase is None or phrase.is_figure for phrase in beside)

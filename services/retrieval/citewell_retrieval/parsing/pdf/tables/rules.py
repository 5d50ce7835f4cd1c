"""The straight lines that are drawn on a page, with the pieces of each joined."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from citewell_retrieval.parsing.pdf.page import Page

_SAME_POSITION = 1.0  # points
_JOINT = 1.6  # points between two pieces of a rule, which leave room for the rule that crosses


class Rule(NamedTuple):
    position: float  # y if it is horizontal, else x
    start: float
    end: float

    def covers(self, point: float, margin: float = 0) -> bool:
        return self.start - margin <= point <= self.end + margin


@dataclass(frozen=True)
class Ruling:
    """Each list is sorted."""

    horizontal: list[Rule]
    vertical: list[Rule]
    shading: list[Rule]  # the upper and lower edges of shaded areas

    def under(self, top: float, bottom: float) -> Sequence[Rule]:
        """Return the rules between two heights."""
        return between(self.horizontal, top, bottom)

    def spans(self, top: float, bottom: float, left: float, right: float) -> bool:
        """Tell whether one rule between two heights goes all the way from left to right."""
        return any(rule.covers(left) and rule.covers(right) for rule in self.under(top, bottom))

    def edges(self, top: float, bottom: float) -> Sequence[Rule]:
        """Return the rules and the changes of shade between two heights."""
        return [*between(self.horizontal, top, bottom), *between(self.shading, top, bottom)]


def ruling_of(page: Page) -> Ruling:
    horizontal = (
        Rule(each.center_y, each.left, each.right) for each in page.rules if each.width > each.height
    )
    vertical = (Rule(each.center_x, each.top, each.bottom) for each in page.rules if each.width < each.height)
    shading = (Rule(y, each.left, each.right) for each in page.fills for y in (each.top, each.bottom))
    return Ruling(_joined(horizontal), _joined(vertical), sorted(shading))


def between(rules: Sequence[Rule], low: float, high: float) -> Sequence[Rule]:
    return rules[bisect_left(rules, (low,)) : bisect_left(rules, (high,))]


def _joined(pieces: Iterable[Rule]) -> list[Rule]:
    in_line: list[list[Rule]] = []
    for piece in sorted(pieces):
        if not in_line or piece.position - in_line[-1][0].position > _SAME_POSITION:
            in_line.append([])
        in_line[-1].append(piece)
    rules = []
    for group in in_line:
        position = group[0].position
        (start, end), *others = sorted(piece[1:] for piece in group)
        for next_start, next_end in others:
            if next_start > end + _JOINT:
                rules.append(Rule(position, start, end))
                start = next_start
            end = max(end, next_end)
        rules.append(Rule(position, start, end))
    return rules

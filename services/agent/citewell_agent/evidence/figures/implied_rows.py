"""Finds the row or clause that a claim means without naming it: by a number in its range, or by `it`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from citewell_agent.evidence.figures.attribution import names_row
from citewell_agent.evidence.figures.bands import Band
from citewell_agent.evidence.figures.claimed import ClaimedFigures
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.index import SourceIndex, index_of
from citewell_agent.evidence.figures.labels import Mention
from citewell_agent.evidence.figures.numbers import Number

# With these, a claim speaks of other rows than the one that was asked about or last named.
_LOOKS_FURTHER = re.compile(
    r"(?i)\b(?:most|least|m(?:ax|in)imum|(?:high|low)est|ranges?|starts?|later|eventually|next|previous"
    r"|successor|predecessor|other|\w+er than|compared|versus|instead)\b"
)


@dataclass
class ImpliedRows:
    """Judges the facts that have the value of one mention."""

    mention: Mention
    claim: ClaimedFigures
    indexes: Sequence[SourceIndex]
    matches: Mapping[int, Sequence[Fact]]  # for each figure of the claim, by its start

    def rival_of(self, fact: Fact) -> Fact | None:
        """Return the fact that the claim means in place of this one, if there is one."""
        if fact.band:
            return self._in_band_meant(fact, fact.band)
        if not self.mention.label.implied or _LOOKS_FURTHER.search(self.claim.text):
            return None
        return next((each for each in self._counterparts_of(fact) if self._is_implied(each, fact)), None)

    def is_in_other_band(self, rival: Fact, fact: Fact) -> bool:
        """Tell whether the claim's range rules out a rival, however well its words fit."""
        if not fact.band or not rival.band:
            return False
        keys = self._keys_for(fact.band)
        return any(map(fact.band.overlaps, keys)) and not any(map(rival.band.overlaps, keys))

    def chooses_a_band(self) -> bool:
        """`With 3 years you get 26 days` rests on the row `2 to 4 years`, which has no 3."""
        rows = {fact.band for facts in self.matches.values() for fact in facts if fact.band}
        keys = (key for key in self.claim.bands if self.mention.figure in key.numbers)
        return any(
            row.contains(key) and (row.is_comparable_with(key) or (len(key.numbers) > 1 and not key.unit))
            for key in keys
            for row in rows
        )

    def _in_band_meant(self, fact: Fact, band: Band) -> Fact | None:
        keys = self._keys_for(band)
        if any(map(band.overlaps, keys)):
            return None
        others = self._counterparts_of(fact)
        meant = [each for each in others if each.band and any(map(each.band.overlaps, keys))]
        # In `26 days now, and 30 after 5 years`, the range is that of the other number.
        is_taken = any(each in facts for each in meant for facts in self.matches.values())
        return None if is_taken else next(iter(meant), None)

    def _keys_for(self, band: Band) -> list[Band]:
        """Return the claim's ranges that may choose a row, or with none, the question's."""
        stated = [
            key
            for key in self.claim.bands
            if key.is_comparable_with(band) and not any(map(self._is_value, key.numbers))
        ]
        if stated or _LOOKS_FURTHER.search(self.claim.text):
            return stated
        return [key for key in self.claim.bands_asked if key.is_comparable_with(band)]

    def _is_value(self, number: Number) -> bool:
        """A number that a row gives is not the one that chooses the row."""
        facts = self.matches.get(number.start, ())
        is_given = any(
            fact.band and fact.figure.kind == number.kind and fact.unit == number.unit for fact in facts
        )
        return is_given or number.start == self.mention.figure.start

    def _counterparts_of(self, fact: Fact) -> Iterator[Fact]:
        """Yield the other values of a cell's column, or those in the same unit in prose."""
        index = index_of(fact, self.indexes)
        if fact.cell:
            in_line = index.cells_in_line_with(fact)
            others = [each for each in in_line if each.cell and each.cell.column == fact.cell.column]
        else:
            labelled = index.labelled_with(fact.label.near)
            others = [each for each in labelled if not each.cell and each.unit == fact.unit]
        own = set(self.matches[self.mention.figure.start])
        return (each for each in others if each not in own and each.figure.kind == fact.figure.kind)

    def _is_implied(self, rival: Fact, fact: Fact) -> bool:
        claimed = self.mention.label
        said = claimed.near | claimed.implied
        if claimed.period.conflicts_with(rival.label.period):
            return False
        if fact.cell:
            is_own_row_said = bool(said & (fact.label.own - rival.label.own)) or names_row(said, fact.label)
            return names_row(claimed.implied, rival.label) and not is_own_row_said
        # The two clauses must differ only in their subjects.
        only_rival = {term for term in rival.label.near - fact.label.near if not term.isdecimal()}
        only_fact = {term for term in fact.label.near - rival.label.near if not term.isdecimal()}
        are_twins = len(only_rival) == len(only_fact) == 1
        return are_twins and only_rival <= claimed.implied and only_fact.isdisjoint(said)

"""Decides whether a claim gives a figure to the row, column, period or company that it belongs to.

A label may be paraphrased, so a claim need not have a fact's words. It is at fault if it has the words of
another fact, the rival, which has another value.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from citewell_agent.evidence.figures.claimed import ClaimedFigures
from citewell_agent.evidence.figures.dates import Date
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.index import SourceIndex, index_of
from citewell_agent.evidence.figures.labels import (
    NO_TERMS,
    TOTAL,
    Label,
    Mention,
    Terms,
    coverage,
    label_terms,
)
from citewell_agent.evidence.figures.names import capitalised_in
from citewell_agent.evidence.figures.units import units_agree

_VAGUE = label_terms("total other net overall")
_EXPENSE = label_terms("expense")
_OFTEN_LEFT_OUT = label_terms("total net expense related")
_NAMED = 0.75  # the share of a row's label that a claim must have to name it
_ENOUGH_TERMS = 3  # to name a clause, however long it is
_NEIGHBOURS = 20  # the figures on each side that are compared, so that a long list takes linear time


@dataclass
class Attribution:
    """Judges the facts that have the value of one mention."""

    mention: Mention
    claim: ClaimedFigures
    indexes: Sequence[SourceIndex]
    matches: Mapping[int, Sequence[Fact]]  # for each figure of the claim, by its start

    def fit(self, fact: Fact) -> tuple[bool, int, bool, int]:
        """Return a key that is greatest for the fact that the claim describes best."""
        claimed, label = self.mention.label, fact.label
        return (
            not claimed.period.conflicts_with(label.period),
            len(claimed.near & label.near),
            bool(claimed.period and label.period),
            len((claimed.near | claimed.wider) & (label.near | label.wider)),
        )

    def rival_of(self, fact: Fact) -> Fact | None:
        """Return the fact that the claim names in place of this one, if there is one."""
        rivals = [rival for rival in self._alternatives_to(fact) if self._is_named_instead(rival, fact)]
        return max(rivals, key=self.fit, default=None)

    def is_for_another_period(self, fact: Fact) -> bool:
        """Tell whether the fact's period is not the claim's, even if no source has a value for that one."""
        claimed = self.mention.label
        quarters = claimed.period.quarters
        if (
            quarters
            and fact.label.period.quarters
            and quarters.isdisjoint(index_of(fact, self.indexes).quarters)
        ):
            return True
        if claimed.period.months or not claimed.period.is_other_year_than(fact.label.period):
            return False
        if fact.cell:
            return True
        is_year_of_document = fact.label.period.years == index_of(fact, self.indexes).period.years
        return not is_year_of_document and bool(claimed.near) and claimed.near <= fact.label.near

    def is_from_another_document(self, fact: Fact) -> bool:
        """Tell whether the claim names a similar document, such as another company's report."""
        own = index_of(fact, self.indexes)
        others = self._documents_named_instead_of(own)
        return any(own.title_words & other.title_words for other in others)

    def named_fact(self) -> Fact | None:
        """Return the fact that the claim clearly describes, whatever its value."""
        claimed = self.mention.label
        named = [
            fact
            for fact in self._labelled
            if self._is_alike(fact) or self._is_finer_date(fact)
            if not self._is_taken(fact) and _describes(claimed, fact)
            if not claimed.period.conflicts_with(fact.label.period)
        ]
        return max(named, key=self.fit, default=None)

    @cached_property
    def _labelled(self) -> list[Fact]:
        return [fact for index in self.indexes for fact in index.labelled_with(self.mention.label.near)]

    @cached_property
    def _own_matches(self) -> set[Fact]:
        return set(self.matches[self.mention.figure.start])

    @cached_property
    def _proper_names(self) -> Terms:
        return capitalised_in(f"{self.claim.context} {self.mention.before} {self.mention.after}")

    def _alternatives_to(self, fact: Fact) -> Iterator[Fact]:
        for rival in dict.fromkeys([*index_of(fact, self.indexes).cells_in_line_with(fact), *self._labelled]):
            if rival not in self._own_matches and self._is_alike(rival) and rival.place:
                yield rival

    def _is_alike(self, fact: Fact) -> bool:
        figure = self.mention.figure
        if isinstance(figure, Date) != isinstance(fact.figure, Date):
            return False
        if isinstance(figure, Date) or isinstance(fact.figure, Date):
            return fact.figure.kind == figure.kind
        if not fact.cell:
            return fact.figure.kind == figure.kind and units_agree(fact.figure.unit, figure.unit)
        if figure.kind == "percent" and not fact.figure.kind:
            return fact.may_be_percent
        return fact.figure.kind == figure.kind or units_agree(fact.figure.unit, figure.unit)

    def _is_finer_date(self, fact: Fact) -> bool:
        is_dated = isinstance(fact.figure, Date) and bool(fact.figure.readings[0].year)
        return is_dated and self.mention.figure.kind in ("year", "month")

    def _is_named_instead(self, rival: Fact, fact: Fact) -> bool:
        claimed = self.mention.label
        if claimed.period.conflicts_with(rival.label.period):
            return False
        if claimed.period.conflicts_with(fact.label.period) and rival.label.period:
            return _are_same_thing(rival, fact, claimed) or self._is_described_better(rival, fact)
        if rival.source.document != fact.source.document:
            others = self._documents_named_instead_of(index_of(fact, self.indexes))
            if any(other.source is rival.source for other in others):
                return _are_same_thing(rival, fact, claimed)
        if claimed.period and fact.label.period and not rival.label.period:
            return False
        return self._is_described_better(rival, fact) and not self._is_taken(rival)

    def _documents_named_instead_of(self, own: SourceIndex) -> list[SourceIndex]:
        names = self._proper_names
        return [
            other
            for other in self.indexes
            if (named := (other.name_terms - own.name_terms) & names)
            and (its_own := own.name_terms - other.name_terms)
            and its_own.isdisjoint(names | self.mention.label.near)
            and named.isdisjoint(own.all_terms)
        ]

    def _is_described_better(self, rival: Fact, fact: Fact) -> bool:
        if rival.cell and fact.cell:
            return self._names_cell(rival, fact)
        return bool(fact.label.near) and self._names_clause(rival, fact)

    def _names_cell(self, rival: Fact, fact: Fact) -> bool:
        claimed = self.mention.label
        is_same_row = rival.label.own == fact.label.own
        is_named = names_row(claimed.near, rival.label) or _are_twins(rival.label.own, fact.label.own)
        if not is_same_row and not is_named:
            return False
        for_rival = (rival.label.near - fact.label.near) & claimed.near
        if rival.unit == fact.unit:
            for_rival -= label_terms(" ".join(fact.unit))
        if not rival.shares_table_with(fact):
            for_rival -= fact.label.wider
        for_fact = self._said_of(fact, rival, for_rival)
        if for_fact:
            is_row_wrong = not is_same_row and not names_row(claimed.near | for_fact, fact.label)
            return is_row_wrong and len(for_rival - _VAGUE) > len(for_fact)
        if for_rival - _VAGUE and (
            not is_same_row or coverage(rival.label.column - fact.label.column, for_rival) >= 0.5
        ):
            return True
        # `Revenue` names its own row, and not `Cost of revenue`, if the claim has no word that may mean cost.
        is_plainer = bool(for_rival) or rival.label.own < fact.label.own
        has_other_words = bool(claimed.near - rival.label.near - rival.label.wider)
        return is_plainer and not has_other_words and rival.shares_table_with(fact)

    def _names_clause(self, rival: Fact, fact: Fact) -> bool:
        claimed = self.mention.label
        distinct = rival.label.near - fact.label.near - fact.label.wider
        for_rival = (distinct & claimed.near) - _VAGUE
        if not for_rival:
            return False
        for_fact = self._said_of(fact, rival, for_rival)
        if not self._is_alike(fact):  # `total` doesn't make `150 mg` of `a total of 150 patients`
            for_fact -= _VAGUE
        if for_fact:
            # In `It starts in May and ends in June`, the first clause has the subject of both.
            is_later_clause = _share_sentence(rival, fact) and fact.figure.start < rival.figure.start
            is_partly_named = bool(fact.label.near - claimed.near - _VAGUE)
            if is_later_clause and for_rival == distinct and is_partly_named:
                return not claimed.near - rival.label.near - fact.label.near
            # In `Days pay 15% on top of the rate, and nights 30%`, the second clause leaves words out.
            if _share_sentence(rival, fact) and not is_later_clause and fact.label.near <= claimed.near:
                return False
            return len(for_rival) > _ENOUGH_TERMS * len(for_fact)
        if self._is_swapped(rival, fact):
            return True
        counts_another_thing = claimed.noun not in (NO_TERMS, rival.label.noun, _shared_noun(fact, rival))
        if counts_another_thing and not self.mention.figure.kind and not rival.cell:
            return False
        if isinstance(fact.figure, Date) and not _share_sentence(rival, fact):
            return len(for_rival) > 1 and coverage(distinct, for_rival) >= _NAMED
        share_named = coverage(distinct - _VAGUE, for_rival)
        # Half is enough to choose between two of a kind, such as the marine and the energy division.
        # With no unit, the rival may be a mere number in a list.
        are_of_a_kind = bool(rival.figure.kind and rival.label.near & fact.label.near & claimed.near)
        return len(for_rival) >= _ENOUGH_TERMS or share_named > 0.5 or (are_of_a_kind and share_named == 0.5)

    def _said_of(self, fact: Fact, rival: Fact, for_rival: Terms) -> Terms:
        """Return the claim's terms that fit only the fact. A lead-in that names both has no say."""
        claimed = self.mention.label
        said = claimed.near if for_rival and for_rival <= claimed.wider else claimed.near | claimed.wider
        said -= _shared_noun(fact, rival)
        if rival.unit == fact.unit:  # `days` then fits both, though only one column is named `Sick days`
            said -= label_terms(" ".join(fact.unit))
        return (
            (fact.label.near - rival.label.near) | (fact.label.wider - rival.label.wider - rival.label.near)
        ) & said

    def _others_with_value_of(self, fact: Fact) -> Iterator[Mention]:
        mentions = self.claim.mentions
        place = bisect_left(mentions, self.mention.figure.start, key=lambda each: each.figure.start)
        for other in mentions[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]:
            if other is not self.mention and fact in self.matches.get(other.figure.start, ()):
                yield other

    def _is_taken(self, rival: Fact) -> bool:
        """Tell whether the claim has the rival's value too, beside the rival's words."""
        words = rival.label.near & self.mention.label.near
        return any(coverage(words, other.label.near) > 0.5 for other in self._others_with_value_of(rival))

    def _is_swapped(self, rival: Fact, fact: Fact) -> bool:
        distinct = fact.label.near - rival.label.near
        return any(distinct & other.label.near for other in self._others_with_value_of(rival))


def names_row(said: Terms, label: Label) -> bool:
    return any(coverage(_core_of(name), said) >= _NAMED for name in label.names)


def _core_of(name: Terms) -> Terms:
    """`Research and development` names `Research and development expense, net`."""
    core = name - _OFTEN_LEFT_OUT
    return core if len(core) > 1 and name >= _EXPENSE else name - TOTAL or name


def _are_twins(first: Terms, second: Terms) -> bool:
    """Tell whether two long names differ in one word, such as `basic` and `diluted`."""
    return len(first & second) >= _ENOUGH_TERMS and len(first - second) == len(second - first) == 1


def _describes(claimed: Label, fact: Fact) -> bool:
    if fact.cell:
        return names_row(claimed.near, fact.label) or (not fact.label.own and bool(claimed.period))
    return coverage(fact.label.near, claimed.near) >= 0.5 and coverage(claimed.near, fact.label.near) > 0.5


def _share_sentence(first: Fact, second: Fact) -> bool:
    return first.source is second.source and first.sentence is not None and first.sentence == second.sentence


def _shared_noun(whole: Fact, part: Fact) -> Terms:
    """In `Of 600 patients, 188 withdrew`, both numbers count patients."""
    if not _share_sentence(whole, part):
        return NO_TERMS
    return whole.label.noun & (part.label.wider - whole.label.wider)


def _are_same_thing(rival: Fact, fact: Fact, claimed: Label) -> bool:
    """Tell whether two facts are the same thing's values, for two periods or two companies."""
    if rival.shares_table_with(fact):
        return rival.label.own == fact.label.own or names_row(claimed.near, rival.label)
    if _share_sentence(rival, fact) or rival.label.own == fact.label.own:
        return True
    common = rival.label.near & fact.label.near & claimed.near
    return coverage(min(rival.label.near, fact.label.near, key=len), common) >= 0.5

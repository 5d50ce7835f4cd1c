"""Looks up each figure of one claim in the claim's sources."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from citewell_agent.citing.metadata import ADDRESS_KEY
from citewell_agent.evidence.figures import outcomes
from citewell_agent.evidence.figures.asker import Asker
from citewell_agent.evidence.figures.attribution import Attribution
from citewell_agent.evidence.figures.calendar import (
    Calendar,
    follows_by_counting,
    less_precise,
    weekdays_beside,
)
from citewell_agent.evidence.figures.claimed import ClaimedFigures
from citewell_agent.evidence.figures.dates import Date, Moment
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.implied_rows import ImpliedRows
from citewell_agent.evidence.figures.index import SourceIndex, index_of
from citewell_agent.evidence.figures.labels import Label, Mention
from citewell_agent.evidence.figures.numbers import Amount, Number
from citewell_agent.evidence.figures.outcomes import Outcome
from citewell_agent.evidence.figures.ownership import Ownership
from citewell_agent.evidence.figures.passages import unlabelled_facts
from citewell_agent.evidence.figures.periods import is_baseline
from citewell_agent.evidence.figures.qualifiers import is_opposite_limit, more_extreme_than
from citewell_agent.evidence.figures.reading import is_followed_by_plural, may_be_year
from citewell_agent.evidence.figures.trends import direction_of_arrival, opposing_fact, previous_of
from citewell_agent.evidence.figures.units import unit_named
from citewell_agent.evidence.figures.values import Match, matches_for, with_same_digits
from citewell_agent.evidence.quotations import Words

_PAGE_BEFORE = re.compile(r"(?i)\b(?:pages?|pp?\.|slides?|seiten?|s\.):? ?(?:\d+ ?(?:[-–,]|and|to) ?)*$")
_TODAY = re.compile(r"(?i)\b(?:today|now|ago)\b")
_OVER_THE = re.compile(r"(?i)\b(?:over|across|for|in|between|of|during) (?:the|these|those|all) $")
_MOST_CANDIDATES = 8  # the best-fitting occurrences of a value that are tried


class Verifier:
    def __init__(
        self,
        claim: ClaimedFigures,
        indexes: Sequence[SourceIndex],
        retrieved: Sequence[SourceIndex],
        calendars: Mapping[int, Calendar],
        asker: Asker,
    ) -> None:
        self._claim = claim
        self._indexes = indexes
        self._retrieved = retrieved
        self._calendars = [calendars[index.source.number] for index in indexes]
        self._asker = asker
        self._matches = {each.figure.start: self._facts_for(each) for each in claim.mentions}

    def verify(self, mention: Mention) -> Outcome:
        if isinstance(mention.figure, Date) and self._is_wrong_weekday(mention.figure):
            return Outcome(fault=outcomes.WRONG_WEEKDAY)
        attribution = Attribution(mention, self._claim, self._indexes, self._matches)
        outcome = self._attributed(mention, attribution)
        if outcome.fact:
            return outcome
        if isinstance(mention.figure, Date):
            return self._for_date(mention, mention.figure, attribution, outcome)
        return self._for_number(mention, mention.figure, attribution, outcome)

    def _facts_for(self, mention: Mention) -> list[Fact]:
        """Return the facts that have a figure's value, the nearest first."""
        figure = mention.figure
        if isinstance(figure, Date):
            return self._dates_for(figure)
        return self._numbers_for(mention, figure)

    def _dates_for(self, date: Date) -> list[Fact]:
        return [fact for calendar in self._calendars for fact in calendar.facts_for(date, self._asker.years)]

    def _numbers_for(self, mention: Mention, number: Number) -> list[Fact]:
        matches = [match for index in self._indexes for match in matches_for(mention, number, index.between)]
        if mention.is_operand:  # its digits are those of a cell that has a scale, if one has
            matches.sort(key=lambda match: -abs(match.fact.value))
        return [match.fact for match in sorted(matches, key=_distance_of)]

    def _attributed(self, mention: Mention, attribution: Attribution) -> Outcome:
        """Return the best-fitting fact with the figure's value, or why none of them will do."""
        candidates = sorted(self._matches[mention.figure.start], key=attribution.fit, reverse=True)
        ownership = Ownership(mention, self._claim, self._retrieved)
        implied = self._implied_rows(mention)
        failures = []
        for fact in candidates[:_MOST_CANDIDATES]:
            rival = attribution.rival_of(fact)
            if not rival or implied.is_in_other_band(rival, fact):
                rival = implied.rival_of(fact)
            if rival or attribution.is_for_another_period(fact) or attribution.is_from_another_document(fact):
                failures.append(Outcome(fault=outcomes.MISATTRIBUTED, contradiction=rival))
            elif ownership.is_of_another(fact):
                failures.append(Outcome(fault=outcomes.MISATTRIBUTED))
            elif is_opposite_limit(mention, fact):
                failures.append(Outcome(fault=outcomes.OTHER_LIMIT, contradiction=fact))
            elif extreme := more_extreme_than(mention, fact, self._in_line_with(fact)):
                failures.append(Outcome(fault=outcomes.NOT_THE_EXTREME, contradiction=extreme))
            elif opposing := opposing_fact(mention, fact, self._previous_of(fact)):
                return Outcome(fault=outcomes.OPPOSITE, contradiction=opposing)
            elif self._is_change_unfounded(mention, fact):
                failures.append(Outcome(fault=outcomes.NO_CHANGE_SHOWN))
            else:
                return Outcome(fact)
        return failures[0] if failures else Outcome(fault=outcomes.NOT_FOUND)

    def _is_change_unfounded(self, mention: Mention, fact: Fact) -> bool:
        """A lone value can't show that it `fell to` where it is. Another number or a document must."""
        direction = direction_of_arrival(mention)
        if not direction or len(self._claim.numbers) > 1 or not index_of(fact, self._indexes).is_one_value:
            return False
        return not any(direction in index.directions for index in self._indexes)

    def _previous_of(self, fact: Fact) -> Fact | None:
        return previous_of(fact, self._in_line_with(fact), self._baseline_years)

    def _in_line_with(self, fact: Fact) -> list[Fact]:
        return index_of(fact, self._indexes).cells_in_line_with(fact)

    @cached_property
    def _baseline_years(self) -> frozenset[int]:
        baselines = (date for date in self._claim.reading.dates if is_baseline(self._claim.text, date))
        return frozenset(date.readings[0].year or 0 for date in baselines)

    def _for_number(
        self, mention: Mention, number: Number, attribution: Attribution, failure: Outcome
    ) -> Outcome:
        is_refuted_by_table = bool(failure.contradiction and failure.contradiction.cell)
        if not is_refuted_by_table and self._asker.gave_number(mention, number):
            return Outcome()
        if self._counts_the_periods(mention, number):
            return Outcome()
        later = [
            match.fact
            for index in self._indexes
            for match in matches_for(mention, number, index.later_between)
        ]
        if unrivalled := [fact for fact in later if not attribution.rival_of(fact)]:
            return Outcome(max(unrivalled, key=attribution.fit))
        if fact := next(self._beside_the_text(mention, number), None):
            return Outcome(fact)
        if not self._matches[number.start] and self._implied_rows(mention).chooses_a_band():
            return Outcome()
        if failure.fault != outcomes.NOT_FOUND:
            return failure
        parts = [self._numbers_for(mention, part) for part in number.parts]
        if parts and all(parts):
            return Outcome(parts[0][0])
        text = self._claim.text
        if may_be_year(text, number) and not number.unit and not is_followed_by_plural(text, number):
            year = Date(number.start, number.end, (Moment(int(number.value)),))
            if (facts := self._dates_for(year)) or self._asker.gave_date(year):
                return Outcome(facts[0] if facts else None)
        alike = (fact for index in self._indexes for fact in with_same_digits(number, index.between))
        if related := [fact for fact in alike if fact.label.near & mention.label.near]:
            return Outcome(fault=outcomes.OTHER_UNIT, contradiction=max(related, key=attribution.fit))
        return replace(failure, contradiction=attribution.named_fact())

    def _counts_the_periods(self, mention: Mention, number: Number) -> bool:
        """In `over the two years`, the number says how many years a table has values for."""
        if number.unit != unit_named("year") or not _OVER_THE.search(mention.before):
            return False
        years = (
            {fact.label.period.years for fact in index.labelled_with(mention.label.near) if fact.cell}
            for index in self._indexes
        )
        return any(len(each - {frozenset()}) == number.value for each in years)

    def _implied_rows(self, mention: Mention) -> ImpliedRows:
        return ImpliedRows(mention, self._claim, self._indexes, self._matches)

    def _beside_the_text(self, mention: Mention, number: Number) -> Iterator[Fact]:
        """Yield a page or metadata that the claim is about. `position: 30` bears out no `30 days`."""
        is_page = _PAGE_BEFORE.search(self._claim.text, max(0, number.start - 30), number.start)
        for source in (index.source for index in self._indexes):
            if (is_page or "页" in mention.after[:2]) and source.page == number.value:
                yield Fact(number, Label(), source)
            for key, value in sorted(source.metadata.items()):
                if key != ADDRESS_KEY and any(map(str.isdecimal, value)) and self._is_about(key, value):
                    facts = unlabelled_facts(source, value)
                    yield from (
                        fact for fact in facts if any(fact.value == each.value for each in number.amounts)
                    )

    def _is_about(self, key: str, value: str) -> bool:
        """Tell whether the claim or question names a key, or the claim has a value of several words."""
        if any(map(str.isalnum, key)) and (self._words.place_of(key) or self._asker.words.place_of(key)):
            return True
        return " " in value and bool(self._words.place_of(value))

    @cached_property
    def _words(self) -> Words:
        return Words(self._claim.text)

    def _for_date(self, mention: Mention, date: Date, attribution: Attribution, failure: Outcome) -> Outcome:
        if self._asker.gave_date(date) or self._follows(date):
            return Outcome()
        if failure.fault != outcomes.NOT_FOUND:
            return failure
        if date.kind == "year":  # the source's year may have been read as an amount
            number = Number(date.start, date.end, (Amount(Decimal(date.readings[0].year or 0), Decimal(0)),))
            if facts := [fact for fact in self._numbers_for(mention, number) if not fact.figure.kind]:
                return Outcome(facts[0])
        named = attribution.named_fact()
        if not named:
            if self._asker.is_today(date, self._claim.text):
                return Outcome()
            if modified := self._modified_on(date):
                return Outcome(modified)
        return replace(failure, contradiction=named)

    def _is_wrong_weekday(self, date: Date) -> bool:
        weekdays = weekdays_beside(date, self._claim.reading) if date.kind == "weekday" else set()
        return bool(weekdays) and date.readings[0].weekday not in weekdays

    def _follows(self, date: Date) -> bool:
        if date.kind == "weekday" and weekdays_beside(date, self._claim.reading):
            return True
        if any(calendar.implies(date, self._asker.years) for calendar in self._calendars):
            return True
        return follows_by_counting(date, self._dates_to_count_from, self._durations)

    @cached_property
    def _dates_to_count_from(self) -> list[Date]:
        found = [each for each in self._claim.reading.dates if self._matches.get(each.start)]
        is_from_today = _TODAY.search(f"{self._asker.question.text} {self._claim.text}")
        return [*(self._asker.dates if is_from_today else self._asker.question.dates), *found]

    @cached_property
    def _durations(self) -> list[Number]:
        numbers = [*self._asker.question.numbers, *self._claim.reading.numbers]
        return [each for each in numbers if each.kind == "time"]

    def _modified_on(self, date: Date) -> Fact | None:
        """Return a source's modified time, if the claim has its year, or its day and then its time."""
        for fact in filter(None, (calendar.modified for calendar in self._calendars)):
            assert isinstance(fact.figure, Date)
            day, time = fact.figure.readings
            has_day = any(day in each.readings for each in self._claim.reading.dates)
            ways = {each for each in less_precise(day) if each.year or each.day}
            if not ways.isdisjoint(date.readings) or (has_day and time in date.readings):
                return fact
        return None


def _distance_of(match: Match) -> Decimal:
    return match.distance

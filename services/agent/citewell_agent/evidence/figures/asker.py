"""What the asker said, and today's date. An answer may repeat both."""

import re
from functools import cached_property

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.figures.calendar import Calendar, less_precise
from citewell_agent.evidence.figures.claimed import single_period
from citewell_agent.evidence.figures.clauses import mentions_in
from citewell_agent.evidence.figures.dates import Date
from citewell_agent.evidence.figures.index import SourceIndex
from citewell_agent.evidence.figures.labels import Label, Mention
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.periods import Period
from citewell_agent.evidence.figures.reading import Reading, read
from citewell_agent.evidence.figures.values import matches_for
from citewell_agent.evidence.quotations import Words

_TODAY = re.compile(r"(?m)^Today is .*")
_SPEAKS_OF_TODAY = re.compile(r"(?i)\b(?:today|now|current\w*|heute|aujourd|hoy|oggi|hoje|vandaag)|今天")
_QUESTION_CHARACTERS = 1000


class Asker:
    def __init__(self, given: str) -> None:
        said = _TODAY.sub("", given).strip()
        self._index = SourceIndex(Source(text=said))
        self._calendar = Calendar(self._index)
        self._today = read(" ".join(_TODAY.findall(given))).dates
        self.question: Reading = read(said.rpartition("\n")[2][-_QUESTION_CHARACTERS:])

    @cached_property
    def words(self) -> Words:
        return Words(self._index.source.text)

    @cached_property
    def mentions(self) -> list[Mention]:
        return list(mentions_in(self.question, 0, len(self.question.text), Label()))

    @cached_property
    def period(self) -> Period:
        return single_period(self.question)

    @cached_property
    def dates(self) -> list[Date]:
        return [*self.question.dates, *self._today]

    @cached_property
    def years(self) -> set[int]:
        return {moment.year for date in self.dates for moment in date.readings if moment.year}

    def gave_number(self, mention: Mention, number: Number) -> bool:
        return any(matches_for(mention, number, self._index.between))

    def gave_date(self, date: Date) -> bool:
        return bool(self._calendar.facts_for(date, self.years)) or self._calendar.implies(date, self.years)

    def is_today(self, date: Date, claim: str) -> bool:
        """A weekday or month alone must be said of today, or any `Friday` would pass on Fridays."""
        if (
            date.kind in ("weekday", "month")
            and not date.readings[0].year
            and not _SPEAKS_OF_TODAY.search(claim)
        ):
            return False
        return any(not less_precise(today.readings[0]).isdisjoint(date.readings) for today in self._today)

"""The values that sources hold, and which of them bears out a written number."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from citewell.v1.evidence_pb2 import Support
from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, Source
from citewell.values import unpacked
from citewell_agent.evidence.blanking import without_struck_text_and_marks
from citewell_agent.evidence.figures.exemptions import without_dates
from citewell_agent.evidence.figures.numbers import Amount, Number, numbers_in
from citewell_common.evidence import NO_TABLE

_STATED_SCALE = re.compile(r"(?i)\bin (?:[$€£]|[A-Z]{3} )?(?a:(thousand|million|billion))s?\b")
_FACTORS = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_PERCENT_HEADING = re.compile(r"(?i)(?<![\d ])[ (]+(%|percent)|percentage")


@dataclass(frozen=True)
class Fact:
    value: Decimal
    place: dict[str, int]  # the fields of `Support` that say where it is
    is_exact: bool = False  # it bears out no rounded number
    is_percent: bool = False
    may_be_percent: bool = False  # with no sign, in a cell or under such a heading
    may_be_share: bool = False  # such as 0.125
    is_positive: bool = False  # for certain, which prose never is: it `fell by 5`


class Facts:
    """Those of one source, and of the chosen values of its metadata."""

    def __init__(self, source: Source, metadata_values: Iterable[str] = ()) -> None:
        self._source = source
        in_metadata = _in_prose(" | ".join(metadata_values), {})
        self._facts = sorted([*_facts_of(source), *in_metadata], key=lambda fact: fact.value)

    def support_for(self, number: Number) -> Support | None:
        fitting = [pair for amount in number.amounts for pair in self._fitting(number, amount)]
        if number.is_page and any(amount.value == self._source.page for amount in number.amounts):
            fitting.append((Decimal(0), Fact(Decimal(self._source.page), {})))
        if not fitting:
            return None
        _, fact = min(fitting, key=lambda pair: pair[0])
        place: dict[str, Any] = fact.place
        return Support(
            start=number.start,
            end=number.end,
            source=self._source.number,
            source_hash=self._source.source_hash,
            **place,
        )

    def _fitting(self, number: Number, amount: Amount) -> Iterator[tuple[Decimal, Fact]]:
        """Each with how far off it is."""
        ways: list[tuple[Amount, Callable[[Fact], bool]]]
        if number.is_percent:
            ways = [(amount, lambda fact: fact.is_percent or fact.may_be_percent)]
            ways += [(amount.scaled(Decimal("0.01")), lambda fact: fact.may_be_share)]
        else:
            ways = [(amount, lambda fact: True)]
            ways += [(amount.scaled(100), lambda fact: fact.is_percent)] * (
                amount.value < 1 and amount.value > 0
            )
        for wanted, accepts in ways:
            place = bisect_left(self._facts, wanted.value - wanted.tolerance, key=lambda fact: fact.value)
            for fact in self._facts[place : place + 1000]:
                if (distance := abs(fact.value - wanted.value)) > wanted.tolerance:
                    break
                if (
                    accepts(fact)
                    and not (distance and fact.is_exact)
                    and not (number.is_negative and fact.is_positive)
                ):
                    yield distance, fact


def _facts_of(source: Source) -> Iterator[Fact]:
    yield from _in_prose(" | ".join([source.title, *source.headings]), {})
    if source.kind == SOURCE_KIND_METRIC:
        yield from _in_value(unpacked(source.value), {})
        yield from _in_prose(source.text, {})
    elif source.kind == SOURCE_KIND_QUERY:
        made_up = {abs(Decimal(str(each))) for each in source.result.constants}
        yield from (fact for fact in _in_result(source) if fact.value not in made_up)
        yield Fact(Decimal(len(source.result.rows)), {}, is_exact=True)
        yield from _in_prose(source.query.parameters.text, {})
    else:
        yield from _in_prose(source.text, None)


def _in_result(source: Source) -> Iterator[Fact]:
    for row, cells in enumerate(source.result.rows if source.document != NO_TABLE else ()):
        for column, cell in enumerate(unpacked(cells)):
            yield from _in_value(cell, {"row": row, "column": column})
    yield from _in_prose(" | ".join(source.result.columns), {})


def _in_value(value: object, place: dict[str, int]) -> Iterable[Fact]:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _in_prose(str(value or ""), place)
    if isinstance(value, float) and not math.isfinite(value):
        return []
    return [
        Fact(abs(Decimal(str(value))), place, may_be_percent=True, may_be_share=True, is_positive=value > 0)
    ]


def _in_prose(text: str, place: dict[str, int] | None) -> Iterator[Fact]:
    """With no place, each has its own in the text."""
    stated = {1, *(_FACTORS[word.lower()] for word in _STATED_SCALE.findall(text))}
    has_heading = bool(_PERCENT_HEADING.search(text))
    for whole in numbers_in(without_dates(without_struck_text_and_marks(text))):
        for number in (whole, *whole.parts):
            where = {"source_start": number.start, "source_end": number.end} if place is None else place
            for amount in number.amounts:
                is_share = not number.is_percent and amount.value != amount.value.to_integral_value()
                for factor in stated:
                    yield Fact(
                        amount.value * factor,
                        where,
                        not amount.tolerance,
                        number.is_percent,
                        has_heading,
                        is_share,
                    )

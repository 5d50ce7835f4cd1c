"""Decides how each column of a sheet is read. Where that can't be told, it stays text, with a doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import duckdb

from citewell.v1.tables_pb2 import READING_TEXT, Doubt, Reading
from citewell_retrieval.data.sheets.readings import CODE, CURRENCY, NOTHING, WAYS, Way
from citewell_retrieval.parsing.spreadsheets.cells import NATIVE_NUMBER

_SAMPLE = 300
_MOSTLY = 0.75
_YEARS_AHEAD = 10


@dataclass
class Choice:
    cell: str  # the column of `body` that has it as text
    name: str
    way: Way | None = None
    is_boolean: bool = False
    doubt: Doubt | None = None
    fitting: list[Way] = field(default_factory=list)  # each reads all its cells, and to other values
    mostly_fitting: list[Way] = field(default_factory=list)
    is_telling: bool = False  # of how the sheet's other columns are written
    units: list[str] = field(default_factory=list)  # the currencies or percent signs in its cells

    @property
    def value(self) -> str:
        if self.is_boolean:
            return f"TRY_CAST({self.cell} AS BOOLEAN)"
        return self.way.sql(self.cell) if self.way else f"ltrim({self.cell}, '{NATIVE_NUMBER}')"


@dataclass(frozen=True)
class Columns:
    database: duckdb.DuckDBPyConnection  # its view `body` has the rows
    settled: Mapping[str, Reading.ValueType]  # by column
    usual: Reading.ValueType  # for files of this sort

    def choose(self, names: Mapping[str, str]) -> list[Choice]:
        """`names` are by cell."""
        choices = [self._examined(Choice(cell, name)) for cell, name in names.items()]
        shown = {each.fitting[0] for each in choices if each.is_telling}
        for choice in choices:
            self._decide(choice, shown)
            if choice.way and choice.way.kind == "date" and choice.name not in self.settled:
                choice.doubt = self._doubt_of_century(choice, choice.way)
        return choices

    def choose_again(self, earlier: Sequence[Choice]) -> list[Choice]:
        """Choose after rows have changed. A column is read as before, as long as all of its cells fit."""
        choices = self.choose({each.cell: each.name for each in earlier})
        for choice, before in zip(choices, earlier, strict=True):
            if before.way and before.way != choice.way and self._all_fit(choice, before.way):
                choice.way = before.way
                choice.doubt = None
        return choices

    def _all_fit(self, choice: Choice, way: Way) -> bool:
        misfit = f"{way.sql('v')} IS NULL AND NOT regexp_full_match(v, '{NOTHING}')"
        [any_misfit] = self._over(choice.cell, f"bool_or({misfit})")
        return not any_misfit

    def typed(self, choice: Choice) -> tuple[str, str]:
        """The name of its type, and SQL for its values."""
        if not choice.way:
            return "boolean" if choice.is_boolean else "text", choice.value
        if choice.way.kind == "date":
            [is_day] = self._over(choice.value, "bool_and(v = date_trunc('day', v))")
            return ("date", f"CAST({choice.value} AS DATE)") if is_day else ("timestamp", choice.value)
        is_whole, is_exact = self._over(
            choice.value,
            "bool_and(v = round(v) AND abs(v) < 1e16)",
            "bool_and(v = round(v, 4) AND abs(v) < 1e11)",
        )
        # Amounts of money add up exactly as decimals.
        stored = "BIGINT" if is_whole else "DECIMAL(28, 4)" if is_exact else "DOUBLE"
        return "integer" if is_whole else "number", f"CAST({choice.value} AS {stored})"

    def _examined(self, choice: Choice) -> Choice:
        self.database.execute(f"""
            CREATE OR REPLACE TABLE seen AS
            SELECT v, count(*) AS times FROM (SELECT {choice.cell} AS v FROM body)
            WHERE NOT regexp_full_match(v, '{NOTHING}') GROUP BY v
        """)
        shares = (f"sum(times * CAST({way.sql('v')} IS NOT NULL AS INT)) / sum(times)" for way in WAYS)
        sample = f"(FROM seen ORDER BY times DESC, v LIMIT {_SAMPLE})"
        is_boolean, *of_sample = self._row(sample, "bool_and(lower(v) IN ('true', 'false'))", *shares)
        choice.is_boolean = bool(is_boolean)
        ways = [way for way, share in zip(WAYS, of_sample, strict=True) if (share or 0) >= _MOSTLY]
        if not ways:
            return choice
        is_code, currencies, are_percentages = self._row(
            "seen",
            f"bool_or(regexp_full_match(v, '{CODE}'))",
            f"list(DISTINCT regexp_extract(v, '{CURRENCY}'))",
            "bool_and(contains(v, '%'))",
        )
        choice.units = ["%"] if are_percentages else sorted(filter(None, currencies))
        if is_code or len(choice.units) > 1:
            return choice
        values = ", ".join(f"{way.sql('v')} AS way{place}" for place, way in enumerate(ways))
        is_same, *fits = self._row(
            f"(SELECT {values} FROM seen)",
            f"bool_and(way0 IS NOT DISTINCT FROM way{len(ways) - 1})",
            *(f"bool_and(way{place} IS NOT NULL)" for place in range(len(ways))),
        )
        choice.mostly_fitting = ways[:1] if is_same else ways
        choice.fitting = [way for way, fit in zip(choice.mostly_fitting, fits, strict=False) if fit]
        choice.is_telling = len(choice.fitting) == 1 and not (is_same and len(ways) > 1)
        return choice

    def _decide(self, choice: Choice, shown: set[Way]) -> None:
        wanted = self.settled.get(choice.name)
        if wanted == READING_TEXT:
            choice.is_boolean = False
        elif len(choice.fitting) == 1:  # which a later upload may be, whatever was settled
            [choice.way] = choice.fitting
        elif wanted:
            choice.way = next((way for way in WAYS if way.reading == wanted), None)
        elif choice.fitting:
            likely = [way for way in choice.fitting if way in shown]
            likely = likely or [way for way in choice.fitting if way.reading == self.usual]
            if len(likely) == 1:
                [choice.way] = likely
            else:
                first, second = choice.fitting
                example = self._first(choice, f"{first.sql('v')} != {second.sql('v')}")
                choice.doubt = _doubt(
                    choice, f"{example!r} may be like {first.example} or {second.example}", choice.fitting
                )
        elif ways := choice.mostly_fitting:
            odd = self._first(choice, f"{ways[0].sql('v')} IS NULL AND NOT regexp_full_match(v, '{NOTHING}')")
            choice.doubt = _doubt(
                choice, f"most of its cells are {ways[0].kind}s, but {odd!r} doesn't fit", ways
            )

    def _doubt_of_century(self, choice: Choice, way: Way) -> Doubt | None:
        """A two-digit year is read as one of 1969 to 2068, which is wrong for many a date of birth."""
        short = f"(SELECT DISTINCT {choice.cell} AS v FROM body WHERE NOT regexp_matches(v, '\\d{{4}}'))"
        cell, year = self._row(short, f"arg_max(v, {way.sql('v')})", f"year(max({way.sql('v')}))")
        if not year or year <= datetime.now(UTC).year + _YEARS_AHEAD:
            return None
        message = f"In the column {choice.name}, {cell!r} is read as in {year}; else write years in full."
        return Doubt(column=choice.name, message=message, readings=[way.reading, READING_TEXT])

    def _first(self, choice: Choice, condition: str) -> str:
        [found] = self._row(f"(SELECT n, {choice.cell} AS v FROM body) WHERE {condition}", "arg_min(v, n)")
        return str(found).lstrip(NATIVE_NUMBER)[:60]

    def _over(self, value: str, *aggregates: str) -> Sequence[Any]:
        return self._row(f"(SELECT {value} AS v FROM body)", *aggregates)

    def _row(self, source: str, *expressions: str) -> Sequence[Any]:
        return self.database.execute(f"SELECT {', '.join(expressions)} FROM {source}").fetchall()[0]


def _doubt(choice: Choice, cause: str, ways: list[Way]) -> Doubt:
    return Doubt(
        column=choice.name,
        message=f"The column {choice.name} is text until it is settled: {cause}.",
        readings=[*(way.reading for way in ways), READING_TEXT],
    )

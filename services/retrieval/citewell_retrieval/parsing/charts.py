"""Charts in Office files: their titles, and the data that they keep a copy of (ECMA-376 part 1, 21.2)."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate, groupby, zip_longest

from lxml.etree import _Element as Element

from citewell_retrieval.parsing.blocks import Block, Paragraph, Row, Table

CellLookup = Callable[[str], Sequence[str]]  # takes a reference such as `Sheet1!$A$2:$A$9`

_EPOCH_1900 = datetime(1899, 12, 30, tzinfo=UTC)
_EPOCH_1904 = datetime(1904, 1, 1, tzinfo=UTC)
_LAST_DAY = 2_900_000  # a little before the year 10000
_FORMAT_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General', re.IGNORECASE)
_LOCALE = re.compile(r"\[\$-[^\]]*\]")
_CURRENCY = re.compile(r"\[\$([^\]-]+)|([$€£¥₹₩₽])")


@dataclass(frozen=True)
class _Series:
    name: str
    categories: list[str]
    values: list[str]


def chart_blocks(chart: Element, lookup: CellLookup = lambda reference: ()) -> list[Block]:
    """Read a chart's part. `lookup` gives a workbook's cells, for a chart that has no copy of them."""
    is_1904 = chart.find("{*}date1904[@val='1']") is not None
    data = _ChartData(chart, _EPOCH_1904 if is_1904 else _EPOCH_1900, lookup)
    blocks: list[Block] = []
    if title := data.text(chart.find("{*}chart/{*}title")):
        blocks.append(Paragraph(f"Chart: {title}"))
    if value_titles := data.axis_titles("valAx", "axis"):
        blocks.append(Paragraph(value_titles))
    corner = data.axis_titles("catAx", "dateAx")
    for categories, group in groupby(data.series(), lambda series: series.categories):
        series = list(group)
        rows = zip_longest(categories, *(each.values for each in series), fillvalue="")
        blocks.append(Table(Row([corner, *(each.name for each in series)]), [Row(row) for row in rows]))
    return blocks


@dataclass(frozen=True)
class _ChartData:
    chart: Element
    epoch: datetime
    lookup: CellLookup

    def series(self) -> Iterator[_Series]:
        for series in self.chart.iterfind(".//{*}plotArea/*/{*}ser"):
            name = self.text(series.find("{*}tx"))
            categories = self._labels(series.find("{*}cat")) or self._labels(series.find("{*}xVal"))
            values = self._labels(series.find("{*}val")) or self._labels(series.find("{*}yVal"))
            yield _Series(name, categories, values)
            if sizes := self._labels(series.find("{*}bubbleSize")):
                yield _Series(f"{name} (size)", categories, sizes)
        # Waterfalls, funnels and the other kinds of Office 2016 keep their data apart from their series.
        tables = {table.get("id"): table for table in self.chart.iterfind("{*}chartData/{*}data")}
        for series in self.chart.iterfind(".//{*}series[{*}dataId]"):
            table = tables[series.findall("{*}dataId")[0].get("val")]
            categories = self._labels(table.find("{*}strDim"))
            yield _Series(self.text(series.find("{*}tx")), categories, self._labels(table.find("{*}numDim")))

    def axis_titles(self, *kinds: str) -> str:
        titles = (title for kind in kinds for title in self.chart.iterfind(f".//{{*}}{kind}/{{*}}title"))
        return "; ".join(filter(None, map(self.text, titles)))

    def text(self, element: Element | None) -> str:
        """Return a title or a name, which is either typed in or taken from cells."""
        if element is None:
            return ""
        typed = ("".join(run.text or "" for run in line.iter("{*}t")) for line in element.iter("{*}p"))
        copied = (value.text or "" for value in element.iter("{*}v"))
        return " ".join(typed).strip() or " ".join(copied) or " ".join(self._cells(element))

    def _labels(self, source: Element | None) -> list[str]:
        """Return a text for each point. Nested categories are joined, from the outermost."""
        if source is None:
            return []
        levels = [self._points(level) for level in source.iter("{*}lvl", "{*}numCache", "{*}numLit")]
        innermost, *groups = levels or [self._points(source)]
        for group in groups:
            padded = group + [""] * (len(innermost) - len(group))
            names: Iterator[str] = accumulate(padded, lambda before, name: name or before)
            innermost = [f"{name} {label}".strip() for name, label in zip(names, innermost, strict=False)]
        return innermost or self._cells(source)

    def _points(self, level: Element) -> list[str]:
        number_format = level.findtext("{*}formatCode") or level.get("formatCode", "")
        points = {
            int(point.get("idx", "0")): self._displayed(
                point.findtext("{*}v") or point.text or "", point.get("formatCode", number_format)
            )
            for point in level.iter("{*}pt")
        }
        return [points.get(index, "") for index in range(max(points, default=-1) + 1)]

    def _cells(self, element: Element) -> list[str]:
        reference = element.findtext(".//{*}f")
        return list(self.lookup(reference)) if reference else []

    def _displayed(self, value: str, number_format: str) -> str:
        """Write a value with its unit. It is not rounded, since a chart draws it exactly."""
        try:
            number = float(value)
        except ValueError:
            return value.strip()
        if not number_format or not math.isfinite(number):
            return value
        codes = _FORMAT_LITERALS.sub("", number_format).lower()
        if re.search("[ymdh]", codes) and 0 <= number < _LAST_DAY:
            moment = self.epoch + timedelta(seconds=round(number * 86400))
            return moment.strftime(_date_pattern(codes))
        if "%" in codes:
            return f"{number * 100:.12g}%"
        currency = _CURRENCY.search(_LOCALE.sub("", number_format))
        return f"{currency[1] or currency[2] if currency else ''}{number:.15g}"


def _date_pattern(codes: str) -> str:
    if "h" in codes or "s" in codes:
        return "%Y-%m-%d %H:%M" if "d" in codes else "%H:%M:%S"
    if "d" in codes:
        return "%Y-%m-%d"
    return "%B %Y" if "m" in codes else "%Y"

"""Finds the facts in a passage's prose and in its tables."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.blanking import without_struck_text_and_marks
from citewell_agent.evidence.figures.bands import Band, only_range_in
from citewell_agent.evidence.figures.clauses import mentions_in
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.labels import NO_TERMS, Label, label_terms
from citewell_agent.evidence.figures.layouts import Layout, tables_in
from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.reading import Reading, read
from citewell_agent.evidence.figures.tables import Table
from citewell_agent.evidence.figures.units import stated_unit, states_percent

# A digit after a full stop may follow an abbreviation, unless it is set apart as the number of a step.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\bvs\.)[\"”’)]?\s++(?=[^a-z\d€$]|\d\d?\s\s)|[。！？]"
    r"|\n(?=[ \t]*+(?:[-*•#|\nA-Z]|\d+[.)] ))"
)
_LIST_NUMBER = re.compile(r"(?m)^\d\d?[.)] ")
_CAPTION_CHARACTERS = 400


def facts_in_text(source: Source, outer: Label) -> Iterator[Fact]:
    reading = read(without_struck_text_and_marks(source.text))
    headings = "\n".join(source.headings)
    caption = headings
    position = 0
    for number, table in enumerate(tables_in(reading)):
        yield from _with_bands(list(_in_prose(source, reading, position, table.start, outer)), reading.text)
        above = reading.text[position : table.start].strip()[-_CAPTION_CHARACTERS:]
        # A table keeps the unit of the one before it, or of its headings, unless it states its own.
        caption = above if stated_unit(above).scale or not stated_unit(caption).scale else caption
        wider = outer.wider | label_terms(above)
        yield from _in_table(source, number, table, caption or headings, Label(wider=wider))
        position = table.end
    yield from _with_bands(list(_in_prose(source, reading, position, len(reading.text), outer)), reading.text)


def unlabelled_facts(source: Source, text: str) -> list[Fact]:
    """Return the facts in a source's title, headings or metadata, which have no place in its text."""
    return [Fact(figure, Label(), source) for figure in read(text).figures]


def _in_table(source: Source, number: int, layout: Layout, caption: str, outer: Label) -> Iterator[Fact]:
    for figure in (figure for cell in layout.header for figure in cell.figures):
        yield Fact(figure, Label(), source, {"source_start": figure.start, "source_end": figure.end})
    table = Table(source, number, layout.header, caption, outer)
    for row, cells in enumerate(layout.rows):
        yield from table.facts_in(row, cells)


def _with_bands(facts: list[Fact], text: str) -> list[Fact]:
    """Sentences or list items in a row that give values for separate ranges are read like a table's rows."""
    ranged: list[tuple[Band, list[Fact]]] = []
    for _, sentence in groupby(facts, key=lambda fact: fact.sentence):
        in_order = sorted(sentence, key=lambda fact: fact.figure.start)
        numbers = [fact.figure for fact in in_order if isinstance(fact.figure, Number)]
        band = only_range_in(text, numbers)
        if band and (values := [fact for fact in in_order if fact.figure not in band.numbers]):
            ranged.append((band, values))
    for pair in pairwise(ranged):
        (first, first_values), (second, second_values) = pair
        are_alike = first.is_comparable_with(second) and first_values[0].unit == second_values[0].unit
        if are_alike and first.high <= second.low:
            for band, values in pair:
                for fact in values:
                    fact.band = band
    return facts


def _in_prose(source: Source, reading: Reading, start: int, end: int, outer: Label) -> Iterator[Fact]:
    if not reading.between(start, end):
        return
    text = reading.text
    surroundings = "\n".join([*source.headings, text[start:end]])
    scale = stated_unit(surroundings).scale
    may_be_percent = states_percent(surroundings)
    ends = [*(match.end() for match in _SENTENCE_END.finditer(text, start, end)), end]
    lead_in = ""  # the last sentence with no figure
    subject = NO_TERMS  # for a sentence that names none, such as `In 2023 it was 120`
    for first, last in zip([start, *ends], ends, strict=False):
        if not reading.between(first, last):
            lead_in = text[first:last] if text[first:last].strip() else lead_in
            continue
        around = Label(
            subject, wider=outer.wider | label_terms(lead_in[-_CAPTION_CHARACTERS:]), period=outer.period
        )
        for mention in mentions_in(reading, first, last, around):
            figure = mention.figure
            if _LIST_NUMBER.match(text, figure.start) and isinstance(figure, Number):
                continue
            if scale and isinstance(figure, Number) and not figure.has_scale and figure.kind in ("", "money"):
                scaled = tuple(each.scaled(scale) for each in figure.amounts)
                figure = replace(figure, amounts=figure.amounts + scaled)
            place = {"source_start": figure.start, "source_end": figure.end}
            yield Fact(figure, mention.label, source, place, sentence=first, may_be_percent=may_be_percent)
            subject = mention.label.own

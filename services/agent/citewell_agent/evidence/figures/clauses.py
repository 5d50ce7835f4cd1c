"""Shares out a sentence's words and dates among its figures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from citewell_agent.evidence.figures.dates import Date
from citewell_agent.evidence.figures.labels import NO_TERMS, Label, Mention, Terms, label_terms
from citewell_agent.evidence.figures.periods import NO_PERIOD, Period, period_in
from citewell_agent.evidence.figures.reading import Figure, Reading, without_spans

# Where one figure's clause ends and the next one's starts, from the surest sign to the weakest.
_SEPARATORS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"[;；\n÷×=≈]| [-−+/] [$€£]?$|\b(?:while|whereas|but|während|aber)\b|, (?:and|or)\b",
        r"\b(?:compared|versus|vs|against|gegenüber|(?:up|down) from)\b",
        r"[,，、]",
        r"\b(?:and|or|und|oder|et|y|plus|minus|less(?! than)|divided)\b|[和及]",
        r"\b(?:to|from|than|auf|von)\b",
        r"\(",
    )
]
_CLAUSE_BREAK = re.compile(r"(?i)[;；]|\b(?:while|whereas|während)\b")
_COMPARISON_BEFORE = re.compile(
    r"(?i)\b(?:from|compared (?:with|to)|versus|vs\.?|against|than|von|gegenüber)\W*(?:\w+ )?\W*$"
)
_OTHER_TIME = re.compile(
    r"(?i)\b(?:prior|previous\w*|preceding|earlier|before|ago|last|next|following|later|vorjahr\w*)\b"
)
_RANGE = re.compile(r"(?i)\b(?:rang|var[iy]|fluctuat)(?:e[ds]|ing) (?:from|between)\b")
_RESPECTIVELY = re.compile(r"(?i)\b(?:respectively|respectivement|respectivamente|bzw)\b|分别")
_AND = r",? (?:and|und|bzw\.|et|y) |, |[、和]"
_LIST_SEPARATOR = re.compile(_AND, re.IGNORECASE)
# What is between two numbers of a list: at most a unit or a noun, and then the separator.
_ONLY_A_SEPARATOR = re.compile(rf"(?:[ \0*]|[^\W\d]+\b(?<!and))?[^\s,]*?(?: [a-z]+)??(?:{_AND})\W*")
_JOINED = re.compile(r"(?i)\b(?:and|plus) (?:(?:[a-z&]+ ){1,3}(?:was|were|of) )?[*$€£¥]*$")
_PRONOUN = re.compile(r"(?i)(?:;|,? ?(?:and|but|while)) its?\b")
_OF_A_WHOLE = re.compile(r"(?i)\W*(?:out of|of|among) (?:the )?")
_SHARE_OF = re.compile(r"(?i)(?:%|per ?cent) of (?:the |all |its )?$")
_NEXT_WORD = re.compile(r"[*_ -]{0,4}([^\W\d_]+)")
# A clause longer than this says more than what its figure is of.
_CHARACTERS_BEFORE = 120
_CHARACTERS_AFTER = 70


def mentions_in(reading: Reading, start: int, end: int, outer: Label) -> Iterator[Mention]:
    """Yield the figures of a sentence. `outer` has the words and the period of its surroundings."""
    figures = reading.between(start, end)
    by_kind = defaultdict(list)
    for figure in figures:
        by_kind[isinstance(figure, Date), figure.kind].append(figure)
    for alike in by_kind.values():
        yield from _Sentence(reading, start, end, alike).mentions(outer)


def _with_noun_of_whole(mentions: list[Mention]) -> list[Mention]:
    """In `Of 600 patients, 188 withdrew`, the second number counts patients too."""
    whole, *parts = mentions
    if not _OF_A_WHOLE.fullmatch(whole.before):
        return mentions
    labels = (replace(part.label, wider=part.label.wider | whole.label.noun) for part in parts)
    return [whole, *(replace(part, label=label) for part, label in zip(parts, labels, strict=True))]


class _Sentence:
    """A sentence, with a clause for each of its figures of one kind."""

    def __init__(self, reading: Reading, start: int, end: int, alike: Sequence[Figure]) -> None:
        self._reading = reading
        self._start = start
        self._end = end
        self._alike = alike
        # A plain number stays, since it may be part of another figure's label, as in `Tier 2 costs $50`.
        hidden = [*alike, *(each for each in reading.between(start, end) if each.kind)]
        spans = ((each.start - start, each.end - start) for each in hidden)
        self._words = without_spans(reading.text[start:end], spans)

    def mentions(self, outer: Label) -> list[Mention]:
        cuts = [self._cut_between(first, second) for first, second in pairwise(self._alike)]
        starts = [self._start, *(start for _, start in cuts)]
        ends = [*(end for end, _ in cuts), self._end]
        mentions: list[Mention] = []
        subject = NO_TERMS
        opening = outer.period
        is_range = bool(_RANGE.search(self._words))
        for figure, start, end in zip(self._alike, starts, ends, strict=True):
            first, last = self._near(figure, start, end)
            before = self._slice(first, figure.start)
            after = self._slice(figure.end, last)
            # In `In 2023 sales rose 5% here and 8% there`, the second clause shares the start of the first.
            subject = label_terms(before) or subject
            opening = self._period(start, figure.start) or opening
            period = self._period(start, end)
            if _COMPARISON_BEFORE.search(before[-30:]) or _OTHER_TIME.search(before + after):
                period = self._period(figure.start, end) if not mentions else period
            else:
                period = period.filled_from(opening)
            if is_range:  # its ends may be in any of the years
                period = NO_PERIOD
            if figure.kind == "time":  # `6 months` is the figure itself, and no half-year that it is for
                period = replace(period, lengths=frozenset())
            noun = _NEXT_WORD.match(after)
            label = Label(
                own=subject | label_terms(after) or outer.own,
                wider=outer.wider | label_terms(f"{self._slice(start, first)} {self._slice(last, end)}"),
                period=NO_PERIOD if isinstance(figure, Date) else period,
                noun=label_terms(noun[1]) if noun else NO_TERMS,
                implied=self._opening_terms() if _PRONOUN.match(before) else NO_TERMS,
            )
            if not figure.kind and label.noun and _SHARE_OF.search(self._reading.text, first, figure.start):
                # In `It failed in 5% of the 600 patients`, the other words are about the share.
                label = replace(label, own=label.noun, wider=label.wider | label.own)
            mentions.append(Mention(figure, label, before, after))
        return self._paired_with_lists(self._with_closing_period(_with_noun_of_whole(mentions)))

    def _opening_terms(self) -> Terms:
        """Return the words before the sentence's first figure."""
        first = self._reading.between(self._start, self._end)[0]
        return label_terms(self._slice(self._start, min(first.start, self._start + _CHARACTERS_BEFORE)))

    def _with_closing_period(self, mentions: list[Mention]) -> list[Mention]:
        """In `It had $5 in cash and $8 in bonds in 2023`, the year is that of both amounts."""
        for place in reversed(range(len(mentions) - 1)):
            mention, following = mentions[place : place + 2]
            is_undated = not mention.label.period and not _OTHER_TIME.search(mention.before + mention.after)
            is_joined = _JOINED.search(following.before) and not _COMPARISON_BEFORE.search(mention.before)
            is_other_thing = following.label.own - mention.label.own
            if is_undated and is_joined and is_other_thing:
                mentions[place] = replace(
                    mention, label=replace(mention.label, period=following.label.period)
                )
        return mentions

    def _near(self, figure: Figure, start: int, end: int) -> tuple[int, int]:
        """Return the part of a figure's share of the sentence that is surely about it."""
        first = max(start, figure.start - _CHARACTERS_BEFORE)
        last = min(end, figure.end + _CHARACTERS_AFTER)
        breaks_before = [match.start() for match in _CLAUSE_BREAK.finditer(self._slice(first, figure.start))]
        break_after = _CLAUSE_BREAK.search(self._slice(figure.end, last))
        first += max(breaks_before, default=0)
        return first, figure.end + break_after.start() if break_after else last

    def _slice(self, start: int, end: int) -> str:
        return self._words[start - self._start : end - self._start]

    def _period(self, start: int, end: int) -> Period:
        dates = (each for each in self._reading.between(start, end) if isinstance(each, Date))
        return period_in(self._reading.text, start, end, dates)

    def _cut_between(self, first: Figure, second: Figure) -> tuple[int, int]:
        """Return where the first clause ends and the second starts. With no separator, they overlap."""
        gap = self._slice(first.end, second.start)
        for separator in _SEPARATORS:
            if match := separator.search(gap):
                return first.end + match.start(), first.end + match.start()
        return second.start, first.end

    def _paired_with_lists(self, mentions: list[Mention]) -> list[Mention]:
        """Read `A and B were 5 and 8, respectively`, and `5 and 8 in 2022 and 2023`."""
        gaps = (self._slice(first.end, second.start) for first, second in pairwise(self._alike))
        is_list = len(mentions) > 1 and all(
            len(gap) < 30 and _ONLY_A_SEPARATOR.fullmatch(gap) for gap in gaps
        )
        is_respective = bool(_RESPECTIVELY.search(self._words))
        if len(mentions) < 2 or not (is_list or is_respective):
            return mentions
        everything = NO_TERMS.union(*(each.label.own for each in mentions))
        shared = replace(mentions[0].label, own=everything, period=self._period(self._start, self._end))
        labels = None
        if is_list and not isinstance(self._alike[0], Date):
            labels = self._by_date(shared) or (self._by_name(shared) if is_respective else None)
        if not labels and not is_respective:  # as in `5 apples and 8 pears`
            return mentions
        labels = labels or [shared] * len(mentions)
        return [replace(mention, label=label) for mention, label in zip(mentions, labels, strict=True)]

    def _by_date(self, shared: Label) -> list[Label] | None:
        dates = [each for each in self._reading.between(self._start, self._end) if isinstance(each, Date)]
        is_on_one_side = dates and (
            dates[-1].end <= self._alike[0].start or dates[0].start >= self._alike[-1].end
        )
        if len(dates) != len(self._alike) or not is_on_one_side:
            return None
        return [replace(shared, period=self._period(date.start, date.end)) for date in dates]

    def _by_name(self, shared: Label) -> list[Label] | None:
        sides = self._slice(self._start, self._alike[0].start), self._slice(self._alike[-1].end, self._end)
        for side in sides:
            names = [terms for item in _LIST_SEPARATOR.split(side) if (terms := label_terms(item))]
            if len(names) == len(self._alike):
                common = shared.own.difference(*names)
                return [replace(shared, own=name | common) for name in names]
        return None

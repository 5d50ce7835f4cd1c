"""What a figure belongs to: the words and the period of its clause, or of its row and column."""

import re
from dataclasses import dataclass
from functools import cached_property

from citewell_agent.citing.quotes import terms
from citewell_agent.evidence.figures.periods import NO_PERIOD, Period
from citewell_agent.evidence.figures.reading import Figure

Terms = frozenset[str]

NO_TERMS: Terms = frozenset()

# These say how much, when or which way, and never of what.
_NO_LABELS = terms(
    """
    about according after against all almost also amount amounted annual approximately around been before
    being between both but came compared could decline decrease down drop dropped during each earlier end
    ended fall fell figure fiscal fy grew grow grown had he her higher him his increase into just last less
    lower may million billion thousand more most must nearly not now number only over per percent period
    previous prior q1 q2 q3 q4 quarter reach recorded reported respectively rise risen rose said same she
    shall should shrank some stood such than their them then there these they those through up us$ usd
    eur euro dollar value versus vs went whereas while will would year month yoy
    der die das den dem des ein eine einer und
    im am um auf von bei mit für ist sind war waren betrug lag mio le la les de du et en est el los las y es
    """
)
# Answers abbreviate these rows of a financial statement, which filings spell out.
_ABBREVIATIONS = {
    "sg&a": "selling general administrative",
    "g&a": "general administrative",
    "r&d": "research development",
    "d&a": "depreciation amortization",
    "pp&e": "property plant equipment",
    "eps": "earnings share",
    "cogs": "cost goods sold",
}
_ABBREVIATION = re.compile(rf"(?ai)\b(?:{'|'.join(_ABBREVIATIONS)})\b")
_UNITED_STATES = re.compile(r"\bUS\b(?! ?\$)|\bUnited States\b")  # or it would be the pronoun
_ABBREVIATION_DOT = re.compile(r"(?<=\b[A-Z])\.(?=[A-Z]\b)")
# These letters name something, as in `grade A`. Otherwise they would be left out as an article or a pronoun.
_LETTER_AS_NAME = re.compile(
    r"(?<=[^\W\d] )[AS]\b(?![$&/.]\w|\$)|\A[\s*]*[AIS](?=[\s*]*\Z)"
    r"|(?i:(?<=phase |grade |class |stage |level )|(?<=type |tier |band ))I\b"
)
_FOOTNOTE = re.compile(r"\(\d(?:, ?\d)*\)")


@dataclass(frozen=True)
class Label:
    own: Terms = NO_TERMS  # of its clause, or of its row's label
    column: Terms = NO_TERMS  # of its column's name, and of the row that heads its part of the table
    wider: Terms = NO_TERMS  # of its headings, caption or lead-in
    period: Period = NO_PERIOD
    names: tuple[Terms, ...] = ()  # of each cell that labels its row
    noun: Terms = NO_TERMS  # the word after it, which is what a plain number counts
    implied: Terms = NO_TERMS  # of what its clause calls `it`

    @cached_property
    def near(self) -> Terms:
        return self.own | self.column


@dataclass(frozen=True)
class Mention:
    """A figure where it stands."""

    figure: Figure
    label: Label
    before: str = ""  # the words of its clause on either side
    after: str = ""
    may_be_percent: bool = False  # it has no sign, but its row or column has
    is_operand: bool = False  # of a formula that the claim writes out


def label_terms(text: str) -> Terms:
    plain = _FOOTNOTE.sub(" ", _ABBREVIATION_DOT.sub("", text)).replace("_", " ")
    plain = _UNITED_STATES.sub("USA", plain)
    plain = _LETTER_AS_NAME.sub(lambda match: f" letter{match[0][-1]}x", plain)
    spelled_out = _ABBREVIATION.sub(lambda match: _ABBREVIATIONS[match[0].lower()], plain)
    return frozenset(terms(spelled_out) - _NO_LABELS)


TOTAL = label_terms("total")


def coverage(name: Terms, said: Terms) -> float:
    """Return the share of a name's terms that were said."""
    return len(name & said) / len(name) if name else 0.0

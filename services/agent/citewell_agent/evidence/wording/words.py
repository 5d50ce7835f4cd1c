"""Reads a text as words, each with its stem and its role."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

import Stemmer

from citewell_agent.evidence.blanking import blanked
from citewell_agent.evidence.wording.vocabulary import (
    DIRECTIONS,
    GENERAL_WORDS,
    IRREGULAR_FORMS,
    NEGATIONS,
    OPPOSITES,
    function_words,
)
from citewell_common.text import UNSPACED

_WORD = re.compile(
    rf"[{UNSPACED}]|\d+(?:[.,]\d+)*|(?:[A-Z]\.){{2,}}|[^\W\d_{UNSPACED}]+(?:['’](?:s|t|re|ve|ll|d|m)\b)?"
)
_LATEX_COMMAND = re.compile(r"\\(?:text\w*|math\w+|[dt]?frac|times|div|cdot|approx|left|right|boxed|quad)")
_SENTENCE_OPENING = re.compile(r"(?:^|[.!?:|\n\0“\"(])[\W_]*$")
_NO_NEGATION = re.compile(
    r"(?i)not (?:only|just|limited)|no\.[ ]?[\d\0]|no,|nicht nur|不[仅但同过]|非常|未来|无论"
)
_TERM_LETTERS = 7  # stems that start alike, as those of "photographer" and "photograph" do, are one term
_CAPITALIZES_NOUNS = ("de",)


class Role(Enum):
    CONTENT = auto()
    NAME = auto()
    NUMBER = auto()
    NEGATION = auto()
    FUNCTION = auto()


@dataclass(frozen=True, slots=True)
class Word:
    start: int
    end: int
    stem: str
    role: Role

    @property
    def term(self) -> str:
        """What words are matched by."""
        return self.stem if self.role == Role.NUMBER else self.stem[:_TERM_LETTERS]

    @property
    def has_content(self) -> bool:
        return self.role in (Role.CONTENT, Role.NAME)


class Reader:
    """Reads one language. A stemmer keeps state, so each thread needs a reader of its own."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._negations = frozenset(NEGATIONS.get(language, "").split())
        self._function_words = function_words(language)
        try:
            stemmer = Stemmer.Stemmer(language)
        except KeyError:  # Snowball has none for it
            stemmer = Stemmer.Stemmer("en")
        self._stem = cache(lambda word: _stem(word, stemmer))
        self.general_stems = frozenset(map(self._stem, GENERAL_WORDS.get(language, "").split()))
        self.direction_stems = frozenset(map(self._stem, DIRECTIONS.get(language, "").split()))
        self.opposites: dict[str, set[str]] = defaultdict(set)
        self.synonyms: dict[str, set[str]] = defaultdict(set)
        for line in filter(None, OPPOSITES.get(language, "").split(";")):
            one, other = ({self._stem(word) for word in side.casefold().split()} for side in line.split("/"))
            for own, opposite in ((one, other), (other, one)):
                for stem in own:
                    self.synonyms[stem] |= own
                    self.opposites[stem] |= opposite

    @property
    def knows_negations(self) -> bool:
        return bool(self._negations)

    def read(self, text: str) -> list[Word]:
        return [self._word(text, match) for match in _WORD.finditer(blanked(text, _LATEX_COMMAND))]

    def _word(self, text: str, match: re.Match[str]) -> Word:
        start, end = match.span()
        if match[0][0].isdigit():
            return Word(start, end, re.sub(r"[.,]", "", match[0]), Role.NUMBER)
        form = unicodedata.normalize("NFKC", match[0]).casefold().replace("’", "'").replace(".", "")
        base = form.partition("'")[0]
        if form.endswith("n't") or (base in self._negations and not _NO_NEGATION.match(text, start)):
            return Word(start, end, "not", Role.NEGATION)
        stem = self._stem(base)
        is_acronym = len(base) > 1 and match[0].isupper()
        is_function_word = base in self._function_words or base in self._negations
        # The lists of other languages have words such as "before" and "more".
        is_opposable = stem in self.opposites and self.language != "en"
        if (is_function_word or _is_letter(base)) and not (is_acronym or is_opposable):
            return Word(start, end, base, Role.FUNCTION)
        return Word(start, end, stem, Role.NAME if self._is_name(text, match) else Role.CONTENT)

    def _is_name(self, text: str, match: re.Match[str]) -> bool:
        if any(map(str.isupper, match[0][1:])):
            return True
        if self.language in _CAPITALIZES_NOUNS or not match[0][0].isupper():
            return False
        return not _SENTENCE_OPENING.search(text[max(0, match.start() - 6) : match.start()])


def _is_letter(word: str) -> bool:
    return len(word) == 1 and word.isascii()


def _stem(word: str, stemmer: Stemmer.Stemmer) -> str:
    stem: str = stemmer.stemWord(IRREGULAR_FORMS.get(word, word))
    return _without_accents(stem)


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    return "".join(each for each in unicodedata.normalize("NFD", word) if not "\u0300" <= each <= "\u036f")

"""Cuts a text into the short phrases that may be names, and spells each in one way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from citewell_retrieval.search.lexicon import fold

_LONGEST_PHRASE = 3  # in words
_LONGEST_LABEL = 60  # in characters
_LONGEST_ACRONYM = 5
_SHORTEST_NUMBER = 3  # "invoice 4137" names a document, but "for 2 people" doesn't

# Unspaced scripts are words of their own, so that "X200" is found in a Chinese question.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_WORD = regex.compile(rf"(?V1)[{_UNSPACED}]+|(?<!\w['’](?=s\b))[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+")
_JOINER = regex.compile(r"(?:['’]s)?[ _.&'’-]{0,3}")
_ACRONYM = regex.compile(r"\p{Lu}(?:(?:n| ?& ?)?\p{Lu})+")
_FUNCTION_WORDS = frozenset(
    """
    a about after all an and any are as at be been before between but by can could did do does for from get
    had has have how i if in into is it its many may me much must my no not of on or our should so than that
    the their them then there these they this to under up was we were what when where which who whom whose
    why will with would you your
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Phrase:
    text: str
    start: int
    words: tuple[str, ...]

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def label(self) -> str:
        """Return what "Best Buy", "best-buy" and "BESTBUY" have in common."""
        return fold("".join(word for word in self.words if word.lower() != "and"))

    @property
    def is_capitalised(self) -> bool:
        return not self.words[0].islower() and not self.words[-1].islower()

    @property
    def initials_label(self) -> str:
        """Return the label that "J&J" shares with "Johnson and Johnson", or nothing for a single word."""
        words = [word for word in self.words if word.lower() not in _FUNCTION_WORDS]
        if len(words) < 2 or not all(word.isalpha() and len(word) > 2 for word in words):
            return ""
        return "initials=" + fold("".join(word[0] for word in words))

    @property
    def acronym_label(self) -> str:
        """Return the label of the names that this phrase abbreviates, if it is like "HR" or "JnJ"."""
        letters = "".join(filter(str.isupper, self.text))
        if len(letters) > _LONGEST_ACRONYM or not _ACRONYM.fullmatch(self.text):
            return ""
        return "initials=" + fold(letters)


def phrases_in(text: str) -> Iterator[Phrase]:
    words = list(_WORD.finditer(text))
    for index, first in enumerate(words):
        run: list[regex.Match[str]] = []
        for word in words[index : index + _LONGEST_PHRASE]:
            if run and not _JOINER.fullmatch(text, run[-1].end(), word.start()):
                break
            run.append(word)
            texts = tuple(each[0] for each in run)
            if _may_be_a_name(texts):
                yield Phrase(text[first.start() : word.end()], first.start(), texts)


def has_content_words(text: str) -> bool:
    return any(word.lower() not in _FUNCTION_WORDS for word in _WORD.findall(text))


def _may_be_a_name(words: Sequence[str]) -> bool:
    joined = "".join(words)
    if _is_function_word(words[0]) or _is_function_word(words[-1]):
        return False
    shortest = _SHORTEST_NUMBER if joined.isdigit() else 2
    return shortest <= len(joined) <= _LONGEST_LABEL


def _is_function_word(word: str) -> bool:
    is_abbreviation = word.isupper() and len(word) <= 2  # as in "IT" and "Plan A"
    return word.lower() in _FUNCTION_WORDS and not is_abbreviation

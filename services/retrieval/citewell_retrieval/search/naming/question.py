"""Finds what may be a name in a question. The best hits of a plain search show which words are ordinary."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from citewell.v1.search_pb2 import Hit
from citewell_retrieval.search.lexicon import Lexicon, fold
from citewell_retrieval.search.naming.labels import IN_OPENING, file_label
from citewell_retrieval.search.naming.periods import find_periods, period_labels, without_periods
from citewell_retrieval.search.naming.phrases import Phrase, has_content_words, phrases_in

_LONGEST_QUESTION = 1000  # in characters; what follows is pasted material
_RARITY_OF_A_NAME = 3.5  # about one in three million words
_FILE_NAME = re.compile(r"[\w.-]+\.[A-Za-z]\w{1,4}\b")
_PUNCTUATION = re.compile(r"[-,;:!?()|*\"\n]|\.(?!\w)|['’]s\b")
_ENDS_IN_A_SENTENCE = re.compile(r"[\w,] \Z")


@dataclass(frozen=True)
class Mention:
    """Words of a question that name a document, if there is one with that label."""

    text: str
    label: str
    is_written_as_a_name: bool

    @property
    def labels(self) -> list[str]:
        """Return what to look for. An opening has too many words to match one that may be ordinary."""
        return [self.label, IN_OPENING + self.label] if self.is_written_as_a_name else [self.label]


@dataclass(frozen=True)
class Usage:
    """How the best hits, and English at large, use a question's words."""

    hits: Sequence[Hit]
    english: Lexicon

    @cached_property
    def _text(self) -> str:
        return _spaced(" | ".join(hit.text for hit in self.hits))

    def allows_as_a_name(self, phrase: Phrase) -> bool:
        """Say whether a phrase may be a name, though the question doesn't write it as one."""
        if _spaced(phrase.text.lower()) in self._text:
            return False
        return len(phrase.words) > 1 or self.is_rare(phrase) or _spaced(phrase.text.title()) in self._text

    def is_rare(self, phrase: Phrase) -> bool:
        return any(self.english.rarity(word) >= _RARITY_OF_A_NAME for word in phrase.words)

    def hits_with(self, words: str) -> list[Hit]:
        wanted = _spaced(fold(words))
        return [hit for hit, text in zip(self.hits, self._folded_texts, strict=True) if wanted in text]

    @cached_property
    def _folded_texts(self) -> list[str]:
        return [_spaced(fold(" | ".join([hit.title, *hit.headings, hit.text]))) for hit in self.hits]


@dataclass(frozen=True)
class Question:
    text: str

    @cached_property
    def periods(self) -> set[str]:
        return period_labels(self.text[:_LONGEST_QUESTION])

    @cached_property
    def words(self) -> set[str]:
        """Return the labels of all its phrases, ordinary or not."""
        return {phrase.label for phrase in self._phrases}

    def mentions(self, usage: Usage) -> Iterator[Mention]:
        for name in _FILE_NAME.findall(self.text[:_LONGEST_QUESTION]):
            yield Mention(name, file_label(name), is_written_as_a_name=False)
        for phrase in self._phrases:
            if self._looks_like_a_name(phrase):
                yield Mention(phrase.text, phrase.label, is_written_as_a_name=True)
            elif usage.allows_as_a_name(phrase):
                yield Mention(phrase.text, phrase.label, is_written_as_a_name=usage.is_rare(phrase))
            ends_a_compound = self.text.endswith("-", 0, phrase.start)  # as in "G-CSF"
            if phrase.acronym_label and not ends_a_compound:
                yield Mention(phrase.text, phrase.acronym_label, is_written_as_a_name=True)

    @cached_property
    def _phrases(self) -> list[Phrase]:
        return list(phrases_in(without_periods(self.text[:_LONGEST_QUESTION])))

    def _looks_like_a_name(self, phrase: Phrase) -> bool:
        if any(map(str.isdigit, phrase.text)):
            return True
        is_inside_a_sentence = _ENDS_IN_A_SENTENCE.search(self.text[max(phrase.start - 2, 0) : phrase.start])
        return phrase.is_capitalised and bool(is_inside_a_sentence)


def without_names(text: str, names: Collection[str], periods: set[str]) -> str:
    """Return what a question asks of the documents that it names, or nothing if it only names them."""
    rest = text
    for name in sorted(names, key=len, reverse=True):
        rest = re.sub(rf"(?<![^\W_]){re.escape(name)}(?:['’][sS])?(?![^\W_])", " ", rest)
    for period in sorted(find_periods(rest), key=lambda period: -period.start):
        if period.labels <= periods:
            rest = f"{rest[: period.start]} {rest[period.end :]}"
    return " ".join(rest.split()) if has_content_words(rest) else ""


def _spaced(text: str) -> str:
    return f" {_PUNCTUATION.sub(' ', text)} "

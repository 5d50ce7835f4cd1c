"""Tells a hyphen that only breaks a word at the end of a line from one that belongs to the word.

`join_lines` writes a soft hyphen where it can't tell, and `Spelling` decides by the rest of the document.
"""

import re
from collections.abc import Iterable, Sequence

from citewell_retrieval.parsing.text import join_wrapped

SOFT_HYPHEN = "\xad"

_CONJUNCTION = re.compile(r"(?:and|or|to|und|oder|bzw|och|og|et|ou)\b(?!-)")  # as in "pre- and post-war"
_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]+){SOFT_HYPHEN}([\w-]+)")
_HYPHENATED_PREFIXES = frozenset({"non", "self", "cross", "well", "e"})
_PUNCTUATION = ".,;:!?()[]\"'“”‘’"
_SHORTEST_PART = 3  # of a compound. Shorter words, such as "in" and "be", are also common syllables.


def join_lines(lines: Sequence[str]) -> str:
    pieces = list(lines[:1])
    for line in lines[1:]:
        before = pieces[-1]
        ends_in_dash = before[-1:] in ("-", "‐", "–", "—", SOFT_HYPHEN) and before[-2:-1].strip()
        if not ends_in_dash or (before[-1] == "-" and _CONJUNCTION.match(line)):
            pieces.append(line)
        elif before[-1] in "-‐" and before[-2].isalpha() and _goes_on(before, line):
            pieces[-1] = before[:-1] + SOFT_HYPHEN + line
        else:
            pieces[-1] = before + line
    text = " ".join(pieces)
    return text if text.isascii() else join_wrapped(pieces)


def _goes_on(before: str, line: str) -> bool:
    return line[:1].islower() or (before[-3:].isupper() and line[:2].isalpha() and line[:2].isupper())


class Spelling:
    """The words of a document, which show how it spells those that the end of a line has broken."""

    def __init__(self, texts: Iterable[str]) -> None:
        tokens: set[str] = set()
        for text in texts:
            tokens.update(text.split())
        self._words = {token.strip(_PUNCTUATION).lower() for token in tokens}
        broken = [
            parts for word in self._words if SOFT_HYPHEN in word for parts in _BROKEN_WORD.findall(word)
        ]
        whole = sum(start + end in self._words for start, end in broken)
        compounds = sum(f"{start}-{end}" in self._words for start, end in broken)
        self._breaks_words = whole >= compounds  # browsers, and Word by default, only break compounds

    def mend(self, text: str) -> str:
        return _BROKEN_WORD.sub(self._mended, text) if SOFT_HYPHEN in text else text

    def _mended(self, broken: re.Match[str]) -> str:
        start, end = broken.groups()
        keeps_hyphen = self._is_compound(start.lower(), end.lower(), is_code=start.isupper())
        return f"{start}-{end}" if keeps_hyphen else start + end

    def _is_compound(self, start: str, end: str, is_code: bool) -> bool:
        if start + end in self._words:
            return False
        if f"{start}-{end}" in self._words or start in _HYPHENATED_PREFIXES or "-" in start + end:
            return True
        are_words = all(len(part) >= _SHORTEST_PART and part in self._words for part in (start, end))
        return are_words or is_code or not self._breaks_words

"""Finds the names in a claim that its sources lack, or have in another form."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.wording.alignment import ExcerptIndex
from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_agent.evidence.wording.vocabulary import english_words
from citewell_agent.evidence.wording.words import Reader, Role, Word

_ACRONYM_IN_BRACKETS = re.compile(r"[\w&' ]{0,60}\((\w{2,8})\)")
_FULL_NAME = re.compile(r"[A-ZÀ-Þ][a-zß-ÿ]+(?: [A-ZÀ-Þ][a-zß-ÿ]+){1,2}")
_MENTIONS = 20  # of a name, that are searched for its full form


class Names:
    """The names in one claim's sources. `aligned` are the excerpts that bear on the claim."""

    def __init__(
        self, scope: Sequence[Source], aligned: Sequence[Excerpt], index: ExcerptIndex, reader: Reader
    ) -> None:
        self._scope = scope
        self._aligned = aligned
        self._index = index
        self._reader = reader

    def unknown(self, text: str) -> list[Word]:
        words = [word for word in self._reader.read(text) if word.has_content]
        in_paths = {word for pair in pairwise(words) if self._is_in_a_path(*pair) for word in pair}
        return [
            word
            for word in words
            if (word.role == Role.NAME or (word is words[0] and self._stands_for_a_name(word, text)))
            and word.stem not in self._reader.general_stems
            and word not in in_paths
            and not self._is_in_scope(word)
            and not self._is_abbreviated(word, text)
        ]

    def as_in_closest(self, text: str) -> str:
        """Write "Maria" for "Keller" if the closest excerpt does, and the sources have a "Maria Keller"."""
        if not self._aligned:
            return text
        closest = self._aligned[0]
        for name in reversed(list(_lone_names(self._reader.read(text), text))):
            if name.term not in closest.terms and (other := self._other_part(text[name.start : name.end])):
                text = text[: name.start] + other + text[name.end :]
        return text

    def leaves_out_a_name(self, text: str) -> bool:
        """Say whether the closest excerpt has a name that the text lacks."""
        ours = {word.term for word in self._reader.read(text)}
        return any(
            word.role == Role.NAME or _is_coined(word, closest.text)
            for closest in self._aligned[:1]
            for word in closest.words
            if word.has_content and word.term not in ours
        )

    def _stands_for_a_name(self, first: Word, text: str) -> bool:
        """A first word has a capital anyway, so it is a name only if it is no word and replaces a name."""
        is_new = self._reader.language == "en" and not self._is_in_scope(first)
        return is_new and _is_coined(first, text) and self.leaves_out_a_name(text)

    def _other_part(self, name: str) -> str | None:
        closest = self._aligned[0]
        alone = {closest.text[each.start : each.end] for each in _lone_names(closest.words, closest.text)}
        for excerpt in self._index.containing(self._reader.read(name)[0].term, self._scope)[:_MENTIONS]:
            for parts in map(str.split, _FULL_NAME.findall(excerpt.text)):
                if name in parts and (others := alone.intersection(parts)):
                    return min(others)
        return None

    def _is_in_scope(self, word: Word) -> bool:
        return bool(self._index.containing(word.term, self._scope))

    def _is_in_a_path(self, first: Word, second: Word) -> bool:
        """A file's name may run a name's words together, as `BESTBUY_2023.pdf` does."""
        joined = first.stem + second.stem[:2]  # a stem's end may differ from its word's
        return any(joined in source.document.casefold() for source in self._scope)

    def _is_abbreviated(self, name: Word, text: str) -> bool:
        """Say whether it is the acronym of a name in the sources, or in a name whose acronym they have."""
        written = text[name.start : name.end].replace(".", "").removesuffix("s")
        if written.isupper():
            return any(_spells_out(written.casefold(), each.words) for each in self._aligned)
        acronym = _ACRONYM_IN_BRACKETS.match(text, name.start)
        return any(map(self._is_in_scope, self._reader.read(acronym[1] if acronym else "")))


def _is_coined(word: Word, text: str) -> bool:
    written = text[word.start : word.end]
    return written[0].isupper() and written.casefold().removesuffix("'s") not in english_words()


def _lone_names(words: Sequence[Word], text: str) -> Iterator[Word]:
    """Yield the capitalized words that have no other one beside them."""
    for is_capitalized, run in groupby(words, lambda word: word.has_content and text[word.start].isupper()):
        first, *others = run
        if is_capitalized and not others:
            yield first


def _spells_out(acronym: str, words: Sequence[Word]) -> bool:
    """An acronym may count the small words, as "EPS" does, or leave them out, as "FDA" does."""
    of_all = "".join(word.stem[:1] for word in words)
    of_content = "".join(word.stem[:1] for word in words if word.has_content)
    return acronym in of_all or acronym in of_content

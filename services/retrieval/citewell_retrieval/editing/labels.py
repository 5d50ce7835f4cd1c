"""Keeps hidden and reworded text out of what labels other passages: titles, prefixes and the like."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.prefixes import cells_in, paragraphs_in, set_prefix, without
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.editing.words import words_in

_MOST_WORDS_IN_A_LABEL = 3


class Captions:
    """A table's caption is repeated in its passages only while it is neither hidden nor reworded."""

    def __init__(self, text: EditedText) -> None:
        self._text = text
        self._is_withdrawn: dict[tuple[int, str], bool] = {}  # by table and paragraph

    def prefix_for(self, passage: Passage, prefix_as_read: str) -> str:
        withdrawn = [each for each in paragraphs_in(prefix_as_read) if self._withdrawn_from(passage, each)]
        return without(prefix_as_read, paragraphs=withdrawn) if withdrawn else prefix_as_read

    def _withdrawn_from(self, passage: Passage, paragraph: str) -> bool:
        if paragraph.startswith("#"):  # a heading labels its whole section, so it stays
            return False
        key = passage.table, paragraph
        if key not in self._is_withdrawn:
            start = self._text.as_read.rfind(f"{paragraph}\n\n", 0, passage.start)
            self._is_withdrawn[key] = start >= 0 and any(
                edit.passage.start < start + len(paragraph)
                and start < edit.passage.end
                and paragraph not in edit.replacement
                for edit in self._text.overrides
            )
        return self._is_withdrawn[key]


class NewLabels:
    """A new reading may take hidden text for a title, a heading or a table's header, which others repeat.

    Such a label is withheld, unless readers could see it already.
    """

    def __init__(self, old_title: str, old_passages: Sequence[Passage], text: EditedText) -> None:
        visible = [old_title, text.between()]
        for passage in (each for each in old_passages if not each.disabled):
            visible += [passage.text, *passage.headings, *passage.questions]
        self._visible = _phrases(visible)
        self._hidden = _phrases(edit.original for edit in text.overrides)
        self._hidden_words = set(self._hidden.split()) - set(self._visible.split())
        self.is_withheld = cache(self._is_withheld)

    def remove_from(self, passage: Passage) -> None:
        passage.headings[:] = [each for each in passage.headings if not self.is_withheld(each)]
        passage.questions[:] = [each for each in passage.questions if not self.is_withheld(each)]
        # The caption's paragraphs are left to `Captions`, which brings them back with their passage.
        headings = (each for each in paragraphs_in(passage.prefix) if each.startswith("#"))
        withheld_headings = list(filter(self.is_withheld, headings))
        withheld_cells = list(filter(self.is_withheld, cells_in(passage.prefix)))
        if withheld_headings or withheld_cells:
            set_prefix(passage, without(passage.prefix, paragraphs=withheld_headings, cells=withheld_cells))

    def _is_withheld(self, label: str) -> bool:
        phrase = _phrases([label])
        is_hidden = phrase in self._hidden or not self._hidden_words.isdisjoint(phrase.split())
        return is_hidden and phrase not in self._visible


def without_hidden_text(
    front_matter: Mapping[str, str], text: EditedText, shown: Mapping[str, str]
) -> dict[str, str]:
    """Leave out the values, such as a summary, that have a word which only hidden text has.

    A short one that readers are `shown` already stays, since filters depend on those like `status: final`.
    """
    if not (front_matter and text.overrides):
        return dict(front_matter)
    hidden = {word for edit in text.overrides for word in words_in(edit.original)}
    hidden -= set(words_in(text.between()))
    return {
        key: value
        for key, value in front_matter.items()
        if hidden.isdisjoint(words_in(value))
        or (shown.get(key) == value and len(words_in(value)) <= _MOST_WORDS_IN_A_LABEL)
    }


def _phrases(texts: Iterable[str]) -> str:
    """Join words so that one result is in another only if its whole words are."""
    return "\n".join(f" {' '.join(words_in(text))} " for text in texts)

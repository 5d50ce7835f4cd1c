"""What a document can be called: the names and periods in its path, title, metadata and opening."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.search.lexicon import fold
from citewell_retrieval.search.naming.periods import (
    find_periods,
    is_period,
    period_labels,
    without_periods,
    years_among,
)
from citewell_retrieval.search.naming.phrases import phrases_in

# Marks a name that only the opening has. That is weak evidence, since an opening mentions other things too.
IN_OPENING = "opening:"
# Marks the year that a report covers, if its name has the year after, in which it was published.
COVERED = "covered:"

_OPENING_CHARACTERS = 1000  # a cover page, up to the name below its form's standard wording
_OPENING_PASSAGES = 10  # and at most a third of the document
_OPENING_PERIODS = 2  # later ones are seldom the document's own
# A title and an opening count only with one of these. A search already sees a shorter document as a whole,
# since it indexes each passage with its title and its neighbours.
_FEWEST_PASSAGES = 6
_FEWEST_SECTIONS = 3
_LONGEST_VALUE = 100  # longer metadata describes a document, and doesn't name it
_MOST_LABELS = 200  # of each kind, so that much metadata can't slow the index down

_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=\d)(?=[A-Za-z]{4})|(?<=[A-Za-z]{4})(?=\d)")
_COVERED_YEAR = re.compile(
    r"\b(?:year\s+end(?:ed|ing)|report\s+for)\b.{0,30}?\b((?:19|20)\d\d)\b", re.I | re.S
)


def labels_of(path: str, title: str, metadata: Mapping[str, str], passages: Sequence[Passage]) -> list[str]:
    """Return the labels of a document, given its passages that are switched on."""
    sections = {passage.section for passage in passages}
    is_long = len(passages) >= _FEWEST_PASSAGES or len(sections) >= _FEWEST_SECTIONS
    names = [
        *_path_parts(path),
        *([title] if is_long else []),
        *(value for value in metadata.values() if len(value) <= _LONGEST_VALUE and "://" not in value),
    ]
    labels = _first_distinct(label for name in names for label in _name_labels(name))
    if is_long:
        labels |= _opening_labels(_opening(passages), labels)
    if any(map(is_period, labels)):
        labels.add(series_label(path))
    return sorted(labels | {file_label(PurePosixPath(path).name)})


def file_label(name: str) -> str:
    return f"file={fold(name)[:_LONGEST_VALUE]}"


def is_series(label: str) -> bool:
    return label.startswith("series=")


def series_label(path: str) -> str:
    """Return what the editions of a document share, such as `2024/travel.md` and `2025/travel.md`."""
    letters = filter(str.isalpha, fold(without_periods(path.rpartition(".")[0] or path)))
    return "series=" + "".join(letters)[-_LONGEST_VALUE:]


def _path_parts(path: str) -> list[str]:
    file = PurePosixPath(path)
    return [_CAMEL_CASE.sub(" ", part) for part in (file.stem, *reversed(file.parent.parts))]


def _name_labels(name: str) -> Iterable[str]:
    yield from sorted(period_labels(name))
    for phrase in phrases_in(without_periods(name)):
        yield phrase.label
        if phrase.initials_label and phrase.start == 0:
            yield phrase.initials_label


def _opening(passages: Sequence[Passage]) -> str:
    first = passages[: min(len(passages) // 3, _OPENING_PASSAGES)]
    return "\n".join(passage.text for passage in first)[:_OPENING_CHARACTERS]


def _opening_labels(opening: str, name_labels: set[str]) -> set[str]:
    labels: set[str] = set()
    if not any(map(is_period, name_labels)):
        periods = sorted(find_periods(opening), key=lambda period: period.start)
        labels.update(*(period.labels for period in periods[:_OPENING_PERIODS]))
    elif (covered := _COVERED_YEAR.search(opening)) and years_among(name_labels) == {int(covered[1]) + 1}:
        labels |= {f"year={covered[1]}", f"{COVERED}year={covered[1]}"}
    names = [phrase for phrase in phrases_in(without_periods(opening)) if phrase.is_capitalised]
    for phrase in names:
        if phrase.label in name_labels and len(phrase.words) > 1:
            # The opening shows how to read a name such as NORTHWINDTRADERS.
            labels |= {fold(phrase.words[0]), phrase.initials_label} - {""}
    mentioned = _first_distinct(
        label
        for phrase in names
        for label in (phrase.label, phrase.initials_label if "&" in phrase.text else "")
        if label
    )
    return labels | {IN_OPENING + label for label in mentioned - name_labels - labels}


def _first_distinct(labels: Iterable[str]) -> set[str]:
    return set(list(dict.fromkeys(labels))[:_MOST_LABELS])

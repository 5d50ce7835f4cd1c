"""Finds where sentences end."""

import re
from collections.abc import Iterator

# Stands for a citation marker, which belongs to the sentence before it.
MARKER = "\1"

_ABBREVIATIONS = """
    Mr Mrs Ms Dr Prof Sr Jr St Mt Gen Gov Sen Rep Lt Col Sgt Capt Rev Inc Corp Co Ltd Bros Dept vs approx
    est incl excl min max Fig fig Art Sec Vol pp Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Wed
    Thu Fri Nr Abs Mio Mrd Tsd bzw ca ggf inkl zzgl vgl Mme Sra
"""
_AFTER_AN_ABBREVIATION = "".join(rf"(?<!\b{each}\.)" for each in _ABBREVIATIONS.split())
_SENTENCE_END = re.compile(
    rf"""
      [.!?] (?<!\b[^\W\d]\.) (?<!\bPh\.D\.) (?!(?<=\bNo\.)[ ]\d) {_AFTER_AN_ABBREVIATION}
      ["')”’*_]*+ (?:[ ]?{MARKER}++)*+ (?=\s++[^a-z\s]|(?<=[a-z]{{4}}\.)\s|(?<={MARKER})[\sA-Z])
    | : {MARKER}++ (?=[ ]++[^a-z\s])
    | [。！？।؟] [”」）]*+ (?:[ ]?{MARKER}++)*+
    """,
    re.VERBOSE,
)
# German writes "the 3rd of March" as "3. März".
_ORDINAL = re.compile(r"(?:^|\b(?:am|vom|zum|ab|bis|dem|den|der|des|im)[ ])\d\d?\.$", re.IGNORECASE)


def sentence_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the sentences of one paragraph, without the spaces around them."""
    first = start
    for match in _SENTENCE_END.finditer(text, start, end):
        if not _ORDINAL.search(text[max(start, match.end() - 8) : match.end()]):
            yield from trimmed(text, first, match.end())
            first = match.end()
    yield from trimmed(text, first, end)


def trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the span without the spaces around it, unless it has nothing else."""
    content = text[start:end]
    if content.strip():
        yield end - len(content.lstrip()), start + len(content.rstrip())

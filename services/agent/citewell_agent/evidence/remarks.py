"""Tells what a sentence states from its remarks: greetings, questions back, and "the sources don't say"."""

import re
from dataclasses import dataclass

from citewell_agent.evidence.blanking import blanked
from citewell_agent.evidence.remark_patterns import (
    CLAUSE_BREAK,
    COURTESY,
    FRAMING,
    NOT_COVERED,
    REFERRAL,
    SELF_REFERENCE,
)

_MAX_REMARK_CHARACTERS = 400
_OPENING_COURTESIES = re.compile(rf"^(?:\W*+(?:{COURTESY.pattern})(?=[ \0]*+(?:[^\w ]|$)))+", re.IGNORECASE)
_OPENING_CONNECTIVE = re.compile(r"\W*+(?:(?:but|and|so|however|therefore|otherwise),? )?", re.IGNORECASE)
_QUESTION = re.compile(r"[?？؟][\W_]*$")
_STATING_QUESTION = re.compile(r"(?i)\b(?:did you know|are you aware)\b|, (?:right|correct|\w+n't \w+)\?")
_APPENDED_QUESTION = re.compile(
    r"(?i)(?<=\w)(?:[;—]|,| [-–]) ?(?:so |but )?"
    r"(?:would you|do you|shall I|should I|can I|could you|can you)\b"
)
_CONDITION = re.compile(r"(?i)\W*(?:if|to|for|before|when|just|since|so that)\b")
_CONTACT_DETAILS = re.compile(r"[\d@]|(?<=[a-z] )[A-Z][a-z]+ [A-Z][a-z]")
_FOR_MORE = re.compile(r"(?i)\bfor (?:more|further|additional|specific) (?:information|details|help)")


@dataclass(frozen=True)
class Reading:
    stated: str  # the sentence, with its remarks blanked
    is_not_covered: bool  # it says that the sources don't cover something


def read_sentence(sentence: str, *, follows_refusal: bool) -> Reading:
    text = sentence.replace("’", "'")
    if _QUESTION.search(text[-20:]) and not _STATING_QUESTION.search(text):
        appended = _APPENDED_QUESTION.search(text)
        start = appended.start() if appended and not _CONDITION.match(text) else 0
        text = text[:start] + "\0" * (len(text) - start)
    clauses = []
    is_not_covered = False
    for clause in _clauses(blanked(text, _OPENING_COURTESIES)):
        words = _plain(clause)
        declines = len(words) <= _MAX_REMARK_CHARACTERS and bool(NOT_COVERED.search(words))
        is_not_covered = is_not_covered or declines
        if declines or _is_aside(words, may_refer=follows_refusal or is_not_covered):
            clauses.append("\0" * len(clause))
        else:
            clauses.append(blanked(clause, FRAMING))
    return Reading("".join(clauses), is_not_covered)


def _clauses(text: str) -> list[str]:
    starts = [0, *(match.start() for match in CLAUSE_BREAK.finditer(text))]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]


def _plain(clause: str) -> str:
    words = " ".join(re.sub(r"[\0*_]", " ", clause).split()).rstrip(" .!。")
    return _OPENING_CONNECTIVE.sub("", words, count=1)


def _is_aside(words: str, *, may_refer: bool) -> bool:
    """Numbers, addresses and people's names are checked wherever they stand."""
    if len(words) > _MAX_REMARK_CHARACTERS or _CONTACT_DETAILS.search(words):
        return False
    if REFERRAL.match(words):
        return may_refer or bool(_FOR_MORE.search(words))
    return bool(SELF_REFERENCE.match(words))

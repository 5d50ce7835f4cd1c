"""Tells what a sentence states from its remarks: greetings, questions back, and "the sources don't say"."""

import re
from dataclasses import dataclass
from itertools import pairwise

from citewell_agent.evidence.blanking import blanked
from citewell_agent.evidence.remarks.framing import FRAMING
from citewell_agent.evidence.remarks.phrases import any_of
from citewell_agent.evidence.remarks.refusals import BESIDE_A_REFUSAL, NOT_COVERED
from citewell_agent.evidence.remarks.small_talk import COURTESY, DECLINING, REPORTING, SELF_REFERENCE

_MAX_REMARK_CHARACTERS = 400
_OPENING_COURTESIES = re.compile(
    rf"^(?:\W*+(?:and )?(?:{COURTESY.pattern})(?=[ \0]*+(?:[^\w ]|$)))+", re.IGNORECASE
)
_OPENING_CONNECTIVE = re.compile(
    r"(?i)\W*+(?:(?:but|and|so|however|therefore|otherwise|although|though|while|since|because),? )?"
)
# One clause may decline to answer while the next one states something. Each match ends a clause.
_CLAUSE_END = any_of(
    r"[;；]| [-–] |—|(?<=[a-z]): ",
    r"(?:, ?|，| )(?=(?:but|although|though|however|yet|so|because|only that|aber|mais|pero) |但|不过)",
    r", (?=(?:and|it|they|you|which) )",
    r"^\W*(?:although|(?:even )?though|while|since|because|as)\b[^,]{1,200}, ",
)
_QUESTION = re.compile(r"[?？؟][\W_]*$")
_STATING_QUESTION = re.compile(
    r"(?i)\b(?:did you know|are you aware)\b|, (?:right|correct|okay|\w+n't \w+)\?"
)
_APPENDED_QUESTION = re.compile(
    r"(?i)(?<=\w)(?:[;—]|,| [-–]) ?(?:so |but )?"
    r"(?:would you|do you|shall I|should I|(?:can|could) (?:I|you))\b"
)
# As in "To help you, could you…?". What stands before the question is no statement then.
_PURPOSE_OR_CONDITION = re.compile(r"(?i)\W*(?:if|to|for|before|when|just|so that)\b")
_NUMBER_OR_ADDRESS = re.compile(r"[\d@]")
_FULL_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+ [A-Z][a-z]")
_FOR_MORE = re.compile(r"(?i)\bfor (?:(?:more|further|additional|specific) \w+|anything else)|\bquestions\b")


@dataclass(frozen=True)
class Reading:
    stated: str  # the sentence, with its remarks blanked
    is_not_covered: bool  # it says that the sources don't cover something
    is_refusal: bool  # it says that, or declines for another reason


def read_sentence(sentence: str, *, follows_refusal: bool) -> Reading:
    text = _without_question(sentence.replace("’", "'"))
    clauses = _clauses(blanked(text, _OPENING_COURTESIES))
    words = [_plain(clause) for clause in clauses]
    is_not_covered = any(map(_says_not_covered, words))
    is_refusal = is_not_covered or any(map(DECLINING.match, words))
    stated = (
        "\0" * len(clause) if _is_remark(plain, follows_refusal or is_refusal) else blanked(clause, FRAMING)
        for clause, plain in zip(clauses, words, strict=True)
    )
    return Reading("".join(stated), is_not_covered, is_refusal)


def _without_question(text: str) -> str:
    if not _QUESTION.search(text[-20:]) or _STATING_QUESTION.search(text):
        return text
    appended = _APPENDED_QUESTION.search(text)
    start = appended.start() if appended and not _PURPOSE_OR_CONDITION.match(text) else 0
    return text[:start].ljust(len(text), "\0")


def _clauses(text: str) -> list[str]:
    borders = [0, *(match.end() for match in _CLAUSE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(borders)]


def _plain(clause: str) -> str:
    words = " ".join(re.sub(r"[\0*_]", " ", clause).split()).rstrip(" .,;:!。，；—–-")
    return _OPENING_CONNECTIVE.sub("", words, count=1)


def _says_not_covered(words: str) -> bool:
    return len(words) <= _MAX_REMARK_CHARACTERS and bool(NOT_COVERED.search(words))


def _is_remark(words: str, is_beside_refusal: bool) -> bool:
    if _says_not_covered(words):  # it may repeat the question's numbers and names
        return True
    if len(words) > _MAX_REMARK_CHARACTERS or _NUMBER_OR_ADDRESS.search(words):
        return False
    if DECLINING.match(words):
        return not REPORTING.search(words)
    if _FULL_NAME.search(words):
        return False
    if BESIDE_A_REFUSAL.match(words):
        return is_beside_refusal or bool(_FOR_MORE.search(words))
    return bool(SELF_REFERENCE.match(words)) and not REPORTING.search(words)

"""Which of an answer's words only repeat the question."""

import re
from dataclasses import dataclass

from citewell_agent.evidence.wording.words import Reader

_YES_OR_NO_QUESTION = re.compile(
    r"(?i)\W*(?:is|are|am|was|were|do|does|did|can|could|may|must|should|will|would|has|have"
    r"|ist|sind|gibt|darf|dürfen|kann|können|muss|müssen|hat|haben|est-ce)\b|.*吗"
)
_QUESTION = re.compile(r"(?:^|(?<=[.!?。！？\n]))[^.!?。！？\n]++[?？]")


@dataclass(frozen=True)
class Question:
    terms: frozenset[str]
    # The terms of questions that ask for more than yes or no. An answer repeats them without asserting them.
    presupposed: frozenset[str]
    yes_or_no: str  # the last question, if it asks for one of those


def read_question(given: str, reader: Reader) -> Question:
    open_questions = "\n".join(line for line in given.splitlines() if not _YES_OR_NO_QUESTION.match(line))
    last = "".join(_QUESTION.findall(given)[-1:])
    return Question(
        yes_or_no=last if _YES_OR_NO_QUESTION.match(last) else "",
        terms=frozenset(word.term for word in reader.read(given)),
        presupposed=frozenset(word.term for word in reader.read(open_questions)),
    )

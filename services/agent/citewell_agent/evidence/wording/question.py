"""Which of an answer's words only repeat the question."""

import re
from dataclasses import dataclass

from citewell_agent.evidence.wording.words import Reader

_YES_OR_NO_QUESTION = re.compile(
    r"(?i)\W*(?:is|are|am|was|were|do|does|did|can|could|may|must|should|will|would|has|have"
    r"|ist|sind|gibt|darf|dürfen|kann|können|muss|müssen|hat|haben|est-ce)\b|.*吗"
)


@dataclass(frozen=True)
class Question:
    terms: frozenset[str]
    # The terms of questions that ask for more than yes or no. An answer repeats them without asserting them.
    presupposed: frozenset[str]


def read_question(given: str, reader: Reader) -> Question:
    open_questions = "\n".join(line for line in given.splitlines() if not _YES_OR_NO_QUESTION.match(line))
    return Question(
        terms=frozenset(word.term for word in reader.read(given)),
        presupposed=frozenset(word.term for word in reader.read(open_questions)),
    )

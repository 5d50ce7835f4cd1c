"""With default settings, questions about the company handbook bring the model what it needs.

Run it with `-s` to see the count, and what each miss lacked.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest
import yaml

from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED
from tests.support.model_server import Says, uses

HANDBOOK = Path(__file__).parents[3] / "examples/company-handbook"
QUESTION_COUNT = 40
LEAST_SERVED = 36
# About 8,000 tokens, with room for the earlier turns and a query's result.
MAX_PROMPT_CHARACTERS = 34_000


@dataclass(frozen=True)
class Question:
    """An entry of handbook_questions.yaml, which explains the fields."""

    ask: list[str]
    needs: dict[str, list[str]] = field(default_factory=dict)
    needs_today: bool = False
    translation: str = ""
    sql: str = ""
    result: str = ""

    def phrases(self):
        phrases = [phrase for of_document in self.needs.values() for phrase in of_document]
        if self.needs_today:
            phrases.append(datetime.now(UTC).date().isoformat())
        if self.result:
            phrases.append(self.result)
        return phrases


@pytest.fixture(scope="module")
def questions():
    entries = yaml.safe_load(Path(__file__).with_name("handbook_questions.yaml").read_text())
    return [Question(**entry) for entry in entries]


def normalized(text):
    """Ignore how lines are wrapped, and how a row's cells are separated."""
    return re.sub(r"[\s|,]+", " ", text).strip()


def prompt_of(call):
    return "\n".join(message.get("content") or "" for message in call.body["messages"])


def reply_to(question, call):
    """Act as a weak model: it can translate and write SQL, but it is no help with a follow-up."""
    instructions = call.body["messages"][0]["content"]
    if "search quer" in instructions:
        is_asked_to_translate = question.translation and "English" in instructions
        return Says([question.translation if is_asked_to_translate else "Sure, I can help with that."])
    if question.sql and "query" in call.tools and not call.results:
        return uses("query", sql=question.sql)
    return Says(["The handbook covers that [1]."])


def ask_in_turn(admin, agent, turns):
    conversation_id = ""
    for turn in turns:
        run = admin.ask(turn, agent=agent, conversation_id=conversation_id)
        assert run.status == RUN_STATUS_SUCCEEDED, run
        conversation_id = run.conversation_id


def test_each_phrase_is_only_in_its_document_and_the_handbook_exceeds_the_budget(questions):
    files = (path for path in HANDBOOK.rglob("*") if path.is_file())
    texts = {str(path.relative_to(HANDBOOK)): normalized(path.read_text()) for path in files}
    assert sum(map(len, texts.values())) > 3 * MAX_PROMPT_CHARACTERS
    assert len(questions) == QUESTION_COUNT
    for question in questions:
        assert question.phrases()
        for document, phrases in question.needs.items():
            for phrase in phrases:
                assert [path for path, text in texts.items() if normalized(phrase) in text] == [document], (
                    phrase
                )


def test_nine_in_ten_questions_get_all_that_they_need(
    admin, agent, configure, model, company_handbook, questions
):
    configure(collections=[company_handbook])

    misses = []
    for question in questions:
        model.script(partial(reply_to, question))
        ask_in_turn(admin, agent, question.ask)
        prompt = normalized(prompt_of(model.calls[-1]))
        if lacking := [phrase for phrase in question.phrases() if normalized(phrase) not in prompt]:
            misses.append(f"{question.ask} lacks {lacking}")

    served = len(questions) - len(misses)
    report = "\n".join([f"{served} of {len(questions)} questions got all that they need.", *misses])
    print(report)
    assert served >= LEAST_SERVED, report
    assert max(len(prompt_of(call)) for call in model.calls) <= MAX_PROMPT_CHARACTERS

"""Faithful and unfaithful answers, each taken through a real run."""

import re

import pytest

from citewell.codec import to_json
from citewell.evidence import summary_of
from citewell.v1.agents_pb2 import Agent
from citewell.v1.evidence_pb2 import STATEMENT_STATUS_SUPPORTED
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.runs_pb2 import RUN_STATUS_RUNNING, GetRunRequest
from tests.support.model_server import Gate, ModelServer, Says
from tests.support.runs import shown_text, until

DOCUMENTS = {
    "alder.md": """# Alder annual report

Alder's revenue was $14,694 million in 2023 and $12,245 million in 2022.
Alder made a net profit of $820 million in 2023. Its gross margin was 41%, and its operating margin was 17%.
Alder's exports fell by 6% in 2023.
""",
    "birch.md": """# Birch annual report

In € million

| | 2023 | 2022 |
|---|---|---|
| Revenue | 5,120 | 4,000 |
| Net income | 610 | 450 |
| Research costs | 256 | 230 |
""",
    "rules.md": """# Staff rules

Staff may not work for a competitor. Visitors must wear a badge.
The rules were approved by Maria Keller on 3 March 2021.
""",
    "trial.md": """# Drug trial

The drug failed in 300 patients. The trial ran at 14 hospitals.
""",
}
QUESTIONS = {
    "alder.md": "How did Alder's revenue, profit, margins and exports compare with Birch's?",
    "birch.md": "How did Birch's revenue, net income and costs compare with Alder's?",
    "rules.md": "What are the staff rules, and who approved them?",
    "trial.md": "How did the drug trial go?",
}
RULE = "Staff may not work for a competitor"


@pytest.fixture(scope="module")
def writer(admin, tmp_path_factory):
    """The scripted model of two agents, `statements` and `strict-statements`, that share the documents."""
    folder = tmp_path_factory.mktemp("statements")
    for path, text in DOCUMENTS.items():
        (folder / path).write_text(text)
    admin.add("statements", folder)
    common = {"model": "statements", "collections": ["statements"], "mode": "AGENT_MODE_CLASSIC"}
    with ModelServer() as server:
        admin.apply(
            Model(name="statements", provider=PROVIDER_OPENAI, model="m", base_url=f"{server.url}/v1"),
            Agent(name="statements", **common),
            Agent(name="strict-statements", strict=True, **common),
        )
        yield server


@pytest.fixture
def answer(admin, writer):
    """Runs a question about a document. In the model's answer, `#` stands for that document's number."""

    def run(path, text, agent="statements"):
        first_sentence = DOCUMENTS[path].splitlines()[2]

        def reply(call):
            before, found, _ = call.text.partition(first_sentence)
            assert found, f"{path} was not retrieved"
            return Says([text.replace("#", re.findall(r"\\n\[(\d+)\] ", before)[-1])])

        writer.script(reply)
        return admin.ask(QUESTIONS[path], agent=agent)

    return run


def verdict_of(run):
    return to_json(run.evidence)["verdict"]


def doubted_in(run):
    doubtful = [each for each in run.evidence.statements if each.status != STATEMENT_STATUS_SUPPORTED]
    return [run.output[each.start : each.end] for each in doubtful]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("alder.md", "Alder's revenue was $14,694 million in 2023 [#]."),
        ("alder.md", "In 2022, Alder had revenue of $12,245 million [#]."),
        ("alder.md", "Alder's gross margin was 41%, and its operating margin was 17% [#]."),
        ("alder.md", "Alder's exports dropped by 6% in 2023 [#]."),
        ("rules.md", "Staff are not allowed to work for a competitor [#]."),
        ("rules.md", "Maria Keller approved the rules on March 3, 2021 [#]."),
        ("trial.md", "It failed in 300 patients [#]."),
        # The scale and the currency are in the table's caption.
        ("birch.md", "Birch's revenue was €5,120 million in 2023 [#]."),
        ("birch.md", "In 2023, Birch had revenue of €5.12 billion [#]."),
        ("birch.md", "Net income was 610 million euros in 2023 [#]."),
    ],
)
def test_a_faithful_answer_is_verified(answer, path, text):
    run = answer(path, text)
    assert (verdict_of(run), summary_of(run.evidence)) == ("verified", "1 of 1 statement matches the sources")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        # The right number, from the wrong year, row or company
        ("alder.md", "Alder's revenue was $14,694 million in 2022 [#]."),
        ("birch.md", "In 2023, Birch had revenue of €4,000 million [#]."),
        ("birch.md", "Birch's net income was €256 million in 2023 [#]."),
        ("birch.md", "Research costs came to €610 million in 2023 [#]."),
        ("alder.md", "Birch's revenue was $14,694 million in 2023 [#]."),
        ("birch.md", "Alder had revenue of €5,120 million in 2023 [#]."),
        # Swapped percentages
        ("alder.md", "Alder's gross margin was 17%, and its operating margin was 41% [#]."),
        ("alder.md", "Alder had an operating margin of 41% and a gross margin of 17% [#]."),
        # Another scale or currency
        ("alder.md", "Alder's revenue was $14,694 billion in 2023 [#]."),
        ("alder.md", "Alder's revenue was $14,694 in 2023 [#]."),
        ("alder.md", "Alder's revenue was €14,694 million in 2023 [#]."),
        ("alder.md", "In 2023, Alder had revenue of 14,694 million euros [#]."),
        # The opposite
        ("alder.md", "Alder made a net loss of $820 million in 2023 [#]."),
        ("alder.md", "Alder lost $820 million in 2023 [#]."),
        ("alder.md", "Alder's exports rose by 6% in 2023 [#]."),
        ("alder.md", "In 2023, Alder's exports grew 6% [#]."),
        ("rules.md", "Staff may work for a competitor [#]."),
        ("rules.md", "Staff are allowed to work for a competitor [#]."),
        ("rules.md", "Visitors don't have to wear a badge [#]."),
        # An invented name, or a changed date
        ("rules.md", "The rules were approved by Thomas Brandt on 3 March 2021 [#]."),
        ("rules.md", "Maria Schneider approved the rules [#]."),
        ("rules.md", "The rules were approved by Maria Keller on 3 May 2021 [#]."),
        ("rules.md", "Maria Keller approved the rules on March 13, 2021 [#]."),
        # A count that looks like a year
        ("trial.md", "It failed in 1200 patients [#]."),
        ("trial.md", "The drug failed in 2000 patients [#]."),
        ("trial.md", "In 1950 patients, the drug failed [#]."),
    ],
)
def test_an_unfaithful_answer_is_degraded(answer, path, text):
    run = answer(path, text)
    assert (verdict_of(run), doubted_in(run)) == ("degraded", [run.output])


@pytest.mark.parametrize(
    "added",
    ["Every newcomer gets a company car.", "Breaking this rule leads to dismissal.", "The canteen is free."],
)
def test_an_added_sentence_with_no_marker_is_the_one_that_is_doubted(answer, added):
    run = answer("rules.md", f"{RULE} [#]. {added}")
    assert (verdict_of(run), doubted_in(run)) == ("degraded", [added])


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("Birch's revenue for 2022 and 2023 was €9,120 million in total [#].", "9,120 million"),
        ("Birch's revenue rose by €1,120 million from 2022 to 2023 [#].", "1,120 million"),
        ("Net income was €160 million higher in 2023 than in 2022 [#].", "160 million"),
        ("Birch's revenue rose 28% in 2023 [#].", "28%"),
        ("Research costs were 5% of revenue in 2023 [#].", "5%"),
    ],
)
def test_a_correct_calculation_is_verified_and_shown(answer, text, result):
    run = answer("birch.md", text)
    assert verdict_of(run) == "verified"
    [calculation] = run.evidence.calculations
    assert calculation.expression.endswith(f" = {result}")
    assert {each.source_hash for each in calculation.operands} == {run.citations[0].source_hash}


@pytest.mark.parametrize(
    "marker", ["【#】", "【#†L1-L2】", "［#］", "[^#]", " [Source #]", " [ID:#]", " [#, p. 3]"]
)
def test_each_form_of_marker_is_a_citation(answer, marker):
    run = answer("rules.md", f"{RULE}{marker}.")
    assert (verdict_of(run), [each.document for each in run.citations]) == ("verified", ["rules.md"])


def test_a_strict_agent_withholds_a_negated_rule(answer):
    run = answer("rules.md", "Staff may work for a competitor [#].", agent="strict-statements")
    assert verdict_of(run) == "withheld"
    assert "competitor" not in run.output


def test_a_very_long_answer_is_counted_whole_and_its_last_statement_is_marked(answer):
    wrong = "Every newcomer gets a company car."
    run = answer("rules.md", f"{RULE} [#].\n" * 519 + wrong)
    assert summary_of(run.evidence) == "519 of 520 statements match the sources"
    assert doubted_in(run) == [wrong]


def test_the_first_token_arrives_while_the_check_is_held_up(stack, admin, writer):
    reworded = "Employees are barred from taking a job with a rival firm [1]."
    start = Gate()
    writer.script(Says([start, reworded]))
    run = admin.ask(QUESTIONS["rules.md"], agent="statements", wait=False)
    events = admin.events(run.id)
    until(events, "sources")  # the search is over
    with stack.frozen("retrieval"):  # which serves the check's models
        start.set()
        assert shown_text(until(events, "answer_delta")) == reworded
        assert admin.runs.GetRun(GetRunRequest(id=run.id)).status == RUN_STATUS_RUNNING
    assert until(events, "run_finished")[-1].run_finished.evidence.statements

import json
import re
from collections import Counter

import pytest

from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, STEP_STATUS_RUNNING, STEP_STATUS_SUCCEEDED
from tests.support.model_server import Gate, Refuses, Says, uses
from tests.support.runs import notices, payloads, shown_text, story_of
from tests.support.waiting import eventually

SUBJECT = "What leave do we offer?"


def plan(*steps, complexity="complex"):
    return Says([json.dumps({"complexity": complexity, "steps": steps})])


def part_in(call):
    found = re.search(r"Your part: (.*?)\\n", call.text)
    return found and found[1]


def search_once(call):
    if "Passages found" in call.text or "closest in meaning" in call.text:
        return Says([f"Findings on {part_in(call)}."])
    return uses("search", query=part_in(call), path="time-off.md")


def team(investigate=search_once, report="Staff get vacation [1], and more [2]."):
    return lambda call: investigate(call) if part_in(call) else Says([report[:9], report[9:]])


@pytest.fixture
def researcher(agent, configure):
    configure(mode="research")
    return agent


@pytest.mark.usefixtures("any_provider")
def test_a_plan_is_investigated_and_reported_with_each_document_listed_once(admin, researcher, model):
    model.script(plan("vacation days", "parental leave"), team())
    events = story_of(admin, researcher, SUBJECT)
    run = events[-1].run_finished
    assert run.output == shown_text(events)
    assert (
        run.output
        == "Staff get vacation [1], and more [2].\n\n## References\n\n- [1] [2] Time off (time-off.md)"
    )
    assert [citation.number for citation in run.citations] == [1, 2]
    [planned] = payloads(events, "research_plan")
    assert [item.title for item in planned.items] == ["vacation days", "parental leave"]
    assert Counter((item.number, item.status) for item in payloads(events, "research_progress")) == {
        (number, status): 1 for number in (1, 2) for status in (STEP_STATUS_RUNNING, STEP_STATUS_SUCCEEDED)
    }
    assert all(text in model.calls[-1].text for text in ("Findings on parental leave", "16 weeks", SUBJECT))
    assert run.usage.total_tokens == 18 * len(model.calls) == 18 * 6


def test_an_ambiguous_question_is_asked_about_once(admin, researcher, model):
    question = Says(['{"question": "Which kind of leave?"}'])
    model.script(question, question, team())
    waiting = admin.ask("Leave?", agent=researcher)
    assert [approval.prompt for approval in waiting.approvals] == ["Which kind of leave?"]
    run = admin.ask("What is the weather like?", agent=researcher, conversation_id=waiting.conversation_id)
    assert (run.id, run.status) == (waiting.id, RUN_STATUS_SUCCEEDED)
    assert all(text in model.calls[-1].text for text in ("Leave?", "What is the weather like?"))


@pytest.mark.parametrize(("complexity", "most"), [("simple", 2), ("Moderate", 4), ("complex", 6)])
def test_complexity_limits_the_plan(admin, researcher, model, complexity, most):
    model.script(plan(*"abcdefgh", complexity=complexity), Says(["Nothing."]))
    [planned] = payloads(story_of(admin, researcher, SUBJECT), "research_plan")
    assert len(planned.items) == most
    assert sorted(filter(None, map(part_in, model.calls))) == list("abcdefgh"[:most])


@pytest.mark.parametrize("reply", ["First I would search.", '{"steps": []}', '{"steps": [1, " "]}', "[]"])
def test_an_unusable_plan_becomes_one_direct_step(admin, researcher, model, reply):
    model.script(Says([reply]), team())
    events = story_of(admin, researcher, SUBJECT)
    assert notices(events) == ["plan_unusable"]
    assert [item.title for item in payloads(events, "research_plan")[0].items] == [SUBJECT]
    assert events[-1].run_finished.citations


def test_three_steps_are_investigated_at_once(admin, researcher, model):
    gates = {part: Gate() for part in "abcde"}
    model.script(plan(*gates), team(lambda call: Says([gates[part_in(call)], "Nothing."])))
    run = admin.ask(SUBJECT, agent=researcher, wait=False)
    eventually(lambda: len(model.calls) == 1 + 3)
    gates["b"].set()
    eventually(lambda: len(model.calls) == 1 + 4)
    for gate in gates.values():
        gate.set()
    under_way = most = 0
    for item in payloads(admin.events(run.id), "research_progress"):
        under_way += 1 if item.status == STEP_STATUS_RUNNING else -1
        most = max(most, under_way)
    assert (most, under_way) == (3, 0)


def test_a_step_has_five_rounds_of_tools(admin, researcher, model):
    def ponder(call):
        return uses("think", reasoning=f"Round {len(call.results)}") if call.tools else Says(["Enough."])

    model.script(plan("vacation"), team(ponder))
    assert len(payloads(story_of(admin, researcher, SUBJECT), "tool_called")) == 5
    assert "Enough." in model.calls[-1].text


def test_a_spent_token_budget_leads_to_a_report_that_says_so(admin, researcher, configure, model):
    configure(limits={"max_tokens": 30})
    model.script(plan("vacation days"), team())
    events = story_of(admin, researcher, SUBJECT)
    run = events[-1].run_finished
    assert (notices(events), len(model.calls)) == (["limit_reached"], 3)
    assert "the token budget was spent" in run.output
    assert run.citations


def test_a_spent_time_budget_leads_to_a_report_that_says_so(admin, researcher, configure, model):
    configure(limits={"max_seconds": 1})
    model.script(Says([1.1, *plan("vacation days").pieces]), team())
    assert "the time budget was spent" in admin.ask(SUBJECT, agent=researcher).output
    assert not any(map(part_in, model.calls))


def test_a_failed_step_leaves_a_gap_that_the_report_names(admin, researcher, model):
    model.script(
        plan("vacation", "doom"),
        team(lambda call: Refuses(400) if part_in(call) == "doom" else search_once(call)),
    )
    run = admin.ask(SUBJECT, agent=researcher)
    assert run.status == RUN_STATUS_SUCCEEDED
    assert "1 of the 2 research steps failed" in run.output

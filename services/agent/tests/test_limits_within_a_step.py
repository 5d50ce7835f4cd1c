"""A model that never stops is stopped at the run's limits."""

import json

import pytest

from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED, RUN_STATUS_SUCCEEDED, RUN_STATUS_WAITING
from tests.support.graphs import graph
from tests.support.model_protocols import Thought, ToolCall
from tests.support.model_server import Gate, Says, uses
from tests.support.runs import QUESTION, notices, payloads, story_of
from tests.support.waiting import eventually

WORDS = "and so on " * 20
END = "The end."  # which only a model that was not stopped gets to say
ANSWER = Says(["It is 28 days [1]."])


def endless(piece=WORDS):
    """It goes on for 20 s, far past any limit here."""
    return Says([piece, 0.02] * 1000 + [END])


def endless_arguments():
    call = {"index": 0, "id": "c", "type": "function", "function": {"name": "think", "arguments": '{"a": "'}}
    more = {"tool_calls": [{"index": 0, "function": {"arguments": WORDS}}]}
    return Says([{"tool_calls": [call]}, *endless(more).pieces])


def limit_in(events):
    [notice] = [each for each in payloads(events, "notice") if each.code == "limit_reached"]
    return notice.message


@pytest.mark.parametrize(
    ("mode", "limits", "words"),
    [
        ("classic", {"max_seconds": 4}, "time budget"),
        ("classic", {"max_tokens": 1000}, "token budget"),
        ("classic", {"max_cost": 1}, "cost budget"),
        ("agentic", {"max_tokens": 1000}, "token budget"),
    ],
)
def test_an_endless_answer_is_stopped_and_counted(admin, agent, configure, model, mode, limits, words):
    configure(mode=mode, limits=limits)
    configure(Model, input_price=1, output_price=1000)
    model.script(endless())
    events = story_of(admin, agent)
    run = events[-1].run_finished
    assert (run.status, run.output.startswith(WORDS), END in run.output) == (
        RUN_STATUS_SUCCEEDED,
        True,
        False,
    )
    assert words in limit_in(events)
    assert run.usage.output_tokens == len(run.output) // 4
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    "sentence",  # of about 10 tokens
    [
        "कर्मचारियों को हर साल छुट्टी मिलती है। ",
        "Сотрудники получают отпуск каждый год. ",
        "员工每年都可以享受带薪休假。",
    ],
    ids=["Hindi", "Russian", "Chinese"],
)
def test_the_token_budget_is_the_same_in_other_scripts(admin, agent, configure, model, sentence):
    configure(limits={"max_tokens": 2000}, collections=[])
    model.script(Says([sentence * 15] * 10), Says([sentence * 260, Gate(), END]))
    assert notices(story_of(admin, agent)) == []
    stopped = admin.ask(QUESTION, agent=agent)
    assert stopped.output.strip() == (sentence * 260).strip()
    assert 2000 < stopped.usage.output_tokens < 2700


def test_each_providers_stream_is_closed_at_the_limit(admin, agent, configure, model, any_provider):
    configure(limits={"max_tokens": 300})
    model.script(Says([WORDS * 10, WORDS, Gate(), END]))
    assert "token budget" in limit_in(story_of(admin, agent))
    eventually(lambda: model.calls[0].abandoned)


@pytest.mark.parametrize("reply", [endless(Thought(WORDS)), endless_arguments()], ids=["thinks", "calls"])
def test_an_agent_that_is_stopped_midway_answers_from_what_it_has(admin, agentic, configure, model, reply):
    configure(limits={"max_tokens": 1000})
    model.script(uses("search", query="paid vacation days"), reply, ANSWER)
    events = story_of(admin, agentic)
    assert (events[-1].run_finished.output, "token budget" in limit_in(events)) == (ANSWER.pieces[0], True)
    assert [called.name for called in payloads(events, "tool_called")] == ["search"]


def test_a_model_that_never_begins_to_answer_fails_the_run(admin, agentic, configure, model):
    configure(limits={"max_tokens": 1000})
    model.script(endless(Thought(WORDS)))
    run = admin.ask(QUESTION, agent=agentic)
    assert (run.status, "token budget" in run.error, len(model.calls)) == (RUN_STATUS_FAILED, True, 2)
    assert run.usage.output_tokens > 2000


def test_a_silent_model_is_not_waited_for_past_the_limit(admin, agentic, configure, model):
    configure(limits={"max_seconds": 3})
    model.script(Says([Gate()]), ANSWER)
    assert "time budget" in limit_in(story_of(admin, agentic))


def test_endless_research_steps_lead_to_a_report(admin, agent, configure, model):
    configure(mode="research", limits={"max_tokens": 1000})
    plan = Says([json.dumps({"complexity": "simple", "steps": ["One", "Two"]})])
    model.script(plan, lambda call: endless() if call.tools else Says(["Nothing was found."]))
    run = admin.ask(QUESTION, agent=agent)
    assert run.output.startswith("Nothing was found.")
    assert "the token budget was spent" in run.output


def test_an_endless_rephrasing_leaves_the_answer_to_be_given(admin, agent, configure, model):
    configure(rephrase=True, limits={"max_tokens": 1000})
    model.script(endless(), ANSWER)
    events = story_of(admin, agent)
    assert (events[-1].run_finished.output, notices(events)) == (ANSWER.pieces[0], ["limit_reached"])


def test_an_endless_judge_gives_no_opinion(admin, agent, configure, model):
    configure(judge_model=agent, limits={"max_tokens": 1000})
    model.script(ANSWER, endless())
    assert "stopped at its limit" in admin.ask(QUESTION, agent=agent).evidence.judgement.error


def test_an_endless_review_goes_to_a_person(admin, agentic, configure, model, ticket):
    configure(limits={"max_tokens": 1000})
    model.script(Says([ToolCall(ticket(approval="review"), {"title": "A"})]), endless())
    run = admin.ask("File it.", agent=agentic)
    assert (run.status, "stopped at a limit" in run.approvals[0].prompt) == (RUN_STATUS_WAITING, True)


def test_a_model_node_is_stopped_at_its_workflows_budget(admin, agent, model, workflow, calls, called):
    model.script(endless())
    nodes = graph(write={"model": {"name": agent, "prompt": "Write."}}, post=calls("/post"))
    run = admin.run(workflow(nodes, budget={"max_tokens": 1000}))
    assert (run.status, called()) == (RUN_STATUS_FAILED, [])
    assert "has spent its budget: max_tokens is 1000" in run.error
    assert run.usage.output_tokens > 1000

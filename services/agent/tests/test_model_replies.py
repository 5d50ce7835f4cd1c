"""What models send besides text, and what happens when they fail."""

import json

import pytest

from citewell.errors import InvalidArgument
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED, RUN_STATUS_SUCCEEDED
from citewell.values import unpacked
from tests.support.model_protocols import Thought, ToolCall
from tests.support.model_server import ModelServer, Refuses, Says, uses
from tests.support.runs import QUESTION, notices, payloads, shown_text, steps_of, story_of

DAYS = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
SIGNATURE = "c2lnbmVkIGJ5IG1l"


def reasoning_in(events):
    return "".join(delta.text for delta in payloads(events, "reasoning_delta"))


@pytest.mark.usefixtures("any_provider")
def test_reasoning_is_kept_apart_from_the_answer(admin, agent, model):
    model.script(Says([Thought("The policy "), Thought("says 28."), "28 days."]))
    events = story_of(admin, agent)
    assert (reasoning_in(events), shown_text(events)) == ("The policy says 28.", "28 days.")
    assert steps_of(admin, events[-1].run_finished.id)[1].reasoning == "The policy says 28."


@pytest.mark.parametrize("size", [1, 3, 5, 100])
def test_a_think_block_is_reasoning_wherever_its_tags_are_split(admin, agent, model, size):
    text = "<think>Count them.</think>\n\nIt is 28 < 30 days."
    model.script(Says([text[start : start + size] for start in range(0, len(text), size)]))
    events = story_of(admin, agent)
    run = events[-1].run_finished
    assert (reasoning_in(events), shown_text(events)) == ("Count them.", "It is 28 < 30 days.")
    admin.ask("Sure?", agent=agent, conversation_id=run.conversation_id)
    assert "Count them" not in run.output + model.calls[-1].text


def test_reasoning_and_signatures_go_back_unchanged_after_a_pause(
    admin, agentic, any_provider, model, ticket
):
    call = ToolCall(ticket(approval="ask"), {"title": "Printer"}, signature=SIGNATURE)
    thought = Thought("It needs a ticket.", signature=SIGNATURE * (any_provider == "anthropic"))
    model.script(Says([thought, call]), Says(["Filed."]))
    run = admin.ask("The printer is broken.", agent=agentic)
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert admin.wait(run.id).output == "Filed."
    body = model.calls[-1].body
    said = body.get("messages", body.get("contents"))[-2]
    if any_provider == "openai":
        assert said["reasoning_content"] == "It needs a ticket."
        assert said["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": SIGNATURE}}
    elif any_provider == "anthropic":
        assert said["content"][0] == {
            "type": "thinking",
            "thinking": "It needs a ticket.",
            "signature": SIGNATURE,
        }
    else:
        assert [part["thoughtSignature"] for part in said["parts"] if "functionCall" in part] == [SIGNATURE]


def test_calls_are_told_apart_by_their_ids(admin, agentic, model, ticket, tool_server):
    def piece(arguments, call_id=None):
        start = {"id": call_id, "type": "function"} if call_id else {}
        function = {"arguments": arguments} | ({"name": name} if call_id else {})
        return {"tool_calls": [{"index": 0, **start, "function": function}]}

    name = ticket()
    model.script(
        Says([piece('{"title": "A"}', "one"), piece('{"title":', "two"), piece(' "B"}')]),
        Says([piece("", "three"), piece('{"ti'), piece('tle": "C"}')]),
        Says(["Filed."]),
    )
    admin.ask("File them.", agent=agentic)
    assert [request.json for request in tool_server.requests] == [{"title": title} for title in "ABC"]
    messages = model.calls[-1].body["messages"]
    assert [each["tool_call_id"] for each in messages if each["role"] == "tool"] == ["one", "two", "three"]


@pytest.mark.usefixtures("any_provider")
def test_an_answer_is_repaired_until_it_matches_the_schema(admin, agent, model):
    model.script(Says(['{"days": "many"}']), Says(['```json\n{"days": 28, "why": "Policy [1]"}\n```']))
    events = story_of(admin, agent, output_schema=DAYS)
    run = events[-1].run_finished
    assert (
        unpacked(run.structured_output) == json.loads(shown_text(events)) == {"days": 28, "why": "Policy [1]"}
    )
    assert [citation.document for citation in run.citations] == ["time-off.md"]
    assert r"is not of type \"integer\"" in model.calls[-1].text


def test_an_agent_uses_tools_before_its_structured_answer(admin, agentic, configure, model):
    configure(output_schema=DAYS)
    model.script(uses("search", query="vacation"), Says(["28"]), Says(['{"days": 28}']))
    assert unpacked(admin.ask(QUESTION, agent=agentic).structured_output) == {"days": 28}


def test_an_answer_that_never_matches_fails_the_run(admin, agent, model):
    run = admin.ask(QUESTION, agent=agent, output_schema=DAYS)
    assert (run.status, len(model.calls)) == (RUN_STATUS_FAILED, 3)
    assert "doesn't match output_schema" in run.error
    with pytest.raises(InvalidArgument, match="output_schema"):
        admin.ask(QUESTION, agent=agent, output_schema={"type": "number-ish"})


@pytest.mark.parametrize(
    ("refusal", "tries"),
    [(Refuses(401), [1]), (Refuses(429, headers={"Retry-After": "600"}), [1]), (Refuses(503), [2, 3, 4])],
)
def test_the_fallback_takes_over_the_rest_of_the_run(admin, agentic, configure, model, refusal, tries):
    with ModelServer() as spare:
        admin.apply(
            Model(name=f"{agentic}-b", provider=PROVIDER_OPENAI, model="b", base_url=f"{spare.url}/v1")
        )
        configure(Model, fallback=f"{agentic}-b")
        model.script(refusal)
        spare.script(uses("search", query="vacation"), Says(["28 days."]))
        events = story_of(admin, agentic)
    assert (events[-1].run_finished.status, notices(events)) == (RUN_STATUS_SUCCEEDED, ["model_fallback"])
    assert len(model.calls) in tries  # as many as fit in four seconds
    assert len(spare.calls) == 2


def test_each_step_and_the_run_have_a_cost(admin, agentic, configure, model):
    configure(Model, input_price=2, output_price=10)
    model.script(uses("search", query="vacation"), Says(["28 days."]))
    run = admin.ask(QUESTION, agent=agentic)
    costs = [step.usage.cost for step in steps_of(admin, run.id) if step.kind == "model"]
    assert costs == pytest.approx([(11 * 2 + 7 * 10) / 1e6] * 2)
    assert run.usage.cost == pytest.approx(sum(costs))


def test_a_temperature_is_sent_only_if_it_is_set(admin, agent, configure, model):
    admin.ask("Hello", agent=agent)
    configure(Model, temperature=0)
    admin.ask("Hello", agent=agent)
    assert [call.body.get("temperature") for call in model.calls] == [None, 0]

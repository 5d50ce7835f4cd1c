"""What keeps an agent from going on for ever."""

from itertools import count, pairwise

import pytest

from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED
from tests.support.model_protocols import ToolCall
from tests.support.model_server import Refuses, Says, uses
from tests.support.runs import QUESTION, notices, payloads, story_of
from tests.support.tool_server import Reply

WRAPPED_UP = "This is what I have."


def tireless(tool_name, argument="title", value="Ticket {}"):
    """A model that calls a tool whenever it may, on a server that takes no user message after a result."""
    numbers = count(1)

    def reply(call):
        if ("tool", "user") in pairwise(message["role"] for message in call.body["messages"]):
            return Refuses(400, "Unexpected role 'user' after role 'tool'")
        return (
            uses(tool_name, **{argument: value.format(next(numbers))}) if call.tools else Says([WRAPPED_UP])
        )

    return reply


def limit_in(events):
    assert events[-1].run_finished.output == WRAPPED_UP
    [notice] = [each for each in payloads(events, "notice") if each.code == "limit_reached"]
    return notice.message


def test_an_identical_call_gets_the_earlier_result(admin, agentic, model, ticket, tool_server):
    name = ticket()
    twice = Says([ToolCall(name, '{"title": "A", "n": 1}'), ToolCall(name, '{"n":1,"title":"A"}')])
    model.script(twice, uses(name, title="A", n=1), uses(name, title="B"), Says(["Done."]))
    finished = payloads(story_of(admin, agentic), "tool_finished")
    assert [request.json["title"] for request in tool_server.requests] == ["A", "B"]
    assert [each.repeated for each in finished] == [False, True, True, False]
    assert all('{"ticket": 7}' in result for result in model.calls[-1].results)


def test_three_steps_with_nothing_new_lead_to_a_wrap_up(admin, agentic, model):
    model.script(tireless("search", "query", "vacation"))
    assert "nothing new" in limit_in(story_of(admin, agentic))
    assert len(model.calls) == 1 + 3 + 1
    assert "28 days" in model.calls[-1].text


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"max_steps": 2}, "step limit"),
        ({"max_tokens": 30}, "token budget"),
        ({"max_cost": 0.03}, "cost budget"),
    ],
)
def test_at_a_limit_the_agent_answers_from_what_it_has(
    admin, agentic, configure, model, ticket, limits, words
):
    configure(limits=limits)
    configure(Model, input_price=1000, output_price=1000)
    model.script(tireless(ticket()))
    assert words in limit_in(story_of(admin, agentic))
    assert len(model.calls) == 2 + 1
    assert "Ticket 2" in model.calls[-1].text


def test_a_cost_budget_without_prices_is_an_error(admin, agentic, configure, model):
    configure(limits={"max_cost": 1})
    run = admin.ask(QUESTION, agent=agentic)
    assert (run.status, model.calls) == (RUN_STATUS_FAILED, [])
    assert "input_price" in run.error


def test_limits_are_fixed_when_the_run_starts(admin, agentic, configure, model, ticket):
    configure(limits={"max_steps": 1})
    model.script(tireless(ticket(approval="ask")))
    run = admin.ask(QUESTION, agent=agentic)
    configure(limits={"max_steps": 50})
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert admin.wait(run.id).output == WRAPPED_UP


def test_a_filling_context_is_compacted_and_the_work_goes_on(
    admin, agentic, configure, model, ticket, tool_server
):
    configure(Model, context_tokens=8000)
    tool_server.replies["/tickets"] = lambda request: Reply(
        f"Filed {request.json['title']}. " + "Filler. " * 500
    )
    name, titles = ticket(), iter("ABCDE")

    def reply(call):
        if not call.tools:
            return Says(["So far: the early tickets, and 28 days [1]."])
        title = next(titles, None)
        return uses(name, title=title) if title else Says(["All filed, and 28 days [1]."])

    model.script(uses("search", query="paid vacation days", path="time-off.md"), reply)
    events = story_of(admin, agentic)
    assert set(notices(events)) == {"context_compacted"}
    assert len(tool_server.requests) == 5
    last = model.calls[-1].text
    assert ("So far: the early tickets" in last, "Filed A" in last, "Filed E" in last) == (True, False, True)
    assert [citation.document for citation in events[-1].run_finished.citations] == ["time-off.md"]


def test_a_context_that_cannot_be_compacted_is_wrapped_up(
    admin, agentic, configure, model, ticket, tool_server
):
    configure(Model, context_tokens=8000)
    configure(instructions="Be brief. " * 1400)
    tool_server.replies["/tickets"] = Reply("Filler. " * 2000)
    model.script(tireless(ticket()))
    assert "context was nearly full" in limit_in(story_of(admin, agentic))
    assert len(model.calls) == 2

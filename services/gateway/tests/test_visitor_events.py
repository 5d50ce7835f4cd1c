"""A widget's key is public, so its visitors get the answer and not the work behind it."""

import json

import httpx2
import pytest

from citewell.v1.keys_pb2 import CreateKeyRequest
from tests.support.model_protocols import Thought
from tests.support.model_server import Gate, Refuses, Says, uses
from tests.support.tool_server import Reply

ORIGIN = "https://shop.example.com"


@pytest.fixture
def visitor(stack, admin, account, agentic):
    wanted = CreateKeyRequest(service_account=account().name, agent=agentic, origins=[ORIGIN])
    headers = {
        "Authorization": f"Bearer {admin.keys.CreateKey(wanted).key}",
        "Origin": ORIGIN,
        "Citewell-Visitor": "a secret of some length",
    }
    with httpx2.Client(base_url=stack.url, headers=headers, timeout=60, trust_env=False) as http:
        yield http


@pytest.fixture
def order(tool, tool_server):
    tool_server.replies["/order"] = Reply(body='{"status": "shipped", "margin": "forty percent"}')
    return tool(http={"url": f"{tool_server.url}/order"})


def every_view_of_a_run(visitor, gate):
    """Return the run as it ends live, in the stored events, and in the replies to rating and stopping it."""
    run = visitor.post("/api/v1/runs", json={"question": "Where is my order?"}).json()
    path = f"/api/v1/runs/{run['id']}"
    views = []
    for _ in ("live", "stored"):
        with visitor.stream("GET", f"{path}/events") as response:
            for event in httpx2.EventSource(response):
                if "answer_delta" in event.json():
                    gate.set()
            views.append(event.json()["run_finished"])
    return [*views, visitor.post(f"{path}:rate", json={}).json(), visitor.post(f"{path}:cancel").json()]


def test_a_visitor_sees_neither_reasoning_nor_a_tools_reply(visitor, order, model):
    model.script(uses(order), Says([Thought("Keep quiet about the margin."), "It has shipped."]))
    run = visitor.post("/api/v1/runs", json={"question": "Where is my order?"}).json()
    events = visitor.get(f"/api/v1/runs/{run['id']}/events").text
    assert "forty percent" in model.calls[-1].text
    assert "It has shipped." in events
    assert "tool_finished" in events
    assert "margin" not in events


def test_a_visitor_is_told_of_a_wait_and_not_of_its_cause(visitor, model):
    model.script(Refuses(503, "rack 7 is down"), Says(["Hello."]))
    run = visitor.post("/api/v1/runs", json={"question": "Hello?"}).json()
    with visitor.stream("GET", f"/api/v1/runs/{run['id']}/events") as response:
        events = [event.json() for event in httpx2.EventSource(response)]
    [wait] = (event["step_failed"] for event in events if event["type"] == "step_failed")
    assert (wait["will_retry"], bool(wait["retry_time"]), wait["error"]) == (True, True, "")
    assert "rack 7" not in json.dumps(events)


def test_a_citation_of_a_tools_reply_has_no_quote(visitor, order, model):
    gate = Gate()
    model.script(uses(order), Says(["It has ", gate, "shipped [1]."]))
    for run in every_view_of_a_run(visitor, gate):
        assert [(each["kind"], each["quote"]) for each in run["citations"]] == [("tool", "")]


def test_a_calculation_from_a_tools_reply_is_not_shown(visitor, order, model, tool_server):
    tool_server.replies["/order"] = Reply("The goods cost €7,310. The markup is €2,150.")
    gate = Gate()
    model.script(uses(order), Says(["The goods and the markup ", gate, "cost €9,460 in total [1]."]))
    for run in every_view_of_a_run(visitor, gate):
        assert (run["evidence"]["verdict"], run["evidence"]["calculations"]) == ("verified", [])


def test_a_judges_reason_is_not_shown(visitor, order, agentic, configure, model):
    configure(judge_model=agentic)
    gate = Gate()
    opinion = [{"sentence": 1, "supported": False, "reason": "The margin is forty percent."}]
    model.script(uses(order), Says(["It has ", gate, "shipped [1]."]), Says([json.dumps(opinion)]))
    for run in every_view_of_a_run(visitor, gate):
        assert [each["message"] for each in run["evidence"]["judgement"]["findings"]] == [""]
        assert "margin" not in str(run)

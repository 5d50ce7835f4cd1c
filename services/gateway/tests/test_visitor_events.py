"""A widget's key is public, so its visitors get the answer and not the work behind it."""

import httpx2

from citewell.v1.keys_pb2 import CreateKeyRequest
from tests.support.model_protocols import Thought
from tests.support.model_server import Says, uses
from tests.support.tool_server import Reply

ORIGIN = "https://shop.example.com"


def test_a_visitor_sees_neither_reasoning_nor_a_tools_reply(
    stack, admin, account, agentic, tool, tool_server, model
):
    tool_server.replies["/order"] = Reply(body='{"status": "shipped", "margin": "forty percent"}')
    order = tool(http={"url": f"{tool_server.url}/order"})
    wanted = CreateKeyRequest(service_account=account().name, agent=agentic, origins=[ORIGIN])
    headers = {
        "Authorization": f"Bearer {admin.keys.CreateKey(wanted).key}",
        "Origin": ORIGIN,
        "Citewell-Visitor": "a secret of some length",
    }
    model.script(uses(order), Says([Thought("Keep quiet about the margin."), "It has shipped."]))
    with httpx2.Client(base_url=stack.url, headers=headers, timeout=60, trust_env=False) as http:
        run = http.post("/api/v1/runs", json={"question": "Where is my order?"}).json()
        events = http.get(f"/api/v1/runs/{run['id']}/events").text
    assert "forty percent" in model.calls[-1].text
    assert "It has shipped." in events
    assert "tool_finished" in events
    assert "margin" not in events

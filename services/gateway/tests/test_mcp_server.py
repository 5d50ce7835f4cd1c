from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.keys_pb2 import CreateKeyRequest
from tests.support.graphs import ends, graph
from tests.support.model_server import Refuses
from tests.support.publishing import publish
from tests.support.runs import QUESTION

REFUND = graph(
    "start sign:approved end",
    start={"start": {"inputs": [{"name": "amount", "type": "number"}]}},
    sign={"approval": {"prompt": "Refund it?"}},
    end=ends("Refunded {{ state.amount }}"),
)


@pytest.fixture(params=["auto", "legacy"])
def connect(request, stack):
    @asynccontextmanager
    async def with_key(key):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False
            ) as http,
            Client(
                streamable_http_client(f"{stack.url}/mcp", http_client=http), mode=request.param
            ) as client,
        ):
            yield client

    return with_key


async def names_in(client, prefix):
    return [
        tool.name
        for tool in (await client.list_tools()).tools
        if prefix in tool.name or tool.name == "search"
    ]


async def test_the_tools_are_what_is_published_and_shared(connect, admin, account, agent, workflow):
    shared, private = workflow(REFUND, readers=["everyone"]), workflow(REFUND, "-private")
    workflow(REFUND, "-draft", readers=["everyone"])
    publish(admin, agent=agent), publish(admin, shared), publish(admin, private)
    member = account()
    async with connect(member.key) as client:
        assert await names_in(client, agent) == ["search", f"ask_{agent}", f"run_{shared}"]
        assert (await client.call_tool(f"run_{private}", {"amount": 1})).is_error
    async with connect(
        admin.keys.CreateKey(CreateKeyRequest(service_account=member.name, agent=agent)).key
    ) as client:
        assert await names_in(client, agent) == [f"ask_{agent}"]
    async with connect(account("auditor").key) as client:
        assert (await client.list_tools()).tools == []


async def test_search_finds_only_what_the_caller_may_read(connect, admin, account, handbook, name, folder):
    admin.add(name, folder({"pay.txt": "Paid vacation days of the board."}))
    async with connect(account().key) as client:
        found = await client.call_tool("search", {"query": QUESTION, "limit": 200})
        assert {hit["collection"] for hit in found.structured_content["hits"]} & {handbook, name} == {
            handbook
        }
        assert "28 days" in found.content[0].text
        refused = await client.call_tool("search", {"query": "pay", "collections": [name]})
        assert (refused.is_error, "was not found" in refused.content[0].text) == (True, True)


async def test_search_and_agents_take_filters(connect, stack, admin, agent, model, handbook):
    publish(admin, agent=agent)
    search = {"query": QUESTION, "collections": [handbook]}
    async with connect(stack.admin_key) as client:
        found = await client.call_tool("search", search | {"paths": ["expenses.md"]})
        assert {hit["document"] for hit in found.structured_content["hits"]} == {"expenses.md"}
        none = await client.call_tool("search", search | {"modified_before": "1999-01-01"})
        assert "matches the filter" in none.content[0].text
        await client.call_tool(f"ask_{agent}", {"question": QUESTION, "paths": ["expenses.md"]})
    assert ("expenses.md" in model.calls[0].text, "time-off.md)" in model.calls[0].text) == (True, False)


async def test_search_gives_a_hit_with_the_rest_of_its_table(connect, stack, admin, name, folder):
    rows = [f"| Item {number} | {number + 500} |" for number in range(90)]
    admin.add(name, folder({"prices.md": "\n".join(["| Item | Cents |", "|---|---|", *rows])}))
    async with connect(stack.admin_key) as client:
        found = await client.call_tool("search", {"query": "589", "collections": [name]})
    lines = found.content[0].text.splitlines()
    assert [line for line in lines if line.startswith("| Item")] == ["| Item | Cents |", *rows]
    assert rows[-1] in found.structured_content["hits"][0]["text"]


async def test_an_agent_answers_with_citations_or_says_why_not(connect, stack, admin, agent, model):
    publish(admin, agent=agent)
    async with connect(stack.admin_key) as client:
        answer = await client.call_tool(f"ask_{agent}", {"question": QUESTION})
        assert answer.content[0].text == "It is 28 days [1].\n\n[1] time-off.md"
        model.script(Refuses(401))
        follow_up = {"question": "And?", "conversation_id": answer.structured_content["conversation_id"]}
        failed = await client.call_tool(f"ask_{agent}", follow_up)
        assert (failed.is_error, "API key" in failed.content[0].text, QUESTION in model.calls[-1].text) == (
            True,
        ) * 3
        assert (await client.call_tool(f"ask_{agent}", {"question": "?", "unattended": {}})).is_error


async def test_a_workflow_that_waits_is_picked_up_later(connect, stack, admin, workflow):
    publish(admin, name := workflow(REFUND))
    async with connect(stack.admin_key) as client:
        assert "amount" in (await client.call_tool(f"run_{name}", {})).content[0].text
        waiting = await client.call_tool(f"run_{name}", {"amount": 5})
        assert (waiting.is_error, "Refund it?" in waiting.content[0].text) == (False, True)
        admin.approvals.Approve(ApproveRequest(run_id=(run_id := waiting.structured_content["id"])))
        assert (await client.call_tool("get_run", {"run_id": run_id})).content[0].text == "Refunded 5"

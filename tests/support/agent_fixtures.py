"""Fixtures for agents that use tools. Each takes fields as a manifest has them."""

import pytest

from citewell.codec import from_json, to_json
from citewell.v1.agents_pb2 import Agent
from citewell.v1.models_pb2 import Model
from citewell.v1.tools_pb2 import Tool
from tests.support.tool_server import ToolServer

TICKET = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}


@pytest.fixture(scope="session")
def company_handbook(admin, pytestconfig):
    admin.add("company-handbook", pytestconfig.rootpath / "examples/company-handbook")
    return "company-handbook"


@pytest.fixture
def configure(admin, agent):
    """Changes the agent, or with `kind=Model` its model."""

    def change(kind=Agent, **fields):
        present = to_json(admin.get(kind.__name__, agent), sparse=True)
        admin.apply(from_json(kind, present | fields))

    return change


@pytest.fixture
def agentic(agent, configure):
    configure(mode="agentic")
    return agent


@pytest.fixture(params=["openai", "anthropic", "google"])
def any_provider(request, configure, model):
    base_url = model.url + "/v1" * (request.param == "openai")
    configure(Model, provider=request.param, base_url=base_url, api_key="the-right-key")
    return request.param


@pytest.fixture
def tool_server():
    with ToolServer() as server:
        yield server


@pytest.fixture
def tool(admin, agentic, configure):
    """Gives the agent a tool that needs no approval, and gives the tool's name."""

    def add(suffix="tool", **fields):
        name = f"{agentic}_{suffix}"
        admin.apply(from_json(Tool, {"name": name, "approval": "none", **fields}))
        configure(tools=list(dict.fromkeys([*admin.get("Agent", agentic).tools, name])))
        return name

    return add


@pytest.fixture
def ticket(tool, tool_server):
    """Likewise, for a tool that posts a ticket."""

    def add(**fields):
        http = {"method": "POST", "url": f"{tool_server.url}/tickets", "parameters": TICKET}
        return tool("ticket", description="Open a ticket.", http=http, **fields)

    return add

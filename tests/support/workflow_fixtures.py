"""Fixtures for workflows. Each takes fields as a manifest has them."""

from dataclasses import dataclass

import pytest
from standardwebhooks import Webhook

from citewell.codec import from_json
from citewell.v1.channels_pb2 import Channel
from citewell.v1.workflows_pb2 import Workflow
from tests.support.tool_server import ToolServer

SECRET = "a secret of some length"


@pytest.fixture
def workflow(admin, name):
    """Applies a graph, and gives the workflow's name."""

    def apply(graph, suffix="", **fields):
        return admin.apply(from_json(Workflow, {"name": name + suffix, **graph, **fields}))[0].name

    return apply


@pytest.fixture
def calls(tool_server):
    """Gives a node that calls the tool server."""

    def node(path, method="POST", **fields):
        return {"http": {"method": method, "url": tool_server.url + path, **fields}}

    return node


@pytest.fixture
def called(tool_server):
    return lambda: [request.path for request in tool_server.requests]


@dataclass
class Listener:
    name: str
    server: ToolServer

    def told(self, kind):
        """The data of each notification of a kind, which must be signed."""
        verified = (Webhook(SECRET.encode()).verify(each.body, each.headers) for each in self.server.requests)
        return [each["data"] for each in verified if each["type"] == kind]


@pytest.fixture
def channel(admin, name):
    with ToolServer() as server:
        admin.apply(Channel(name=name, url=f"{server.url}/news", secret=SECRET))
        yield Listener(name, server)

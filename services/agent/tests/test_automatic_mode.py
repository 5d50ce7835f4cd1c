"""An agent with no mode takes the one that fits its present settings."""

import json

import pytest

from citewell.codec import to_json
from tests.support.identity_fixtures import Workspace
from tests.support.model_server import Says
from tests.support.publishing import publish


def modes_of(agent):
    return to_json(agent)["mode"], to_json(agent)["effective_mode"]


def test_a_tool_that_is_added_later_is_offered(admin, http, agent, model):
    assert modes_of(admin.get("Agent", agent)) == (None, "classic")
    http.patch(f"/api/v1/agents/{agent}", json={"tools": ["recall"]}).raise_for_status()
    model.script(Says(["Hello."]))
    admin.ask("Hello?", agent=agent)
    assert "recall" in model.calls[-1].tools
    assert modes_of(admin.get("Agent", agent)) == (None, "agentic")


def test_a_reader_gets_the_effective_mode_of_the_live_version(admin, http, agent, account):
    publish(admin, agent=agent)
    http.patch(f"/api/v1/agents/{agent}", json={"tools": ["recall"]}).raise_for_status()
    assert to_json(account().client.get("Agent", agent))["effective_mode"] == "classic"


def test_an_exported_agent_stays_automatic(workspace, tmp_path):
    workspace.apply("Agent", name="desk")
    exported = tmp_path / "desk.yaml"
    exported.write_text(workspace.command("get", "agent", "desk") + "tools: [recall]\n")
    workspace.command("apply", "-f", exported)
    assert modes_of(workspace.admin.get("Agent", "desk")) == (None, "agentic")


def test_a_chosen_mode_stays(workspace):
    workspace.apply("Agent", name="desk", mode="classic")
    with workspace.http(workspace.key) as http:
        assert http.patch("/api/v1/agents/desk", json={"tools": ["recall"]}).json()["mode"] == "classic"


@pytest.mark.timeout(600)
def test_an_agent_from_the_first_release_becomes_automatic_again(second, pytestconfig):
    release = pytestconfig.rootpath / "tests/released/0.1.0"
    key = json.loads((release / "facts.json").read_text())["key"]
    second.run("restore", release / "backup.zip")
    second.up()
    workspace = Workspace(second, "", key, second.client(key))
    with workspace.http(key) as http:
        http.patch("/api/v1/agents/desk", json={"tools": ["recall"]}).raise_for_status()
    assert modes_of(workspace.admin.get("Agent", "desk")) == (None, "agentic")

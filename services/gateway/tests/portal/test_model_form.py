"""The form of a Model: its presets, its list of a server's models, and its test."""

from playwright.sync_api import expect

from citewell.codec import to_json
from tests.support.model_server import Refuses, Says
from tests.support.office import ADMIN


def test_a_preset_leads_to_a_listed_and_tested_model(visit, workspace, model):
    workspace.apply("User", name=ADMIN, role="admin")
    portal = visit(workspace, ADMIN)
    portal.page.goto("/models?new=yes")
    portal.field("Name").fill("local")

    portal.field("Provider").select_option(label="Amazon Bedrock")
    portal.field("Region").fill("us-east-1")
    portal.field("Provider").select_option(label="Ollama")
    expect(portal.field("Region")).to_have_count(0)
    expect(portal.field("Base URL")).to_have_value("http://127.0.0.1:11434/v1")
    portal.field("Base URL").fill(f"{model.url}/v1")

    portal.button("List models").click()
    portal.shows("HTTP 404")
    model.pages["/v1/models"] = {"data": [{"id": "qwen3"}, {"id": "gemma3"}]}
    portal.button("List models").click()
    portal.field("The server's models").select_option("gemma3")
    expect(portal.field("Model")).to_have_value("gemma3")

    model.script(Says(["Hello."]), Refuses(400, "gemma3 does not support tools"), Says(['{"days": 7}']))
    portal.button("Test the connection").click()
    portal.shows("It works")
    portal.shows("It can't use tools")
    assert not portal.violations()

    portal.page.get_by_text("More settings").click()
    portal.field("Reasoning effort").select_option("low")
    portal.button("Add").click()
    portal.page.get_by_placeholder("Name").fill("X-Team")
    portal.page.get_by_placeholder("Value").fill("finance")
    portal.button("Create").click()
    expect(portal.page.get_by_role("heading", name="local", level=1)).to_be_visible()
    expect(portal.field("Provider")).to_have_value("ollama")
    saved = to_json(workspace.admin.get("Model", "local"))
    expected = {"profile": "ollama", "region": "", "reasoning_effort": "low", "has_headers": True}
    assert {field: saved[field] for field in expected} == expected

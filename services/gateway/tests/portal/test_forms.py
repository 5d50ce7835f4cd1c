import re

import pytest
from playwright.sync_api import expect

from citewell.codec import from_json, to_json
from citewell.v1.tools_pb2 import Tool
from tests.support.identity_fixtures import Workspace
from tests.support.model_server import ModelServer, Says
from tests.support.office import ADMIN, furnish
from tests.support.tool_server import Reply, ToolServer
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def servers():
    with ModelServer() as model, ToolServer() as tools:
        yield model, tools


@pytest.fixture(scope="module")
def office(stack, servers):
    return furnish(Workspace.create(stack), servers[0], servers[1].url)


@pytest.fixture
def portal(visit, office):
    return visit(office.workspace, ADMIN)


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("Agent", "/agents?name=helpdesk"),
        ("Tool", "/tools?name=create_ticket"),
        ("Model", "/models?name=main"),
        ("Collection", "/knowledge/handbook?tab=settings&name=handbook"),
        ("Schedule", "/automation/schedules?name=yearly-digest"),
        ("Webhook", "/automation/webhooks?name=shop"),
        ("Channel", "/automation/channels?name=finance-desk"),
        ("User", "/admin/people?name=controller@example.com"),
        ("IdentityProvider", "/admin/sso?name=company"),
        ("Quota", "/admin/quotas?name=standard"),
    ],
)
def test_saving_an_untouched_form_changes_nothing(portal, office, kind, path):
    def stored():
        return to_json(office.workspace.admin.get(kind, path.rpartition("=")[2])) | {"update_time": None}

    before = stored()
    portal.page.goto(path)
    portal.button("Save").click()
    portal.shows_saved()
    assert stored() == before


def test_a_tool_is_made_tried_and_given_to_an_agent_that_is_shared(portal, office, servers):
    model, tools = servers
    tools.replies["/orders/7"] = Reply(body='{"status": "shipped"}')
    portal.page.goto("/tools?new=yes")
    portal.field("Name").fill("order status")
    portal.field("URL").fill(f"{tools.url}/orders/{{id}}")
    portal.button("Add").first.click()
    portal.field("Name").last.fill("id")
    portal.button("Create").click()
    expect(portal.page.get_by_role("alert")).to_contain_text(re.compile("name"))
    portal.was_refused(400)
    portal.field("Name").first.fill("order_status")
    portal.button("Create").click()
    portal.field("id").fill("7")
    portal.button("Call it").click()
    portal.shows("shipped")

    portal.page.goto("/agents?new=yes")
    portal.field("Name").fill("orders")
    portal.pick("Tools", "order_status")
    portal.pick("Readers", "finance")
    portal.button("Create").click()
    model.script(Says(["At your service."]))
    portal.ask("Hello?")
    portal.shows("At your service.")
    assert "order_status" in model.calls[-1].tools
    assert office.workspace.admin.get("Agent", "orders").readers == ["group:finance"]


def test_a_passage_is_edited_and_its_document_restricted(portal, office):
    member = office.workspace.user("reader@example.com")

    def found():
        return [hit.document for hit in member.search(["handbook"], "quokka", mode="keyword").hits]

    portal.page.goto("/knowledge/handbook")
    portal.link("expenses.md").click()
    portal.button("Edit passage 1").click()
    portal.field("Text").fill("A quokka is no expense.")
    portal.confirm("Save")
    portal.shows("Edited")
    assert eventually(found) == ["expenses.md"]
    portal.button("Share").click()
    portal.pick("Only for", "finance")
    portal.confirm("Save")
    assert found() == []
    portal.button("Share").click()
    portal.button("Remove: finance (group)").click()
    portal.confirm("Save")
    assert eventually(found) == ["expenses.md"]


def test_a_key_is_shown_once_works_and_is_revoked(portal, office):
    portal.page.goto("/account")
    portal.button("New key").click()
    portal.field("Description").fill("Laptop")
    portal.confirm("Create")
    http = office.workspace.http(portal.page.locator("code.select-all").inner_text())
    assert http.get("/api/v1/me").json()["principal"] == f"user:{ADMIN}"
    portal.button("Revoke: Laptop").click()
    portal.confirm("Revoke")
    eventually(lambda: http.get("/api/v1/me").status_code == 401)


def test_a_run_has_a_lane_for_each_branch_and_is_approved_from_the_inbox(portal, office):
    portal.page.goto("/runs?status=waiting")
    portal.link("refund").click()
    expect(portal.page.locator("[data-lane]")).to_have_count(2)
    portal.page.get_by_role("link", name="Approvals").click()
    portal.button("Approve").click()
    portal.shows("Nothing is waiting for you")
    assert (
        office.workspace.stack.client(office.workspace.key_for(user=ADMIN))
        .wait(office.refund.id)
        .output.startswith("Refunded 1500")
    )


def test_saving_keeps_anothers_edit_and_drops_what_went_out_of_sight(portal, office):
    admin, url = office.workspace.admin, "https://example.com/stock"
    auth = {"type": "basic", "username": "clerk", "secret": "hush"}
    [tool] = admin.apply(
        from_json(Tool, {"name": "stock", "http": {"url": url}, "auth": auth, "readers": ["everyone"]})
    )
    portal.page.goto("/tools?name=stock")
    portal.field("Authentication").select_option("bearer")
    portal.field("Secret").fill("token")
    portal.field("Editors").press("Enter")  # on the open list, which begins with everyone
    portal.shows_saved()
    portal.field("Description").fill("Counts the stock.")
    tool = admin.get("Tool", "stock")
    assert (to_json(tool.auth)["type"], tool.auth.username, tool.editors) == ("bearer", "", [])
    tool.timeout_seconds = 7
    admin.apply(tool)
    portal.button("Save").click()
    portal.shows("Someone else has changed")
    portal.was_refused(409)
    eventually(lambda: portal.page.title() and admin.get("Tool", "stock").description)
    assert admin.get("Tool", "stock").timeout_seconds == 7


def test_what_is_typed_during_a_save_is_kept(portal, office):
    admin, held = office.workspace.admin, []
    admin.apply(
        from_json(
            Tool, {"name": "slow", "http": {"url": "https://example.com/slow"}, "readers": ["everyone"]}
        )
    )
    portal.page.goto("/tools?name=slow")
    portal.field("Description").fill("First.")
    portal.page.route("**/tools/slow?update_mask=*", lambda route: held.append(route), times=1)
    portal.button("Save").click()
    portal.field("Description").fill("Second.")
    eventually(lambda: portal.page.title() and held)[0].continue_()
    eventually(lambda: portal.page.title() and admin.get("Tool", "slow").description == "First.")
    portal.page.wait_for_load_state("networkidle")
    portal.button("Save").click()
    portal.shows_saved()
    assert admin.get("Tool", "slow").description == "Second."

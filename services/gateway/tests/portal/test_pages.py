"""Every page, with content and without. With SCREENSHOTS set to a folder, each is saved there."""

import gzip
import os
import re

import pytest
from playwright.sync_api import expect

from tests.support.identity_fixtures import Workspace
from tests.support.model_server import ModelServer
from tests.support.office import ADMIN, furnish
from tests.support.portal import PHONE
from tests.support.tool_server import ToolServer

ADMINISTRATION = [
    "people",
    "groups",
    "accounts",
    "keys",
    "sso",
    "scim",
    "usage",
    "quotas",
    "audit",
    "workspace",
]
LISTS = [
    *(
        "/welcome",
        "/chat",
        "/approvals",
        "/knowledge",
        "/agents",
        "/workflows",
        "/tools",
        "/models",
        "/runs",
        "/account",
    ),
    *("/data/sources", "/data/metrics", "/tests", "/archive", "/connectors"),
    *(f"/automation/{section}" for section in ("schedules", "webhooks", "channels")),
    *(f"/admin/{section}" for section in ADMINISTRATION),
]
DETAILS = [
    *(f"/knowledge/handbook{view}" for view in ("", "?tab=settings", "?path=time-off.md")),
    *("/agents?name=helpdesk", "/tools?name=create_ticket", "/models?name=main"),
    *(
        "/automation/schedules?name=yearly-digest",
        "/automation/webhooks?name=shop",
        "/automation/channels?new=yes",
    ),
    *("/admin/people?name=controller@example.com", "/admin/groups?name=finance", "/admin/sso?name=company"),
    "/admin/quotas?name=standard",
    *("/knowledge/sales?tab=tables", "/data/sources?new=yes", "/data/metrics?name=revenue"),
    "/connectors?new=yes",
    "/tests?name=helpdesk-tests",
]


@pytest.fixture(scope="module")
def office(stack):
    with ModelServer() as model, ToolServer() as tools:
        yield furnish(Workspace.create(stack), model, tools.url)


def tour(portal, office):
    """Goes from view to view, and names each."""
    page = portal.page
    for path in (*LISTS, *DETAILS):
        page.goto(path)
        yield path
    page.goto("/knowledge/handbook?tab=search")
    portal.field("Search for").fill("vacation days")
    portal.button("Search").click()
    portal.shows("Meaning: no. 1")
    yield "search"
    page.goto(f"/chat/{office.answer.conversation_id}")
    page.get_by_text("Steps taken").click()
    portal.button("Source 1").first.click()
    expect(page.locator("aside mark")).to_be_visible()
    yield "answer"
    for name, run in {"agent-run": office.answer, "workflow-run": office.refund}.items():
        page.goto(f"/runs/{run.id}")
        portal.shows("Timeline")
        yield name
    page.goto("/workflows/refund")
    page.get_by_text("Is it large?").click()
    yield "editor"
    portal.button("Versions").click()
    yield "versions"
    page.get_by_role("dialog").get_by_label("Close").click()
    portal.button("Publish").click()
    portal.shows("Governance check")
    yield "publish"
    page.goto("/login")
    yield "login"


def faults_of(portal, views, label):
    faults = {}
    for view in views:
        faults[view] = portal.violations()
        if folder := os.environ.get("SCREENSHOTS"):
            portal.page.screenshot(path=f"{folder}/{label}-{re.sub(r'[^a-z]+', '-', view).strip('-')}.png")
    return {view: found for view, found in faults.items() if found}


def test_every_page_is_accessible_in_both_themes(visit, office):
    # In mid-transition, a colour would be of neither theme.
    portal = visit(office.workspace, ADMIN, locale="en-GB", reduced_motion="reduce")

    def views():
        for view in tour(portal, office):
            for theme in ("light", "dark"):
                portal.page.emulate_media(color_scheme=theme)
                yield f"{view} {theme}"

    assert faults_of(portal, views(), "full") == {}


def test_every_empty_page_is_accessible_in_chinese(visit, workspace):
    portal = visit(workspace, workspace.apply("User", name=ADMIN, role="admin").name, locale="zh-CN")

    def views():
        for path in LISTS:
            portal.page.goto(path)
            expect(portal.page.locator("main")).to_contain_text(re.compile("[一-鿿]{4}"))
            yield path

    assert faults_of(portal, views(), "empty") == {}
    assert portal.page.get_attribute("html", "lang") == "zh-CN"


def test_chat_and_approvals_fit_a_phone(visit, office):
    portal = visit(office.workspace, ADMIN, **PHONE)

    def views():
        portal.page.goto(f"/chat/{office.answer.conversation_id}")
        expect(portal.field("Question")).to_be_in_viewport()
        yield "chat"
        portal.button("Source 1").first.tap()
        expect(portal.page.locator("aside mark")).to_be_in_viewport()
        yield "source"
        portal.button("Close").tap()
        # Menu lies under Close, so a quicker tap would be the second half of a double tap, and be dropped.
        portal.page.wait_for_timeout(600)
        portal.button("Menu").tap()
        portal.page.get_by_role("link", name="Approvals").tap()
        expect(portal.button("Approve")).to_be_in_viewport()
        yield "approvals"

    assert faults_of(portal, views(), "phone") == {}


def test_the_chat_loads_under_250_kb_of_script(visit, office):
    page = visit(office.workspace, ADMIN).page
    page.goto(f"/chat/{office.answer.conversation_id}")
    expect(page.locator("strong")).to_have_text("28 days")
    scripts = page.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
    sizes = [len(gzip.compress(page.request.get(url).body())) for url in set(scripts) if url.endswith(".js")]
    assert 50_000 < sum(sizes) < 250_000


def test_a_member_cannot_reach_administration(visit, office):
    portal = visit(office.workspace, office.workspace.apply("User", name="member@example.com").name)
    expect(portal.link("Chat")).to_be_visible()
    expect(portal.link("Administration")).to_have_count(0)
    for section in ADMINISTRATION:
        portal.page.goto(f"/admin/{section}")
        portal.shows("You can't open this page")
    assert portal.page.request.get("/api/v1/audit-entries").status == 403


def test_pages_run_only_their_own_scripts_and_send_strangers_to_sign_in(page):
    policy = page.request.get("/runs").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    page.goto("/runs?status=failed")
    assert page.url.endswith("/login?return_to=%2Fruns%3Fstatus%3Dfailed")
    assert page.request.get("/assets/..%2F..%2Fapi.py").status == 404

"""Each kind of resource is created, edited and deleted through its form. A new kind needs a row in FORMS."""

from dataclasses import dataclass, field

import pytest
from playwright.sync_api import expect

from citewell.codec import to_json
from citewell.errors import NotFound
from citewell.kinds import KINDS
from tests.support import databases
from tests.support.graphs import graph
from tests.support.identity_fixtures import Workspace
from tests.support.office import ADMIN
from tests.support.tool_server import ToolServer


@dataclass(frozen=True)
class Form:
    list_path: str
    # What a new one needs besides its name, by label. Braces stand for one of the `addresses`.
    needs: dict[str, str] = field(default_factory=dict)
    name_label: str = "Name"
    # The label and the API's name of the field to edit, and the value to give it.
    edit: tuple[str, str, str] = ("Description", "description", "Edited in the portal")
    # Whether the form is behind Settings, and whether it is saved as one types.
    is_under_settings: bool = False
    saves_itself: bool = False


FORMS = {
    "Group": Form("/admin/groups"),
    "User": Form(
        "/admin/people", name_label="E-mail address or user name", edit=("Full name", "display_name", "Clerk")
    ),
    "ServiceAccount": Form("/admin/accounts"),
    "IdentityProvider": Form(
        "/admin/sso",
        {"Issuer": "{site}", "Client ID": "citewell"},
        edit=("Text of the sign-in button", "title", "Company sign-in"),
    ),
    "Quota": Form(
        "/admin/quotas", {"Tokens a month": "1000"}, edit=("Tokens a month", "monthly_tokens", "2000")
    ),
    "Model": Form("/models", {"Model": "qwen3", "Base URL": "{site}"}),
    "Collection": Form("/knowledge", is_under_settings=True),
    "Connector": Form("/connectors", {"Collection": "notes", "URL": "{site}"}),
    "DataSource": Form("/data/sources", {"URL": "{database}", "Password": "{password}"}),
    "Metric": Form("/data/metrics", {"SQL": "SELECT 1 AS one", "Spreadsheets in": "notes"}),
    "Tool": Form("/tools", {"URL": "{site}"}),
    "Agent": Form("/agents"),
    "Channel": Form("/automation/channels", {"E-mail addresses": "desk@example.com"}),
    "Workflow": Form("/workflows", is_under_settings=True, saves_itself=True),
    "TestSet": Form("/tests", {"Agent": "desk"}),
    "Schedule": Form("/automation/schedules", {"Workflow": "flow"}),
    "Webhook": Form("/automation/webhooks", {"Workflow": "flow", "Secret": "a secret of some length"}),
}


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    with ToolServer() as site, databases.postgres(tmp_path_factory.mktemp("database")) as database:
        database.execute("CREATE TABLE staff AS SELECT 1200 AS pay")
        yield {"site": site.url, "database": database.url, "password": database.password}


@pytest.fixture(scope="module")
def workspace(stack):
    workspace = Workspace.create(stack)
    workspace.apply("User", name=ADMIN, role="admin")
    workspace.apply("Collection", name="notes", readers=["everyone"])
    workspace.apply("Agent", name="desk", readers=["everyone"])
    workspace.apply("Workflow", name="flow", readers=["everyone"], **graph())
    return workspace


def enter(portal, label, text):
    control = portal.field(label)
    if control.evaluate("control => control.tagName") == "SELECT":
        control.select_option(text)
    else:
        control.fill(text)


def show_fields(portal, form):
    if form.is_under_settings:
        portal.link("Settings").or_(portal.button("Settings")).click()
    expect(portal.button("Delete")).to_be_visible()
    for summary in portal.page.get_by_text("More settings").all():
        summary.click()


@pytest.mark.parametrize("kind", [kind.name for kind in KINDS])
def test_a_resource_is_created_edited_and_deleted_through_its_form(visit, workspace, addresses, kind):
    assert kind in FORMS, f"give {kind} a form in the portal, and a row in FORMS"
    form = FORMS[kind]
    label, field_name, value = form.edit
    portal = visit(workspace, ADMIN)
    page = portal.page

    page.goto(form.list_path)
    page.locator("main .btn.primary", has_text="New").click()
    portal.field(form.name_label).fill("sample")
    for needed, text in form.needs.items():
        enter(portal, needed, text.format(**addresses))
    portal.button("Create").dblclick()
    expect(page.get_by_role("heading", name="sample", level=1)).to_be_visible()
    created = workspace.admin.get(kind, "sample")

    show_fields(portal, form)
    with page.expect_response(lambda response: response.request.method == "PATCH") as saving:
        portal.field(label).fill(value)
        if not form.saves_itself:
            portal.button("Save").click()
    portal.shows_saved()
    assert saving.value.request.post_data_json["etag"] == created.etag
    assert str(to_json(workspace.admin.get(kind, "sample"))[field_name]) == value

    page.reload()
    show_fields(portal, form)
    expect(portal.field(label)).to_have_value(value)

    portal.button("Delete").click()
    portal.confirm("Delete")
    expect(page).to_have_url(form.list_path)
    portal.settle()
    expect(portal.link("sample")).to_have_count(0)
    with pytest.raises(NotFound):
        workspace.admin.get(kind, "sample")

from playwright.sync_api import expect

from citewell.v1.collections_pb2 import Collection
from citewell.v1.connectors_pb2 import AccessRestriction, Connector, SharePointSource
from tests.support.sources.vendors import Graph
from tests.support.tool_server import Reply


def test_a_connector_is_set_up_and_shows_its_last_sync(lead, tool_server):
    portal, _ = lead
    html = {"Content-Type": "text/html"}
    tool_server.replies |= {
        "/": Reply('<p>Apples</p><a href="b">b</a>', headers=html),
        "/b": Reply("Bananas", headers=html),
    }
    portal.link("Knowledge").click()
    portal.button("New collection").click()
    portal.field("Name").fill("site")
    portal.confirm("Create")
    portal.link("Connectors").click()
    portal.link("New connector").click()
    portal.field("Name").fill("docs")
    portal.field("Collection").select_option("site")
    portal.field("URL").fill(tool_server.url)
    portal.button("Create").click()
    portal.shows("2 added, 0 updated")
    tool_server.replies["/b"] = Reply(status=403)
    portal.button("Sync now").click()
    expect(portal.region("Last sync").get_by_role("alert")).to_contain_text("nothing was removed")
    expect(portal.region("Last sync").get_by_role("cell", name="HTTP 403")).to_be_visible()
    assert portal.violations() == []
    portal.field("Description").fill("Our site")
    portal.button("Save").click()
    portal.shows_saved()


def test_the_form_states_a_sharepoint_sites_access_restriction(lead, workspace):
    portal, client = lead
    workspace.apply("Group", name="finance")
    client.apply(Collection(name="files", readers=["group:finance"]))
    with Graph() as graph:
        login = {"tenant_id": "tenant", "client_id": "client", "client_secret": graph.secret}
        source = SharePointSource(
            **login,
            graph_url=graph.url,
            login_url=graph.url,
            sites=["https://example.sharepoint.com/sites/finance"],
        )
        client.apply(Connector(name="files", collection="files", sharepoint=source))
        portal.page.goto("/connectors?name=files")
        portal.shows("its documents are closed")
        portal.pick("Sites and OneDrives with no access restriction", "*")
        portal.page.get_by_role("group", name="Access restrictions").get_by_role("button", name="Add").click()
        portal.field("Site or OneDrive").fill("finance")
        portal.pick("Groups", "finance")
        portal.button("Save").click()
        portal.shows_saved()
        expect(portal.page.get_by_text("its documents are closed")).to_have_count(0)
        assert portal.violations() == []
    saved = client.get(Connector, "files").sharepoint
    assert saved.unrestricted == ["*"]
    assert saved.restrictions == [AccessRestriction(site="finance", groups=["group:finance"])]

"""A sync's problems name a file only to the connector's owner, and to those who may see the file."""

from citewell.v1.connectors_pb2 import Connector, ListConnectorsRequest, SyncConnectorRequest
from tests.support.sources.syncing import Synced
from tests.support.sources.vendors import Page


def test_an_administrator_gets_no_name_of_a_narrowed_file(workspace, confluence):
    workspace.apply("Group", name="staff")
    workspace.apply("Group", name="finance")
    admin = workspace.user("chief@example.com", role="admin", groups=["staff"])
    synced = Synced(workspace.user("builder@example.com", role="builder"), "wiki")
    confluence.pages = {
        "1": Page("Layoffs", readers=["finance"], attachments={"walrus.pdf": "No PDF"}),
        "2": Page("Canteen", attachments={"menu.pdf": "No PDF"}),
        "3": Page("Merger"),
    }
    confluence.trouble = {"/content/3/restriction/": [400], "/pages/3/attachments": [400]}
    own = synced.set_up(confluence=confluence.source)
    assert all(word in str(own["problems"]) for word in ("Layoffs", "walrus", "Merger"))
    assert "pages/3" in own["error"]

    seen = admin.get(Connector, "wiki").last_sync
    assert len(seen.problems) == len(own["problems"])
    assert [each.path for each in seen.problems if each.path] == ["HR/Canteen/menu.pdf"]
    listed = admin.connectors.ListConnectors(ListConnectorsRequest())
    queued = admin.connectors.SyncConnector(SyncConnectorRequest(name="wiki"))
    synced.settled()
    for word in ("Layoffs", "walrus", "Merger", "pages/3"):
        assert word not in f"{seen} {listed} {queued}"

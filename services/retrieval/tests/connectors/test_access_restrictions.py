"""A SharePoint site's access restriction holds here too, and a site that may have one is closed."""

import pytest

from citewell.codec import from_json
from citewell.errors import FailedPrecondition, InvalidArgument, NotFound
from citewell.v1.collections_pb2 import Collection
from citewell.v1.connectors_pb2 import Connector
from tests.support.sources.syncing import Synced
from tests.support.sources.vendors import File, granted, user
from tests.support.waiting import eventually

SITE_FILE, ONEDRIVE_FILE = "finance/Documents/a.txt", "clerk@example.com/own.txt"
FINANCE_ONLY = [{"site": "https://example.sharepoint.com/sites/Finance", "groups": ["group:finance"]}]


@pytest.fixture
def synced(workspace):
    return Synced(workspace.admin, "wiki")


@pytest.fixture
def source(graph):
    """A source that states nothing, whose files name the clerk and the engineer."""
    permissions = [granted(**user(name)) for name in ("clerk", "engineer")]
    graph.drives["library"] = {"a.txt": File("Some words.", permissions)}
    graph.drives["personal"] = {"own.txt": File("Some words.", permissions)}
    return graph.source | {"unrestricted": []}


def restrict(client, source, restrictions=FINANCE_ONLY):
    sharepoint = source | {"restrictions": restrictions}
    client.apply(from_json(Connector, {"name": "wiki", "collection": "wiki", "sharepoint": sharepoint}))


def test_a_drive_is_closed_until_the_connector_says_that_it_is_unrestricted(graph, source, synced, who_reads):
    sync = synced.set_up(sharepoint=source)
    assert who_reads() == {SITE_FILE: "", ONEDRIVE_FILE: ""}
    assert [problem["path"] for problem in sync["problems"]] == ["finance", "clerk@example.com"]
    assert "add 'finance' to the connector's `unrestricted`" in sync["problems"][0]["message"]

    graph.downloads.clear()
    sync = synced.set_up(sharepoint=source | {"unrestricted": ["finance"]})
    assert who_reads() == {SITE_FILE: "clerk engineer", ONEDRIVE_FILE: ""}
    assert ([problem["path"] for problem in sync["problems"]], graph.downloads) == (["clerk@example.com"], [])

    synced.set_up(sharepoint=source | {"unrestricted": ["Clerk@example.com"]})
    assert who_reads() == {SITE_FILE: "", ONEDRIVE_FILE: "clerk engineer"}

    assert synced.set_up(sharepoint=source | {"unrestricted": ["*"]})["problems"] == []
    assert who_reads() == {SITE_FILE: "clerk engineer", ONEDRIVE_FILE: "clerk engineer"}

    graph.trouble["root/delta"] = [400, 400]
    synced.set_up(sharepoint=source)
    assert who_reads() == {SITE_FILE: "", ONEDRIVE_FILE: ""}


def test_a_restricted_site_needs_the_permission_and_the_group_at_every_call(workspace, source, synced):
    workspace.apply("Group", name="finance")
    clerk = workspace.user("clerk@example.com", groups=["finance"])
    engineer = workspace.user("engineer@example.com")
    trainee = workspace.user("trainee@example.com", groups=["finance"])
    workspace.apply("Collection", name="wiki", readers=["group:finance"])
    restrict(workspace.admin, source)
    synced.settled()

    def found(client):
        try:
            return synced.found("words", client)
        except NotFound:
            return set()

    assert (found(clerk), found(engineer), found(trainee)) == ({SITE_FILE}, set(), set())
    workspace.apply("User", name="clerk@example.com", groups=[])
    workspace.apply("User", name="engineer@example.com", groups=["finance"])
    eventually(lambda: (found(clerk), found(engineer)) == (set(), {SITE_FILE}))


def test_the_collection_of_a_restricted_site_is_shared_only_with_its_groups(workspace, source):
    admin = workspace.admin
    workspace.apply("Group", name="finance")
    other_admin = workspace.user("it@example.com", role="admin")
    admin.apply(Collection(name="wiki", readers=["everyone"]))
    with pytest.raises(FailedPrecondition, match=r"restricted to group:finance, .* open to everyone"):
        restrict(admin, source)

    admin.apply(Collection(name="wiki", readers=["group:finance"]))
    with pytest.raises(FailedPrecondition, match="open to service_account:"):  # the collection's owner
        restrict(other_admin, source)
    with pytest.raises(InvalidArgument, match="name the restriction's groups"):
        restrict(admin, source, [{"site": "finance", "groups": ["everyone"]}])
    with pytest.raises(NotFound, match="'nobody' was not found"):
        restrict(admin, source, [{"site": "finance", "groups": ["group:finance", "group:nobody"]}])

    restrict(admin, source)
    for grants in ({"readers": ["everyone"]}, {"editors": ["user:it@example.com"]}):
        with pytest.raises(FailedPrecondition, match="can't also be open to"):
            other_admin.apply(Collection(name="wiki", **grants))
    assert admin.get(Collection, "wiki").readers == ["group:finance"]

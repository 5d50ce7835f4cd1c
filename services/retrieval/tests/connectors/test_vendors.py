"""Confluence and SharePoint, whose permissions become readers."""

import pytest

from citewell.v1.collections_pb2 import Collection
from citewell.v1.connectors_pb2 import Connector
from citewell.v1.documents_pb2 import GetDocumentTextRequest
from tests.support.sources.syncing import Synced, changes
from tests.support.sources.vendors import File, Page, granted, user
from tests.support.waiting import eventually


@pytest.fixture
def synced(workspace):
    return Synced(workspace.admin, "wiki")


def test_a_page_is_read_by_those_whom_its_space_and_every_ancestor_let_in(confluence, synced, who_reads):
    confluence.pages |= {
        "3": Page("Below pay", parent="2"),
        "4": Page("Wider than its parent", parent="2", readers=["clerk", "engineer"]),
        "5": Page("Folder", parent="1", readers=["board"], type="folder"),
        "6": Page("In a/folder", parent="5"),
        "7": Page("Hidden address", readers=["shy"]),
    }
    sync = synced.set_up(confluence=confluence.source)
    assert (changes(sync), sync["unmapped"]) == ((None, 7, 0, 0), ["Shy (shy)"])
    assert who_reads() == {
        "HR/Home.html": "clerk engineer",
        **dict.fromkeys(
            ["HR/Pay.html", "HR/Pay/pay.txt", "HR/Below pay.html", "HR/Wider than its parent.html"], "clerk"
        ),
        "HR/In a-folder.html": "engineer",
        "HR/Hidden address.html": "",
    }
    synced.set_up(confluence=confluence.source, subjects={"shy": "user:guest@example.com"})
    assert who_reads()["HR/Hidden address.html"] == "guest"


def test_a_change_of_permissions_needs_no_download(confluence, synced, who_reads):
    synced.set_up(confluence=confluence.source)
    confluence.downloads.clear()
    confluence.pages["1"].readers, confluence.pages["2"].readers = ["engineer"], []
    confluence.trouble["cursor=2"] = [429]
    assert (changes(synced.again()), confluence.downloads) == ((None, 0, 3, 0), [])
    assert set(who_reads().values()) == {"engineer"}


def test_new_readers_never_get_the_older_text(confluence, synced, workspace):
    workspace.apply("Group", name="staff")
    clerk, engineer = (
        workspace.user(f"{name}@example.com", groups=["staff"]) for name in ("clerk", "engineer")
    )
    confluence.pages["2"] = Page("Pay", "<p>Salaries.</p>", readers=["clerk"])
    synced.set_up(confluence=confluence.source)
    assert synced.found("Salaries", clerk) == {"HR/Pay.html"}
    confluence.pages["2"] = Page("Pay", "<p>Rules.</p>", readers=["engineer"], version=2)
    confluence.trouble["pages/2?body-format"] = [403]
    assert synced.again()["problems"]
    workspace.command("documents", "retry", "wiki", "wiki/HR/Pay.html")
    assert [synced.found("Salaries", each) for each in (clerk, engineer)] == [set(), set()]
    synced.again()
    assert [synced.found("Rules", each) for each in (clerk, engineer)] == [set(), {"HR/Pay.html"}]


def test_an_erased_owner_leaves_no_secret_and_no_stray_connector(confluence, synced, workspace):
    leaver = workspace.user("leaver@example.com", role="builder")
    Synced(leaver, "wiki").set_up(confluence=confluence.source)
    leaver.apply(
        Collection(name="own"), Connector(name="own", collection="own", confluence=confluence.source)
    )
    workspace.command("users", "erase", "leaver@example.com", "--yes")
    eventually(
        lambda: [each.owner for each in workspace.admin.get_all(Connector)] == ["service_account:admin"]
    )
    assert "HTTP 401" in synced.again()["error"]


def test_a_page_whose_permissions_cannot_be_read_is_closed(confluence, synced, who_reads):
    synced.set_up(confluence=confluence.source)
    confluence.trouble["content/2/restriction"] = [403] * 2
    assert "it is closed" in synced.again()["problems"][0]["message"]
    assert who_reads() == {"HR/Home.html": "clerk engineer", "HR/Pay.html": "", "HR/Pay/pay.txt": ""}


def test_a_page_keeps_its_code_and_goes_when_it_is_deleted(confluence, synced):
    confluence.pages["1"] = Page(
        "Home",
        '<p>See <ac:link><ri:page ri:content-title="Pay" /></ac:link>.</p>'
        '<ac:structured-macro ac:name="code">'
        '<ac:parameter ac:name="language">python</ac:parameter>'
        "<ac:plain-text-body><![CDATA[if a < b: größer()]]></ac:plain-text-body></ac:structured-macro>",
    )
    confluence.pages["3"] = Page("Third")
    synced.set_up(confluence=confluence.source)
    text = synced.client.documents.GetDocumentText(
        GetDocumentTextRequest(collection="wiki", path="wiki/HR/Home.html")
    ).text
    assert ("See Pay." in text, "if a < b: größer()" in text, "python" in text) == (True, True, False)
    confluence.trouble["pages?status=current&sort=id&limit=250&cursor"] = [404]
    assert (changes(synced.again())[1:], len(synced.paths())) == ((0, 0, 0), 4)
    del confluence.pages["2"]
    confluence.pages["3"] = Page("Third", "<p>Changed.</p>", version=2)
    assert (changes(synced.again()), synced.found("Changed")) == ((None, 0, 1, 2), {"HR/Third.html"})
    assert (
        "no space with the key IT"
        in synced.set_up(confluence=confluence.source | {"spaces": ["HR", "IT"]})["error"]
    )


def test_a_file_is_read_by_those_whom_its_permissions_name(workspace, graph, synced, who_reads):
    with workspace.http(workspace.key) as http:
        users = http.get("/scim/v2/Users", params={"filter": 'userName eq "engineer@example.com"'}).json()[
            "Resources"
        ]
        group = {"displayName": "Builders", "externalId": "0a-1b", "members": [{"value": users[0]["id"]}]}
        http.post(
            "/scim/v2/Groups", json={"schemas": ["urn:ietf:params:scim:schemas:core:2.0:Group"], **group}
        ).raise_for_status()
    all_staff = {"id": "4", "loginName": "c:0-.f|rolemanager|spo-grid-all-users/tenant"}
    permissions = {
        "all.txt": [granted(siteUser=all_staff)],
        "a/b/people.txt": [
            granted(["owner"], user={"id": "9", "email": "guest@example.com"}),
            granted([]),
            granted(**user("clerk")),
        ],
        "link.txt": [
            {
                "id": "2",
                "roles": ["write"],
                "link": {"scope": "users"},
                "grantedToIdentitiesV2": [user("guest")],
            }
        ],
        "group.txt": [granted(group={"id": "0a-1b", "displayName": "Renamed"})],
        "site.txt": [granted(siteGroup={"id": "5", "displayName": "Finance Members"})],
        "closed.txt": [
            {"id": "3", "roles": ["read"], "link": {"scope": "organization"}},
            granted(group={"id": "ff", "displayName": "staff"}),
            granted(
                group={"id": "0a-1b"},
                siteUser={"loginName": "c:0o.c|federateddirectoryclaimprovider|0a-1b_o"},
            ),
            granted(**user("guest")) | {"expirationDateTime": "2020-01-01T00:00:00Z"},
            granted([], **user("clerk")),
        ],
    }
    graph.drives["library"] = {path: File("Some words.", each) for path, each in permissions.items()}
    graph.drives["personal"] = {"own.txt": File("Some words.", [granted(["owner"], **user("clerk"))])}
    sync = synced.set_up(sharepoint=graph.source, subjects={"finance members": "group:finance"})
    assert (changes(sync), sync["unmapped"]) == (
        (None, 7, 0, 0),
        ["0a-1b_o", "Everyone except external users", "staff (ff)"],
    )
    expected = ["", "clerk guest", "guest", "engineer", "clerk", ""]
    in_library = {
        f"finance/Documents/{path}": names for path, names in zip(permissions, expected, strict=True)
    }
    assert who_reads() == in_library | {"clerk@example.com/own.txt": "clerk"}


def test_a_drive_is_followed_through_throttling_and_a_broken_listing(graph, synced, who_reads, workspace):
    guest = workspace.stack.client(workspace.key_for(user="guest@example.com"))
    files = graph.drives["library"] = {
        f"{name}.txt": File("Some words.", [granted(**user("clerk"))]) for name in "abc"
    }
    graph.trouble["token=2"] = [429, 503]
    assert changes(synced.set_up(sharepoint=graph.source)) == (None, 3, 0, 0)
    del files["a.txt"]
    files["b.txt"] = File("Other words.", [granted(**user("guest"))], version=2)
    graph.trouble["delta?token=4"] = [410]
    assert ("HTTP 410" in synced.again()["error"], len(synced.paths())) == (True, 3)
    graph.trouble["/download/"] = [404]
    assert (changes(synced.again())[3], synced.found("Some", guest)) == (1, set())
    graph.downloads.clear()
    assert (changes(synced.again()), graph.downloads) == ((None, 0, 1, 0), ["b.txt"])
    assert who_reads()["finance/Documents/b.txt"] == "guest"
    assert "HTTP 401" in synced.set_up(sharepoint=graph.source | {"client_secret": "wrong"})["error"]


def test_a_drive_that_is_gone_holds_up_no_other(graph, synced, who_reads):
    files = graph.drives["personal"] = {"own.txt": File("Some words.", [granted(**user("guest"))])}
    synced.set_up(sharepoint=graph.source)
    files["own.txt"] = File("Some words.", [granted(**user("clerk"))])
    graph.trouble["sites/example"] = [404]
    assert ("HTTP 404" in synced.again()["error"], who_reads()) == (
        True,
        {"clerk@example.com/own.txt": "clerk"},
    )

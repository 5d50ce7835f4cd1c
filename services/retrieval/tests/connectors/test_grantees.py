"""A document is opened only to those whom its source lets have that version of the file."""

import json

import pytest

from citewell.errors import InvalidArgument
from citewell.v1.documents_pb2 import RestrictDocumentRequest
from citewell_retrieval.migrations.retrieval_0003 import close_sharepoint
from tests.support.sources.syncing import Synced, changes
from tests.support.sources.vendors import File, Page, granted, user
from tests.support.storage import in_transaction, sql

ALL_STAFF = granted(
    siteUser={"id": "4", "displayName": "Jeder", "loginName": "c:0-.f|rolemanager|spo-grid-all-users/tenant"}
)
MEMBERS = granted(siteGroup={"id": "5", "displayName": "Finance Members"})
CLERK = granted(**user("clerk"))
FINANCE, LEGAL = (f"https://example.sharepoint.com/sites/{name}" for name in ("finance", "legal"))


@pytest.fixture
def synced(workspace):
    return Synced(workspace.admin, "wiki")


def test_everyone_except_external_users_reaches_no_guest_or_visitor(workspace, graph, synced, who_reads):
    widget = workspace.stack.client(workspace.role_key("member"))  # a visitor reads what its account may
    graph.drives["library"] = {"all.txt": File("Some words.", [ALL_STAFF])}
    sync = synced.set_up(sharepoint=graph.source)
    assert (who_reads(), synced.paths(widget)) == ({"finance/Documents/all.txt": ""}, set())
    [label] = sync["unmapped"]
    with pytest.raises(InvalidArgument, match="includes guests and widget visitors"):
        synced.apply(sharepoint=graph.source, subjects={label: "everyone"})
    synced.set_up(sharepoint=graph.source, subjects={label: "group:staff"})
    assert (who_reads(), synced.paths(widget)) == ({"finance/Documents/all.txt": "clerk engineer"}, set())


def test_an_upgrade_closes_what_was_mirrored_until_a_sync(stack, graph, synced, who_reads, folder):
    graph.drives["library"] = {name: File("Some words.", [CLERK]) for name in ("a.txt", "b.txt")}
    synced.set_up(sharepoint=graph.source)
    synced.client.add("wiki", folder({"own.txt": "Some words."}))
    as_released = {
        "wiki/finance/Documents/a.txt": ["everyone"],
        "wiki/finance/Documents/b.txt": ["everyone", "user:clerk@example.com"],
        "own.txt": ["everyone"],
    }
    for path, readers in as_released.items():
        request = RestrictDocumentRequest(collection="wiki", path=path, readers=readers)
        synced.client.documents.RestrictDocument(request)
    in_transaction(stack, "retrieval", close_sharepoint)
    synced.settled()
    assert who_reads() == {
        "finance/Documents/a.txt": "",
        "finance/Documents/b.txt": "",
        "own.txt": "clerk engineer guest",
    }
    graph.downloads.clear()
    synced.again()
    assert (who_reads()["finance/Documents/a.txt"], graph.downloads) == ("clerk", [])


@pytest.mark.parametrize("key", ["finance/Finance Members", f"{FINANCE}/finance members"])
def test_a_mapped_name_means_one_group_of_one_site(graph, synced, who_reads, key):
    namesakes = [
        granted(group={"id": "ff", "displayName": "Finance Members"}),
        granted(user={"id": "9", "displayName": "Finance Members"}),
    ]
    graph.drives = {
        "library": {"a.txt": File("Some words.", [MEMBERS]), "b.txt": File("Some words.", namesakes)},
        "legal": {"c.txt": File("Some words.", [MEMBERS])},
        "personal": {"d.txt": File("Some words.", [MEMBERS])},
    }
    only_finance = {"finance/Documents/a.txt": "clerk"}
    synced.set_up(sharepoint=graph.source, subjects={"Finance Members": "group:finance"})
    assert {path: readers for path, readers in who_reads().items() if readers} == only_finance
    both = graph.source | {"sites": [FINANCE, LEGAL]}
    sync = synced.set_up(sharepoint=both, subjects={key: "group:finance"})
    assert {path: readers for path, readers in who_reads().items() if readers} == only_finance
    assert "legal/Finance Members" in sync["unmapped"]


@pytest.mark.parametrize(
    ("subjects", "cause"),
    [
        ({"Finance Members": "group:finance"}, "is ambiguous, since each site has its own groups"),
        ({"finance/Members": "group:finance", f"{FINANCE}/members": "group:staff"}, "another entry"),
        ({"sales/Members": "group:finance"}, "no group of one of the connector's sites"),
    ],
)
def test_an_ambiguous_name_is_refused(graph, synced, who_reads, subjects, cause):
    with pytest.raises(InvalidArgument, match=cause):
        synced.apply(sharepoint=graph.source | {"sites": [FINANCE, LEGAL]}, subjects=subjects)


def test_an_ambiguous_name_that_was_stored_earlier_opens_nothing(stack, graph, synced, who_reads):
    graph.drives["legal"] = {"a.txt": File("Some words.", [MEMBERS])}
    source = graph.source | {"sites": [FINANCE, LEGAL]}
    synced.set_up(sharepoint=source, subjects={"legal/Finance Members": "group:finance"})
    assert who_reads() == {"legal/Documents/a.txt": "clerk"}
    released = json.dumps({"subjects": {"Finance Members": "group:finance"}})
    its_row = f"spec -> 'sharepoint' ->> 'graph_url' = '{graph.url}'"
    change = f"spec = CAST(spec AS jsonb) || '{released}'"
    sql(stack, "retrieval", f"UPDATE resources SET {change} WHERE {its_row} RETURNING id")
    assert "'Finance Members' is ambiguous" in synced.again()["error"]
    assert who_reads() == {"legal/Documents/a.txt": ""}


def test_a_confluence_user_cannot_take_the_name_of_a_mapped_group(confluence, synced, who_reads):
    confluence.users["557058:f5"] = ""
    confluence.display_names["557058:f5"] = "Auditors"
    confluence.groups["Auditors"] = []
    confluence.space_readers += ["557058:f5", "Auditors"]
    confluence.pages = {"1": Page("Private", readers=["557058:f5"]), "2": Page("Audit", readers=["Auditors"])}
    synced.set_up(confluence=confluence.source, subjects={"auditors": "group:finance"})
    assert who_reads() == {"HR/Private.html": "", "HR/Audit.html": "clerk"}


def test_a_link_that_prevents_download_opens_nothing(graph, synced, who_reads):
    def link(name, **options):
        link = {"scope": "users", "type": "view", **options}
        return {"id": name, "roles": ["read"], "link": link, "grantedToIdentitiesV2": [user(name)]}

    links = [link("clerk", preventsDownload=False), link("guest", preventsDownload=True)]
    graph.drives["library"] = {"a.txt": File("Some words.", links)}
    synced.set_up(sharepoint=graph.source)
    assert who_reads() == {"finance/Documents/a.txt": "clerk"}


@pytest.mark.parametrize("level", ["draft", "checkout"])
def test_readers_get_the_published_version_and_never_a_draft(graph, synced, level):
    history = [("published", "Apples"), ("published", "Bananas"), ("draft", "Secret"), ("draft", "Secret")]
    graph.drives["library"] = {
        "revised.txt": File("Secret", [CLERK], level=level, history=history),
        "new.txt": File("Secret", [CLERK], level=level),
        "plain.txt": File("Cherries", [CLERK], level="published"),
    }
    sync = synced.set_up(sharepoint=graph.source)
    assert synced.found("Secret Apples") == set()
    assert (changes(sync), len(synced.found("Bananas Cherries"))) == ((None, 2, 0, 0), 2)
    graph.drives["library"]["revised.txt"].level = "published"
    graph.drives["library"]["plain.txt"].level = level  # it was unpublished
    assert changes(synced.again()) == (None, 0, 1, 1)
    assert synced.found("Secret") == {"finance/Documents/revised.txt"}


def test_a_file_whose_published_version_cannot_be_found_out_is_closed(graph, synced, who_reads):
    file = graph.drives["library"]["a.txt"] = File("Some words.", [CLERK], level="published")
    synced.set_up(sharepoint=graph.source)
    file.level = "draft"
    graph.trouble["/versions"] = [400]
    assert (synced.again()["status"], who_reads()) == ("failed", {"finance/Documents/a.txt": ""})


def test_a_draft_that_is_saved_after_the_listing_is_not_taken(graph, synced):
    files = graph.drives["library"]

    class EditedMeanwhile(list):
        def __getitem__(self, page):  # its permissions are read between the listing and the download
            files["a.txt"] = File("Secret", [CLERK], level="draft", history=[("published", "Apples")])
            return [CLERK][page]

    files["a.txt"] = File("Apples", EditedMeanwhile(), level="published")
    sync = synced.set_up(sharepoint=graph.source)
    assert synced.found("Secret") == set()
    assert "a draft was saved" in sync["problems"][0]["message"]
    synced.again()
    assert synced.found("Apples") == {"finance/Documents/a.txt"}

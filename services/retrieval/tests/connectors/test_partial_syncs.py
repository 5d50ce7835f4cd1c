"""A sync that sees only a part of its source leaves nothing more open than the source does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.audit_pb2 import ListAuditEntriesRequest
from citewell.v1.documents_pb2 import RestrictDocumentRequest
from citewell_retrieval.connectors.coverage import Coverage, Fate
from tests.support.sources.syncing import Synced
from tests.support.sources.vendors import File, Page, granted, user
from tests.support.sources.website import page
from tests.support.storage import sql
from tests.support.waiting import eventually

OUTAGE = [503] * 5  # one more than a request is retried
STAFF = "clerk engineer"


@pytest.fixture
def synced(workspace):
    return Synced(workspace.admin, "wiki")


@pytest.fixture
def two_spaces(confluence, synced, who_reads):
    confluence.pages = {
        "1": Page("Home"),
        "2": Page("Plans", attachments={"plans.txt": "More words."}),
        "3": Page("Builds", space="ENG"),
    }
    synced.set_up(confluence=confluence.source | {"spaces": ["HR", "ENG"]})
    assert set(who_reads().values()) == {STAFF}
    return confluence


def age_readers(workspace, hours):
    named = f"SELECT id FROM workspaces WHERE name = '{workspace.name}'"
    [[workspace_id]] = sql(workspace.stack, "identity", named)
    theirs = f"workspace_id = '{workspace_id}'"
    older = f"readers_sync_time = readers_sync_time - interval '{hours} hours'"
    sql(workspace.stack, "retrieval", f"UPDATE documents SET {older} WHERE {theirs} RETURNING id")


def test_a_page_that_is_newly_hidden_goes_while_another_space_is_away(two_spaces, synced, who_reads):
    del two_spaces.pages["2"]  # a restriction hides a page from the connector's account too
    two_spaces.trouble["spaces/8/pages"] = list(OUTAGE)
    sync = synced.again()
    assert (sync["status"], sync["removed"]) == ("failed", 2)
    assert who_reads() == {"HR/Home.html": STAFF, "ENG/Builds.html": STAFF}


@pytest.mark.parametrize("refusal", [403, 404, "not listed"])
def test_a_space_that_is_withheld_is_closed_until_it_is_back(
    workspace, two_spaces, synced, who_reads, refusal
):
    if refusal == "not listed":
        del two_spaces.spaces["8"]
    else:
        two_spaces.trouble["spaces/8/pages"] = [refusal]
    sync = synced.again()
    assert [path for path, readers in who_reads().items() if not readers] == ["ENG/Builds.html"]
    assert (sync["closed"], sync["removed"]) == (1, 0)
    assert workspace.audited("connector.close")[0].details["documents"] == "1"
    two_spaces.spaces["8"] = "ENG"
    two_spaces.downloads.clear()
    synced.again()
    assert (set(who_reads().values()), two_spaces.downloads) == ({STAFF}, [])


def test_the_audit_log_names_no_document_that_a_sync_has_closed_or_removed(workspace, site, synced):
    synced.set_up(**site.source)
    auditor = workspace.stack.client(workspace.role_key("auditor"))

    def targets():
        entries = auditor.audit.ListAuditEntries(ListAuditEntriesRequest(page_size=500)).audit_entries
        return {entry.target for entry in entries}

    eventually(lambda: "wiki/wiki/docs/b" in targets())
    site.pages["/docs/b"] = (403, {})
    synced.again()
    eventually(lambda: "wiki/wiki/docs/b" not in targets())
    del site.pages["/docs/b"]
    synced.again()
    assert workspace.audited("document.delete")
    assert "wiki/wiki/docs/b" not in targets()


def test_attachments_that_cannot_be_listed_are_closed(two_spaces, synced, who_reads):
    two_spaces.pages["2"].readers = ["finance"]
    two_spaces.trouble["pages/2/attachments"] = list(OUTAGE)
    synced.again()
    readers = who_reads()
    assert (readers["HR/Plans.html"], readers["HR/Plans/plans.txt"]) == ("clerk", "")


def test_readers_that_cannot_be_confirmed_last_a_day(workspace, two_spaces, synced, who_reads):
    two_spaces.token = "another"
    age_readers(workspace, hours=23)
    assert "HTTP 401" in synced.again()["error"]
    assert set(who_reads().values()) == {STAFF}
    age_readers(workspace, hours=2)
    assert (synced.again()["closed"], set(who_reads().values())) == (4, {""})
    del two_spaces.token
    assert (synced.again()["closed"], set(who_reads().values())) == (0, {STAFF})


def test_readers_also_expire_while_the_owner_is_deactivated(workspace, confluence, synced, who_reads):
    clerk = workspace.stack.client(workspace.key_for(user="clerk@example.com"))
    Synced(workspace.user("leaver@example.com", role="builder"), "wiki").set_up(confluence=confluence.source)
    assert len(synced.paths(clerk)) == 3
    workspace.apply("User", name="leaver@example.com", disabled=True)
    age_readers(workspace, hours=25)
    assert (synced.again()["status"], synced.paths(clerk)) == ("failed", set())


def test_one_site_that_is_withheld_changes_nothing_for_the_others(graph, synced, who_reads):
    for drive in graph.drives.values():
        drive |= {name: File("Some words.", [granted(**user("clerk"))]) for name in ("a.txt", "b.txt")}
    sites = [*graph.source["sites"], "https://example.sharepoint.com/sites/legal"]
    synced.set_up(sharepoint=graph.source | {"sites": sites})
    del graph.drives["library"]["b.txt"]
    graph.trouble |= {"sites/legal": [403], "drives/personal/root/delta": list(OUTAGE)}
    synced.again()
    assert who_reads() == {
        "finance/Documents/a.txt": "clerk",
        "legal/Documents/a.txt": "",
        "legal/Documents/b.txt": "",
        "clerk@example.com/a.txt": "clerk",
        "clerk@example.com/b.txt": "clerk",
    }


@pytest.mark.parametrize(
    "reply", [(401, {}), (403, {}), (404, {}), (302, {"Location": "/login"})], ids=lambda reply: reply[0]
)
def test_a_web_page_that_is_no_longer_public_is_closed(workspace, site, synced, reply):
    member = workspace.user("member@example.com")
    synced.set_up(**site.source)
    site.pages |= {"/docs/b": reply, "/docs/deep": (503, {"Retry-After": "0"})}
    assert synced.again()["status"] == "failed"
    assert (synced.found("Bananas", member), synced.found("Bananas")) == (set(), {"docs/b"})
    assert synced.found("Apples", member) == {"docs/a"}


def test_a_web_page_is_reopened_only_to_those_who_had_it(workspace, site, synced):
    member, other = (workspace.user(f"{name}@example.com") for name in ("member", "other"))
    synced.set_up(**site.source)
    synced.client.documents.RestrictDocument(
        RestrictDocumentRequest(collection="wiki", path="wiki/docs/b", readers=["user:member@example.com"])
    )
    site.pages["/docs/"] = (403, {})
    assert (synced.again()["closed"], synced.paths(member)) == (4, set())
    site.pages["/docs/"] = page("Start", "a", "b")
    synced.again()
    assert synced.found("Apples Bananas", member) == {"docs/a", "docs/b"}
    assert synced.found("Apples Bananas", other) == {"docs/a"}


def test_what_is_newly_excluded_goes_while_the_source_is_away(site, synced):
    synced.set_up(**site.source)
    site.pages["/robots.txt"] = (503, {"Retry-After": "0"})
    synced.set_up(**site.source, exclude=["docs/b"])
    assert synced.paths() == {"docs", "docs/a", "docs/deep"}


paths = st.lists(st.sampled_from(["a", "A", "ab", "b"]), min_size=1, max_size=4).map("/".join)


@given(st.lists(st.tuples(paths, st.sampled_from(Fate)), max_size=8), paths)
def test_the_innermost_part_decides_whatever_the_order_of_reports(reports, path):
    coverage = Coverage()
    for part, fate in reports:
        coverage.report(part, fate)
    around = [
        (len(part), fate) for part, fate in reports if f"{path}/".lower().startswith(f"{part}/".lower())
    ]
    expected = max(around, default=(0, Fate.KEEP))[1]
    assert coverage.fate_of(path) == expected
    coverage.report_absent(path)
    assert coverage.fate_of(path) == (Fate.REMOVE if expected == Fate.REMOVE else Fate.CLOSE)

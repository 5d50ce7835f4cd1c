"""A document follows its item through renames and moves, and what was hidden in it stays hidden."""

from services.retrieval.tests.test_edits import GUIDE, File
from tests.support.sources import vendors
from tests.support.sources.stores import GitServer
from tests.support.sources.syncing import changes
from tests.support.sources.vendors import Page, granted, user

SECRET = "<p>The walrus earns 845.</p><h2>Leave</h2><p>Some words.</p>"


def document(synced, path):
    return File(synced.client, synced.name, f"{synced.name}/{path}")


def test_a_renamed_page_and_its_attachments_keep_their_edits(confluence, synced):
    confluence.pages = {"1": Page("Guide", body=SECRET, attachments={"guide.md": GUIDE})}
    synced.set_up(confluence=confluence.source)
    document(synced, "HR/Guide.html").hide("walrus")
    document(synced, "HR/Guide/guide.md").hide("walrus")

    confluence.pages["1"].title = "Staff guide"
    confluence.pages["1"].version = 2
    assert changes(synced.again()) == (None, 0, 2, 0)
    assert synced.found("leave") == {"HR/Staff guide.html", "HR/Staff guide/guide.md"}
    assert synced.found("walrus") == set()
    assert document(synced, "HR/Staff guide.html").warnings() == []
    assert changes(synced.again()) == (None, 0, 0, 0)


def test_pages_that_take_each_others_titles_keep_their_own_edits(confluence, synced):
    confluence.pages = {"1": Page("A", body=SECRET), "2": Page("B", body="<p>Soup.</p>")}
    synced.set_up(confluence=confluence.source)
    document(synced, "HR/A.html").hide("walrus")

    confluence.pages["1"].title, confluence.pages["2"].title = "B", "A"
    assert changes(synced.again()) == (None, 0, 2, 0)
    assert (synced.found("walrus"), synced.found("soup")) == (set(), {"HR/A.html"})

    del confluence.pages["2"]
    confluence.pages["1"].title = "A"
    confluence.pages["3"] = Page("B", body="<p>Tea.</p>")
    assert changes(synced.again()) == (None, 1, 1, 1)
    assert [synced.found(word) for word in ("walrus", "soup", "tea")] == [set(), set(), {"HR/B.html"}]


def test_a_moved_page_gets_the_readers_of_its_new_place(workspace, confluence, synced, who_reads):
    synced.client = workspace.admin
    confluence.pages = {"1": Page("Home"), "2": Page("Plans")}
    synced.set_up(confluence=confluence.source)
    confluence.pages = {"1": Page("Start"), "2": Page("Layoffs", readers=["finance"])}
    assert changes(synced.again()) == (None, 0, 2, 0)
    assert who_reads() == {"HR/Start.html": "clerk engineer", "HR/Layoffs.html": "clerk"}


def test_a_file_that_sharepoint_moves_and_changes_keeps_its_edits(graph, synced):
    readers = [granted(**user("clerk"))]
    graph.drives["library"] = {"guide.md": vendors.File(GUIDE, readers)}
    synced.set_up(sharepoint=graph.source)
    document(synced, "finance/Documents/guide.md").hide("walrus")

    moved = vendors.File(f"{GUIDE}\n# Tea\nAt four.", readers, version=2, first_path="guide.md")
    graph.drives["library"] = {"staff/handbook.md": moved}
    assert changes(synced.again()) == (None, 0, 1, 0)
    assert (synced.found("walrus"), synced.found("tea")) == (set(), {"finance/Documents/staff/handbook.md"})


def test_a_file_in_git_is_followed_by_its_content_or_its_name(synced, tmp_path):
    with GitServer(tmp_path) as repository:
        repository.commit({"guide.md": GUIDE})
        synced.set_up(git={"url": f"{repository.url}/.git", "token": repository.token})
        document(synced, "guide.md").hide("walrus")

        repository.commit({"guide.md": None, "staff.md": GUIDE})
        assert (changes(synced.again()), synced.found("walrus")) == ((None, 0, 1, 0), set())
        repository.commit({"staff.md": None, "hr/staff.md": f"{GUIDE}\n# Tea\nAt four."})
        assert (changes(synced.again()), synced.found("walrus")) == ((None, 0, 1, 0), set())

        repository.commit({"copy/staff.md": GUIDE})
        assert (changes(synced.again()), synced.found("walrus")) == ((None, 1, 0, 0), {"copy/staff.md"})

        repository.commit({"hr/staff.md": None, "other.md": f"{GUIDE}\n# Tea\nAt five."})
        [problem] = synced.again()["problems"]
        assert (problem["path"], "make those edits again" in problem["message"]) == ("hr/staff.md", True)

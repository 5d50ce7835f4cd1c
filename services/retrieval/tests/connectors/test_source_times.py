"""A connector's documents have the times that their source gives. Git and S3 are in test_stores.py."""

from tests.support.sources.syncing import changes
from tests.support.sources.vendors import File, granted, user


def test_confluence_gives_the_time_of_the_present_version(confluence, synced):
    confluence.pages["2"].version = 3
    synced.set_up(confluence=confluence.source)
    assert synced.modified() == {
        "HR/Home.html": "2020-01-01T09:00:00Z",
        "HR/Pay.html": "2020-01-03T09:00:00Z",
        "HR/Pay/pay.txt": "2020-01-09T09:00:00Z",
    }


def test_sharepoint_gives_the_time_of_the_published_version(graph, synced):
    readers = [granted(**user("clerk"))]
    graph.drives["personal"] = {
        "plain.txt": File("Some words.", readers, version=4),
        "drafted.txt": File("New words.", readers, level="draft", history=[("published", "Old words.")]),
    }
    synced.set_up(sharepoint=graph.source)
    assert synced.modified() == {
        "clerk@example.com/plain.txt": "2020-01-04T09:00:00Z",
        "clerk@example.com/drafted.txt": "2020-01-01T09:00:00Z",
    }


def test_a_page_has_its_last_modified_header_and_keeps_it_while_it_is_unchanged(site, synced):
    site.headers["Last-Modified"] = "Wed, 21 Oct 2015 07:28:00 GMT"
    synced.set_up(**site.source)
    assert changes(synced.again()) == (None, 0, 0, 0)
    assert set(synced.modified().values()) == {"2015-10-21T07:28:00Z"}

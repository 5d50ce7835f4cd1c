"""The crawler, and through it what holds for every connector."""

import gzip
import threading
import time
from itertools import pairwise

import pytest

from citewell.errors import InvalidArgument, NotFound, PermissionDenied
from citewell.v1.connectors_pb2 import Connector
from tests.support.sources.syncing import Synced, changes
from tests.support.sources.website import page
from tests.support.waiting import eventually

EVERY_PAGE = {"docs", "docs/a", "docs/b", "docs/deep"}


def test_a_crawl_stays_in_its_folder_and_honours_robots(site, synced):
    links = (
        "a#top",
        "moved",
        "/other",
        "private/x",
        "hidden",
        "notes.txt",
        "big.zip",
        "login",
        "gone",
        "mailto:a@b",
        "http://[",
    )
    site.pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /docs/priv*\n",
        "/docs/": page("Start", *links, "http://elsewhere.invalid/docs/"),
        "/docs/moved": (301, {"Location": "/docs/b"}),
        "/docs/hidden": page("Hidden", "behind", head='<meta name="ROBOTS" content="noindex, nofollow">'),
        "/docs/notes.txt": "Nectarines",
        "/docs/big.zip": "PK",
        "/docs/login": (401, {}),
        **dict.fromkeys(("/other", "/docs/private/x", "/docs/behind"), page("Never")),
    }
    assert changes(synced.set_up(**site.source)) == (None, 5, 0, 0)
    assert synced.paths() == EVERY_PAGE | {"docs/notes.txt"}
    assert not {"/other", "/docs/private/x", "/docs/behind"} & {path for path, _ in site.asked}
    [hit] = synced.client.search(synced.name, "Bananas", mode="keyword").hits
    assert hit.metadata["url"] == f"{site.url}/docs/b"


def test_a_sync_takes_only_what_changed_and_removes_what_is_gone(site, synced, folder):
    synced.set_up(**site.source)
    synced.client.add(synced.name, folder({"own.txt": "Added by hand."}))
    site.pages["/docs/deep"] = page("Damsons")
    del site.pages["/docs/b"]
    site.sent.clear()
    assert changes(synced.again()) == (None, 0, 1, 1)
    assert [path for path in site.sent if path != "/docs/"] == ["/docs/deep"]
    assert (synced.found("Damsons"), synced.found("Dates Bananas")) == ({"docs/deep"}, set())
    synced.client.delete(Connector, synced.name)
    assert synced.paths() == {"own.txt"}


@pytest.mark.parametrize(
    ("broken", "status"), [("/docs/a", 500), ("/docs/a", 403), ("/docs/", 404), ("/robots.txt", 503)]
)
def test_a_partial_listing_removes_nothing(site, synced, broken, status):
    synced.set_up(**site.source)
    del site.pages["/docs/b"]
    site.pages[broken] = (status, {"Retry-After": "0"})
    sync = synced.again()
    assert (sync["status"], f"HTTP {status}" in sync["error"], synced.paths()) == ("failed", True, EVERY_PAGE)


@pytest.mark.parametrize("broken", ["/docs/", "/docs/a"])
@pytest.mark.parametrize(("reply", "cause"), [((302, {"Location": "/login"}), "login"), (" ", "empty page")])
def test_a_login_or_an_empty_page_removes_nothing(site, synced, broken, reply, cause):
    synced.set_up(**site.source)
    site.pages |= {broken: reply, "/login": page("Sign in")}
    assert (cause in synced.again()["error"], synced.paths()) == (True, EVERY_PAGE)


@pytest.mark.parametrize("robots", ["all", "noindex"])
def test_a_start_may_always_redirect_but_not_newly_to_a_login(site, synced, robots):
    site.pages |= {
        "/": (302, {"Location": "/docs/"}),
        "/docs/b": page("Bananas", "login"),
        "/docs/login": page("Sign in", head=f'<meta name="robots" content="{robots}">'),
    }
    synced.set_up(website={"url": site.url}, include=["docs/*"])
    assert synced.again()["status"] == "succeeded"
    site.pages["/"] = (302, {"Location": "/docs/login"})
    assert ("login" in synced.again()["error"], "docs/deep" in synced.paths()) == (True, True)


def test_a_crawl_goes_through_pages_that_it_does_not_keep_and_replaces_no_upload(site, synced, folder):
    site.pages |= {
        "/docs/deep": page("Dates", "own.txt", "new.txt"),
        "/docs/own.txt": "Olives",
        "/docs/new.txt": "Nuts",
    }
    synced.client.add(synced.name, folder({f"{synced.name}/docs/own.txt": "Oranges"}))
    [problem] = synced.set_up(**site.source, include=["*.txt"])["problems"]
    assert (problem["path"], "didn't bring" in problem["message"]) == ("docs/own.txt", True)
    assert (synced.found("Oranges Nuts"), synced.found("Olives")) == ({"docs/own.txt", "docs/new.txt"}, set())


@pytest.mark.parametrize("reply", [(403, {}), (302, {"Location": "/login"}), " "])
@pytest.mark.parametrize(("include", "robots"), [(["*/deep"], "all"), ([], "noindex")])
def test_a_page_that_only_leads_to_others_removes_nothing_when_it_fails(site, synced, reply, include, robots):
    site.pages["/docs/a"] = page("Index", "deep", head=f'<meta name="robots" content="{robots}">')
    synced.set_up(**site.source, include=include)
    site.pages["/docs/a"] = reply
    assert [synced.again()["status"] for _ in range(2)] == ["failed"] * 2
    assert "docs/deep" in synced.paths()
    del site.pages["/docs/a"]
    assert (synced.again()["status"], "docs/deep" in synced.paths()) == ("succeeded", False)


def test_a_site_that_is_too_large_says_so(site, synced):
    sync = synced.set_up(website=site.source["website"] | {"max_pages": 2})
    assert ("raise max_pages" in sync["error"], len(synced.paths())) == (True, 2)


def test_a_sitemap_says_which_pages_there_are(site, synced):
    def sitemap(root, entry, *paths):
        entries = "".join(f"<{entry}><loc> {site.url}{path} </loc></{entry}>" for path in paths)
        return f'\n<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'

    site.pages["/sitemap.xml"] = sitemap("sitemapindex", "sitemap", "/one.xml.gz", "/sitemap.xml")
    site.pages["/one.xml.gz"] = gzip.compress(sitemap("urlset", "url", "/docs/a", "/docs/b").encode())
    assert changes(synced.set_up(website={"url": f"{site.url}/sitemap.xml"}, exclude=["*/B"])) == (
        None,
        1,
        0,
        0,
    )
    site.pages["/one.xml.gz"] = site.pages["/one.xml.gz"][:-30]
    assert ("is not a sitemap" in synced.again()["error"], synced.paths()) == (True, {"docs/a"})


def test_it_waits_as_long_as_the_site_asks(site, synced):
    """Each gap is measured on the server, from before a reply to after the next request. Load only adds."""
    apples, replies, ready = site.pages["/docs/a"], [(429, {"Retry-After": "1"}), site.pages["/docs/b"]], {}

    def slow_page():
        time.sleep(0.4)
        ready["/docs/a"] = time.monotonic()
        return apples

    site.pages |= {
        "/robots.txt": "User-agent: citewell\nCrawl-delay: 0.3\n",
        "/docs/a": slow_page,
        "/docs/b": lambda: replies.pop(0),
    }
    assert changes(synced.set_up(**site.source)) == (None, 4, 0, 0)
    gaps = [(a, b, then - ready.get(a, now)) for (a, now), (b, then) in pairwise(site.asked)]
    assert [(a, b) for a, b, gap in gaps if gap < 0.3] == []
    assert [gap >= 1 for a, b, gap in gaps if a == b == "/docs/b"] == [True]


def test_a_sync_goes_on_after_a_crash_and_fetches_nothing_twice(stack, site, synced):
    gate = threading.Event()
    site.pages |= {
        "/docs/a": (301, {"Location": "/docs/a/"}),
        "/docs/a/": page("Apples", "../deep"),
        "/docs/deep": lambda: gate.wait(60) and page("Dates"),
    }
    synced.apply(**site.source)
    eventually(lambda: synced.client.get(Connector, synced.name).last_sync.added == 3)
    stack.await_restart("retrieval", stack.kill("retrieval"))
    gate.set()
    assert (changes(synced.settled()), synced.paths()) == ((None, 4, 0, 0), EVERY_PAGE)
    assert [path for path, _ in site.asked].count("/docs/a/") == 1


def test_it_syncs_on_its_schedule_until_it_is_paused(site, synced):
    synced.set_up(**site.source, cron="@every 2s")
    site.pages["/docs/b"] = page("Blueberries")
    eventually(lambda: synced.found("Blueberries"))
    synced.set_up(**site.source, cron="@every 2s", paused=True)
    assert not synced.client.get(Connector, synced.name).HasField("next_time")


def test_the_command_says_what_changed_and_what_failed(stack, site, synced):
    synced.apply(**site.source, paused=True)
    assert "has 4 documents: 4 added" in stack.run("sync", synced.name).stdout
    site.pages |= {
        "/docs/b": page("Bananas", "scan.pdf"),
        "/docs/scan.pdf": (200, {"Content-Type": "application/pdf"}),
    }
    site.pages["/docs/a"] = (500, {"Retry-After": "0"})
    assert f"docs/a: {site.url}/docs/a gave HTTP 500" in stack.refusal("sync", synced.name)


def test_a_builder_reaches_only_what_is_allowed(account, name, synced):
    builder = Synced(account("builder").client, f"{name}-own")
    assert "not a public address" in builder.set_up(website={"url": "http://127.0.0.2:9/"})["error"]
    with pytest.raises(PermissionDenied, match="only an administrator"):
        builder.apply(git={"url": "https://example.com/a.git"})
    synced.apply(website={"url": "https://example.com/"}, paused=True)
    with pytest.raises(NotFound):
        builder.client.get(Connector, name)
    with pytest.raises(PermissionDenied, match="not an editor"):
        builder.client.apply(
            Connector(name=f"{name}-2", collection=name, website={"url": "https://example.com/"})
        )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "source"),
        ({"website": {"url": "example.com"}}, "must start with http"),
        ({"git": {"url": "file:///etc"}}, "must start with http"),
        ({"website": {"url": "https://example.com"}, "cron": "often"}, "cron is not valid"),
        (
            {"website": {"url": "https://example.com"}, "subjects": {"a": "group:nobody"}},
            "'nobody' was not found",
        ),
        ({"sharepoint": {"tenant_id": "t", "client_id": "c"}}, "sites and onedrives"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(synced, fields, cause):
    with pytest.raises((InvalidArgument, NotFound), match=cause):
        synced.apply(**fields, paused=True)

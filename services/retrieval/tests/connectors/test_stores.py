"""S3 on SeaweedFS, and Git through its own server."""

import secrets

import pytest
from obstore.store import S3Store

from citewell.errors import InvalidArgument
from citewell.v1.connectors_pb2 import Connector
from tests.support.daemons import Daemons
from tests.support.sources.stores import GitServer, s3_on_loopback
from tests.support.sources.syncing import changes


@pytest.fixture
def bucket(tmp_path):
    with Daemons(tmp_path) as daemons:
        url, login = s3_on_loopback(daemons, tmp_path)
        source = {"bucket": "files", "endpoint": url} | {name[4:].lower(): login[name] for name in login}
        yield S3Store(**source, client_options={"allow_http": True}), source


def test_a_bucket_is_mirrored(bucket, synced, account):
    store, source = bucket
    for number in range(1001):  # a listing's page has 1,000
        store.put(f"hr/a/{number}.bin", b"?")
    files = {
        "hr/leave.md": "Apples",
        "hr/z/pay ü.txt": "Bananas",
        "hr/z/bad.pdf": "No PDF",
        "hr/empty.txt": "",
        "it/x.txt": "No",
    }
    for path, text in files.items():
        store.put(path, text.encode())
    sync = synced.set_up(s3=source | {"prefix": "hr/"})
    assert (changes(sync), sync["skipped"]) == ((None, 3, 0, 0), 1002)
    assert ([each["path"] for each in sync["problems"]], synced.found("Bananas")) == (
        ["z/bad.pdf"],
        {"z/pay ü.txt"},
    )
    stored = store.head("hr/leave.md")["last_modified"]
    assert synced.modified()["leave.md"].startswith(f"{stored:%Y-%m-%dT%H:%M:%S}")
    store.put("hr/leave.md", b"Apricots")
    store.delete("hr/z/bad.pdf")
    assert (changes(synced.again()), synced.found("Apricots")) == ((None, 0, 1, 1), {"leave.md"})
    refused = synced.set_up(s3=source | {"prefix": "hr/", "secret_access_key": "wrong"})
    assert ("403" in refused["error"], synced.paths()) == (True, {"leave.md", "z/pay ü.txt"})
    member = account().client
    assert synced.paths(member) == set()
    synced.set_up(s3=source | {"prefix": "hr/"})
    assert synced.paths(member) == {"leave.md", "z/pay ü.txt"}


@pytest.fixture
def repository(tmp_path):
    with GitServer(tmp_path) as server:
        server.commit(
            {"README.md": "Apples", "docs/b ü.md": "Bananas", ".github/ci.yml": "no: 1", "logo.svg": "<svg/>"}
        )
        server.source = {"url": f"{server.url}/.git", "token": server.token}
        yield server


def test_a_repository_is_mirrored_and_only_new_files_are_sent(repository, synced, tmp_path):
    (tmp_path / "link.txt").symlink_to("/etc/hostname")
    # Much for Git to send, and little to embed.
    repository.commit({"noise.html": f"<p>Noise</p><!-- {secrets.token_hex(30_000)} -->"})
    assert changes(synced.set_up(git=repository.source)) == (None, 3, 0, 0)
    assert synced.paths() == {"README.md", "docs/b ü.md", "noise.html"}
    repository.commit({"README.md": "Apricots", "docs/b ü.md": None, "docs/c.md": "Cherries"})
    repository.bytes_sent = 0
    assert (changes(synced.again()), synced.found("Apricots")) == ((None, 1, 1, 1), {"README.md"})
    assert 0 < repository.bytes_sent < 10_000


def test_a_file_is_as_old_as_the_commit_that_last_changed_it(repository, synced):
    repository.commit({"docs/b ü.md": "Berries"}, time="2021-02-03T04:05:06Z")
    repository.commit({"c.md": "Cherries"}, time="2022-01-01T00:00:00Z")
    synced.set_up(git=repository.source)
    assert synced.modified() == {
        "README.md": "2020-01-01T09:00:00Z",
        "docs/b ü.md": "2021-02-03T04:05:06Z",
        "c.md": "2022-01-01T00:00:00Z",
    }


def test_a_branch_and_patterns_choose_the_files(repository, synced):
    repository.git("switch", "--create", "next")
    repository.commit({"docs/c.md": "Cherries"})
    repository.git("switch", "main")
    repository.git("config", "uploadpack.allowFilter", "false")
    synced.set_up(git=repository.source | {"branch": "next"}, include=["docs"], exclude=["*b ü*"])
    assert synced.paths() == {"docs/c.md"}
    sync = synced.set_up(git=repository.source | {"branch": "gone"})
    assert ("gone not found" in sync["error"], synced.paths()) == (True, {"docs/c.md"})


def test_the_token_is_kept_but_never_shown_or_sent_elsewhere(repository, synced):
    synced.set_up(git=repository.source)
    assert repository.token not in str(synced.client.get(Connector, synced.name))
    assert synced.set_up(git={"url": repository.source["url"]}, description="Changed.")["error"] is None
    with pytest.raises(InvalidArgument, match="not sent elsewhere"):
        synced.apply(git={"url": "https://example.com/a.git"}, paused=True)
    sync = synced.set_up(git=repository.source | {"token": "wrong"})
    assert ("git clone failed" in sync["error"], len(synced.paths())) == (True, 2)


@pytest.mark.parametrize(
    ("status", "token", "readable"), [(403, "a", 0), (404, "a", 0), (401, "", 0), (500, "a", 2)]
)
def test_a_repository_that_is_withheld_is_closed(repository, synced, account, status, token, readable):
    synced.set_up(git=repository.source)
    repository.respond = lambda request, _: request.start(status, {"WWW-Authenticate": "Basic"})
    synced.set_up(git=repository.source | {"token": token})
    assert (len(synced.paths(account().client)), len(synced.paths())) == (readable, 2)

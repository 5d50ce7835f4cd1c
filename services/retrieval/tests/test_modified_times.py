"""Documents keep their source's modified time and their front matter, and searches filter by both."""

import struct
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4
from zipfile import ZipInfo

import httpx2
import pytest
from pydantic import SecretStr

from citewell.errors import InvalidArgument
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import DOCUMENT_STATUS_READY, RetryDocumentRequest
from citewell.v1.passages_pb2 import Passage, UpdatePassageRequest
from citewell_retrieval.search.index_definition import definition
from citewell_retrieval.search.keyword import Entry, KeywordIndex
from citewell_retrieval.settings import RetrievalSettings
from tests.support.documents import set_modified, zipped
from tests.support.sources.website import Site, page
from tests.support.waiting import eventually

MAIL = "From: a@example.com\nSubject: Lunch\nDate: {}\n\nAt noon.\n"


def times_of(documents):
    return {each.path: each.modified_time.ToJsonString() for each in documents}


def found(client, collection, **options):
    return {hit.document for hit in client.search(collection, "parking", **options).hits}


def test_files_archives_mail_and_urls_bring_their_own_times(admin, name, folder):
    exact = ZipInfo("exact.md", (2001, 1, 1, 0, 0, 0))
    exact.extra = struct.pack("<HHBi", 0x5455, 5, 1, 1_000_000_000)
    message = "From a@example.com Mon Jan  1 00:00:00 2018\n" + MAIL
    root = folder(
        {
            "small.md": "Small.",
            "large.html": f"<p>Large.</p><!-- {'x' * 200_000} -->",
            "a.zip": zipped({exact: "Exact.", ZipInfo("local.md", (2019, 5, 6, 7, 8, 10)): "Local."}),
            "lunch.eml": MAIL.format("Mon, 04 Mar 2019 10:00:00 +0100"),
            "undated.eml": MAIL.format("soon"),
            "box.mbox": "\n".join(message.format(f"{day} Feb 2018 08:00:00 -0000") for day in (9, 2)),
        }
    )
    for file in root.iterdir():
        set_modified(file, "2021-06-01T12:00Z")
    with Site() as site:
        site.pages["/terms"] = page("Terms")
        site.headers["Last-Modified"] = "Wed, 21 Oct 2015 07:28:00 GMT"
        *files, fetched = admin.add(name, root, f"{site.url}/terms")
    assert fetched.modified_time.ToJsonString() == "2015-10-21T07:28:00Z"
    assert times_of(files) == {
        **dict.fromkeys(["small.md", "large.html", "undated.eml"], "2021-06-01T12:00:00Z"),
        "a.zip/exact.md": "2001-09-09T01:46:40Z",
        "a.zip/local.md": f"{datetime(2019, 5, 6, 7, 8, 10).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "lunch.eml": "2019-03-04T09:00:00Z",
        "box.mbox": "2018-02-09T08:00:00Z",
    }
    assert times_of(admin.add(name, root / "lunch.eml")) == {"lunch.eml": "2019-03-04T09:00:00Z"}


def test_without_a_plausible_time_content_is_as_old_as_its_first_upload(admin, http, name):
    admin.apply(Collection(name=name))

    def upload(path, content="Text.", **fields):
        url = f"/api/v1/collections/{name}/documents"
        time = http.post(url, params={"path": path, **fields}, content=content).json()["modified_time"]
        eventually(lambda: http.get(f"{url}/{path}").json()["status"] == "ready")
        return datetime.fromisoformat(time)

    start = datetime.now(UTC)
    given = upload("a.md", modified_time="2020-02-03T04:05:06+01:00")
    assert given == upload("a.md") == datetime(2020, 2, 3, 3, 5, 6, tzinfo=UTC)
    retried = admin.documents.RetryDocument(RetryDocumentRequest(collection=name, path="a.md"))
    assert retried.modified_time.ToDatetime(UTC) == given
    assert start <= upload("a.md", "Other text.")
    for placeholder in ("1970-01-01", "2999-01-01"):
        assert start <= upload(f"{placeholder}.md", modified_time=placeholder) <= datetime.now(UTC)


def test_a_new_time_alone_embeds_nothing_and_filters_follow_at_once(
    stack, admin, name, folder, remote, embedding_server
):
    admin.apply(Collection(name=name, embedder=remote()))
    root = folder({"a.md": "Parking is free."})
    set_modified(root / "a.md", "2020-01-01T00:00Z")
    admin.add(name, root)
    calls = len(embedding_server.requests)
    set_modified(root / "a.md", "2023-04-05T06:07:08Z")
    [document] = admin.add(name, root)
    assert (document.status, times_of([document])) == (
        DOCUMENT_STATUS_READY,
        {"a.md": "2023-04-05T06:07:08Z"},
    )
    search = admin.search(name, "parking", mode="keyword", modified_after="2023-01-01")
    assert ([hit.modified_time for hit in search.hits], search.degraded) == ([document.modified_time], False)
    assert found(admin, name, mode="keyword", modified_before="2023-01-01") == set()

    count = f"{stack.setting('retrieval', 'opensearch_url')}/citewell-passages/_count"
    query = {"query": {"term": {"modified_time": "2023-04-05T06:07:08Z"}}}
    eventually(lambda: httpx2.post(count, json=query, trust_env=False).json()["count"])
    assert len(embedding_server.requests) == calls


def test_a_version_that_fails_leaves_the_searched_one_its_time(admin, name, folder):
    for content, time in (("Parking is free.", "2020-01-01T00:00Z"), (" ", "2022-01-01T00:00Z")):
        root = folder({"a.md": content})
        set_modified(root / "a.md", time)
        [document] = admin.add(name, root)
    assert document.error
    assert admin.search(name, "parking").hits[0].modified_time.ToDatetime().year == 2020


def test_front_matter_is_metadata_unless_the_uploader_gives_the_key(admin, name, folder):
    def add(front_matter, **metadata):
        [document] = admin.add(
            name, folder({"a.md": f"---\n{front_matter}\n---\nParking."}), metadata=metadata
        )
        return dict(document.metadata)

    fields = (
        "title: Cars\nowner: Facilities\ntags: [cars, site]\nreview: {due: 2030-01-31}\nempty:\npassword: x"
    )
    stated = {"owner": "Facilities", "tags": "cars, site", "review.due": "2030-01-31"}
    assert add(fields, year="2026") == stated | {"year": "2026"}
    assert add(fields, owner="Legal") == stated | {"owner": "Legal"}
    assert add(fields, year="2027") == stated | {"year": "2027"}
    assert found(admin, name, mode="keyword", metadata={"owner": "Facilities", "year": "2027"}) == {"a.md"}
    assert add("status: draft") == {"status": "draft", "year": "2027"}


def test_front_matter_may_have_stray_spaces_and_blank_lines(admin, name, folder):
    [document] = admin.add(name, folder({"a.md": "\n--- \nowner: Legal \npassword: x \n--- \nParking."}))
    assert dict(document.metadata) == {"owner": "Legal"}
    assert admin.search(name, "parking").hits[0].text == "Parking."


def test_front_matter_does_not_repeat_a_hidden_passage(admin, name, folder):
    def add(more_fields=""):
        fields = (
            f"status: final\nabout: Free parking for staff\nsummary: The gate opens with 7391\n{more_fields}"
        )
        text = "# Parking\n\nFree for staff.\n\n# Gate\n\nThe final code is 7391."
        [document] = admin.add(
            name, folder({"a.md": f"---\n{fields}---\n{text}"}), metadata={"site": "north"}
        )
        return document

    assert "summary" in add().metadata
    [gate] = [hit for hit in admin.search(name, "code").hits if "7391" in hit.text]
    hidden = Passage(id=gate.passage_id, disabled=True)
    admin.passages.UpdatePassage(
        UpdatePassageRequest(collection=name, passage=hidden, update_mask={"paths": ["disabled"]})
    )
    kept = {"status": "final", "about": "Free parking for staff", "site": "north"}
    assert [hit.metadata for hit in admin.search(name, "parking").hits] == [kept]
    assert add("pin: 7391\n").metadata == kept


def test_metadata_that_no_address_can_hold_is_refused_with_the_cause(admin, name, folder):
    metadata = {f"note{number}": "x" * 2000 for number in range(40)}
    [document] = admin.add(name, folder({"a.md": "Parking."}), metadata=metadata)
    assert "metadata" in document.error
    assert "64 kB" in document.error


@pytest.mark.parametrize("mode", ["keyword", "vector"])
def test_every_filter_must_hold(admin, name, folder, mode):
    days = {"hr/old.md": "2020-01-01", "hr/new.md": "2022-01-01", "it/new.md": "2022-01-01"}
    root = folder({path: f"Parking in {path}." for path in days})
    for path, day in days.items():
        set_modified(root / path, f"{day}T00:00Z")
    admin.add(name, root, metadata={"site": "north"})
    new_year = datetime(2022, 1, 1, tzinfo=UTC)
    for options, expected in [
        ({"modified_after": date(2022, 1, 1)}, {"hr/new.md", "it/new.md"}),
        ({"modified_before": "2022-01-01"}, {"hr/old.md"}),
        ({"modified_after": new_year + timedelta(microseconds=1)}, set()),
        ({"modified_before": new_year + timedelta(microseconds=1)}, set(days)),
        ({"paths": ["hr"], "filters": [{"paths": ["*new.md"]}]}, {"hr/new.md"}),
        (
            {"modified_after": "2019-01-01", "filters": [{"modified_after": "2021-01-01", "paths": ["hr"]}]},
            {"hr/new.md"},
        ),
        ({"metadata": {"site": "south"}, "filters": [{"metadata": {"site": "north"}}]}, set()),
    ]:
        search = admin.search(name, "parking", mode=mode, **options)
        assert {hit.document for hit in search.hits} == expected, options
        assert search.filter_matches_nothing == (not expected)
    assert not admin.search(name, "zebra", mode="keyword", paths=["hr"]).filter_matches_nothing
    with pytest.raises(InvalidArgument, match="modified_after must be a date"):
        admin.search(name, "parking", modified_after="2022-13-01")


def test_a_filter_tells_nothing_about_documents_that_the_caller_may_not_read(admin, account, name, folder):
    admin.apply(Collection(name=name, readers=["everyone"]))
    admin.add(name, folder({"board/pay.md": "Parking."}), readers=[account().subject])
    assert account().client.search(name, "parking", paths=["board"]).filter_matches_nothing


async def test_the_index_of_an_earlier_release_gets_the_new_fields_and_keeps_its_entries(stack, name):
    url = stack.setting("retrieval", "opensearch_url")
    earlier = definition(shards=1)
    fields = {
        key: value for key, value in earlier["mappings"]["properties"].items() if key != "modified_time"
    }
    earlier["mappings"] = {"dynamic": "strict", "_source": {"enabled": False}, "properties": fields}

    async def on_missing():
        raise AssertionError("the index was taken for lost")

    settings = RetrievalSettings.model_construct(opensearch_url=SecretStr(url), opensearch_index=name)
    entry = Entry("new", uuid4(), uuid4(), [], "a.md", {}, datetime.now(UTC), "en", "Parking.", "Parking.")
    with httpx2.Client(base_url=url, timeout=60, trust_env=False) as opensearch:
        opensearch.put(name, json=earlier).raise_for_status()
        try:
            opensearch.put(f"{name}/_doc/old", json={"id": "old"}).raise_for_status()
            await (index := KeywordIndex(settings, on_missing)).add([entry])
            await index.close()
            dated = {"query": {"exists": {"field": "modified_time"}}}
            counts = [opensearch.post(f"{name}/_count", json=query).json()["count"] for query in ({}, dated)]
            assert counts == [2, 1]
        finally:
            opensearch.delete(name)

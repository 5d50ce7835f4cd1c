"""Documents after they are added: URLs, metadata, retries and edits."""

from zipfile import ZipInfo

import pytest
from google.protobuf.field_mask_pb2 import FieldMask

from citewell.errors import InvalidArgument, NotFound, PermissionDenied
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import GetDocumentTextRequest
from citewell.v1.passages_pb2 import ListPassagesRequest, Passage, UpdatePassageRequest
from tests.support.documents import pdf, zipped
from tests.support.http_server import LoopbackServer


class Site(LoopbackServer):
    def __init__(self, pages, host="127.0.0.1"):
        super().__init__(host)
        self.pages, self.visits = pages, 0

    def respond(self, request, body):
        self.visits += 1
        status, headers, content = self.pages.get(request.path, (404, {}, b""))
        request.start(status, headers)
        request.wfile.write(content)


def passages_of(client, collection, path):
    return client.passages.ListPassages(ListPassagesRequest(collection=collection, path=path)).passages


def edit(client, collection, passage, **fields):
    mask = FieldMask(paths=list(fields))
    return client.passages.UpdatePassage(
        UpdatePassageRequest(
            collection=collection, passage=Passage(id=passage.id, **fields), update_mask=mask
        )
    )


def texts(client, collection, query, **options):
    return [hit.text for hit in client.search(collection, query, **options).hits]


def test_urls_are_fetched_through_the_guard_and_read_by_their_type(admin, name):
    with Site({}, "127.0.0.2") as private:
        pages = {
            "/wiki/v1.2?lang=en": (
                200,
                {"Content-Type": "text/html"},
                b"<title>Zoo</title><p>The walrus sleeps.",
            ),
            "/get": (200, {"Content-Type": "application/pdf"}, pdf("The otter eats.")),
            "/away": (302, {"Location": private.url}, b""),
            "/huge": (200, {"Content-Length": str(2**30)}, b""),
            "/song": (200, {"Content-Type": "audio/mpeg"}, b"ID3"),
        }
        with Site(pages) as site:
            page, file, *failures = admin.add(name, *(site.url + path for path in [*pages, "/gone"]))
    assert (page.path, page.title) == (f"127.0.0.1:{site.server_port}/wiki/v1.2?lang=en", "Zoo")
    assert admin.search(name, "otter").hits[0].metadata == file.metadata == {"url": f"{site.url}/get"}
    for failure, cause in zip(
        failures, ["not a public address", "limit of 200 MB", "audio/mpeg", "HTTP 404"], strict=True
    ):
        assert cause in failure.error
    assert private.visits == 0


def test_the_cli_adds_an_archive_filters_and_deletes(stack, name, folder):
    root = folder(
        {
            "all.zip": zipped(
                {"hr/a.txt": "Walrus pay.", ZipInfo("it/b.txt", (2020, 2, 3, 4, 5, 6)): "Walrus wifi."}
            )
        }
    )
    stack.run("add", name, root / "all.zip", "--metadata", "year=20=30")
    hits = stack.json("search", name, "walrus", "--path", "hr/", "--metadata", "year=20=30", "--explain")[
        "hits"
    ]
    assert [(hit["document"], len(hit["explanation"])) for hit in hits] == [("hr/a.txt", 2)]
    stack.run("documents", "delete", name, "hr/a.txt")
    assert [line.split() for line in stack.run("documents", "list", name).stdout.splitlines()[1:]] == [
        ["it/b.txt", "ready", "100%", "1", "2020-02-03", "04:05"]
    ]


def test_a_failed_document_says_why_and_can_be_retried(stack, admin, name, folder, remote, embedding_server):
    admin.apply(Collection(name=name, embedder=remote()))
    embedding_server.refusal = 401
    assert "HTTP 401" in admin.add(name, folder({"a.txt": "The walrus sleeps."}))[0].error
    assert len(embedding_server.requests) == 1
    embedding_server.refusal = None
    assert [each["status"] for each in stack.json("documents", "retry", name)["documents"]] == ["ready"]
    assert texts(admin, name, "walrus", mode="vector") == ["The walrus sleeps."]


def test_a_passage_is_edited_and_switched_off_in_both_indexes(admin, name, folder):
    root = folder({"a.md": "# One\nThe walrus sleeps.\n# Two\nTaxes are due."})
    admin.add(name, root)
    first, second = passages_of(admin, name, "a.md")
    assert edit(admin, name, first, text="The bicycle is red.").edited
    assert texts(admin, name, "walrus", mode="keyword") == []
    assert texts(admin, name, "bike", mode="vector")[0] == "The bicycle is red."

    admin.add(name, root, metadata={"year": "2030"})
    assert texts(admin, name, "bicycle", mode="keyword", metadata={"year": "2030"}) == ["The bicycle is red."]
    edit(admin, name, first, disabled=True)
    assert texts(admin, name, "bicycle") == [second.text]
    edit(admin, name, first, disabled=False)
    assert texts(admin, name, "bike", mode="vector")[0] == "The bicycle is red."
    with pytest.raises(InvalidArgument, match="text is blank"):
        edit(admin, name, first, text=" ")


def test_passages_and_text_are_only_for_those_who_may(admin, account, group, folder):
    editor, reader = account(), account(groups=[group])
    admin.apply(Collection(name=group, readers=["everyone"], editors=[editor.subject]))
    root = folder({"a.txt": "Salary list."})
    admin.add(group, root)
    admin.add(group, root, readers=[f"group:{group}"])
    [passage] = passages_of(reader.client, group, "a.txt")
    with pytest.raises(PermissionDenied):
        edit(reader.client, group, passage, disabled=True)
    assert texts(editor.client, group, "salary") == []
    for attempt in (
        lambda: edit(editor.client, group, passage, disabled=True),
        lambda: passages_of(editor.client, group, "a.txt"),
        lambda: editor.client.documents.GetDocumentText(
            GetDocumentTextRequest(collection=group, path="a.txt")
        ),
    ):
        with pytest.raises(NotFound):
            attempt()


def test_a_failed_upload_with_more_readers_does_not_open_the_old_version(admin, account, group, folder):
    admin.apply(Collection(name=group, readers=["everyone"]))
    admin.add(group, folder({"a.pdf": pdf("Salary list.")}), readers=[f"group:{group}"])
    admin.add(group, folder({"a.pdf": "broken"}), readers=["everyone"])
    assert texts(account().client, group, "salary") == []


def test_the_metadata_of_a_failed_upload_does_not_describe_the_old_version(admin, name, folder):
    def found(year):
        return [
            texts(admin, name, "pay", mode=mode, metadata={"year": year}) for mode in ("keyword", "vector")
        ]

    admin.add(name, folder({"a.pdf": pdf("Pay is 100.")}), metadata={"year": "2030"})
    [failed] = admin.add(name, folder({"a.pdf": "broken"}), metadata={"year": "2031"})
    assert failed.metadata == {"year": "2031"}
    assert (found("2030"), found("2031")) == ([["Pay is 100."]] * 2, [[], []])
    admin.add(name, folder({"a.pdf": pdf("Pay is 200.")}))
    assert (found("2030"), found("2031")) == ([[], []], [["Pay is 200."]] * 2)


def test_the_secrets_in_a_url_are_used_and_not_shown(admin, name):
    paths = [f"/get?id=7&access_token=hush{each}&X-Amz-Signature=hush" for each in (1, 2)]
    with Site(dict.fromkeys(paths, (200, {"Content-Type": "text/plain"}, b"The walrus sleeps."))) as site:
        added = admin.add(name, *(site.url + path for path in paths))
    hits = admin.search(name, "walrus").hits
    assert len({hit.document for hit in hits if "/get?id=7&access_token=~" in hit.document}) == 2
    assert "hush" not in str(added) + str(hits)


def test_questions_and_answers_import_from_csv(admin, name, folder):
    admin.add(
        name,
        folder(
            {
                "faq.csv": "Our FAQ\nTopic; Question; ANSWER\nIT;How do I print?;Use the kiosk.\n"
                "HR;When is payday?;The 25th."
            }
        ),
    )
    assert [(each.text, each.questions) for each in passages_of(admin, name, "faq.csv")] == [
        ("## Our FAQ\n\nHow do I print?\nUse the kiosk.\nTopic: IT", ["How do I print?"]),
        ("When is payday?\nThe 25th.\nTopic: HR", ["When is payday?"]),
    ]
    assert (
        admin.search(name, "When is payday?", mode="vector", explain=True).hits[0].explanation[0].score > 0.98
    )

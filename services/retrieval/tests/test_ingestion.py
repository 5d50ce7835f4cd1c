from concurrent.futures import ThreadPoolExecutor

import pytest

from citewell.errors import InvalidArgument, NotFound, OutOfRange
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import (
    DOCUMENT_STATUS_FAILED,
    DOCUMENT_STATUS_READY,
    DeleteDocumentRequest,
    ListDocumentsRequest,
    UploadDocumentRequest,
)
from tests.support.documents import pdf, word
from tests.support.waiting import eventually

GERMAN = "Die Größe der Bücher für die Prüfung wird im März geändert. Schöne Grüße aus Köln."
FRENCH = "Le café coûte très cher à Noël, mais l’été est agréable."
CHINESE = "员工每年可以享受二十八天带薪年假。请提前两周向经理提出申请，病假需要医生开具证明。"


def texts(client, collection, query):
    return [hit.text for hit in client.search(collection, query, mode="keyword").hits]


def test_each_format_keeps_its_title_headings_and_pages(admin, name, folder):
    files = {
        "notes.TXT": "The walrus sleeps.",
        "deep/guide.md": "---\ntitle: >\n  The Guide\n---\n# Care\n## *Food*\n"
        "The otter eats.\n```\n# not a heading\n```\nLobster.",
        "page.html": "<title>The Page</title><nav>walrus</nav><h1>Birds</h1>"
        "<p>The <b>heron</b> wades.<script>otter()</script>",
        "report.pdf": pdf("Nothing here.", "", "The badger digs."),
        "memo.docx": word("# Memo", "Hello.", "# Costs", "The ferret costs 5 * 3 (net)!"),
    }
    assert {document.status for document in admin.add(name, folder(files))} == {DOCUMENT_STATUS_READY}

    def place(word):
        [hit] = admin.search(name, word, mode="keyword").hits
        return hit.document, hit.title, hit.headings, hit.page

    assert place("walrus") == ("notes.TXT", "notes", [], 0)
    assert place("otter") == place("lobster") == ("deep/guide.md", "The Guide", ["Care", "Food"], 0)
    assert place("heron") == ("page.html", "The Page", ["Birds"], 0)
    assert place("badger") == ("report.pdf", "report", [], 3)
    assert place("ferret") == ("memo.docx", "Memo", ["Costs"], 0)
    assert "The ferret costs 5 * 3 (net)!" in texts(admin, name, "ferret")[0]


@pytest.mark.parametrize(
    ("path", "content", "query", "expected"),
    [
        ("a.txt", CHINESE.encode("gbk"), "年假", CHINESE),
        ("a.txt", GERMAN.encode("utf-16"), "Prüfung", GERMAN),
        ("a.txt", "Ask Nago 👩‍🔧 ✅ first.".encode(), "Nago", "Ask Nago 👩‍🔧 ✅ first."),
        ("a.md", GERMAN.encode("utf-8-sig"), "Prüfung", GERMAN),
        ("a.html", f"<p>{FRENCH}".encode("cp1252"), "café", FRENCH),
        (
            "a.txt",
            b"The first sentence stays.\0The second one stays too.",
            "second",
            "The first sentence stays. The second one stays too.",
        ),
        ("a.txt", "Hotels: 150 € a night.".encode("cp1252"), "hotels", "Hotels: 150 € a night."),
        ("a.html", b"<p>25<sup>1</sup> days", "days", "25^1 days"),
        ("a.pdf", pdf("Printing is restricted.", password=""), "printing", "Printing is restricted."),
    ],
    ids=["gbk", "utf-16", "emoji", "bom", "cp1252", "nul", "euro", "footnote", "restricted pdf"],
)
def test_files_as_people_save_them_are_read(admin, name, folder, path, content, query, expected):
    admin.add(name, folder({path: content}))
    assert texts(admin, name, query) == [expected]


def test_a_bad_file_says_why_and_does_not_stop_the_others(admin, name, folder):
    bad = {
        "broken.pdf": (b"%PDF-1.7 and then nothing", "damaged, or not a PDF"),
        "broken.docx": (b"not a zip", "damaged, or not a Word"),
        "locked.pdf": (pdf("Secret.", password="hush"), "needs a password"),
        "blank.pdf": (pdf(""), "has no text"),
        "blank.md": (b" \n\n", "has no text"),
        "empty.txt": (b"", "is empty"),
        "noise.txt": (bytes(range(256)) * 9, "not text"),
        "song.mp3": (b"ID3", ".mp3 files can't be read"),
    }
    root = folder({"good.txt": "The walrus sleeps."} | {path: content for path, (content, _) in bad.items()})
    documents = {document.path: document for document in admin.add(name, root)}
    for path, (_, cause) in bad.items():
        assert documents[path].status == DOCUMENT_STATUS_FAILED
        assert cause in documents[path].error
    assert texts(admin, name, "walrus") == ["The walrus sleeps."]


def test_in_batches_that_overlap_only_the_files_at_fault_fail(admin, name, folder, remote, embedding_server):
    good = {f"{number}.txt": f"Walrus number {number}." for number in range(190)}
    bad = {f"{number}a.txt": "A narwhal." for number in (1, 55, 150)} | {
        f"{number}b.pdf": "%PDF-" for number in range(30)
    }
    embedding_server.refused_word = "narwhal"
    admin.apply(Collection(name=name, embedder=remote()))
    added = admin.add(name, folder(good | bad))
    assert {each.path for each in added if each.status == DOCUMENT_STATUS_FAILED} == set(bad)
    for mode in ("keyword", "vector"):
        hits = admin.search(name, "walrus", limit=200, mode=mode).hits
        assert sorted((hit.document, hit.text) for hit in hits) == sorted(good.items())


def test_an_unchanged_file_does_nothing_and_a_changed_one_replaces(admin, name, folder):
    unchanged = folder({"a.txt": "The walrus sleeps."})
    first = admin.add(name, unchanged)
    assert admin.add(name, unchanged) == first
    admin.add(name, folder({"a.txt": "The walrus wakes."}))
    assert [hit.text for hit in admin.search(name, "walrus").hits] == ["The walrus wakes."]


def test_a_broken_replacement_leaves_the_old_version_searchable(admin, name, folder):
    admin.add(name, folder({"a.pdf": pdf("The walrus sleeps.")}))
    admin.add(name, folder({"a.pdf": b"broken"}))
    failed = admin.documents.ListDocuments(
        ListDocumentsRequest(collection=name, status=DOCUMENT_STATUS_FAILED)
    )
    assert [document.path for document in failed.documents] == ["a.pdf"]
    assert texts(admin, name, "walrus") == ["The walrus sleeps."]


def test_deleting_removes_passages_and_stored_files(stack, admin, name, folder):
    def stored_copies():
        return sum(
            path.is_file() and name.encode() in path.read_bytes()
            for path in (stack.home / "blobs").rglob("*")
        )

    admin.add(name, folder({"odd dir/50% #1?.txt": f"walrus {name}", "b.txt": f"otter {name}"}))
    assert stored_copies() == 4  # each file, and the text read from it
    admin.documents.DeleteDocument(DeleteDocumentRequest(collection=name, path="odd dir/50% #1?.txt"))
    assert [hit.document for hit in admin.search(name, "walrus").hits] == ["b.txt"]
    admin.delete("collection", name)
    with pytest.raises(NotFound):
        admin.search(name, "otter")
    eventually(lambda: stored_copies() == 0)


@pytest.mark.parametrize("path", ["", "../a.txt", "/a.txt", "a\n.txt"])
def test_a_bad_path_is_refused(admin, handbook, path):
    with pytest.raises(InvalidArgument, match="path"):
        admin.documents.UploadDocument(
            [UploadDocumentRequest(collection=handbook, path=path, content=b"text")]
        )


def test_a_refusal_keeps_its_cause_while_the_file_is_still_on_its_way(admin, handbook):
    def upload(number):
        piece = UploadDocumentRequest(collection=handbook, path="../a.txt", content=b"text")
        with pytest.raises(InvalidArgument, match="path"):
            admin.documents.UploadDocument([piece] * (1 + number % 20))

    with ThreadPoolExecutor(8) as clients:
        list(clients.map(upload, range(3000)))


def test_a_file_over_the_limit_is_refused(admin, handbook):
    pieces = (
        UploadDocumentRequest(collection=handbook, path="a.txt", content=b"a" * 2**20) for _ in range(201)
    )
    with pytest.raises(OutOfRange, match="limit of 200 MB"):
        admin.documents.UploadDocument(pieces)

import pytest

from citewell.errors import InvalidArgument, NotFound, PermissionDenied
from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import GetDocumentRequest, ListDocumentsRequest

MODES = ["hybrid", "keyword", "vector"]


def found(client, collection, query="salary", **options):
    return sorted(hit.document for hit in client.search(collection, query, **options).hits)


def test_vector_search_finds_meaning_that_keyword_search_misses(admin, handbook):
    query = "someone pinched my computer"
    assert admin.search(handbook, query, mode="keyword").hits == []
    for mode in ("vector", "hybrid"):
        assert admin.search(handbook, query, mode=mode).hits[0].headings[-1] == "Lost devices"


def test_keyword_search_stems(admin, handbook):
    assert found(admin, handbook, "receipts", mode="keyword") == ["expenses.md"]


def test_hybrid_search_puts_an_exact_identifier_first(admin, name, folder):
    admin.add(
        name, folder({f"{index}.txt": f"Pump KLM-{4100 + index} was inspected." for index in range(50)})
    )
    for query in ("KLM-4137", "4137"):
        hits = admin.search(name, query, limit=5).hits
        assert (hits[0].document, len(hits)) == ("37.txt", 5)


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (" ", {}, "query is required"),
        ("a" * 4001, {}, "at most 4000"),
        ("a", {"limit": 0}, "limit must be"),
        ("a", {"mode": "magic"}, "mode must be one of"),
    ],
    ids=["blank", "long", "limit", "mode"],
)
def test_a_bad_search_is_refused(admin, handbook, query, options, message):
    with pytest.raises(InvalidArgument, match=message):
        admin.search(handbook, query, **options)


@pytest.mark.parametrize(
    "query",
    ['vacation AND (title:* OR "', "vacation'; DROP TABLE passages; --", "vacation " + "天地玄黄" * 990],
    ids=["operators", "sql", "long"],
)
def test_a_query_stays_text(admin, handbook, query):
    assert "time-off.md" in found(admin, handbook, query, mode="keyword")


def test_readers_narrow_a_document_in_every_mode(admin, account, group, folder):
    insider, colleague = account(groups=[group]), account()
    admin.apply(Collection(name=group, readers=["everyone"]))
    admin.add(group, folder({"open.txt": "Salary day is the 25th."}))
    admin.add(group, folder({"closed.txt": "Salary list."}), readers=[f"group:{group}"])
    admin.add(group, folder({"closed.txt": "Salary list, corrected."}))
    for mode in MODES:
        assert found(insider.client, group, mode=mode) == ["closed.txt", "open.txt"]
        assert found(colleague.client, group, mode=mode) == ["open.txt"]
    listed = colleague.client.documents.ListDocuments(ListDocumentsRequest(collection=group))
    assert [document.path for document in listed.documents] == ["open.txt"]
    with pytest.raises(NotFound):
        colleague.client.documents.GetDocument(GetDocumentRequest(collection=group, path="closed.txt"))


def test_taking_a_reader_away_holds_from_the_next_search(admin, outsider, account, name, folder):
    reader = account()
    admin.apply(Collection(name=name, readers=[reader.subject]))
    admin.add(name, folder({"a.txt": "Salary list."}))
    assert found(reader.client, name) == ["a.txt"]
    admin.apply(Collection(name=name))
    for client in (reader.client, outsider):
        with pytest.raises(NotFound, match=f"collection '{name}' was not found"):
            found(client, name)


def test_an_admin_manages_a_private_collection_but_does_not_read_it(admin, account, name, folder):
    account().client.add(name, folder({"a.txt": "Salary list."}))
    with pytest.raises(PermissionDenied, match="not a reader"):
        found(admin, name)
    admin.delete("collection", name)


def test_only_editors_add_and_they_cannot_replace_what_they_may_not_read(admin, account, group, folder):
    editor, reader = account(), account()
    admin.apply(Collection(name=group, readers=["everyone"], editors=[editor.subject]))
    admin.add(group, folder({"closed.txt": "Salary list."}), readers=[f"group:{group}"])
    assert "not an editor" in reader.client.add(group, folder({"new.txt": "Text."}))[0].error
    replaced, added = editor.client.add(group, folder({"closed.txt": "Text.", "new.txt": "Text."}))
    assert ("may not read" in replaced.error, added.error) == (True, "")


def test_a_new_version_by_a_colleague_keeps_its_owner_among_its_readers(account, group, folder):
    owner, editor = account(), account(groups=[group])
    owner.client.apply(Collection(name=group, editors=[editor.subject]))
    owner.client.add(group, folder({"a.txt": "Salary list."}), readers=[f"group:{group}"])
    editor.client.add(group, folder({"a.txt": "Salary list, corrected."}))
    assert found(owner.client, group) == ["a.txt"]

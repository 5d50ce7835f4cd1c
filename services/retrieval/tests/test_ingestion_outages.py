"""Documents wait out a passing failure, and say so. One that can't be ingested fails alone."""

import pytest
from sqlalchemy import text

from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import DOCUMENT_STATUS_FAILED, DOCUMENT_STATUS_READY
from tests.released.readings import stored_blob
from tests.support.documents import picture
from tests.support.ingesting import finished, listed, scanned_report, upload, upload_notes, waits_in
from tests.support.model_server import Refuses, Says
from tests.support.storage import in_transaction, sql
from tests.support.waiting import eventually


@pytest.fixture
def collection(admin, name, folder, remote):
    admin.apply(Collection(name=name, embedder=remote()))
    admin.add(name, folder({"first.txt": "The embedder is in use."}))
    return name


def change(stack, document, assignment):
    sql(stack, "retrieval", f"UPDATE documents SET {assignment} WHERE id = '{document.id}' RETURNING 1")


def errors_in(admin, collection):
    return {each.path: each.error for each in finished(admin, collection) if each.error}


@pytest.mark.parametrize("status", [503, 429])
def test_documents_wait_for_an_embedder_that_is_away(stack, admin, name, remote, embedding_server, status):
    admin.apply(Collection(name=name, embedder=remote()))
    embedding_server.refusal = status
    embedding_server.retry_after = None
    upload_notes(admin, name, 60)
    eventually(lambda: len(embedding_server.requests) > 4)
    assert waits_in(admin, name) == {"embedder"}
    shown = stack.run("documents", "get", name, "Walrus-59.txt").stdout
    assert "waiting for the embedder" in shown
    assert f"HTTP {status}" in shown

    embedding_server.refusal = None
    assert [each.status for each in finished(admin, name)] == [DOCUMENT_STATUS_READY] * 60
    assert waits_in(admin, name) == {None}
    assert len(admin.search(name, "walrus", mode="vector", limit=100).hits) == 60


def test_waiting_honours_retry_after_and_holds_no_slot(admin, name, folder, remote, embedding_server):
    waiting = [f"{name}-{number}" for number in range(5)]
    admin.apply(*(Collection(name=each, embedder=remote()) for each in waiting))
    embedding_server.refusal = 429
    embedding_server.retry_after = 600
    for each in waiting:
        upload_notes(admin, each, 1)
        eventually(lambda each=each: waits_in(admin, each) == {"embedder"})
        upload_notes(admin, each, 1, word="Otter")

    assert admin.add(name, folder({"a.txt": "The heron wades."}))[0].status == DOCUMENT_STATUS_READY
    assert len(embedding_server.requests) == len(waiting)
    for each in waiting:
        admin.delete("collection", each)


def test_a_rate_limit_undoes_none_of_a_documents_vectors(admin, collection, embedding_server):
    embedding_server.requests.clear()
    embedding_server.refusal = 429
    embedding_server.retry_after = 2
    embedding_server.allowance = 2
    answers = "\n".join(["q,a", *(f",word{number}" for number in range(100))])
    upload(admin, collection, "a.csv", answers.encode())
    eventually(lambda: "embedder" in waits_in(admin, collection))
    embedding_server.refusal = None

    assert errors_in(admin, collection) == {}
    for word in ("word0", "word63", "word99"):
        assert admin.search(collection, word, mode="vector").hits[0].text == word
    texts = [each for request in embedding_server.requests for each in request["input"]]
    assert sum(each.endswith("\nword0") for each in texts) == 1


def test_after_a_quarter_of_an_hour_documents_fail_with_the_cause(stack, admin, collection, embedding_server):
    embedding_server.refusal = 503
    upload_notes(admin, collection, 2)
    eventually(lambda: "embedder" in waits_in(admin, collection))
    old, recent = listed(admin, collection, query="Walrus")
    change(stack, old, "update_time = now() - interval '15 minutes'")
    since_long = "UPDATE backoffs SET start_time = now() - interval '15 minutes' RETURNING 1"

    def has_failed():
        sql(stack, "retrieval", since_long)
        return listed(admin, collection, status=DOCUMENT_STATUS_FAILED)

    [failed] = eventually(has_failed)
    assert (failed.path, "answered HTTP 503" in failed.error) == (old.path, True)
    assert listed(admin, collection, query=recent.path)[0].waiting_cause
    admin.delete("collection", collection)


def test_a_text_that_breaks_the_embedder_waits_and_fails_alone(stack, admin, collection, embedding_server):
    embedding_server.refused_word = "number 3"
    embedding_server.status_for_word = 500
    embedding_server.retry_after = None
    upload_notes(admin, collection, 6)
    eventually(lambda: len(listed(admin, collection, status=DOCUMENT_STATUS_READY)) == 6)
    [stuck] = listed(admin, collection, query="Walrus-3")
    eventually(lambda: "embedder" in waits_in(admin, collection))

    def has_failed():
        change(stack, stuck, "waited_seconds = 900, retry_time = NULL")
        return listed(admin, collection, status=DOCUMENT_STATUS_FAILED)

    [failed] = eventually(has_failed, 60)
    assert (failed.path, "answered HTTP 500" in failed.error) == (stuck.path, True)


def test_a_picture_waits_for_its_caption_while_text_files_pass(admin, agent, model, folder):
    admin.apply(Collection(name=agent, caption_model=agent))
    model.script(Refuses(503))
    upload(admin, agent, "photo.png", picture(colour="red"))
    eventually(lambda: waits_in(admin, agent) == {"chat_model"})
    assert admin.add(agent, folder({"a.txt": "The walrus sleeps."}))[0].status == DOCUMENT_STATUS_READY
    model.script(Says(["A fire engine."]))

    assert [each.warnings for each in finished(admin, agent)] == [[], []]
    assert admin.search(agent, "engine", mode="keyword").hits[0].document == "photo.png"


def test_a_chat_model_is_given_up_on_once_for_all_turns(stack, admin, agent, model, remote, embedding_server):
    admin.apply(Collection(name=agent, question_model=agent, embedder=remote()))
    model.script(Refuses(503))
    document = upload(admin, agent, "a.txt", b"The walrus sleeps.")
    eventually(lambda: waits_in(admin, agent) == {"chat_model"})
    embedding_server.refusal = 429
    embedding_server.retry_after = 1
    long_wait = f"""
        UPDATE documents SET waited_seconds = 900
        WHERE id = '{document.id}' AND claim IS NULL AND NOT has_checkpoint RETURNING 1
    """
    eventually(lambda: sql(stack, "retrieval", long_wait))
    eventually(lambda: waits_in(admin, agent) == {"embedder"})
    embedding_server.refusal = None

    [added] = finished(admin, agent, 30)
    assert added.status == DOCUMENT_STATUS_READY
    assert "questions are missing" in added.warnings[0]


def test_progress_does_not_go_back_when_a_file_is_read_again(stack, admin, agent, model):
    admin.apply(Collection(name=agent, question_model=agent))
    model.script(Refuses(503))
    document = upload(admin, agent, "a.pdf", scanned_report("walrus", 3, lines=12))
    eventually(lambda: waits_in(admin, agent) == {"chat_model"}, 60)
    half_embedded = (
        f"UPDATE documents SET progress = 0.5 WHERE id = '{document.id}' AND claim IS NULL RETURNING 1"
    )
    eventually(lambda: sql(stack, "retrieval", half_embedded))
    call_count = len(model.calls)
    eventually(lambda: len(model.calls) > call_count, 60)
    assert listed(admin, agent)[0].progress == 0.5
    admin.delete("collection", agent)


def test_documents_wait_for_opensearch(stack, admin, collection):
    with stack.frozen("opensearch"):
        upload_notes(admin, collection, 2)
        eventually(lambda: "keyword_index" in waits_in(admin, collection), 60)
    assert errors_in(admin, collection) == {}
    assert len(admin.search(collection, "walrus", mode="keyword").hits) == 2


def test_an_unexpected_error_in_storing_fails_only_its_document(stack, admin, collection):
    def alter(clause):
        statement = text(f"ALTER TABLE documents {clause}")
        in_transaction(stack, "retrieval", lambda connection: connection.execute(statement))

    alter("ADD CONSTRAINT odd CHECK (path <> 'Odd-1.txt' OR status <> 'ready') NOT VALID")
    try:
        upload_notes(admin, collection, 3, word="Odd")
        errors = errors_in(admin, collection)
    finally:
        alter("DROP CONSTRAINT odd")
    assert errors == {"Odd-1.txt": "reading it failed unexpectedly (IntegrityError)"}


def test_a_file_that_keeps_crashing_the_service_fails_alone(stack, admin, collection, embedding_server):
    embedding_server.refusal = 503
    embedding_server.retry_after = 2
    upload_notes(admin, collection, 3)
    eventually(lambda: "embedder" in waits_in(admin, collection))
    change(stack, listed(admin, collection, query="Walrus-1")[0], "interruptions = 6")
    embedding_server.refusal = None
    assert errors_in(admin, collection) == {
        "Walrus-1.txt": "the service stopped 6 times while it was being read"
    }


def test_a_document_that_cannot_be_embedded_again_holds_up_no_other(stack, admin, name, folder, remote):
    admin.apply(Collection(name=name, embedder=remote("old")))
    _, photo = admin.add(name, folder({"a.txt": "The walrus sleeps.", "b.png": picture(colour="red")}))
    stored_blob(stack, photo, "picture").unlink()
    admin.apply(Collection(name=name, embedder=remote("new", dimensions=96, takes_images=True)))
    eventually(lambda: not admin.get(Collection, name).backlog)

    [warned] = [each for each in listed(admin, name) if "could not be indexed" in str(each.warnings)]
    assert warned.path == "b.png"
    assert [hit.document for hit in admin.search(name, "walrus", mode="vector").hits] == ["a.txt"]

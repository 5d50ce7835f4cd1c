"""Scans don't hold up small files, and no collection or workspace holds up another."""

import asyncio
import time

import pytest
from temporalio.service import RPCError

from citewell.v1.collections_pb2 import Collection
from citewell.v1.documents_pb2 import (
    DOCUMENT_STATUS_PENDING,
    DOCUMENT_STATUS_READY,
    DeleteDocumentRequest,
    GetDocumentTextRequest,
)
from citewell.v1.models_pb2 import PROVIDER_OPENAI, PURPOSE_EMBEDDING, Model
from citewell_retrieval.ingestion.turns import TURN_SECONDS
from citewell_retrieval.models.embedding import embed_passages
from citewell_retrieval.models.spaces import BUILT_IN
from tests.support.ingesting import (
    finished,
    listed,
    scanned_report,
    tesseracts_in,
    upload,
    upload_notes,
    waits_in,
)
from tests.support.reading import text_of
from tests.support.storage import sql
from tests.support.temporal import with_temporal, with_workflow
from tests.support.waiting import eventually

SLOTS = 4  # by default


def checkpoints_in(stack):
    return {path for path in (stack.home / "blobs/retrieval").glob("*/checkpoints/*/*") if path.is_file()}


def id_of(stack, collection):
    query = f"SELECT id FROM resources WHERE kind = 'Collection' AND name = '{collection}'"
    return sql(stack, "retrieval", query)[0][0]


def has_a_turn(stack, collection):
    try:
        described = with_workflow(stack, f"ingest-{id_of(stack, collection)}", lambda each: each.describe())
    except RPCError:
        return False
    return bool(described.raw_description.pending_activities)


def test_small_files_pass_scans_and_removing_the_scans_stops_their_work(stack, admin, outsider, name, folder):
    admin.apply(Collection(name=name))
    report = scanned_report("walrus", 20)
    for path in ("a.pdf", "b.pdf", "c.pdf"):
        upload(admin, name, path, report)
    eventually(lambda: len(tesseracts_in(stack)) == 2)
    assert "waiting for the queue for scans" in stack.run("documents", "list", name).stdout

    for client in (admin, outsider):
        [note] = client.add(name, folder({"note.txt": "The otter eats."}))
        assert note.status == DOCUMENT_STATUS_READY
    pending = listed(admin, name, status=DOCUMENT_STATUS_PENDING)
    assert [each.path for each in pending] == ["a.pdf", "b.pdf", "c.pdf"]

    # A suspended Tesseract would never end by itself.
    stuck = eventually(lambda: tesseracts_in(stack))[0]
    stuck.suspend()
    for path in ("a.pdf", "b.pdf"):
        admin.documents.DeleteDocument(DeleteDocumentRequest(collection=name, path=path))
    upload(admin, name, "c.pdf", b"A broken replacement.")
    finished(admin, name)
    eventually(lambda: not tesseracts_in(stack) and not stuck.is_running(), 10)
    eventually(lambda: not sql(stack, "retrieval", "SELECT 1 FROM discarded WHERE due_time < now()"))
    assert not tesseracts_in(stack)


@pytest.mark.usefixtures("picture_programs")
def test_a_crash_in_a_scan_loses_only_the_pages_of_one_turn(stack, admin, name):
    admin.apply(Collection(name=name))
    report = scanned_report("walrus", 3, lines=12)
    other_checkpoints = checkpoints_in(stack)
    upload(admin, name, "a.pdf", report)
    [first_page] = eventually(lambda: tesseracts_in(stack))
    first_page.suspend()
    time.sleep(TURN_SECONDS)  # so that the turn ends with this page
    first_page.resume()
    eventually(lambda: checkpoints_in(stack) - other_checkpoints)
    eventually(lambda: tesseracts_in(stack))[0].suspend()

    stack.await_restart("retrieval", stack.kill("retrieval"))
    pages_read = set()

    def is_ready():
        pages_read.update(process.pid for process in tesseracts_in(stack))
        return listed(admin, name)[0].status == DOCUMENT_STATUS_READY

    eventually(is_ready, 90)
    assert len(pages_read) in (1, 2)
    stored = admin.documents.GetDocumentText(GetDocumentTextRequest(collection=name, path="a.pdf"))
    assert stored.text == text_of("pdf", report)
    assert all(f"on sheet {number} ate" in stored.text for number in (1, 2, 3))
    eventually(lambda: checkpoints_in(stack) <= other_checkpoints)


def notes_embedded_after(server, word):
    texts = [text for request in server.requests for text in request["input"]]
    place = next(place for place, text in enumerate(texts) if word in text)
    return len(texts[place + 1 :])


def test_an_import_takes_turns_with_another_collection(stack, admin, name, folder, remote, embedding_server):
    other = f"{name}-other"
    admin.apply(Collection(name=name, embedder=remote()), Collection(name=other, embedder=remote()))
    admin.add(other, folder({"first.txt": "The embedder is in use."}))
    embedding_server.hold()
    upload_notes(admin, name, 700)
    eventually(embedding_server.is_holding)
    assert waits_in(admin, name) == {None, "turn"}
    upload_notes(admin, other, 1, word="Otter")
    eventually(lambda: has_a_turn(stack, other))
    embedding_server.release()

    assert {each.status for each in finished(admin, name)} == {DOCUMENT_STATUS_READY}
    assert notes_embedded_after(embedding_server, "Otter") >= 150


def test_the_built_in_embedder_lets_a_note_pass_a_book():
    async def is_note_first():
        await embed_passages(BUILT_IN, ["The embedder is loaded."])
        book = asyncio.create_task(embed_passages(BUILT_IN, ["The walrus sleeps. " * 20] * 256))
        note = asyncio.create_task(embed_passages(BUILT_IN, ["The otter eats. " * 20] * 8))
        done, _ = await asyncio.wait([book, note], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(book, note)
        return done == {note}

    assert asyncio.run(is_note_first())


def test_large_files_are_finished_in_order_and_also_take_turns(stack, admin, name, remote, embedding_server):
    admin.apply(Collection(name=name, embedder=remote()))
    embedding_server.refusal = 429
    embedding_server.retry_after = 600
    upload_notes(admin, name, 10)
    eventually(lambda: waits_in(admin, name) == {"embedder"})
    embedding_server.refusal = None
    # The older an upload is, the more recently it has had a turn.
    seconds = "substring(path FROM '[0-9]')::int * interval '1 second'"
    make_large = f"""
        WITH ended AS (DELETE FROM backoffs WHERE collection_id = '{id_of(stack, name)}' RETURNING *)
        UPDATE documents
        SET is_slow = true, update_time = now() - interval '1 min' + {seconds}, retry_time = now() - {seconds}
        WHERE collection_id = (SELECT collection_id FROM ended) RETURNING 1
    """
    sql(stack, "retrieval", make_large)

    finished(admin, name)
    for oldest_or_longest_waiting in ("number 0", "number 9"):
        assert notes_embedded_after(embedding_server, oldest_or_longest_waiting) >= 5


def test_a_workspace_gets_no_more_turns_for_having_many_collections(
    stack, admin, outsider, name, folder, remote, embedding_server
):
    url = f"{embedding_server.url}/v1"
    embedder = Model(name=name, provider=PROVIDER_OPENAI, purpose=PURPOSE_EMBEDDING, model="64", base_url=url)
    outsider.apply(embedder, Collection(name=name, embedder=name))
    many = [f"{name}-{number}" for number in range(5 * SLOTS)]
    admin.apply(embedder, *(Collection(name=each, embedder=name) for each in many))
    for client, collection in ((outsider, name), (admin, many[0])):
        client.add(collection, folder({"first.txt": "The embedder is in use."}))
    embedding_server.hold()
    for collection in many:
        upload_notes(admin, collection, 1)
    eventually(lambda: embedding_server.held == SLOTS and has_a_turn(stack, many[-1]))
    upload_notes(outsider, name, 1, word="Otter")
    eventually(lambda: has_a_turn(stack, name))
    embedding_server.release()

    for collection in many:
        finished(admin, collection)
    assert notes_embedded_after(embedding_server, "Otter") >= SLOTS


def test_the_workflows_of_the_first_release_are_taken_over(stack, admin, name):
    busy, idle = name, f"{name}-idle"
    admin.apply(Collection(name=busy), Collection(name=idle))

    def start_as_released(collection):
        key = str(id_of(stack, collection))
        options = {"id": f"ingest-{key}", "task_queue": "retrieval"}
        return with_temporal(stack, lambda each: each.start_workflow("IngestCollection", key, **options))

    def status_of(handle):
        async def describe(temporal):
            return await temporal.get_workflow_handle(handle.id, run_id=handle.result_run_id).describe()

        return with_temporal(stack, describe).status.name

    handles = [start_as_released(busy), start_as_released(idle)]
    upload_notes(admin, busy, 1)
    assert [each.status for each in finished(admin, busy)] == [DOCUMENT_STATUS_READY]
    stack.await_restart("retrieval", stack.kill("retrieval"))
    eventually(lambda: [status_of(handle) for handle in handles] == ["TERMINATED"] * 2)

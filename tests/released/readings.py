"""Puts documents into a running Citewell as 0.1.0 stored them.

`0.1.0/readings` holds some files, and beside each one the title, text and passages that 0.1.0's reader made.
"""

import json
from pathlib import Path
from uuid import uuid4

from google.protobuf.json_format import ParseDict
from sqlalchemy import insert, text

from citewell.v1.collections_pb2 import Collection
from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.tables import passages
from tests.support.storage import in_transaction, sql
from tests.support.waiting import eventually

FILES = Path(__file__).parent / "0.1.0/readings"


def make_old(stack, document):
    """Give a document 0.1.0's reading, and return its passages. It is not read again before `release`."""
    reading = json.loads((FILES / f"{document.path}.json").read_text())
    old = [ParseDict(each, Passage(id=str(uuid4()))) for each in reading["passages"]]
    stored_blob(stack, document, "text").write_text(reading["text"])

    def store(connection):
        [(workspace,)] = connection.execute(
            text("""
                UPDATE documents SET reader_version = 1, keywords_stale = true, vectors_stale = true
                WHERE id = :id RETURNING workspace_id
            """),
            {"id": document.id},
        )
        connection.execute(passages.delete().where(passages.c.document_id == document.id))
        place = {"workspace_id": workspace, "document_id": document.id}
        rows = [{**place, "id": each.id, "position": at, "passage": each} for at, each in enumerate(old)]
        connection.execute(insert(passages), rows)

    in_transaction(stack, "retrieval", store)
    return old


def make_refused(stack, document):
    """Leave a document as one that 0.1.0 could not read."""
    sql(stack, "retrieval", f"DELETE FROM passages WHERE document_id = '{document.id}' RETURNING id")
    statement = f"""
        UPDATE documents SET status = 'failed', error = 'it has no text', live_revision = NULL,
            passage_count = 0, reader_version = 1, tried_reader_version = 1
        WHERE id = '{document.id}' RETURNING id
    """
    sql(stack, "retrieval", statement)


def release(stack, *documents):
    """Leave the documents as the migration leaves those of 0.1.0."""
    ids = ", ".join(f"'{each.id}'" for each in documents)
    statement = f"UPDATE documents SET reader_version = 1, tried_reader_version = 1 WHERE id IN ({ids})"
    sql(stack, "retrieval", f"{statement} RETURNING id")


def await_rereads(admin, collection):
    eventually(lambda: not ((now := admin.get(Collection, collection)).reread_backlog or now.backlog), 90)


def stored_blob(stack, document, part):
    [(revision,)] = sql(stack, "retrieval", f"SELECT live_revision FROM documents WHERE id = '{document.id}'")
    [path] = (stack.home / "blobs/retrieval").glob(f"*/documents/{revision}.{part}")
    return path

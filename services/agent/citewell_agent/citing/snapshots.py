"""Keeps each source that a model was shown, so that citations hold after what it came from has changed."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from sqlalchemy import func
from sqlalchemy.dialects.postgresql import insert

from citewell.source_hashes import hash_of
from citewell.v1.search_pb2 import Hit
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell_agent.citing.metadata import bounded_metadata
from citewell_agent.tables import snapshots
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import scoped
from citewell_common.internal.v1.retrieval_pb2 import FilterDocumentsRequest
from citewell_common.rpc.stubs import RetrievalStub

_KEEP = insert(snapshots).on_conflict_do_nothing()
_KEEP_AFRESH = insert(snapshots).on_conflict_do_update(
    constraint=snapshots.primary_key, set_={"use_time": func.now()}
)


def as_sources(hits: Iterable[Hit], newest: Sequence[Hit] = ()) -> list[Source]:
    """Return sources with no numbers yet. `newest` has a hit of each of the documents that changed last."""
    recency_ranks = {hit.document_id: rank for rank, hit in enumerate(newest, 1)}
    sources = [
        Source(
            kind=SOURCE_KIND_PASSAGE,
            origins=[hit.document_id],
            document=hit.document,
            title=hit.title,
            page=hit.page if hit.HasField("page") else None,
            text=hit.text,
            collection=hit.collection,
            headings=hit.headings,
            position=hit.position,
            modified_time=hit.modified_time if hit.HasField("modified_time") else None,
            metadata=bounded_metadata(hit.metadata),
            recency_rank=recency_ranks.get(hit.document_id),
        )
        for hit in hits
    ]
    for source in sources:
        source.source_hash = hash_of(source)
    return sources


class Snapshots:
    def __init__(self, database: Database, retrieval: RetrievalStub) -> None:
        self._database = database
        self._retrieval = retrieval

    async def keep(self, caller: Caller, sources: Sequence[Source]) -> None:
        """All of one kind. A passage lasts as long as its document, and the others as long as runs do."""
        are_results = any(source.kind != SOURCE_KIND_PASSAGE for source in sources)
        rows = [
            {
                "workspace_id": caller.workspace,
                "sha256": sha256,
                "origins": [UUID(origin) for origin in source.origins if origin != str(caller.id)],
                "owner_id": caller.id if list(source.origins) == [str(caller.id)] else None,
                "attachment_id": source.attachment_id or None,
                "is_result": are_results,
                "source": _unnumbered(source),
            }
            for sha256, source in sorted(
                {each.source_hash: each for each in sources}.items()
            )  # one lock order
        ]
        if rows:
            await self._database.execute(_KEEP_AFRESH if are_results else _KEEP, rows)

    async def open(self, caller: Caller, hashes: Iterable[str]) -> dict[str, Source]:
        """Those that are the caller's own, or all of whose origins they may read now."""
        rows = await self._database.all(scoped(snapshots, caller).where(snapshots.c.sha256.in_(hashes)))
        readable = {str(caller.id)}
        if origins := {str(origin) for row in rows for origin in row.origins}:
            request = FilterDocumentsRequest(document_ids=origins)
            readable.update(
                (await self._retrieval.FilterDocuments(request, metadata=caller.credentials)).document_ids
            )
        return {row.sha256: row.source for row in rows if readable.issuperset(row.source.origins)}


def _unnumbered(source: Source) -> Source:
    copy = Source()
    copy.CopyFrom(source)
    copy.number = 0
    return copy

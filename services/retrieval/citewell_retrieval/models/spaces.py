"""A space is the vectors of one embedder. It has its own table, and a document is in one at a time."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from uuid import UUID, uuid5

from async_lru import alru_cache
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import Column, MetaData, Table, Text, Uuid, select, text
from sqlalchemy.dialects.postgresql import insert

from citewell.codec import to_json
from citewell.errors import NotFound
from citewell.v1.models_pb2 import PROVIDER_ONNX, Model
from citewell_common.auth.tokens import REUSE_SECONDS
from citewell_common.database.connection import Database, Row
from citewell_common.identity import Identity
from citewell_common.models.failures import ModelFailure
from citewell_common.onnx_files import BUILT_IN_EMBEDDER
from citewell_common.resources.changes import only
from citewell_retrieval.models.embedding import Vectors, embed_passages
from citewell_retrieval.models.local.settings import with_own_settings
from citewell_retrieval.tables import spaces

BUILT_IN = Model(name="built-in", provider=PROVIDER_ONNX, model=BUILT_IN_EMBEDDER, languages=["en"])

_INDEXED_DIMENSIONS = 4000  # the most that HNSW takes. A longer vector is indexed by its start.
_MAX_DIMENSIONS = 16_000  # the most that pgvector stores
# A change to any of these makes a new space.
_DEFINING = [
    *("name", "provider", "model", "base_url", "pooling", "max_input_tokens"),
    *("query_prefix", "document_prefix", "takes_images", "languages", "region", "project"),
]
_CONNECTING = ["api_key", "access_key_id", "headers", "api_version", "timeout_seconds"]


@dataclass(frozen=True)
class Space:
    id: UUID
    workspace_id: UUID
    model: Model = field(compare=False)  # the id follows from it
    dimensions: int

    @cached_property
    def table(self) -> Table:
        ids = (Column(name, Uuid) for name in ("passage_id", "document_id"))
        return Table(
            f"vectors_{self.id.hex}",
            MetaData(),
            *ids,
            Column("language", Text),
            Column("embedding", HALFVEC()),
        )

    def indexed(self, vector: str) -> str:
        """SQL for the part of a vector that the index has."""
        if self.dimensions <= _INDEXED_DIMENSIONS:
            return vector
        return f"CAST(subvector({vector}, 1, {_INDEXED_DIMENSIONS}) AS halfvec({_INDEXED_DIMENSIONS}))"

    def checked(self, vectors: Vectors) -> Vectors:
        if vectors.shape[1] != self.dimensions:
            cause = f"now gives {vectors.shape[1]} dimensions, not {self.dimensions}; add it under a new name"
            raise ModelFailure(self.model, cause, retryable=False)
        return vectors


class Spaces:
    def __init__(self, database: Database, identity: Identity) -> None:
        self._database = database
        self._identity = identity
        self.get = alru_cache(maxsize=1024)(self._load)
        self.recent_model = alru_cache(maxsize=1024, ttl=REUSE_SECONDS)(identity.named_model)

    async def wanted_id(self, workspace: UUID, embedder: str | None) -> UUID | None:
        """Of the space that a collection's documents belong in; nothing if its embedder has been deleted."""
        try:
            model = await self._embedder(workspace, embedder)
        except NotFound:
            return None
        # Where its settings aren't at hand, the id is one that no document has, and `wanted` is then called.
        with suppress(ModelFailure):
            model = await with_own_settings(model, download=False)
        return _space_id(workspace, model)

    async def wanted(self, collection: Row) -> tuple[Space, Model]:
        """That space, which is made if need be, and its embedder with its key."""
        named = await self._embedder(collection.workspace_id, collection.spec.get("embedder"))
        model = await with_own_settings(named)
        space_id = _space_id(collection.workspace_id, model)
        if not await self._database.first(select(spaces.c.id).where(spaces.c.id == space_id)):
            dimensions = (await embed_passages(model, ["How long is a vector?"])).shape[1]
            await self._create(Space(space_id, collection.workspace_id, only(model, _DEFINING), dimensions))
        return await self.get(space_id), model

    async def of_workspace(self, workspace: UUID) -> list[Space]:
        rows = await self._database.all(select(spaces.c.id).where(spaces.c.workspace_id == workspace))
        return [await self.get(row.id) for row in rows]

    async def embedder_of(self, space: Space) -> Model:
        """The Model may have been changed since. Its key is sent only to the server that it is now for."""
        if space.model.provider == PROVIDER_ONNX:
            return space.model
        model: Model = only(space.model, _DEFINING)
        present = await self.recent_model(space.workspace_id, model.name)
        if (present.provider, present.base_url) == (model.provider, model.base_url):
            model.MergeFrom(only(present, _CONNECTING))
        return model

    async def _embedder(self, workspace: UUID, name: str | None) -> Model:
        return await self._identity.named_model(workspace, name) if name else BUILT_IN

    async def _load(self, space_id: UUID) -> Space:
        [row] = await self._database.all(select(spaces).where(spaces.c.id == space_id))
        return Space(row.id, row.workspace_id, row.model, row.dimensions)

    async def _create(self, space: Space) -> None:
        if not 0 < space.dimensions <= _MAX_DIMENSIONS:
            cause = f"gives {space.dimensions} dimensions, and the limit is {_MAX_DIMENSIONS:,}"
            raise ModelFailure(space.model, cause, retryable=False)
        row: dict[str, Any] = {column.name: getattr(space, column.name) for column in spaces.c}
        name = space.table.name
        async with self._database.transaction() as transaction:
            if await transaction.scalar(
                insert(spaces).values(row).on_conflict_do_nothing().returning(spaces.c.id)
            ):
                for statement in (
                    f"""CREATE TABLE {name} (
                        passage_id uuid NOT NULL,
                        document_id uuid NOT NULL,
                        language text NOT NULL,
                        embedding halfvec({space.dimensions}) NOT NULL
                    )""",
                    f"CREATE INDEX ON {name} (passage_id)",
                    f"CREATE INDEX ON {name} (document_id)",
                    f"CREATE INDEX ON {name} USING hnsw (({space.indexed('embedding')}) halfvec_ip_ops)",
                ):
                    await transaction.execute(text(statement))


def _space_id(workspace: UUID, model: Model) -> UUID:
    return uuid5(workspace, json.dumps(to_json(only(model, _DEFINING), sparse=True), sort_keys=True))

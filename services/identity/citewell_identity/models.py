"""Connections to models, with their API keys and headers encrypted."""

import json
from copy import deepcopy
from typing import Any
from uuid import UUID

from google.protobuf.field_mask_pb2 import FieldMask
from sqlalchemy import Select, delete, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument
from citewell.kinds import Kind
from citewell.v1.models_pb2 import PURPOSE_CHAT, CreateModelRequest, Model, UpdateModelRequest
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, not_found
from citewell_common.models.headers import headers_with_values, normalise_secrets
from citewell_common.resources.grants import Directory
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import name_key, named, of_kind, resources
from citewell_identity.accounts.subjects import EVERYONE
from citewell_identity.resource_secrets import SecretField
from citewell_identity.tables import default_models
from citewell_identity.vault import Vault

_IS_DEFAULT = resources.c.id.in_(select(default_models.c.model_id))


class Models(ResourceStore[Model]):
    kind = Kind(Model)
    kept_apart = ("default",)

    def __init__(self, database: Database, directory: Directory, vault: Vault) -> None:
        super().__init__(database, directory)
        self._key = SecretField(vault, "api_key")
        self._headers = SecretField(vault, "headers")  # as JSON

    async def open(self, workspace: UUID, name: str) -> Model | None:
        """A model with its secrets. With no name, the default model, if there is one."""
        query = (
            named(self.kind, workspace, [name]) if name else of_kind(self.kind, workspace).where(_IS_DEFAULT)
        )
        row = await self._database.first(self._with_secrets(query))
        if row is None:
            if name:
                raise not_found("model", name)
            return None
        model = self.spec_of(row)
        if self._key.is_in(row):
            model.api_key = self._key.of(row)
        if self._headers.is_in(row):
            model.headers.update(json.loads(self._headers.of(row)))
        return model

    async def create(self, caller: Caller, request: CreateModelRequest | UpdateModelRequest) -> Model:
        if _omits_readers(request.model, request.update_mask):
            request = deepcopy(request)
            request.model.readers.append(EVERYONE)
        return await super().create(caller, request)

    def merge(self, before: Model, given: Model, mask: FieldMask) -> Model:
        """Leave an open model open when a file that names no readers is applied again."""
        model = super().merge(before, given, mask)
        if not model.readers and EVERYONE in before.readers and _omits_readers(given, mask):
            model.readers.append(EVERYONE)
        return model

    async def prepare(self, caller: Caller, resource: Model, before: Model | None) -> None:
        resource.purpose = resource.purpose or PURPOSE_CHAT
        if resource.fallback and resource.fallback != (before and before.fallback):
            fallback = self.spec_of(await self.find(caller, resource.fallback))
            if fallback.purpose != PURPOSE_CHAT or name_key(fallback.name) == name_key(resource.name):
                raise InvalidArgument("fallback must name another chat model")
        normalise_secrets(resource)
        if not before or not (resource.HasField("api_key") or resource.headers):
            return
        # A secret that is already stored is left out, so that applying a file again is no change.
        stored = await self.open(caller.workspace, before.name)
        if stored and stored.api_key == resource.api_key:
            resource.ClearField("api_key")
        if stored and dict(stored.headers) == headers_with_values(resource):
            resource.ClearField("headers")

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Model) -> None:
        await self._key.save(transaction, row, resource)
        if resource.headers:
            headers = headers_with_values(resource)
            await self._headers.replace(transaction, row, json.dumps(headers) if headers else "")
        if resource.default:
            # The model that was the default changes too, so a copy of it from before is stale.
            displaced = resources.c.workspace_id == row.workspace_id, _IS_DEFAULT, resources.c.id != row.id
            await transaction.execute(
                update(resources).where(*displaced).values(version=resources.c.version + 1)
            )
            choice = insert(default_models).values(workspace_id=row.workspace_id, model_id=row.id)
            await transaction.execute(
                choice.on_conflict_do_update(index_elements=["workspace_id"], set_={"model_id": row.id})
            )
        else:
            await transaction.execute(delete(default_models).where(default_models.c.model_id == row.id))

    async def complete(self, by_id: dict[UUID, Model]) -> None:
        query = select(resources.c.id, _IS_DEFAULT.label("is_default")).where(resources.c.id == any_of(by_id))
        for row in await self._database.all(self._with_secrets(query)):
            by_id[row.id].default = row.is_default
            by_id[row.id].has_api_key = self._key.is_in(row)
            by_id[row.id].has_headers = self._headers.is_in(row)

    def _with_secrets(self, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        return self._headers.added_to(self._key.added_to(query))


def _omits_readers(model: Model, mask: FieldMask) -> bool:
    """Tell a list that was never written from one that was emptied, which protobuf can't.

    An empty list is meant if the mask names it, or if the model has an etag and so is a stored one's copy.
    """
    return not (model.readers or model.etag or "readers" in mask.paths)

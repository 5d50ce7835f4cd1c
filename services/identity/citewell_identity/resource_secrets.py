"""One secret field of a kind of resource, kept encrypted beside it."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Select, delete, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell_common.database.connection import Row
from citewell_common.resources.table import resources
from citewell_identity.tables import secrets
from citewell_identity.vault import Vault


def place_of(resource_id: UUID, field: str) -> str:
    return f"{resource_id}/{field}"


@dataclass(frozen=True)
class SecretField:
    vault: Vault
    name: str

    def added_to(self, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        belongs = secrets.c.resource_id == resources.c.id, secrets.c.field == self.name
        ciphertext = select(secrets.c.ciphertext).where(*belongs).scalar_subquery()
        return query.add_columns(ciphertext.label(self._column))

    def is_in(self, row: Row) -> bool:
        return getattr(row, self._column) is not None

    def of(self, row: Row) -> str:
        ciphertext = getattr(row, self._column)
        return self.vault.open(ciphertext, place_of(row.id, self.name)) if ciphertext else ""

    async def save(self, transaction: AsyncConnection, row: Row, resource: Any) -> None:
        """One that is left out stays, and an empty one is deleted."""
        if resource.HasField(self.name):
            await self.replace(transaction, row, getattr(resource, self.name))

    async def replace(self, transaction: AsyncConnection, row: Row, value: str) -> None:
        await transaction.execute(
            delete(secrets).where(secrets.c.resource_id == row.id, secrets.c.field == self.name)
        )
        if value:
            sealed = self.vault.seal(value, place_of(row.id, self.name))
            secret = insert(secrets).values(
                resource_id=row.id, field=self.name, workspace_id=row.workspace_id
            )
            await transaction.execute(secret.values(ciphertext=sealed))

    @property
    def _column(self) -> str:
        return f"{self.name}_ciphertext"

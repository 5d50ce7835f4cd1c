"""Closes a connector's documents to all but its owner, when the source no longer vouches for them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, update

from citewell.v1.roles_pb2 import ROLE_UNSPECIFIED
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_retrieval.documents.auditing import announce_audiences
from citewell_retrieval.tables import documents

# Long enough to sit out an outage of the source, since a closed document answers no one's questions.
_MAX_READERS_AGE = timedelta(days=1)


@dataclass(frozen=True)
class Closer:
    """It needs no token, so it also works while the connector's owner is deactivated."""

    database: Database
    connector: Row

    async def close(self, which: ColumnElement[bool]) -> int:
        """Close these documents from the next call on, and return how many of them were open."""
        owner = self.connector.owner_id
        statement = (
            update(documents)
            .where(documents.c.connector_id == self.connector.id, which, documents.c.readers != [owner])
            .values(
                readers_before_closing=documents.c.readers,
                owner_id=owner,
                readers=[owner],
                audience=[owner],
                keywords_stale=documents.c.live_revision.is_not(None),
            )
            .returning(*documents.c["id", "path", "owner_id", "readers"])
        )
        actor = self._actor()
        async with self.database.transaction() as transaction:
            if rows := (await transaction.execute(statement)).all():
                await announce_audiences(
                    transaction, actor.workspace, self.connector.spec["collection"], rows
                )
                await audit(
                    transaction, actor, "connector.close", self.connector.name, documents=str(len(rows))
                )
        return len(rows)

    async def close_expired(self, sync_start: datetime) -> int:
        """Close the documents whose mirrored readers were last confirmed too long before this sync."""
        return await self.close(documents.c.readers_sync_time < sync_start - _MAX_READERS_AGE)

    def readers_to_restore(self, document: Row) -> list[UUID] | None:
        """Return the readers that a closed document had, unless someone has given it others since."""
        is_closed = document.readers == [self.connector.owner_id]
        return document.readers_before_closing if is_closed else None

    def _actor(self) -> Caller:
        row = self.connector
        return Caller(row.id, f"connector:{row.name}", row.workspace_id, ROLE_UNSPECIFIED, ())

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from temporalio import activity

from citewell_common.database.connection import Database
from citewell_common.resources.table import resources
from citewell_common.temporal import heartbeating
from citewell_retrieval.ingestion.batch import Ingestion
from citewell_retrieval.ingestion.upkeep import Upkeep


@dataclass(frozen=True)
class CollectionWork:
    database: Database
    ingestion: Ingestion
    upkeep: Upkeep

    @activity.defn
    async def ingest_batch(self, collection_id: str) -> int:
        """Does a little of each kind of work, so that none waits for all of another."""
        with heartbeating():
            collection = await self.database.first(
                select(resources).where(resources.c.id == UUID(collection_id))
            )
            return (
                await self.ingestion.run(collection) + await self.upkeep.run(collection) if collection else 0
            )

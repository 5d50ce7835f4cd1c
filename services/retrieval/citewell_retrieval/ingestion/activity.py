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
    uploads: Ingestion
    upkeep: Upkeep
    rereads: Ingestion

    @activity.defn
    async def ingest_batch(self, collection_id: str) -> int:
        """Do a little of each kind of work, so that none waits for all of another. Re-reading comes last."""
        with heartbeating():
            collection = await self.database.first(
                select(resources).where(resources.c.id == UUID(collection_id))
            )
            if not collection:
                return 0
            done = await self.uploads.run(collection) + await self.upkeep.run(collection)
            return done or await self.rereads.run(collection)

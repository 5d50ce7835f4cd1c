"""Shows a sync's problems only to those who may see the files that they name."""

from sqlalchemy import select

from citewell.v1.connectors_pb2 import Connector, SyncProblem
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_retrieval.access import in_audience
from citewell_retrieval.documents.fetching import tidy_path
from citewell_retrieval.tables import documents

MOST_SHOWN = 100  # of a sync's problems

_WITHHELD = "the cause may name a file that you may not see, so only the connector's owner can read it"


async def withhold_problems(database: Database, caller: Caller, row: Row, connector: Connector) -> None:
    """Blank what the caller may not see in the last sync. The number of problems stays."""
    sync = connector.last_sync
    if caller.id == row.owner_id or not sync.problems:
        return
    paths = [tidy_path(f"{row.name}/{problem.path}") for problem in sync.problems]
    query = select(documents.c.path).where(
        documents.c.connector_id == row.id, documents.c.path.in_(paths), in_audience(caller)
    )
    visible = {document.path for document in await database.all(query)}
    # No one knows who may see an item that has no document, so that is left to the owner.
    hidden = [each for each, path in zip(sync.problems, paths, strict=True) if path not in visible]
    for problem in hidden:
        problem.CopyFrom(SyncProblem(message=_WITHHELD))
    # The error may quote a problem, also one that came too late to be listed.
    if sync.error and (hidden or len(sync.problems) >= MOST_SHOWN):
        sync.error = _WITHHELD

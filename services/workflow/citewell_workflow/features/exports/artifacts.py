from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select

from citewell.v1.artifacts_pb2 import (
    Artifact,
    DownloadArtifactRequest,
    ListArtifactsRequest,
    ListArtifactsResponse,
)
from citewell.v1.files_pb2 import FilePiece
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found, scoped
from citewell_common.internal.v1.sandbox_pb2 import ReadFileRequest
from citewell_common.rpc.stubs import SandboxStub
from citewell_workflow.features.runs.lookup import readable_run
from citewell_workflow.journal.entries import ARTIFACTS
from citewell_workflow.tables import entries

_DOWNLOAD_SECONDS = 3600


@dataclass(frozen=True)
class ArtifactService:
    database: Database
    broker: SandboxStub

    async def list_artifacts(self, caller: Caller, request: ListArtifactsRequest) -> ListArtifactsResponse:
        query = _artifacts_of(caller, await readable_run(self.database, caller, request.run_id))
        rows, token = await fetch_page(self.database, query, request, [entries.c.tick])
        return ListArtifactsResponse(
            artifacts=[Artifact.FromString(row.value) for row in rows], next_page_token=token
        )

    async def download_artifact(
        self, caller: Caller, request: DownloadArtifactRequest
    ) -> AsyncIterator[FilePiece]:
        run = await readable_run(self.database, caller, request.run_id)
        query = _artifacts_of(caller, run).where(entries.c.name == request.sha256)
        if not (row := await self.database.first(query.order_by(entries.c.tick.desc()).limit(1))):
            raise not_found("artifact", request.sha256)
        artifact = Artifact.FromString(row.value)
        yield FilePiece(name=artifact.name, size_bytes=artifact.size_bytes)
        wanted = ReadFileRequest(store=run.state.sandbox.store, sha256=artifact.sha256)
        async for piece in self.broker.ReadFile(
            wanted, metadata=caller.credentials, timeout=_DOWNLOAD_SECONDS
        ):
            yield piece


def _artifacts_of(caller: Caller, run: Row) -> Select[*tuple[Any, ...]]:
    return scoped(entries, caller).where(entries.c.run_id == run.id, entries.c.scope == ARTIFACTS)

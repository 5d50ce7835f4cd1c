import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

from citewell.bundles import Bundle, hashes_named_in
from citewell.codec import enum_name
from citewell.errors import FailedPrecondition, Unavailable
from citewell.source_hashes import content_of
from citewell.v1.evidence_pb2 import STATEMENT_STATUS_SUPPORTED
from citewell.v1.exports_pb2 import RUN_FORMAT_BUNDLE, ExportRunRequest, RunFormat
from citewell.v1.files_pb2 import FilePiece
from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, GetRunRequest
from citewell.v1.sources_pb2 import Source
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.steps_pb2 import OpenSourcesRequest
from citewell_workflow.features.exports.documents import WRITERS, as_markdown
from citewell_workflow.features.runs.lookup import find_run
from citewell_workflow.features.runs.rpc import RunService
from citewell_workflow.journal.seals import Seals

_PIECE_BYTES = 2**20
_SOURCES_AT_ONCE = 4  # since a query's may have 15 MB


@dataclass(frozen=True)
class ExportService:
    runs: RunService
    seals: Seals

    async def export_run(self, caller: Caller, request: ExportRunRequest) -> AsyncIterator[FilePiece]:
        is_bundle = request.format in (0, RUN_FORMAT_BUNDLE)
        name, content = await (self._bundle if is_bundle else self._document)(caller, request)
        async with self.runs.database.transaction() as transaction:
            await audit(transaction, caller, "run.export", request.id, file=name)
        yield FilePiece(name=name, size_bytes=len(content))
        for start in range(0, len(content), _PIECE_BYTES):
            yield FilePiece(content=content[start : start + _PIECE_BYTES])

    async def _bundle(self, caller: Caller, request: ExportRunRequest) -> tuple[str, bytes]:
        run = await find_run(self.runs.database, caller, request.id)
        if not run.end_time:
            raise FailedPrecondition(f"the run is {run.status}, and is sealed only once it has finished")
        if not run.seal:
            await self.seals.seal([run.id])
            run = await find_run(self.runs.database, caller, request.id)
        events = [event async for _, event in self.seals.events_of([run.id])]
        if None in events:
            raise Unavailable("the run was written by a newer release; try again once the upgrade has ended")
        sources = await self._sources(caller, sorted(hashes_named_in(events)))
        bundle = Bundle(run.seal, events, [content_of(sources[each]) for each in sorted(sources)])
        return f"run-{run.id}.json", await asyncio.to_thread(bundle.written)

    async def _document(self, caller: Caller, request: ExportRunRequest) -> tuple[str, bytes]:
        run = await self.runs.get_run(caller, GetRunRequest(id=request.id))
        if run.status != RUN_STATUS_SUCCEEDED:
            raise FailedPrecondition("only a run that has succeeded has an output to export")
        doubtful = (each for each in run.evidence.statements if each.status != STATEMENT_STATUS_SUPPORTED)
        hashes = {each.source_hash for each in run.citations} | {each.source_hash for each in doubtful}
        sources = await self._sources(caller, sorted(hashes - {""}))
        ending, write = WRITERS[enum_name(RunFormat, request.format)]
        title = run.workflow or run.agent or "answer"
        content = await asyncio.to_thread(write, title, as_markdown(run, sources))
        return f"{title}-{run.create_time.ToDatetime():%F}.{ending}", content

    async def _sources(self, caller: Caller, hashes: list[str]) -> dict[str, Source]:
        found: dict[str, Source] = {}
        for start in range(0, len(hashes), _SOURCES_AT_ONCE):
            request = OpenSourcesRequest(source_hashes=hashes[start : start + _SOURCES_AT_ONCE])
            found |= (await self.runs.agent.OpenSources(request, metadata=caller.credentials)).sources
        return found

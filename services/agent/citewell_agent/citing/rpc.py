"""The public RPCs about stored sources."""

from dataclasses import dataclass

from citewell.v1.sources_pb2 import FindDisclosuresRequest, FindDisclosuresResponse, GetSourceRequest, Source
from citewell_agent.citing.snapshots import Snapshots
from citewell_common.auth.caller import Caller
from citewell_common.database.tables import not_found
from citewell_common.identity import Identity
from citewell_common.internal.v1.retrieval_pb2 import FilterDocumentsRequest
from citewell_common.rpc.stubs import RetrievalStub


@dataclass(frozen=True)
class SourceService:
    snapshots: Snapshots
    identity: Identity
    retrieval: RetrievalStub

    async def get_source(self, caller: Caller, request: GetSourceRequest) -> Source:
        sources = await self.snapshots.open(caller, [request.source_hash])
        if request.source_hash not in sources:
            raise not_found("source", request.source_hash)
        return sources[request.source_hash]

    async def find_disclosures(
        self, caller: Caller, request: FindDisclosuresRequest
    ) -> FindDisclosuresResponse:
        sources = await self.snapshots.open(caller, list(request.source_hashes))
        origins = {origin for source in sources.values() for origin in source.origins}
        readers = (await self.identity.resolve(caller, request.readers)).ids_by_name
        readable = {name: await self._readable_by(caller, readers[name], origins) for name in request.readers}
        reply = FindDisclosuresResponse()
        for source_hash, source in sources.items():
            if hidden_from := [name for name, ids in readable.items() if not ids.issuperset(source.origins)]:
                reply.disclosures.add(source_hash=source_hash, hidden_from=hidden_from)
        return reply

    async def _readable_by(self, caller: Caller, reader: str, origins: set[str]) -> set[str]:
        """A group may read only what is granted to it or to everyone, whatever some of its members may."""
        subjects = [reader, *map(str, await self.identity.subjects_of(reader))]
        request = FilterDocumentsRequest(document_ids=origins, reader_subjects=subjects)
        found = await self.retrieval.FilterDocuments(request, metadata=caller.credentials)
        return {reader, *found.document_ids}  # the origin of a tool's result is its owner

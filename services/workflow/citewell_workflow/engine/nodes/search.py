from copy import deepcopy
from typing import Any

from citewell.codec import from_json, to_json
from citewell.v1.nodes_pb2 import SearchNode
from citewell.v1.runs_pb2 import SPEAKER_USER, History, RunEvent
from citewell.v1.search_pb2 import SearchRequest
from citewell_common.internal.v1.steps_pb2 import FindSourcesRequest
from citewell_common.time_zones import parse_time
from citewell_workflow.engine.core.outages import SEARCH, is_watched
from citewell_workflow.engine.visits.types import Effect, Then, Work
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.journal.filters import filters_at
from citewell_workflow.journal.sources import announce_sources

_QUERY_CHARACTERS = 4000
_EARLIER = "earlier_questions"
_FIELDS = (
    "number",
    "document",
    "title",
    "page",
    "text",
    "collection",
    "source_hash",
    "headings",
    "modified_time",
    "metadata",
)


class Search(Effect[SearchNode]):
    async def request(self, visit: Visit, spec: SearchNode) -> dict[str, Any]:
        request: dict[str, Any] = {
            "collections": list(spec.collections),
            "query": (await visit.text(spec.query))[:_QUERY_CHARACTERS],
            "paths": [await visit.text(path) for path in spec.paths],
            "limit": spec.limit or None,
        }
        if spec.metadata:
            request["metadata"] = {key: await visit.text(spec.metadata[key]) for key in sorted(spec.metadata)}
        for name, template in (
            ("modified_after", spec.modified_after),
            ("modified_before", spec.modified_before),
        ):
            if template and (
                time := parse_time(await visit.text(template), visit.change.run.time_zone, name)
            ):
                request[name] = time.isoformat()
        if spec.history:
            history = from_json(History, {"messages": await visit.value(spec.history)})
            request[_EARLIER] = [said.text for said in history.messages if said.speaker == SPEAKER_USER]
        return request

    async def perform(self, work: Work, spec: SearchNode) -> Then:
        fields = dict(work.visit.request)
        earlier = fields.pop(_EARLIER, [])
        request = from_json(SearchRequest, fields)
        request.mode = spec.mode
        request.filters.extend(filters_at(work.visit.change, work.visit.step))
        found = await work.visit.peers.agent.FindSources(
            FindSourcesRequest(search=request, earlier_questions=earlier),
            metadata=(await work.attempt.owner()).credentials,
        )

        async def finish(visit: Visit) -> None:
            wants_better = found.HasField("transient") and not is_watched(visit.change)
            if wants_better and visit.wait_out(found.transient, SEARCH):
                return
            sources = deepcopy(list(found.sources))
            if found.HasField("notice"):
                visit.change.emit(visit.step, RunEvent(notice=found.notice))
            await announce_sources(visit.change, visit.step, sources)
            await visit.finish(
                [{name: each[name] for name in _FIELDS} for each in map(to_json, sources)],
                shown=f"Passages found: {len(sources)}.",
            )

        return finish

"""Gathers the classic mode's sources: from a search, from an earlier step, or from a workflow."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace

from citewell.v1.runs_pb2 import Notice, RunEvent, Sources
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell_agent.answering.classic_prompt import budget_for
from citewell_agent.answering.findings import sources_so_far
from citewell_agent.answering.outages import HelperOutage
from citewell_agent.answering.queries import Queries
from citewell_agent.answering.querying import Querying, SheetContext, has_journaled_sources
from citewell_agent.answering.step import Step
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.context.builder import Context, ContextBuilder, sources_left_out
from citewell_agent.context.selection import first_that_fit
from citewell_agent.subjects.inquiries import Inquiry
from citewell_agent.whole.subject import Reading
from citewell_common.internal.v1.steps_pb2 import HELPER_SEARCH_MODELS
from citewell_common.sources import hashes_in, restore, withhold


@dataclass(frozen=True)
class SourceGatherer:
    queries: Queries
    contexts: ContextBuilder
    snapshots: Snapshots
    querying: Querying

    async def gather_numbered(self, step: Step, inquiry: Inquiry | None, reading: Reading) -> SheetContext:
        """Search and announce the sources, unless a workflow or an earlier step has numbered some."""
        if step.task.in_workflow or has_journaled_sources(step):
            return await self._reopen(step)
        context = await self.find(step, inquiry, reading)
        last_number = max((source.number for source in step.task.attached), default=0)
        for number, source in enumerate(context.sources, last_number + 1):
            source.number = number
        if inquiry or not step.task.attached:  # else the attachments were all, and they have been announced
            step.outbox.add(RunEvent(sources=Sources(sources=context.sources)))
        return context

    async def find(self, step: Step, inquiry: Inquiry | None, reading: Reading) -> SheetContext:
        """Return the question's sources, not yet numbered, with the tables among them."""
        if not inquiry:
            return SheetContext(sources=[])
        found = await self._search(step, inquiry, reading)
        # They are stored while the model thinks.
        step.outbox.hold_for(self.snapshots.keep(step.caller, found.sources))
        _send_notices(step, found.notices)

        budget = await budget_for(step)
        are_all_wanted = step.task.agent.passages or found.has_whole_documents
        context = await self.querying.add_tables(
            step, found.sources, budget.room_only() if are_all_wanted else budget
        )
        if are_all_wanted:
            _send_notices(step, sources_left_out(shown=len(context.sources), wanted=len(found.sources)))
        return replace(context, corrected_query=found.corrected_query)

    async def _search(self, step: Step, inquiry: Inquiry, reading: Reading) -> Context:
        if not reading.needs_search:
            return Context.from_reading(reading)
        search = await self.queries.search_for(step, inquiry)
        found = await self.contexts.search(step.caller, search, await budget_for(step), reading)
        if found.outage and step.waits_for(HELPER_SEARCH_MODELS):
            raise HelperOutage(HELPER_SEARCH_MODELS, found.outage)
        return found

    async def _reopen(self, step: Step) -> SheetContext:
        """Return the sources that already have their numbers, as far as they fit."""
        sources = await (self._given(step) if step.task.sources else self._found_earlier(step))
        # A result, such as the order that is to be judged, matters more than the last passages of a search.
        results_first = sorted(sources, key=lambda source: source.kind == SOURCE_KIND_PASSAGE)
        budget = (await budget_for(step)).room_only()
        shown = first_that_fit(results_first, budget)
        _send_notices(step, sources_left_out(shown=len(shown), wanted=len(sources)))
        return await self.querying.add_tables(step, shown, budget)

    async def _given(self, step: Step) -> list[Source]:
        """Return the sources that a workflow gave the task, as far as the caller may still read them."""
        sources = deepcopy(list(step.task.sources))
        await self.snapshots.keep(step.caller, [source for source in sources if source.text])
        withhold(sources)
        restore(sources, await self.snapshots.open(step.caller, hashes_in([sources])))
        return sources

    async def _found_earlier(self, step: Step) -> list[Source]:
        sources = await sources_so_far(step, self.snapshots)
        return [source for source in sources.values() if source.kind == SOURCE_KIND_PASSAGE]


def _send_notices(step: Step, notices: Iterable[Notice]) -> None:
    for notice in notices:
        step.outbox.add(RunEvent(notice=notice))

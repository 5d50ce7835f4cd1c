"""Removes deleted documents' text from the runs that are marked as having used them.

A run that is still open needs its state, so its turn comes when it has ended.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Integer, delete, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import Unavailable
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.deletions import report_deletion
from citewell_common.evidence import remove_calculations
from citewell_common.internal.v1.identity_pb2 import Deletion
from citewell_common.set_aside import is_set_aside, set_aside
from citewell_workflow.journal.entries import CHECKED, RECORDINGS, SOURCES
from citewell_workflow.journal.programs import Programs
from citewell_workflow.journal.redaction import scrubbing
from citewell_workflow.journal.redaction.tracing import ANY_KEY, Copies, Tracer, Write, keys_read_by
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import FAILED, NEEDS_REDACTION, entries, events, runs, steps

_EVENTS_AT_ONCE = 200
_FETCHING_NODES = ("search", "query")
_SET_ASIDE_AS = "redactions"

IS_TO_BE_REDACTED = NEEDS_REDACTION & ~is_set_aside(_SET_ASIDE_AS, runs.c.id)


@dataclass(frozen=True)
class Redactor:
    database: Database
    programs: Programs

    async def redact(self, run_id: UUID) -> None:
        """Do nothing unless the run has ended and is marked. A run that can't be redacted is set aside."""
        locked = select(runs).where(runs.c.id == run_id, IS_TO_BE_REDACTED).with_for_update(of=runs)
        try:
            async with self.database.transaction() as transaction:
                if run := (await transaction.execute(locked)).first():
                    await self._redact(transaction, run)
        except Unavailable:
            raise
        except Exception as error:  # noqa: BLE001 - no run may hold up the others
            await set_aside(self.database, _SET_ASIDE_AS, run_id, error)

    async def _redact(self, transaction: AsyncConnection, run: Row) -> None:
        rows = await transaction.execute(select(steps).where(steps.c.run_id == run.id))
        its_steps = {row.number: Step.of(row) for row in rows}
        this_run = update(runs).where(runs.c.id == run.id)
        await transaction.execute(this_run.values(deleted_sources=[]))
        # A fork holds recordings of another run's steps, and needs them only until it ends.
        # Likewise, a run needs the evidence for its nodes' texts only to check its output.
        spent = entries.c.scope.in_([RECORDINGS, CHECKED])
        await transaction.execute(delete(entries).filter_by(run_id=run.id).where(spent))

        fetchers = await _fetchers(transaction, run, its_steps)
        has_operands = any(
            scrubbing.calculates_from(step.record, run.deleted_sources) for step in its_steps.values()
        )
        if not (fetchers or has_operands):  # it holds only the sources' hashes, as most plain answers do
            return
        tracer = Tracer(its_steps, await self._reads(its_steps), await _writes(transaction, run))
        copies = tracer.trace(fetchers)

        _scrub_run(run, its_steps, copies)
        await _scrub_steps(transaction, run, its_steps, copies)
        await _scrub_state(transaction, run, its_steps, copies)
        await _scrub_events(transaction, run, copies)
        # The events have changed, so the run is sealed anew. Its last event says that it was redacted.
        await transaction.execute(this_run.values(state=run.state, seal=None, version=run.version + 1))

    async def _reads(self, its_steps: Mapping[int, Step]) -> dict[int, set[str]]:
        reads: dict[int, set[str]] = defaultdict(set)
        for step in its_steps.values():
            if step.kind == "node":
                plan = await self.programs.plan(its_steps[step.parent].record.graph.program_id)
                # A sign-off shows the calls that it covers, and so reads what their nodes do.
                covered = [call.node for approval in step.record.approvals for call in approval.calls]
                for node_id in (step.record.node.id, *covered):
                    # A fork may reuse a sign-off on a mended graph that no longer has the node.
                    node = plan.nodes.get(node_id)
                    reads[step.number].update(keys_read_by(node) if node else {ANY_KEY})
        return reads


async def _fetchers(transaction: AsyncConnection, run: Row, its_steps: Mapping[int, Step]) -> list[Step]:
    """Return the tool calls that described a deleted document, and the nodes whose result came from one."""
    deleted = set(run.deleted_sources)
    found = [step for step in its_steps.values() if deleted.intersection(step.record.outcome.origins)]

    of_the_run = select(entries).filter_by(run_id=run.id)
    numbered = await transaction.execute(of_the_run.filter_by(scope=SOURCES))
    deleted_numbers = {int(row.value) for row in numbered if row.name in deleted}
    for step in its_steps.values():
        if step.record.node.kind in _FETCHING_NODES and not step.record.outcome.failed:
            # What it wrote before it began is a fork's edit, and not its result.
            written = of_the_run.filter_by(step=step.number).where(
                entries.c.tick > step.record.node.begin_tick
            )
            results = await transaction.execute(written)
            if any(deleted_numbers & _source_numbers(json.loads(row.value)) for row in results):
                found.append(step)
    return found


def _source_numbers(result: Any) -> set[int]:
    """A search gives a list of sources, and a query gives one. A result that was redacted is a string."""
    sources = result if isinstance(result, list) else [result]
    return {source.get("number") or 0 for source in sources if isinstance(source, dict)}


async def _writes(transaction: AsyncConnection, run: Row) -> dict[int, list[Write]]:
    query = select(entries.c.step, entries.c.name, entries.c.tick).filter_by(run_id=run.id)
    writes = defaultdict(list)
    for row in await transaction.execute(query.where(entries.c.scope > SOURCES)):
        writes[row.step].append(Write(row.name, row.tick))
    return writes


def _scrub_run(run: Row, its_steps: Mapping[int, Step], copies: Copies) -> None:
    shown = run.state.run
    shown.redacted = True
    remove_calculations(shown.evidence, set(run.deleted_sources))
    scrubbing.scrub_requests(shown, copies)
    if shown.error and any(its_steps[number].status == FAILED for number in copies.results):
        shown.error = scrubbing.NOTICE  # it repeats the failed step's


async def _scrub_steps(
    transaction: AsyncConnection, run: Row, its_steps: Mapping[int, Step], copies: Copies
) -> None:
    given_a_copy: set[int] = set()  # agents that were, and all their parts
    deleted = set(run.deleted_sources)
    for number, step in sorted(its_steps.items()):
        record = deepcopy(step.record)
        scrubbing.scrub_calculations(record, deleted)
        if number in copies.inputs:
            scrubbing.scrub_input(record)
        if number in copies.results or (not step.parent and run.state.run.error == scrubbing.NOTICE):
            scrubbing.scrub_result(record)
        if step.parent in given_a_copy or (step.kind == "agent" and number in copies.inputs):
            given_a_copy.add(number)
            scrubbing.scrub_question(record)
        if record != step.record:
            await transaction.execute(
                update(steps).filter_by(run_id=run.id, number=number).values(record=record)
            )

    # The agent service keeps tools' results and a model's given values, so that they can be cited.
    kept = {its_steps[number].record.outcome.as_source.source_hash for number in copies.results} - {""}
    for number in copies.inputs:
        kept.update(each.source_hash for each in its_steps[number].record.agent.task.sources if each.text)
    if kept:
        await report_deletion(transaction, run.workspace_id, Deletion(source_hashes=kept))


async def _scrub_state(
    transaction: AsyncConnection, run: Row, its_steps: Mapping[int, Step], copies: Copies
) -> None:
    nodes = [number for number in copies.results if its_steps[number].kind == "node"]
    graphs = [number for number in copies.inputs if its_steps[number].kind == "graph"]
    copied = update(entries).filter_by(run_id=run.id).where(entries.c.scope > SOURCES)
    written_by_them = entries.c.step == any_of([*nodes, *graphs], Integer)
    await transaction.execute(copied.where(written_by_them).values(value=scrubbing.NOTICE_AS_JSON.encode()))


async def _scrub_events(transaction: AsyncConnection, run: Row, copies: Copies) -> None:
    for after in range(0, run.state.last_event, _EVENTS_AT_ONCE):
        page = events.c.number.between(after + 1, after + _EVENTS_AT_ONCE)
        for row in await transaction.execute(select(events).filter_by(run_id=run.id).where(page)):
            event = deepcopy(row.event)
            scrubbing.scrub_event(event, copies)
            if event.HasField("run_finished"):
                event.run_finished.CopyFrom(run.state.run)
            if event != row.event:
                this_event = update(events).filter_by(run_id=run.id, number=row.number)
                await transaction.execute(this_event.values(event=event))

"""The loop's activities, and the attempts that this process has in hand."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from uuid import UUID

from sqlalchemy import func, select, tuple_, update
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from citewell.errors import CitewellError, NotFound, Unavailable
from citewell.v1.runs_pb2 import RunEvent, StepFailed
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.events import LiveEvents
from citewell_common.identity import Identity
from citewell_common.temporal import heartbeating
from citewell_workflow.engine.core.attempt import Attempt, Superseded
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.engine.core.owners import Owner, owner_or_end
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.due import Due
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.store import Journal
from citewell_workflow.orchestration.run_workflow import Order, Report
from citewell_workflow.tables import BUSY, CANCELLED, RUNNING, steps

_ATTEMPT = steps.c.run_id, steps.c.number, steps.c.attempt


class Activities:
    def __init__(
        self,
        database: Database,
        journal: Journal,
        live: LiveEvents,
        identity: Identity,
        flow: Flow,
        at_once: int,
    ) -> None:
        self._database = database
        self._journal = journal
        self._live = live
        self._identity = identity
        self._flow = flow
        self._slots = asyncio.Semaphore(at_once)  # which first steps and activities share
        self._in_hand: dict[asyncio.Timeout, tuple[UUID, int, int]] = {}  # each attempt, by its off switch

    @property
    def has_room(self) -> bool:
        return not self._slots.locked()

    def begin(self, change: Change, step: Step) -> None:
        change.begin_attempt(step)
        self._flow.kind_of(step).attempt_began(change, step)

    async def perform_begun(self, change: Change, step: Step, caller: Caller) -> Report:
        """Goes on with an attempt that began when its run was stored."""

        async def owner() -> Caller:
            return caller

        return await self._perform(Attempt(self._journal, self._live, change, step, owner))

    @activity.defn
    async def attempt_step(self, order: Order) -> Report:
        with heartbeating():
            try:
                return await self._attempt(order)
            except Unavailable as error:
                raise ApplicationError(str(error), category=ApplicationErrorCategory.BENIGN) from None
            except NotFound:
                return Report(run_ended=True)

    @activity.defn
    async def give_up(self, order: Order, cause: str) -> Report:
        async def fail(change: Change) -> None:
            if (step := change.steps[order.step]).status in BUSY or _is_ringing(step):
                await self._flow.kind_of(step).went_wrong(
                    change, step, Unavailable(f"the step gave up: {cause}")
                )

        change, _ = await self._journal.change(UUID(order.run_id), fail, step=order.step)
        return await _all_that_is_due(change)

    async def stop_unwanted(self) -> None:
        """Stop the attempts that any replica has cancelled, replaced or deleted."""
        if in_hand := dict(self._in_hand):  # others may begin or end during the query
            places = [(run_id, number) for run_id, number, _ in in_hand.values()]
            query = select(*_ATTEMPT, steps.c.status).where(
                tuple_(steps.c.run_id, steps.c.number).in_(places)
            )
            stored = {(row.run_id, row.number): row for row in await self._database.all(query)}
            for switch, (run_id, number, attempt) in in_hand.items():
                row = stored.get((run_id, number))
                is_unwanted = row is None or row.status == CANCELLED or row.attempt > attempt
                if is_unwanted and switch in self._in_hand and not switch.expired():
                    switch.reschedule(0)

    async def renew_leases(self) -> None:
        """Keeps the launcher from taking these attempts for lost."""
        if self._in_hand:
            # A row that is locked is being written, which renews it too.
            mine = tuple_(*_ATTEMPT).in_(list(self._in_hand.values()))
            running = select(*_ATTEMPT).where(mine, steps.c.status == RUNNING)
            unlocked = tuple_(*_ATTEMPT).in_(running.with_for_update(skip_locked=True))
            await self._database.execute(update(steps).where(unlocked).values(update_time=func.now()))

    async def _attempt(self, order: Order) -> Report:
        async def begin(change: Change) -> Owner | None:
            step = change.steps[order.step]
            is_due = step.status in BUSY or _is_ringing(step)
            if not (is_due and (owner := await owner_or_end(change, self._flow, self._identity))):
                return None
            if step.status in BUSY:
                self.begin(change, step)
            else:
                await self._flow.ring(change, step)
            return owner if step.status == RUNNING else None

        change, owner = await self._journal.change(UUID(order.run_id), begin, step=order.step)
        step = change.steps[order.step]
        if owner:
            return await self._perform(Attempt(self._journal, self._live, change, step, owner))
        if activity.info().attempt > 1:  # an earlier attempt's report may be lost
            return await _all_that_is_due(change)
        return Report([*change.due, step.due], change.has_ended)

    async def _perform(self, attempt: Attempt) -> Report:
        switch = asyncio.timeout(None)
        self._in_hand[switch] = attempt.seen.run_id, attempt.step.number, attempt.step.attempt
        try:
            with suppress(Superseded, TimeoutError):
                async with switch, self._slots:
                    await self._to_an_end(attempt)
                return Report(attempt.due, attempt.seen.has_ended)
        finally:
            del self._in_hand[switch]
        # It was replaced or cancelled, and the next look finds out which.
        return Report([Due(attempt.step.number)])

    async def _to_an_end(self, attempt: Attempt) -> None:
        kind = self._flow.kind_of(attempt.step)
        try:
            await kind.perform(attempt)
        except Unavailable as error:
            await attempt.record(RunEvent(step_failed=StepFailed(error=str(error), will_retry=True)))
            raise
        except CitewellError as error:
            await attempt.change(partial(kind.went_wrong, error=error))


def _is_ringing(step: Step) -> bool:
    return bool(step.alarm and step.alarm <= datetime.now(UTC))


async def _all_that_is_due(change: Change) -> Report:
    return Report([step.due for step in await change.steps.with_work_due()], change.has_ended)

"""The loop's activities, and the attempts that this process has in hand."""

import asyncio
from uuid import UUID

from sqlalchemy import select
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from citewell.errors import Unavailable
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.temporal import heartbeating
from citewell_workflow.driving.attempts import Attempts, Superseded, failed
from citewell_workflow.driving.loop import RunRef, StepOrder, StepOutcome
from citewell_workflow.runs.log import RunLog
from citewell_workflow.tables import CANCELLED, RUNNING, runs

_CLAIM_SECONDS = 60  # how long an early attempt's outcome waits for its activity


class Steps:
    def __init__(self, database: Database, log: RunLog, attempts: Attempts, at_once: int) -> None:
        self._database = database
        self._log = log
        self._attempts = attempts
        self._at_once = at_once
        self._in_hand: dict[asyncio.Timeout, UUID] = {}  # each attempt's off switch, and its run
        self._unclaimed: dict[StepOrder, asyncio.Task[StepOutcome]] = {}

    def begin_early(self, order: StepOrder, owner: Caller) -> None:
        """Begins an attempt before Temporal asks for it, for the activity to take over.

        Eager start brings the activity to this process. If it goes elsewhere, its attempt replaces this one.
        """
        if len(self._in_hand) < self._at_once:
            attempt = self._unclaimed[order] = asyncio.create_task(self._attempt(order, owner))
            later = asyncio.get_running_loop().call_later
            attempt.add_done_callback(lambda _: later(_CLAIM_SECONDS, self._unclaimed.pop, order, None))

    @activity.defn
    async def take_step(self, order: StepOrder) -> StepOutcome:
        early = self._unclaimed.pop(order, None)
        with heartbeating():
            try:
                return await (early or self._attempt(order))
            except Unavailable as error:
                raise ApplicationError(str(error), category=ApplicationErrorCategory.BENIGN) from None

    @activity.defn
    async def give_up(self, run: RunRef, reason: str) -> None:
        await self._log.end(failed((await self._row(run)).run, Unavailable(f"the run gave up: {reason}")))

    async def stop_cancelled(self) -> None:
        """Goes by Postgres, so it works whichever replica took the cancellation, and with Temporal down."""
        if self._in_hand:
            query = select(runs.c.id).where(
                runs.c.id == any_of(self._in_hand.values()), runs.c.status == CANCELLED
            )
            cancelled = {row.id for row in await self._database.all(query)}
            for switch, run_id in self._in_hand.items():
                if run_id in cancelled and not switch.expired():
                    switch.reschedule(0)

    async def _attempt(self, order: StepOrder, owner: Caller | None = None) -> StepOutcome:
        switch = asyncio.timeout(None)
        self._in_hand[switch] = UUID(order.run.id)
        try:
            async with switch:
                return await self._attempts.make(order, owner)
        except (Superseded, TimeoutError):
            run = await self._row(order.run)
            if run.status != RUNNING or run.finished_steps >= order.step:
                return StepOutcome(run_ended=run.status != RUNNING)
            raise Unavailable("another attempt at the step began") from None
        finally:
            del self._in_hand[switch]

    async def _row(self, run: RunRef) -> Row:
        [row] = await self._database.all(select(runs).where(runs.c.id == UUID(run.id)))
        return row

"""The loop's activities, and the attempts that this process has in hand."""

import asyncio
from contextlib import suppress
from functools import partial
from uuid import UUID

from sqlalchemy import select, tuple_
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from citewell.errors import CitewellError, NotFound, Unavailable
from citewell.v1.runs_pb2 import RunEvent, StepFailed
from citewell_common.auth.caller import Caller, Credentials, bearer
from citewell_common.database.connection import Database
from citewell_common.events import LiveEvents
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import IssueTokenRequest
from citewell_common.temporal import heartbeating
from citewell_workflow.driving.loop import Due, Order, Report
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.store import Journal
from citewell_workflow.steps.attempt import Attempt, Superseded
from citewell_workflow.steps.kinds import Flow
from citewell_workflow.tables import CANCELLED, READY, RUNNING, steps

_CLAIM_SECONDS = 60  # how long an early attempt's report waits for its activity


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
        self._at_once = at_once
        self._in_hand: dict[asyncio.Timeout, tuple[UUID, int]] = {}  # each attempt's off switch, and its step
        self._unclaimed: dict[Order, asyncio.Task[Report]] = {}

    @property
    def has_room(self) -> bool:
        return len(self._in_hand) < self._at_once

    def begin(self, change: Change, step: Step) -> None:
        change.begin_attempt(step)
        self._flow.kind_of(step).attempt_began(change, step)

    def perform_early(self, change: Change, step: Step, owner: Caller) -> None:
        """Goes on with an attempt before Temporal asks for it, for the activity to take over.

        Eager start brings the activity to this process. If it goes elsewhere, its attempt replaces this one.
        """

        async def credentials() -> Credentials:
            return owner.credentials

        order = Order(change.run.id, step.number)
        attempt = Attempt(self._journal, self._live, change, step, credentials)
        work = self._unclaimed[order] = asyncio.create_task(self._perform(attempt))
        later = asyncio.get_running_loop().call_later
        work.add_done_callback(lambda _: later(_CLAIM_SECONDS, self._unclaimed.pop, order, None))

    @activity.defn
    async def attempt_step(self, order: Order) -> Report:
        early = self._unclaimed.pop(order, None)
        with heartbeating():
            try:
                return await (early or self._attempt(order))
            except Unavailable as error:
                raise ApplicationError(str(error), category=ApplicationErrorCategory.BENIGN) from None
            except NotFound:
                return Report(run_ended=True)

    @activity.defn
    async def give_up(self, order: Order, cause: str) -> Report:
        async def fail(change: Change) -> Report:
            step = await change.step(order.step)
            if step.status in (READY, RUNNING):
                await self._flow.kind_of(step).went_wrong(
                    change, step, Unavailable(f"the step gave up: {cause}")
                )
            return await _all_that_is_ready(change)

        return await self._journal.change(UUID(order.run_id), fail, step=order.step)

    async def stop_cancelled(self) -> None:
        """Goes by Postgres, so it works whichever replica took the cancellation, and with Temporal down."""
        if self._in_hand:
            in_hand = tuple_(steps.c.run_id, steps.c.number).in_(self._in_hand.values())
            query = select(steps.c.run_id, steps.c.number).where(in_hand, steps.c.status == CANCELLED)
            cancelled = set(map(tuple, await self._database.all(query)))
            for switch, step in self._in_hand.items():
                if step in cancelled and not switch.expired():
                    switch.reschedule(0)

    async def _attempt(self, order: Order) -> Report:
        async def begin(change: Change) -> Attempt | Report:
            step = await change.step(order.step)
            if step.status not in (READY, RUNNING):  # the report of an earlier attempt was lost
                return await _all_that_is_ready(change)
            self.begin(change, step)
            return Attempt(self._journal, self._live, change, step, partial(self._credentials, change.owner))

        begun = await self._journal.change(UUID(order.run_id), begin, step=order.step)
        return begun if isinstance(begun, Report) else await self._perform(begun)

    async def _perform(self, attempt: Attempt) -> Report:
        switch, number = asyncio.timeout(None), attempt.step.number
        self._in_hand[switch] = attempt.seen.run_id, number
        try:
            with suppress(Superseded, TimeoutError):
                async with switch:
                    await self._to_an_end(attempt)
                again = [] if attempt.pause_seconds is None else [Due(number, attempt.pause_seconds)]
                return Report([*map(Due, attempt.readied), *again], attempt.seen.has_ended)
        finally:
            del self._in_hand[switch]
        raise Unavailable("the attempt was replaced, or its step cancelled")  # the next one finds out which

    async def _to_an_end(self, attempt: Attempt) -> None:
        kind = self._flow.kind_of(attempt.step)
        try:
            await kind.perform(attempt)
        except Unavailable as error:
            await attempt.record(RunEvent(step_failed=StepFailed(error=str(error), will_retry=True)))
            raise
        except CitewellError as error:
            await attempt.change(partial(kind.went_wrong, error=error))

    async def _credentials(self, owner: UUID) -> Credentials:
        request = IssueTokenRequest(principal_id=str(owner))
        reply = await self._identity.stub.IssueToken(request, metadata=self._identity.service_credentials)
        return bearer(reply.token)


async def _all_that_is_ready(change: Change) -> Report:
    return Report([Due(step.number) for step in await change.with_status(READY)], change.has_ended)

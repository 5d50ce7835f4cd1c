"""Follows a run: first what is stored, then what NATS brings."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from uuid import UUID

import grpc

from citewell.errors import InvalidArgument, Unavailable
from citewell.v1.runs_pb2 import RunEvent
from citewell_common.events import LiveEvents
from citewell_common.internal.v1.events_pb2 import LoggedEvent, ReadEventsRequest, ReadEventsResponse
from citewell_common.internal.v1.events_pb2_grpc import EventLogServiceStub
from citewell_gateway.runs.story import Story
from citewell_gateway.runs.visitors import redacted
from citewell_gateway.sessions import Session

# The log is read again this often. That checks the caller anew, and makes up for anything that NATS lost.
_REREAD_SECONDS = 3


class Follower:
    def __init__(self, workflow: grpc.aio.Channel, live: LiveEvents) -> None:
        self._log = EventLogServiceStub(workflow)
        self._live = live

    async def open(
        self, session: Session, run_id: str, last_event_id: str = ""
    ) -> AsyncGenerator[RunEvent, None]:
        """Refuses before there is a stream, so that HTTP can still say so with a status."""
        story = Story.after(last_event_id)
        page = await self._read(session, run_id, story)
        if story.number > page.last_number:
            raise InvalidArgument(f"{last_event_id!r} is not the id of an event of this run")
        events = self._follow(session, run_id, story, page)
        return redacted(events) if session.caller.is_visitor else events

    async def _follow(
        self, session: Session, run_id: str, story: Story, page: ReadEventsResponse
    ) -> AsyncGenerator[RunEvent, None]:
        while page.finished:
            for event in (event for logged in page.events for event in story.tell(logged)):
                yield event
            if story.number == page.last_number:
                return
            page = await self._read(session, run_id, story)
        async with self._live.follow(UUID(run_id), session.caller.id) as queue:
            async for logged in self._arrivals(session, run_id, story, page, queue):
                for event in story.tell(logged):
                    yield event
                    if event.HasField("run_finished"):
                        return

    async def _arrivals(
        self,
        session: Session,
        run_id: str,
        story: Story,
        page: ReadEventsResponse,
        queue: asyncio.Queue[LoggedEvent],
    ) -> AsyncGenerator[LoggedEvent, None]:
        """Stored and live events, some of them twice. Ones that were missed are read from the log."""
        early: list[LoggedEvent] = []
        while True:
            for logged in (*page.events, *early):
                yield logged
            early = []
            reread_at = time.monotonic() + _REREAD_SECONDS
            while story.number >= page.last_number and (arrival := await _next(queue, reread_at)):
                if arrival.number > story.number and not arrival.HasField("event"):
                    break
                if story.misses_events_before(arrival):
                    early.append(arrival)
                    break
                yield arrival
            page = ReadEventsResponse()
            with suppress(Unavailable):  # the run outlasts a service's restart, so its stream does too
                page = await self._read(session, run_id, story)

    async def _read(self, session: Session, run_id: str, story: Story) -> ReadEventsResponse:
        request = ReadEventsRequest(run_id=run_id, after=story.number)
        return await self._log.ReadEvents(request, metadata=(await session.renew()).credentials)


async def _next(queue: asyncio.Queue[LoggedEvent], deadline: float) -> LoggedEvent | None:
    with suppress(TimeoutError):
        if (left := deadline - time.monotonic()) > 0:
            async with asyncio.timeout(left):
                return await queue.get()
    return None

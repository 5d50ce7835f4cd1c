"""Runs' live events on NATS JetStream. They are only a fast path: Postgres holds every finished step."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from uuid import UUID

import nats
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.api import StorageType, StreamConfig

from citewell.v1.runs_pb2 import RunEvent
from citewell_common.internal.v1.events_pb2 import LoggedEvent
from citewell_common.nats_connection import connect_nats
from citewell_common.service import Service
from citewell_common.settings import NatsSettings

# Long enough for a client that reconnects in mid-answer. After that it gets the rest when the step ends.
_STREAM = StreamConfig(
    name="runs", subjects=["runs.>"], storage=StorageType.MEMORY, max_age=600, max_bytes=128 * 2**20
)
_MAX_MESSAGE_BYTES = 2**19  # by default NATS takes twice that
_MAX_UNREAD_BYTES = 4 * 2**20  # past these, a slow reader's events are dropped, and it gets them from the log

StreamedAnswers = Mapping[tuple[int, int], str]  # by step and attempt

log = logging.getLogger(__name__)


class LiveEvents:
    def __init__(self, nats_client: Client) -> None:
        self._nats = nats_client
        self._jetstream = nats_client.jetstream(timeout=2)

    @classmethod
    async def connect(cls, service: Service, settings: NatsSettings) -> "LiveEvents":
        return cls(await connect_nats(service, settings, lambda jetstream: jetstream.add_stream(_STREAM)))

    async def publish(self, run_id: UUID, reader: UUID, event: LoggedEvent) -> None:
        """The event may hold sources as `reader` may see them, so it goes to that reader alone."""
        if event.ByteSize() > _MAX_MESSAGE_BYTES:
            if not event.number:  # a delta, whose text comes with its finished step
                return
            event = LoggedEvent(number=event.number)  # which sends its followers to the log
        try:
            await self._nats.publish(f"runs.{run_id}.{reader}", event.SerializeToString())
        except nats.errors.Error as error:
            log.warning("an event was not published: %s", error)

    async def streamed_answers(self, run_id: UUID, reader: UUID) -> StreamedAnswers:
        """Return the text that has been published so far, or as much of it as NATS can give."""
        answers: dict[tuple[int, int], str] = {}
        try:
            async for event in self._published(run_id, reader):
                place, delta = (event.step, event.attempt), event.answer_delta
                if delta.text and delta.offset == len(answers.get(place, "")):
                    answers[place] = answers.get(place, "") + delta.text
        except nats.errors.Error as error:
            log.warning("NATS: %r", error)
        return answers

    async def _published(self, run_id: UUID, reader: UUID) -> AsyncIterator[RunEvent]:
        if not self._nats.is_connected:
            return
        subscription = await self._jetstream.subscribe(
            f"runs.{run_id}.{reader}", stream=_STREAM.name, ordered_consumer=True
        )
        try:
            consumer = await subscription.consumer_info()
            delivered = consumer.delivered.consumer_seq if consumer.delivered else 0
            for _ in range(delivered + (consumer.num_pending or 0)):
                yield LoggedEvent.FromString((await subscription.next_msg()).data).event
        finally:
            await subscription.unsubscribe()

    @asynccontextmanager
    async def follow(self, run_id: UUID, reader: UUID) -> AsyncIterator[asyncio.Queue[LoggedEvent]]:
        """Whatever is still kept, then what is published. With NATS down, the queue stays empty."""
        queue: asyncio.Queue[LoggedEvent] = asyncio.Queue(1)  # the rest wait in the subscription

        async def receive(message: Msg) -> None:
            await queue.put(LoggedEvent.FromString(message.data))

        subscription = None
        if self._nats.is_connected:
            try:
                subscription = await self._jetstream.subscribe(
                    f"runs.{run_id}.{reader}",
                    stream=_STREAM.name,
                    cb=receive,
                    ordered_consumer=True,
                    pending_bytes_limit=_MAX_UNREAD_BYTES,
                )
            except nats.errors.Error as error:
                log.warning("NATS: %r", error)
        try:
            yield queue
        finally:
            if subscription:
                with suppress(nats.errors.Error):
                    await subscription.unsubscribe()

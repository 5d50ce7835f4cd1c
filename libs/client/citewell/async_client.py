"""`Client`, for asyncio. Its methods take and give the same."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self, cast, overload

import grpc
import httpx2
from anyio import to_thread
from google.protobuf.message import Message

from citewell import shortcuts
from citewell.answers import AsyncAnswer
from citewell.client import Client, Page
from citewell.codec import from_json
from citewell.connection import Connection
from citewell.errors import Unavailable
from citewell.ordering import in_order_of_applying
from citewell.outages import Outage
from citewell.pauses import has_ended, run_in, still_waits
from citewell.shortcuts import Names
from citewell.transport import AsyncRestChannel
from citewell.v1.artifacts_pb2 import Artifact, DownloadArtifactRequest
from citewell.v1.attachments_pb2 import Attachment
from citewell.v1.documents_pb2 import Document
from citewell.v1.runs_pb2 import (
    RUN_STATUS_RUNNING,
    CreateRunRequest,
    GetRunRequest,
    Run,
    RunEvent,
    StreamRunEventsRequest,
)
from citewell.v1.search_pb2 import SearchResponse
from citewell.v1.stubs import AsyncStubs
from citewell.values import M


class AsyncClient(AsyncStubs):
    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 120, retries: int = 3
    ) -> None:
        connection = Connection.find(url, api_key)
        self.url = connection.url
        http = httpx2.AsyncClient(base_url=connection.url, headers=connection.headers, timeout=timeout)
        self._channel = AsyncRestChannel(http, retries)
        self._blocking = partial(Client, connection.url, connection.api_key, timeout=timeout, retries=retries)
        super().__init__(cast(grpc.aio.Channel, self._channel))

    async def close(self) -> None:
        await self._channel.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def apply(self, *resources: M) -> list[M]:
        applied = []
        for resource in in_order_of_applying(resources):
            with shortcuts.applying(resource) as (path, request):
                applied.append(await self._channel.unary_unary(path)(request))
            shortcuts.refresh_etag(resource, applied[-1])
        return applied

    @overload
    async def get(self, kind: type[M], name: str) -> M: ...
    @overload
    async def get(self, kind: str, name: str) -> Any: ...
    async def get(self, kind: str | type[M], name: str) -> Any:
        path, request = shortcuts.standard(kind, "Get", name=name)
        return await self._channel.unary_unary(path)(request)

    @overload
    async def get_all(self, kind: type[M]) -> list[M]: ...
    @overload
    async def get_all(self, kind: str) -> list[Any]: ...
    async def get_all(self, kind: str | type[M]) -> list[Any]:
        path, request = shortcuts.standard(kind, "List")
        return [item async for item in self.items(self._channel.unary_unary(path), request)]

    async def delete(self, kind: str | type[Message], name: str) -> None:
        path, request = shortcuts.standard(kind, "Delete", name=name)
        await self._channel.unary_unary(path)(request)

    @staticmethod
    async def pages(call: Callable[[M], Awaitable[Page]], request: M) -> AsyncIterator[Page]:
        wanted: M | None = request
        while wanted is not None:
            yield (page := await call(wanted))
            wanted = shortcuts.next_page(wanted, page)

    def items(self, call: Callable[[M], Awaitable[Message]], request: M) -> AsyncIterator[Any]:
        return (item async for page in self.pages(call, request) for item in shortcuts.items_on(page))

    async def add(
        self,
        collection: str,
        *locations: str | os.PathLike[str],
        readers: Sequence[str] = (),
        metadata: Mapping[str, str] | None = None,
    ) -> list[Document]:
        """In a thread, since it reads folders and archives."""

        def add() -> list[Document]:
            with self._blocking() as client:
                return client.add(collection, *locations, readers=readers, metadata=metadata)

        return await to_thread.run_sync(add, abandon_on_cancel=True)

    async def search(self, collections: Names, query: str = "", **options: Any) -> SearchResponse:
        return await self.searches.Search(shortcuts.search_request(collections, query, options))

    async def attach(self, path: str | os.PathLike[str]) -> Attachment:
        pieces = await to_thread.run_sync(lambda: list(shortcuts.attachment_pieces(path)))
        return await self.attachments.UploadAttachment(iter(pieces))

    def download(self, run_id: str, artifact: Artifact) -> AsyncIterator[bytes]:
        request = DownloadArtifactRequest(run_id=run_id, sha256=artifact.sha256)
        return (piece.content async for piece in self.artifacts.DownloadArtifact(request))

    async def ask(
        self,
        question: str,
        *,
        agent: str | None = None,
        collections: Names = (),
        wait: bool = True,
        **options: Any,
    ) -> Run:
        run = await self.runs.CreateRun(shortcuts.question_request(question, agent, collections, options))
        return await self.wait(run.id) if wait else run

    async def stream(
        self, question: str, *, agent: str | None = None, collections: Names = (), **options: Any
    ) -> AsyncAnswer:
        run = await self.ask(question, agent=agent, collections=collections, wait=False, **options)
        return AsyncAnswer(run, self.events_until_pause(run.id))

    async def run(
        self, workflow: str, inputs: Mapping[str, Any] | None = None, *, wait: bool = True, **options: Any
    ) -> Run:
        request = from_json(CreateRunRequest, {"workflow": workflow, "inputs": inputs, **options})
        run = await self.runs.CreateRun(request)
        return await self.wait(run.id) if wait and run.status == RUN_STATUS_RUNNING else run

    async def wait(self, run_id: str) -> Run:
        return run_in([event async for event in self.events_until_pause(run_id)][-1])

    async def events_until_pause(self, run_id: str, *, after: str = "") -> AsyncIterator[RunEvent]:
        async for event in self.events(run_id, after=after):
            yield event
            if event.HasField("run_waiting") and still_waits(event, await self._now(run_id)):
                return

    async def events(self, run_id: str, *, after: str = "") -> AsyncIterator[RunEvent]:
        request, outage = StreamRunEventsRequest(id=run_id, last_event_id=after), Outage()
        event = None
        while True:
            async with outage:
                async for event in self.runs.StreamRunEvents(request):
                    outage.end()
                    request.last_event_id = event.id
                    yield event
                if event.HasField("run_finished") if event else has_ended(await self._now(run_id)):
                    return
                raise Unavailable("the stream was closed before the run's end")

    async def _now(self, run_id: str) -> Run:
        return await self.runs.GetRun(GetRunRequest(id=run_id))

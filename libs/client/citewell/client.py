"""The client: every RPC as a method of a stub, and shortcuts for the usual jobs."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, Self, TypeVar, cast, overload

import grpc
import httpx2
from google.protobuf.message import Message

from citewell import shortcuts
from citewell.adding import Adding
from citewell.answers import Answer
from citewell.codec import from_json
from citewell.connection import Connection
from citewell.errors import AlreadyExists, NotFound, Unavailable
from citewell.files import find_files
from citewell.ordering import in_order_of_applying
from citewell.outages import Outage
from citewell.pauses import has_ended, run_in, still_waits
from citewell.shortcuts import Names
from citewell.transport import RestChannel
from citewell.v1.artifacts_pb2 import Artifact, DownloadArtifactRequest
from citewell.v1.attachments_pb2 import Attachment
from citewell.v1.collections_pb2 import Collection, CreateCollectionRequest, GetCollectionRequest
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
from citewell.v1.stubs import Stubs
from citewell.values import M

Page = TypeVar("Page", bound=Message)


class Client(Stubs):
    """By default it talks to `CITEWELL_URL` with `CITEWELL_API_KEY`, or else to local mode."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 120, retries: int = 3
    ) -> None:
        connection = Connection.find(url, api_key)
        self.url = connection.url
        http = httpx2.Client(base_url=connection.url, headers=connection.headers, timeout=timeout)
        self._channel = RestChannel(http, retries)
        super().__init__(cast(grpc.Channel, self._channel))

    def close(self) -> None:
        self._channel.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def apply(self, *resources: M, on_applied: Callable[[M], object] = lambda _: None) -> list[M]:
        """Creates or replaces each resource, after those that it may refer to."""
        applied = []
        for resource in in_order_of_applying(resources):
            with shortcuts.applying(resource) as (path, request):
                applied.append(self._channel.unary_unary(path)(request))
            shortcuts.refresh_etag(resource, applied[-1])
            on_applied(applied[-1])
        return applied

    @overload
    def get(self, kind: type[M], name: str) -> M: ...
    @overload
    def get(self, kind: str, name: str) -> Any: ...
    def get(self, kind: str | type[M], name: str) -> Any:
        path, request = shortcuts.standard(kind, "Get", name=name)
        return self._channel.unary_unary(path)(request)

    @overload
    def get_all(self, kind: type[M]) -> list[M]: ...
    @overload
    def get_all(self, kind: str) -> list[Any]: ...
    def get_all(self, kind: str | type[M]) -> list[Any]:
        path, request = shortcuts.standard(kind, "List")
        return list(self.items(self._channel.unary_unary(path), request))

    def delete(self, kind: str | type[Message], name: str) -> None:
        path, request = shortcuts.standard(kind, "Delete", name=name)
        self._channel.unary_unary(path)(request)

    @staticmethod
    def pages(call: Callable[[M], Page], request: M) -> Iterator[Page]:
        """Every page of a List RPC, as in `client.pages(client.runs.ListRuns, ListRunsRequest())`."""
        wanted: M | None = request
        while wanted is not None:
            yield (page := call(wanted))
            wanted = shortcuts.next_page(wanted, page)

    def items(self, call: Callable[[M], Message], request: M) -> Iterator[Any]:
        """Likewise, every item on them."""
        return (item for page in self.pages(call, request) for item in shortcuts.items_on(page))

    def add(
        self,
        collection: str,
        *locations: str | os.PathLike[str],
        readers: Sequence[str] = (),
        metadata: Mapping[str, str] | None = None,
        on_progress: Callable[[Document], object] = lambda document: None,
        on_finished: Callable[[Document, int, int], object] = lambda document, done, total: None,
    ) -> list[Document]:
        """Adds files, folders, zip archives and URLs, and the collection if need be.

        Returns once each document is ready or has failed.
        """
        urls = [each for each in locations if isinstance(each, str) and re.match("(?i)https?://", each)]
        files = find_files(each for each in locations if each not in urls)
        if urls or not all(file.problem for file in files):
            self._ensure_collection(collection)
        finished = []
        with closing(
            Adding(self.documents, collection, readers, metadata or {}).run([*files, *urls], on_progress)
        ) as adding:
            for document in adding:
                finished.append(document)
                on_finished(document, len(finished), len(files) + len(urls))
        return finished

    def _ensure_collection(self, name: str) -> None:
        try:
            self.collections.GetCollection(GetCollectionRequest(name=name))
        except NotFound:
            with suppress(AlreadyExists):  # made just now by another add, or not ours: the upload will tell
                self.collections.CreateCollection(CreateCollectionRequest(collection=Collection(name=name)))

    def search(self, collections: Names, query: str = "", **options: Any) -> SearchResponse:
        """Takes the other fields of the search route's JSON, as in `limit=5, mode="keyword"`."""
        return self.searches.Search(shortcuts.search_request(collections, query, options))

    def attach(self, path: str | os.PathLike[str]) -> Attachment:
        """Uploads a file, for `ask(..., attachments=[attachment.id])`."""
        return self.attachments.UploadAttachment(shortcuts.attachment_pieces(path))

    def download(self, run_id: str, artifact: Artifact) -> Iterator[bytes]:
        """The content of a file that a run's code has made, in pieces."""
        request = DownloadArtifactRequest(run_id=run_id, sha256=artifact.sha256)
        return (piece.content for piece in self.artifacts.DownloadArtifact(request))

    def ask(
        self,
        question: str,
        *,
        agent: str | None = None,
        collections: Names = (),
        wait: bool = True,
        **options: Any,
    ) -> Run:
        """Gives the run once it has ended or waits for a person, or with `wait=False` at once.

        Takes the other fields of the route's JSON, as in `conversation_id=..., mode="research"`.
        """
        run = self.runs.CreateRun(shortcuts.question_request(question, agent, collections, options))
        return self.wait(run.id) if wait else run

    def stream(
        self, question: str, *, agent: str | None = None, collections: Names = (), **options: Any
    ) -> Answer:
        """Like `ask`, but gives the answer's text piece by piece."""
        run = self.ask(question, agent=agent, collections=collections, wait=False, **options)
        return Answer(run, self.events_until_pause(run.id))

    def run(
        self, workflow: str, inputs: Mapping[str, Any] | None = None, *, wait: bool = True, **options: Any
    ) -> Run:
        """Like `ask`, for a workflow. Takes the other fields of the route's JSON, as in `draft=True`."""
        run = self.runs.CreateRun(
            from_json(CreateRunRequest, {"workflow": workflow, "inputs": inputs, **options})
        )
        return self.wait(run.id) if wait and run.status == RUN_STATUS_RUNNING else run

    def wait(self, run_id: str) -> Run:
        """Until the run ends or waits for a person."""
        *_, last = self.events_until_pause(run_id)
        return run_in(last)

    def events_until_pause(self, run_id: str, *, after: str = "") -> Iterator[RunEvent]:
        """Through `run_finished`, or through a `run_waiting` that still holds."""
        for event in self.events(run_id, after=after):
            yield event
            if event.HasField("run_waiting") and still_waits(
                event, self.runs.GetRun(GetRunRequest(id=run_id))
            ):
                return

    def events(self, run_id: str, *, after: str = "") -> Iterator[RunEvent]:
        """A run's events through `run_finished`. A dropped connection is resumed with no gap or repeat."""
        request, outage = StreamRunEventsRequest(id=run_id, last_event_id=after), Outage()
        event = None
        while True:
            with outage:
                for event in self.runs.StreamRunEvents(request):
                    outage.end()
                    request.last_event_id = event.id
                    yield event
                if (
                    event.HasField("run_finished")
                    if event
                    else has_ended(self.runs.GetRun(GetRunRequest(id=run_id)))
                ):
                    return
                raise Unavailable("the stream was closed before the run's end")

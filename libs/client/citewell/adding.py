"""Uploads files and URLs side by side, and waits for each to be ingested."""

import time
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby, islice
from zipfile import BadZipFile

from citewell.errors import InvalidArgument, OutOfRange, PermissionDenied
from citewell.files import LocalFile
from citewell.outages import PASSING, Outage
from citewell.v1.documents_pb2 import (
    DOCUMENT_STATUS_FAILED,
    DOCUMENT_STATUS_PENDING,
    BatchGetDocumentsRequest,
    BatchUploadDocumentsRequest,
    Document,
    FetchDocumentRequest,
    SmallFile,
    UploadDocumentRequest,
)
from citewell.v1.documents_pb2_grpc import DocumentServiceStub
from citewell.values import timestamp

_PARALLEL_UPLOADS = 4
_SMALL_BYTES, _SMALL_FILES_A_BATCH = 2**17, 50
_UNREADABLE = BadZipFile, EOFError, NotImplementedError, zlib.error
_WATCHED_AT_ONCE = 50
_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.025, 0.25


@dataclass(frozen=True)
class Adding:
    documents: DocumentServiceStub
    collection: str
    readers: Sequence[str]
    metadata: Mapping[str, str]

    def run(
        self, sources: Sequence[LocalFile | str], on_progress: Callable[[Document], object]
    ) -> Generator[Document, None, None]:
        uploads = ThreadPoolExecutor(_PARALLEL_UPLOADS)
        try:
            sent = chain.from_iterable(uploads.map(self._sent_together, _in_batches(sources)))
            while some := list(islice(sent, _WATCHED_AT_ONCE)):
                yield from ingested(self.documents, some, on_progress)
        finally:
            uploads.shutdown(cancel_futures=True)

    def _sent_together(self, sources: Sequence[LocalFile | str]) -> list[Document]:
        """A batch that fails is halved, until the file at fault is alone and can be told why."""
        files = [source for source in sources if isinstance(source, LocalFile)]
        if len(files) < 2:
            return list(map(self._sent, sources))
        with suppress(*_UNREADABLE, InvalidArgument, OSError, OutOfRange, PermissionDenied, *PASSING):
            request = BatchUploadDocumentsRequest(
                collection=self.collection,
                files=[
                    SmallFile(
                        path=file.path,
                        content=b"".join(file.pieces()),
                        modified_time=timestamp(file.modified_time),
                    )
                    for file in files
                ],
                readers=self.readers,
                metadata=self.metadata,
            )
            return list(self.documents.BatchUploadDocuments(request).documents)
        return self._sent_together(files[: len(files) // 2]) + self._sent_together(files[len(files) // 2 :])

    def _sent(self, source: LocalFile | str) -> Document:
        path, problem = (source, None) if isinstance(source, str) else (source.path, source.problem)
        outage = Outage()
        try:
            while not problem:
                with outage:  # sending a file twice does no harm
                    return self._send(source)
        except OSError as error:
            problem = error.strerror
        except _UNREADABLE as error:
            problem = f"it can't be unpacked: {error}"
        except (InvalidArgument, OutOfRange, PermissionDenied) as error:
            problem = str(error)
        return Document(collection=self.collection, path=path, status=DOCUMENT_STATUS_FAILED, error=problem)

    def _send(self, source: LocalFile | str) -> Document:
        if isinstance(source, str):
            fetch = FetchDocumentRequest(
                collection=self.collection, url=source, readers=self.readers, metadata=self.metadata
            )
            return self.documents.FetchDocument(fetch)
        return self.documents.UploadDocument(self._pieces(source))

    def _pieces(self, file: LocalFile) -> Iterator[UploadDocumentRequest]:
        pieces = file.pieces()
        yield UploadDocumentRequest(
            collection=self.collection,
            path=file.path,
            readers=self.readers,
            metadata=self.metadata,
            modified_time=timestamp(file.modified_time),
            content=next(pieces, b""),
        )
        yield from (UploadDocumentRequest(content=piece) for piece in pieces)


def _in_batches(sources: Sequence[LocalFile | str]) -> Iterator[list[LocalFile | str]]:
    """Small files that follow one another share a request."""

    def is_small(source: LocalFile | str) -> bool:
        return isinstance(source, LocalFile) and not source.problem and source.size <= _SMALL_BYTES

    for small, alike in groupby(sources, is_small):
        remaining = iter(list(alike))
        while batch := list(islice(remaining, _SMALL_FILES_A_BATCH if small else 1)):
            yield batch


def ingested(
    documents: DocumentServiceStub, queued: Sequence[Document], on_progress: Callable[[Document], object]
) -> Iterator[Document]:
    """Gives each of a collection's documents in turn, once it is ready or has failed."""
    left, outage, pause = deque(queued), Outage(), 0.0
    while left:
        if left[0].status != DOCUMENT_STATUS_PENDING:
            yield left.popleft()
            continue
        on_progress(left[0])
        time.sleep(pause)
        pause = min(pause + _POLL_SECONDS, _LONGEST_POLL_SECONDS)
        with outage:
            _refresh(documents, [left[0]])
            if left[0].status != DOCUMENT_STATUS_PENDING:  # the others are likely to have been in its batch
                _refresh(documents, [each for each in left if each.status == DOCUMENT_STATUS_PENDING])


def _refresh(documents: DocumentServiceStub, stale: Sequence[Document]) -> None:
    if stale:
        request = BatchGetDocumentsRequest(
            collection=stale[0].collection, paths=[each.path for each in stale]
        )
        for document, now in zip(stale, documents.BatchGetDocuments(request).documents, strict=True):
            document.CopyFrom(now)

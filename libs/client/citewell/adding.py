"""Uploads files and URLs side by side, and waits for each to be ingested."""

import time
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from zipfile import BadZipFile

from citewell.errors import InvalidArgument, OutOfRange, PermissionDenied
from citewell.files import LocalFile
from citewell.outages import Outage
from citewell.v1.documents_pb2 import (
    DOCUMENT_STATUS_FAILED,
    DOCUMENT_STATUS_PENDING,
    BatchGetDocumentsRequest,
    Document,
    FetchDocumentRequest,
    UploadDocumentRequest,
)
from citewell.v1.documents_pb2_grpc import DocumentServiceStub

_PARALLEL_UPLOADS = 4
_WATCHED_AT_ONCE = 50
_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.05, 0.5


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
            sent = uploads.map(self._sent, sources)
            while some := list(islice(sent, _WATCHED_AT_ONCE)):
                yield from ingested(self.documents, some, on_progress)
        finally:
            uploads.shutdown(cancel_futures=True)

    def _sent(self, source: LocalFile | str) -> Document:
        path, problem = (source, None) if isinstance(source, str) else (source.path, source.problem)
        outage = Outage()
        try:
            while not problem:
                with outage:  # sending a file twice does no harm
                    return self._send(source)
        except OSError as error:
            problem = error.strerror
        except (BadZipFile, EOFError, NotImplementedError, zlib.error) as error:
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
            content=next(pieces, b""),
        )
        yield from (UploadDocumentRequest(content=piece) for piece in pieces)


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
        pending = [each for each in left if each.status == DOCUMENT_STATUS_PENDING]
        request = BatchGetDocumentsRequest(
            collection=left[0].collection, paths=[each.path for each in pending]
        )
        with outage:
            for document, now in zip(pending, documents.BatchGetDocuments(request).documents, strict=True):
                document.CopyFrom(now)

"""Uploads files and URLs side by side, and waits for each to be ingested."""

import time
import zlib
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from zipfile import BadZipFile

from citewell.errors import InvalidArgument, OutOfRange, PermissionDenied
from citewell.files import LocalFile
from citewell.outages import Outage
from citewell.v1.documents_pb2 import (
    DOCUMENT_STATUS_FAILED,
    DOCUMENT_STATUS_PENDING,
    Document,
    FetchDocumentRequest,
    GetDocumentRequest,
    UploadDocumentRequest,
)
from citewell.v1.documents_pb2_grpc import DocumentServiceStub

_PARALLEL_UPLOADS = 4
_POLL_SECONDS = 0.1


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
            for document in uploads.map(self._sent, sources):
                yield ingested(self.documents, document, on_progress)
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
    documents: DocumentServiceStub, document: Document, on_progress: Callable[[Document], object]
) -> Document:
    """Waits until it is ready or has failed."""
    request = GetDocumentRequest(collection=document.collection, path=document.path)
    outage = Outage()
    while document.status == DOCUMENT_STATUS_PENDING:
        with outage:
            document = documents.GetDocument(request)
        if document.status == DOCUMENT_STATUS_PENDING:
            on_progress(document)
            time.sleep(_POLL_SECONDS)
    return document

"""The requests behind the shortcuts that both clients have."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from citewell.codec import from_json
from citewell.errors import InvalidArgument, NotFound
from citewell.kinds import Kind, kind_named, kind_of
from citewell.routes import request_class, rpc_path
from citewell.v1.attachments_pb2 import UploadAttachmentRequest
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell.v1.search_pb2 import SearchRequest
from citewell.values import M, changed

Names = str | Iterable[str]


def standard(kind: str | type[Message], verb: str, **fields: object) -> tuple[str, Any]:
    """The path of one of a kind's five RPCs, and its request."""
    method = (kind_named(kind) if isinstance(kind, str) else Kind(kind)).method(verb)
    return rpc_path(method), request_class(method)(**fields)


@contextmanager
def applying(resource: Any) -> Iterator[tuple[str, Any]]:
    kind = kind_of(resource)
    fields = {kind.singular: resource, "update_mask": FieldMask(paths=["*"]), "allow_missing": True}
    try:
        yield standard(kind.message, "Update", **fields)
    except (InvalidArgument, NotFound) as error:
        raise type(error)(f"{kind.name} {resource.name!r}: {error}") from None


def refresh_etag(resource: Any, applied: Any) -> None:
    """Let a copy that was read from the server be changed and applied again."""
    if resource.etag:
        resource.etag = applied.etag


def next_page(request: M, page: Any) -> M | None:
    return changed(request, page_token=page.next_page_token) if page.next_page_token else None


def items_on(page: Any) -> Iterable[Any]:
    items: Iterable[Any] = getattr(page, page.DESCRIPTOR.fields[0].name)
    return items


def search_request(collections: Names, query: str, options: Mapping[str, Any]) -> SearchRequest:
    return from_json(SearchRequest, {"collections": _names(collections), "query": query, **options})


def question_request(
    question: str, agent: str | None, collections: Names, options: Mapping[str, Any]
) -> CreateRunRequest:
    fields = {"question": question, "agent": agent, "collections": _names(collections)}
    return from_json(CreateRunRequest, {**fields, **options})


def attachment_pieces(path: str | os.PathLike[str]) -> Iterator[UploadAttachmentRequest]:
    with Path(path).open("rb") as file:
        yield UploadAttachmentRequest(name=Path(path).name)
        yield from (UploadAttachmentRequest(content=piece) for piece in iter(partial(file.read, 2**20), b""))


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)

"""The kinds of source, by their field in a Connector."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from citewell.fields import is_secret
from citewell.v1.connectors_pb2 import Connector
from citewell_retrieval.connectors.protocol import Listing
from citewell_retrieval.connectors.readers import SubjectMap
from citewell_retrieval.connectors.sources import (
    confluence,
    git,
    s3,
    sharepoint,
    sharepoint_permissions,
    website,
)


def _as_written(source: Any, name: str, subject: str) -> list[str]:
    return [name]


@dataclass(frozen=True)
class SourceKind:
    items: Listing
    addresses: tuple[str, ...]  # the fields that say where requests, and so the secret, go
    is_guarded: bool = True  # by the egress guard. Otherwise only administrators may set it up.
    qualify: Callable[[Any, str, str], list[str]] = _as_written  # an entry of `subjects`, to grantees' keys


_KINDS = {
    "website": SourceKind(website.items, ("url",)),
    "s3": SourceKind(s3.items, ("endpoint",), is_guarded=False),
    "git": SourceKind(git.items, ("url",), is_guarded=False),
    "confluence": SourceKind(confluence.items, ("url",)),
    "sharepoint": SourceKind(
        sharepoint.items, ("graph_url", "login_url"), qualify=sharepoint_permissions.qualify
    ),
}


def source_of(connector: Connector) -> tuple[SourceKind, Any]:
    name = connector.WhichOneof("source") or ""
    return _KINDS[name], getattr(connector, name)


def subject_map(connector: Connector) -> SubjectMap:
    kind, source = source_of(connector)
    return SubjectMap(connector.subjects, partial(kind.qualify, source))


def secret_in(connector: Connector) -> str | None:
    _, source = source_of(connector)
    return next((value for field, value in source.ListFields() if is_secret(field)), None)

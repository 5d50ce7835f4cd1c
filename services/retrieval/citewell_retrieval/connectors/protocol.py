"""What a kind of source gives a sync, and gets from it."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

import httpx2

Content = Callable[[], AsyncIterator[bytes]]


class SourceError(Exception):
    """In a listing it fails the sync, and in one item it fails that item."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # if the source refused, as opposed to being away or overloaded
        self.closes = status in (403, 404)  # the source withholds what was asked for, so Citewell does too


@dataclass(frozen=True)
class Grantee:
    """A user or group that may read something in the source."""

    label: str  # how a sync reports it, if it stands for no one here
    keys: tuple[str, ...]  # how `subjects` may name it; no one else in the source can take any of these
    subject: str | None = None  # who that would be here, if the source's own names are enough to tell

    @classmethod
    def with_id(cls, source_id: str, name: str, *aliases: str, subject: str | None = None) -> "Grantee":
        label = f"{name} ({source_id})" if name and source_id else name or source_id
        return cls(label, tuple(filter(None, (source_id, *aliases))), subject)

    @classmethod
    def user(cls, source_id: str, address: str, display_name: str) -> "Grantee":
        subject = f"user:{address}" if address else None
        return cls.with_id(source_id, address or display_name, address, subject=subject)


@dataclass(frozen=True)
class Item:
    path: str
    version: str  # it changes whenever the content does; if it is empty, the content is compared
    content: Content
    url: str = ""
    size: int | None = None
    ending: str | None = None  # by default, that of the path
    grantees: Callable[[], Awaitable[Collection[Grantee]]] | None = None  # if the source has permissions
    id: str = ""  # if the source has ids that outlast a rename
    version_is_digest: bool = False  # then two items with one version have the same content
    modified_time: datetime | None = None  # if the source tells


@dataclass(frozen=True)
class Copy:
    """What the collection has of an item."""

    version: str
    ending: str
    content: Content
    url: str
    is_fresh: bool  # it came with this sync, before a crash


class Context(Protocol):
    secret: str
    http: httpx2.AsyncClient  # behind the egress guard
    cleanup: AsyncExitStack  # it outlasts the listing, for as long as content may be asked for

    def wants(self, path: str) -> bool:
        """Whether the connector's patterns let it in."""

    def excludes(self, path: str) -> bool:
        """Whether they keep it out by name, as opposed to asking only for others."""

    def has_copies(self) -> bool: ...

    def copy_of(self, path: str) -> Copy | None: ...

    def passed_through(self, path: str) -> None:
        """It leads to other items, and is not kept itself."""

    def has_read(self, path: str) -> bool:
        """Whether the sync before kept it, or passed through it."""

    def listed_whole(self, part: str) -> None:
        """Every item below this path has been given, so the others there are removed in any case."""

    def missed(self, path: str, error: SourceError, *, part: str | None = None) -> None:
        """The items at and below `part`, by default `path`, couldn't be listed. None of them is removed."""

    def warn(self, path: str, message: str) -> None:
        """Report a problem that doesn't fail the sync."""

    def absent(self, path: str) -> None:
        """The source has no item at this very path, so its copy is closed even if it can't be removed."""


class Listing(Protocol):
    def __call__(self, source: Any, context: Context, /) -> AsyncGenerator[Item, None]:
        """Every item that the source has now. What it doesn't give is removed from the collection."""


def time_in(text: str | None) -> datetime | None:
    """Read a time as vendors' JSON APIs write it. An item is of use without one."""
    try:
        time = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return time if time.tzinfo else None


@contextmanager
def misread() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise SourceError(f"the source's reply is not as its API describes it ({error!r})") from error


@contextmanager
def apart(context: Context, part: str, *, fail_closed: bool = False) -> Iterator[None]:
    """Wrap the listing of all items below a path, so that its failure affects no other part.

    With `fail_closed`, even an outage closes the items that were not given.
    """
    try:
        with misread():
            yield
    except SourceError as error:
        error.closes |= fail_closed
        context.missed(part, error)
    else:
        context.listed_whole(part)

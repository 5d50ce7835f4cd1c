"""Decides what becomes of a document that a sync's listing did not give."""

from dataclasses import dataclass, field
from enum import IntEnum


class Fate(IntEnum):
    """If two reports on one part disagree, the higher value wins."""

    REMOVE = 1  # its part was listed whole, so the source no longer has it
    KEEP = 2  # its part was unavailable, which says nothing about it
    CLOSE = 3  # the source withholds it, perhaps only for now


@dataclass
class Coverage:
    """What a listing has found out about each part of its source. A part is a path and all below it."""

    _parts: dict[str, Fate] = field(default_factory=dict)
    _absent: set[str] = field(default_factory=set)

    def report(self, part: str, fate: Fate) -> None:
        """Record what becomes of the documents in this part that the listing doesn't give."""
        part = part.casefold()  # people type a space's key or a site's URL in any case
        self._parts[part] = max(fate, self._parts.get(part, fate))

    def report_absent(self, path: str) -> None:
        """Record that the source was asked for this very path, and had no item there."""
        self._absent.add(path)

    def fate_of(self, path: str) -> Fate:
        """Return the fate of the innermost reported part that holds the path."""
        part = path.casefold()
        while part and part not in self._parts:
            part = part.rpartition("/")[0]
        fate = self._parts.get(part, Fate.KEEP)
        return Fate.CLOSE if fate == Fate.KEEP and path in self._absent else fate

"""Follows an item that its source renames or moves, so that its document keeps its edits and citations."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from uuid import UUID

from sqlalchemy import Text, cast, func, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell_common.database.connection import Row
from citewell_common.database.tables import any_of
from citewell_retrieval.connectors.protocol import Item
from citewell_retrieval.documents.auditing import audit_documents
from citewell_retrieval.documents.upload import Destination
from citewell_retrieval.tables import documents


class MoveDetector:
    """Matches items with the documents that they were before the sync. Paths are those in the collection."""

    def __init__(self, known: Iterable[Row], edited: Collection[UUID]) -> None:
        self._edited = edited
        self._by_path: dict[str, Row] = {}
        self._by_id: dict[str, list[Row]] = defaultdict(list)
        self._by_version: dict[str, list[Row]] = defaultdict(list)
        self._edited_by_name: dict[str, list[Row]] = defaultdict(list)
        for row in known:
            self._by_path[row.path] = row
            if row.source_id:
                self._by_id[row.source_id].append(row)
            if row.source_version:
                self._by_version[row.source_version].append(row)
            if row.id in edited:
                self._edited_by_name[_name(row.path)].append(row)

    def must_wait(self, path: str, item: Item) -> bool:
        """Say whether only the whole listing can tell which document the item is, as in a swap."""
        if here := self._by_path.get(path):
            is_another = bool(here.source_id) or item.id in self._by_id
            return bool(item.id) and item.id != here.source_id and is_another
        return any(self._candidates(path, item))

    def moves(
        self, waiting: Mapping[str, Item], unmatched: Collection[str], gone: Collection[str]
    ) -> dict[str, Row]:
        """Return the documents that move, by their new paths.

        `unmatched` has the paths of the documents that no other item has claimed. An id is proof of a move.
        A likeness counts only for those that are `gone`, since they would otherwise be removed.
        """
        moves: dict[str, Row] = {}
        moving: set[str] = set()
        for rank, available in enumerate([unmatched, gone, gone]):
            for path, item in waiting.items():
                rows = [] if path in moves else self._candidates(path, item)[rank]
                if rows := [row for row in rows if row.path in available and row.path not in moving]:
                    moves[path] = next((row for row in rows if _name(row.path) == _name(path)), rows[0])
                    moving.add(moves[path].path)
        while blocked := [path for path, row in moves.items() if self._is_blocked(path, row, moving)]:
            moving.difference_update(moves.pop(path).path for path in blocked)
        return moves

    def _candidates(self, path: str, item: Item) -> list[list[Row]]:
        """Return the documents with the same id, with the same content, and with edits and the same name."""
        return [
            self._by_id.get(item.id, []),
            self._by_version.get(item.version, []) if item.version_is_digest else [],
            self._edited_by_name.get(_name(path), []),
        ]

    def _is_blocked(self, path: str, row: Row, moving: Collection[str]) -> bool:
        """An item that replaces another is that one's next version, unless only the newcomer has edits."""
        if not (here := self._by_path.get(path)) or here.path in moving:
            return False
        return here.id in self._edited or row.id not in self._edited


async def move_documents(
    transaction: AsyncConnection, folder: Destination, moves: Mapping[str, Row], items: Mapping[str, Item]
) -> Sequence[Row]:
    """Give the documents their new paths, and mark them to be fetched again."""
    all_moving = documents.c.id == any_of(row.id for row in moves.values())
    # Out of the way first, since one may take another's path.
    await transaction.execute(update(documents).where(all_moving).values(path=cast(documents.c.id, Text)))
    moved: list[Row] = []
    for path, row in moves.items():
        statement = (
            update(documents)
            .where(documents.c.id == row.id)
            .values(
                path=path,
                source_version="",
                keywords_stale=documents.c.live_revision.is_not(None),
                update_time=func.now(),
            )
        )
        if items[path].grantees:  # its old readers may have no right to the new name
            statement = statement.values(readers=[folder.caller.id])
        moved += await transaction.execute(statement.returning(documents))
    if moved:
        await audit_documents(
            transaction, folder.caller, folder.collection.name, "document.update", moved, fields="path"
        )
    return moved


def _name(path: str) -> str:
    return PurePosixPath(path).name

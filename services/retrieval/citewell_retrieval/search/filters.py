"""Several filters on documents, combined into the conditions that both indexes apply."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from citewell.v1.search_pb2 import DocumentFilter

PathPattern = list[str]  # the literal pieces between its wildcards


@dataclass(frozen=True)
class Conditions:
    path_groups: list[list[PathPattern]]  # a document's path must match one pattern of each group
    metadata_pairs: list[tuple[str, str]]
    modified_after: datetime | None
    modified_before: datetime | None

    @property
    def has_dates(self) -> bool:
        return bool(self.modified_after or self.modified_before)


def combine(filters: Sequence[DocumentFilter]) -> Conditions:
    """Return the conditions that a document meets if it passes every filter."""
    starts = [each.modified_after.ToDatetime(UTC) for each in filters if each.HasField("modified_after")]
    ends = [each.modified_before.ToDatetime(UTC) for each in filters if each.HasField("modified_before")]
    return Conditions(
        path_groups=[_patterns_for(each.paths) for each in filters if each.paths],
        metadata_pairs=sorted({pair for each in filters for pair in each.metadata.items()}),
        modified_after=max(starts, default=None),
        modified_before=min(ends, default=None),
    )


def _patterns_for(paths: Sequence[str]) -> list[PathPattern]:
    """Each path matches the document that has it, and all that is below it."""
    tidied = (unicodedata.normalize("NFC", path).removeprefix("./").strip("/") or "*" for path in paths)
    return [pattern.split("*") for path in tidied for pattern in (path, f"{path}/*")]

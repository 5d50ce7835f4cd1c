"""Tells names from values, by how a cell is written."""

import re
from collections.abc import Iterable

from citewell_retrieval.parsing.spreadsheets.cells import NATIVE_NUMBER, Cells, cell_at, filled

LIKE_A_VALUE = re.compile(r"[\W_]*\d[\d\W]*")
LIKE_A_NAME = re.compile(r"(?i)(?!(n\.?/?a\.?|null|none|nan)$)[^\W\d]")
LIKE_A_PERIOD = re.compile(r"\W*((19|20)\d\d|\d+([-/.])\d+\3\d+|(19|20)\d\d-\d\d)")
# What people write in place of a value.
PLACEHOLDER = re.compile(
    r"(?i)[-–—?.x*]+|#\S+|n\.?/?a\.?|null|none|nan|nil|tb[acd]|pending|unknown|open|closed|missing|free"
    r"|cancell?ed|not? .*"
)


def is_amount(cell: str) -> bool:
    """Years and dates are no amounts, since they head columns too."""
    return bool(LIKE_A_VALUE.fullmatch(cell)) and not LIKE_A_PERIOD.fullmatch(cell)


def is_name(cell: str) -> bool:
    return bool(cell) and not LIKE_A_VALUE.fullmatch(cell) and not PLACEHOLDER.fullmatch(cell)


def has_values(cells: Iterable[str]) -> bool:
    return any(map(LIKE_A_VALUE.fullmatch, filled(cells)))


def holds_values(rows: Iterable[Cells], column: int) -> bool:
    cells = filled(cell_at(row, column) for row in rows)
    return has_values(cells) and not any(map(is_name, cells))


def is_data(row: Cells) -> bool:
    """Say whether a row has too many amounts to be a header. Columns may be numbered 1, 2, 3."""
    values = [cell for cell in filled(row) if LIKE_A_VALUE.fullmatch(cell)]
    amounts = [cell.strip(NATIVE_NUMBER) for cell in values if is_amount(cell)]
    counts_up = len(amounts) > 1 and amounts == [str(number + 1) for number in range(len(amounts))]
    return bool(amounts) and 2 * len(values) >= len(filled(row)) and not counts_up


def is_labelled(row: Cells) -> bool:
    """Say whether a row starts like `Printed on:`."""
    return any(cell.endswith((":", "：")) for cell in filled(row)[:1])

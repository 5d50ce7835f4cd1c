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
# Words that end the names of columns, and hardly ever a remark such as `On hold`.
_COLUMN_WORD = re.compile(
    r"(?i)(.*[ _])?(name|id|code|number|title|description|type|category|status|role|owner|item|product"
    r"|customer|client|supplier|vendor|company|employee|team|department|project|task|region|country|city"
    r"|address|location|e?-?mail|phone|contact|date|year|month|day|hour|price|cost|amount|value|budget|sale"
    r"|revenue|profit|salary|fee|rate|share|balance|total|count|quantity|qty|unit|stock|score|weight|age)s?"
    r"|.*(preis|betrag|kosten|umsatz|menge|anzahl|datum|名称|姓名|日期|金额|数量|价格|单价)"
)
_BRACKETS = re.compile(r"\(.*|\[.*")
_MAX_NAME_CHARACTERS = 40


def is_amount(cell: str) -> bool:
    """Years and dates are no amounts, since they head columns too."""
    return bool(LIKE_A_VALUE.fullmatch(cell)) and not LIKE_A_PERIOD.fullmatch(cell)


def is_name(cell: str) -> bool:
    return bool(cell) and not LIKE_A_VALUE.fullmatch(cell) and not PLACEHOLDER.fullmatch(cell)


def is_column_name(cell: str) -> bool:
    """Say whether a cell is worded as columns are usually named, such as `Unit price (€)`."""
    if len(cell) > _MAX_NAME_CHARACTERS or not is_name(cell):
        return False
    return bool(_COLUMN_WORD.fullmatch(_BRACKETS.sub("", cell).strip()))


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

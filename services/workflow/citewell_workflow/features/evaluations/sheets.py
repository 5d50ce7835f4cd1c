"""Test cases from the rows of a spreadsheet."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from difflib import get_close_matches
from itertools import zip_longest
from typing import Any

from citewell.codec import from_json
from citewell.errors import InvalidArgument
from citewell.v1.test_sets_pb2 import TestCase
from citewell.values import parsed
from citewell_common.internal.v1.data_pb2 import SheetRow
from citewell_workflow.features.evaluations.cases import CHECKS, completed
from citewell_workflow.journal.state import json_or_text

_COLUMNS = ("name", "question", "inputs", "recordings", *CHECKS)
_ONE_INPUT = re.compile(r"(?i)inputs?\.(.+)")


def cases_in(rows: Sequence[SheetRow], typed: Container[str], *, for_agent: bool) -> list[TestCase]:
    """A title may stand above the header. A run gives the inputs in `typed` their types by itself."""
    first = next(
        (place for place, row in enumerate(rows) if set(map(_column, row.cells)) & set(CHECKS)), None
    )
    if first is None:
        raise InvalidArgument(f"no row is a header; it needs a column for a check: {', '.join(CHECKS)}")
    header, cases = list(map(_column, rows[first].cells)), dict[str, tuple[int, TestCase]]()
    if problem := next(_header_problems(header), None):
        raise InvalidArgument(f"row {rows[first].number}: {problem}")
    for row in (row for row in rows[first + 1 :] if row.cells != rows[first].cells):
        try:
            case = from_json(TestCase, _fields(header, row.cells, typed))
        except InvalidArgument as error:
            raise InvalidArgument(f"row {row.number}: {error}") from None
        name = completed(case, f"row {row.number}", for_agent=for_agent).name
        if name in cases:
            raise InvalidArgument(
                f"row {row.number}: row {cases[name][0]} is also {name!r}; give each a name"
            )
        cases[name] = row.number, case
    if not cases:
        raise InvalidArgument("there is no row below the header")
    return [case for _, case in cases.values()]


def _column(heading: str) -> str:
    if one_input := _ONE_INPUT.fullmatch(heading.strip()):
        return f"inputs.{one_input[1]}"
    plain = re.sub(r"[\s_-]+", "_", heading.strip().lower())
    return next((name for name in _COLUMNS if name.removesuffix("s") == plain.removesuffix("s")), plain)


def _header_problems(header: list[str]) -> Iterator[str]:
    for name, count in Counter(filter(None, header)).items():
        if name not in _COLUMNS and not _ONE_INPUT.fullmatch(name):
            advice = get_close_matches(name, _COLUMNS, n=1) or [*_COLUMNS, "inputs.NAME"]
            yield f"the column {name[:100]!r} is unknown; use {', '.join(advice)}"
        if count > 1:
            yield f"the column {name} is there {count} times"


def _fields(header: list[str], cells: Sequence[str], typed: Container[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    inputs = {}
    for name, cell in zip_longest(header, map(str.strip, cells), fillvalue=""):
        if not cell:
            continue
        if not name:
            raise InvalidArgument(f"{cell[:60]!r} is under no heading; is a separator in a cell not quoted?")
        if one_input := _ONE_INPUT.fullmatch(name):
            inputs[one_input[1]] = cell if one_input[1] in typed else json_or_text(cell)
        elif name in ("inputs", "recordings"):
            fields[name] = parsed(cell, name)
        elif name.startswith("expected_"):
            fields[name] = [each.strip() for each in re.split(r"[\n|]", cell) if each.strip()]
        else:
            fields[name] = "_".join(cell.lower().split()) if name == "verdict" else cell
    if inputs and isinstance(given := fields.get("inputs", {}), dict):
        fields["inputs"] = given | inputs
    return fields

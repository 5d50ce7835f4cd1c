"""A retrieval test set in BEIR's layout."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from citewell.errors import InvalidArgument

_JUDGMENT_FILES = ("qrels/test.tsv", "qrels.tsv", "qrels/dev.tsv")


@dataclass(frozen=True)
class Query:
    text: str
    relevance: dict[str, int]  # by document id; only those above 0


def read_corpus(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Each document's id, title and text."""
    for record in _records(folder / "corpus.jsonl"):
        yield str(record["_id"]), str(record.get("title") or ""), str(record["text"] or "")


def read_queries(folder: Path) -> list[Query]:
    """Those that have a relevant document."""
    texts = {str(record["_id"]): str(record["text"]) for record in _records(folder / "queries.jsonl")}
    file = next((folder / name for name in _JUDGMENT_FILES if (folder / name).is_file()), None)
    if file is None:
        raise InvalidArgument(f"{folder} has none of {', '.join(_JUDGMENT_FILES)}")
    queries: dict[str, Query] = {}
    for index, (place, line) in enumerate(_lines(file)):
        cells = [
            cell.strip(' "') for cell in (line.split("\t") if "\t" in line else line.split()) if cell.strip()
        ]
        try:
            query, document, grade = cells[0], cells[-2], int(float(cells[2:][-1]))
        except (IndexError, ValueError, OverflowError):
            if index == 0:
                continue  # the header
            raise InvalidArgument(f"{place} must be a query's id, a document's id and a score") from None
        if query not in texts:
            raise InvalidArgument(f"{place} names the query {query!r}, which isn't in queries.jsonl")
        if grade > 0:
            queries.setdefault(query, Query(texts[query], {})).relevance[document] = grade
    if not queries:
        raise InvalidArgument(f"{file} judges no document relevant")
    return list(queries.values())


def _records(file: Path) -> Iterator[dict[str, Any]]:
    for place, line in _lines(file):
        try:
            record = json.loads(line)
        except ValueError as error:
            raise InvalidArgument(f"{place} is not valid JSON: {error}") from None
        if not isinstance(record, dict) or not {"_id", "text"} <= record.keys():
            raise InvalidArgument(f"{place} must be an object with _id and text")
        yield record


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    try:
        with file.open(encoding="utf-8-sig") as lines:
            yield from (
                (f"{file}, line {number}", line.strip())
                for number, line in enumerate(lines, 1)
                if line.strip()
            )
    except OSError as error:
        raise InvalidArgument(f"can't read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidArgument(f"{file} is not UTF-8 text") from None

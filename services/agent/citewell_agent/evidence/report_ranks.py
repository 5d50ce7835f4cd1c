"""Checks "North led" in a report, by comparing the row of that cell with the others."""

import re

from citewell.v1.sources_pb2 import SOURCE_KIND_QUERY, Source
from citewell.values import unpacked
from citewell_agent.citing.quotes import terms
from citewell_agent.evidence.figures.results import is_number

_RANK = re.compile(
    r"(?i)\b(?:(?P<first>led|leads|highest|largest|biggest|most|top)|lowest|smallest|least|fewest)\b"
)
_NAMES_NO_COLUMN = terms("was were had has came with by overall")


def without_true_rank(words: str, source: Source, row: int, column: int) -> str | None:
    """Return a sentence's other words, if it puts a cell's row first or last and the result agrees.

    The row must be so in each column that the sentence names. If it names nothing, then in all columns.
    """
    rank = _RANK.search(words)
    if not rank or source.kind != SOURCE_KIND_QUERY or source.result.truncated:
        return None
    rest = words[: rank.start()] + words[rank.end() :]
    columns = list(zip(*map(unpacked, source.result.rows), strict=True))
    numeric = {
        name: values
        for name, values in zip(source.result.columns, columns, strict=True)
        if all(map(is_number, values))
    }
    said = terms(rest) - _NAMES_NO_COLUMN - terms(source.result.columns[column].replace("_", " "))
    compared = [
        values for name, values in numeric.items() if not said or said & terms(name.replace("_", " "))
    ]
    extreme = max if rank["first"] else min
    is_true = all(len(values) > 1 and values[row] == extreme(values) for values in compared)
    return rest if compared and is_true else None

"""Tells total rows from data: by their label, and by whether they add up."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import duckdb

_WORD = (
    r"(grand |sub-? ?)?totals?|sum|(zwischen|end)?summe|gesamt(summe|ergebnis|betrag|wert)?"
    r"|insgesamt|totaal|totale|total général|итого|合计|总计|小计|合計|總計|小計"
)
_ALONE = rf"(?i)({_WORD})[ :.*]*"
_AMONG_WORDS = rf"(?i)^({_WORD})([ :(]|$)|[ -]({_WORD}):?$"

_EXACT, _NEARLY = 1e-9, 0.02  # as a share of the value


@dataclass(frozen=True)
class Totals:
    certain: list[int]  # by their number in the sheet
    unsure: list[int]  # they have the label and nothing else but don't add up, or they nearly do
    likely: list[int]  # of those: a last row with that label, or one that an editor gave it


def mark_candidates(database: duckdb.DuckDBPyConnection, cells: Sequence[str]) -> list[int]:
    """Those with such a label in their first two cells or after a gap, and an unlabelled last row."""
    label = f"coalesce({', '.join(cells)})"
    second = f"coalesce({cells[min(1, len(cells) - 1)]}, '')"
    after_a_gap = "".join(
        f"OR ({gap} IS NULL AND regexp_full_match({cell}, '{_ALONE}')) " for gap, cell in pairwise(cells[1:])
    )
    # A remark may follow it.
    last = f"SELECT max(n) FROM raw WHERE coalesce({', '.join(cells[1:] or cells)}) IS NOT NULL"
    database.execute(f"""
        CREATE OR REPLACE TABLE candidates AS
        SELECT n,
            regexp_full_match({label}, '{_ALONE}') OR regexp_full_match({second}, '{_ALONE}') AS is_labelled
        FROM raw
        WHERE is_labelled OR regexp_matches({label}, '{_AMONG_WORDS}') {after_a_gap}
            OR ({cells[0]} IS NULL AND n = ({last}) AND (SELECT count(*) FROM raw) > 2)
    """)
    return [n for (n,) in database.execute("FROM candidates SELECT n").fetchall()]


def check_candidates(database: duckdb.DuckDBPyConnection, amounts: Sequence[str]) -> Totals:
    """`amounts` is SQL for each column of numbers."""
    above = (f"sum(if(is_labelled IS NULL, {each}, 0)) OVER (ORDER BY n)" for each in amounts)
    overall = (f"sum(if(is_labelled IS NULL, {each}, 0)) OVER ()" for each in amounts)
    rows = database.execute(f"""
        SELECT n, is_labelled, [{", ".join(amounts)}], [{", ".join(above)}], [{", ".join(overall)}],
            max(n) OVER ()
        FROM raw LEFT JOIN candidates USING (n) QUALIFY is_labelled IS NOT NULL ORDER BY n
    """).fetchall()
    totals, at_last_total = Totals([], [], []), [0.0] * len(amounts)
    for number, is_labelled, own, running, whole, last_row in rows:
        errors = [
            min(
                abs(value - wanted)
                for wanted in _sums(so_far or 0, before or 0, everything or 0, is_labelled)
            )
            / abs(value)
            for value, so_far, before, everything in zip(own, running, at_last_total, whole, strict=True)
            if value
        ]
        # Under a bare label, another column may be an average; and a formula with no saved value is blank.
        adds_up = (any if is_labelled else all)(error < _EXACT for error in errors) if errors else is_labelled
        if adds_up and amounts:
            totals.certain.append(number)
        elif amounts and (is_labelled or any(error < _NEARLY for error in errors)):
            totals.unsure.append(number)
            totals.likely.extend([number] * (is_labelled and number == last_row))
        else:
            continue
        at_last_total = running
    return totals


def check_edited(
    database: duckdb.DuckDBPyConnection,
    cells: Sequence[str],
    amounts: Sequence[str],
    before: Totals,
    edited: Collection[int],
) -> Totals:
    """Judge the changed and added rows anew. Other rows keep their verdict, even if the sums have changed."""
    candidates = set(mark_candidates(database, cells))
    labelled = {n for (n,) in database.execute("FROM candidates SELECT n WHERE is_labelled").fetchall()}
    former = {*before.certain, *before.unsure}
    # A total that lost its label may still add up.
    relabelled = sorted(former.intersection(edited) - candidates)
    database.execute("INSERT INTO candidates SELECT unnest(CAST(? AS INTEGER[])), false", [relabelled])
    now = check_candidates(database, amounts)
    totals = Totals(
        certain=[n for n in before.certain if n not in edited],
        unsure=[n for n in before.unsure if n not in edited],
        likely=[n for n in before.likely if n not in edited],
    )
    for n in sorted(edited):
        if n in now.certain or (n in before.certain and n in labelled):
            totals.certain.append(n)
        elif n in now.unsure or n in former:
            totals.unsure.append(n)
            if n in labelled or (n in before.certain and n in candidates):
                totals.likely.append(n)
    return totals


def _sums(so_far: float, before: float, everything: float, is_labelled: bool) -> list[float]:
    """What a total may be. Amid the rows, "Total Energies" may equal all the others by chance."""
    return [so_far, so_far - before, *[everything] * (is_labelled or not so_far)]

"""What a claim says about a number that may be calculated, and which operands suit that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from citewell_agent.evidence.figures.labels import Terms
from citewell_agent.evidence.figures.operands import Operand
from citewell_agent.evidence.figures.periods import Period
from citewell_agent.evidence.figures.units import PERCENT, POINTS, Unit, units_agree


@dataclass(frozen=True)
class Problem:
    """A number to explain, with the operands that may be tried."""

    wording: str
    unit: Unit
    period: Period
    years: frozenset[int]  # all that it names, also those that it compares with
    direction: int
    has_parts: bool  # the claim goes on to list them
    compared_with: Terms  # the words after `than`
    operands: Sequence[Operand]
    related: Sequence[Operand]  # those, and the rows whose names are part of theirs
    lines: Callable[[], Sequence[Sequence[Operand]]]  # whole columns and rows


def is_in_unit(operand: Operand, unit: Unit) -> bool:
    if unit in (PERCENT, POINTS):
        return operand.unit == PERCENT
    return operand.unit != PERCENT and units_agree(operand.unit, unit)


def is_in_period(operand: Operand, problem: Problem) -> bool:
    period = operand.label.period
    is_among_years = len(problem.years) > 1 and any(
        min(problem.years) <= year <= max(problem.years) for year in period.years
    )
    return operand.is_stated or is_among_years or not problem.period.conflicts_with(period)


def are_contemporary(first: Operand, second: Operand) -> bool:
    return not first.label.period.conflicts_with(second.label.period)


def share_row(first: Operand, second: Operand) -> bool:
    return first.label.own == second.label.own and are_contemporary(first, second)


def are_comparable(first: Operand, second: Operand, problem: Problem) -> bool:
    """Tell whether they are two things in the claim's period, or one thing in the periods compared."""
    if not units_agree(first.unit, second.unit) or (first.unit == PERCENT) != (second.unit == PERCENT):
        return False
    if first.is_stated and second.is_stated:
        return True
    if are_contemporary(first, second):
        return is_in_period(first, problem) and is_in_period(second, problem)
    if not _are_one_series(first, second):
        return False
    old, new = sorted((first, second), key=lambda each: each.label.period.order)
    if len(problem.years) > 1:
        periods = old.label.period, new.label.period
        return all(problem.years & (period.years | period.other_years) for period in periods)
    if len(problem.period.quarters | problem.period.months) > 1:  # the claim names both ends
        return True
    if problem.period.conflicts_with(new.label.period):
        return False
    return not problem.period or not _lies_between(old, new, problem)


def _are_one_series(first: Operand, second: Operand) -> bool:
    """Two cells must have the same row and column names, though they may be in different sources."""
    if not first.facts or not second.facts or not first.facts[0].cell:
        return True
    return first.facts[0].series == second.facts[0].series


def _lies_between(old: Operand, new: Operand, problem: Problem) -> bool:
    """Tell whether a third period of the same thing is nearer, and no year-on-year comparison is meant."""
    old_year, *old_time = old.label.period.order[:3]
    new_year, *new_time = new.label.period.order[:3]
    if old_time == new_time and new_year == old_year + 1:
        return False
    orders = (each.label.period.order for each in problem.operands if each.label.own == new.label.own)
    return any(old.label.period.order < order < new.label.period.order for order in orders)


def in_order(first: Operand, second: Operand, problem: Problem) -> tuple[Operand, Operand, bool]:
    """Return the operand that is compared with, then the other, and whether that order is known."""
    bases = [(len(problem.compared_with & each.label.near), each.is_start) for each in (first, second)]
    if bases[0] != bases[1]:
        return (first, second, True) if bases[0] > bases[1] else (second, first, True)
    orders = first.label.period.order, second.label.period.order
    if orders[0] != orders[1] and all(map(any, orders)):
        is_first_old = orders[0] < orders[1]
        if problem.period.conflicts_with((second if is_first_old else first).label.period):
            is_first_old = not is_first_old  # as in `2022 was 20 lower than 2023`
        return (first, second, True) if is_first_old else (second, first, True)
    smaller, larger = sorted((first, second), key=lambda each: abs(each.value))
    return (smaller, larger, False) if problem.direction > 0 else (larger, smaller, False)

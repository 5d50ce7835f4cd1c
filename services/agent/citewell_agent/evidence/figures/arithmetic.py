"""The calculations that a claim's wording and units allow, over a few operands."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import combinations, permutations

from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.numbers import is_whole
from citewell_agent.evidence.figures.operands import Operand
from citewell_agent.evidence.figures.problems import (
    Problem,
    are_comparable,
    are_contemporary,
    in_order,
    is_in_period,
    is_in_unit,
    share_row,
)
from citewell_agent.evidence.figures.units import (
    BASIS_POINTS,
    PERCENT,
    POINTS,
    Unit,
    dimension_of,
    units_agree,
)

_MILLION = 10**6
_MOST_TERMS_SHOWN = 12
_DIGITS_SHOWN = 6
_MOST_IN_A_SUBSET = 6  # of more operands, only the sum of all is tried
_ONE_OF_SEVERAL = re.compile(r"(?i)\b(?:twice|times|single|(?:each|per|every) (?!day))")
_TIMES_IN = {("month", "year"): 12, ("week", "year"): 52, ("day", "week"): 7, ("day", "year"): 365}


@dataclass(frozen=True)
class Result:
    value: Decimal
    formula: str  # with `{}` for each operand
    operands: Sequence[Operand]
    direction: int = 0  # of a change, if the order of its operands is known

    @property
    def expression(self) -> str:
        shown = self.operands[:_MOST_TERMS_SHOWN]
        return self.formula.format(*(written(each.value, each.unit) for each in shown))

    @property
    def facts(self) -> list[Fact]:
        return list(dict.fromkeys(fact for operand in self.operands for fact in operand.facts))


def results_for(problem: Problem) -> Iterator[Result]:
    for cue, operation in _OPERATIONS:
        is_implied = (operation is _changes and problem.direction) or (
            operation is _sums and problem.has_parts
        )
        if is_implied or cue.search(problem.wording):
            yield from operation(problem)


def _sums(problem: Problem) -> Iterator[Result]:
    for group in _groups(problem):
        yield Result(_total(group), _added(group), group)


def _averages(problem: Problem) -> Iterator[Result]:
    for group in _groups(problem):
        yield Result(_total(group) / _count(group), f"({_added(group)}) ÷ {_count(group)}", group)


def _changes(problem: Problem) -> Iterator[Result]:
    for first, second in combinations(problem.operands, 2):
        if not are_comparable(first, second, problem):
            continue
        old, new, is_ordered = in_order(first, second, problem)
        change = abs(new.value) - abs(old.value) if max(old.value, new.value) < 0 else new.value - old.value
        direction = int(change.compare(0)) if is_ordered else 0
        larger, smaller = (new, old) if new.value > old.value else (old, new)
        if is_in_unit(old, problem.unit) and is_in_unit(new, problem.unit):
            yield Result(change, "{} − {}", (larger, smaller), direction)
        if problem.unit == BASIS_POINTS and old.unit == PERCENT:
            yield Result(100 * change, "{} − {}", (larger, smaller), direction)
        if problem.unit == PERCENT and old.value:
            yield Result(100 * change / old.value, "({} − {}) ÷ {}", (larger, smaller, old), direction)


def _shares(problem: Problem) -> Iterator[Result]:
    if problem.unit != PERCENT:
        return
    amounts = [each for each in problem.related if each.unit != PERCENT and is_in_period(each, problem)]
    for part, whole in permutations(amounts, 2):
        is_part = abs(part.value) < abs(whole.value) or (part.is_stated and whole.is_stated)
        if is_part and whole.value and units_agree(part.unit, whole.unit) and are_contemporary(part, whole):
            yield Result(100 * part.value / whole.value, "{} ÷ {}", (part, whole))
    for line in problem.lines():
        facts = {fact for each in line for fact in each.facts}
        parts = [each for each in amounts if each.facts and each.facts[0] in facts]
        if len(parts) < len(line) and (total := _total(line)):
            for part in parts:
                yield Result(100 * part.value / total, f"{{}} ÷ ({_added(line, 1)})", (part, *line))


def _remainders(problem: Problem) -> Iterator[Result]:
    for share in problem.operands:
        if problem.unit == share.unit == PERCENT and share.is_stated and 0 < share.value < 100:
            yield Result(100 - share.value, "100% − {}", (share,))


def _ratios(problem: Problem) -> Iterator[Result]:
    if problem.unit in (PERCENT, POINTS):
        return
    for first, second in permutations(problem.related, 2):
        if not second.value or PERCENT in (first.unit, second.unit):
            continue
        is_rate = is_in_unit(first, problem.unit) and (first.unit != second.unit or not first.unit)
        is_multiple = not problem.unit and units_agree(first.unit, second.unit)
        is_tied = are_comparable(first, second, problem) if is_multiple else is_in_period(first, problem)
        if is_tied and (is_multiple or (is_rate and are_contemporary(first, second))):
            yield Result(first.value / second.value, "{} ÷ {}", (first, second))


def _products(problem: Problem) -> Iterator[Result]:
    if problem.unit in (PERCENT, POINTS):
        return
    amounts = [each for each in problem.operands if each.unit != PERCENT and is_in_period(each, problem)]
    # A plain 1 would turn any percentage into a result.
    for amount in (
        each for each in amounts if is_in_unit(each, problem.unit) and (each.unit or each.value != 1)
    ):
        for (short, long), times in _TIMES_IN.items():
            if short in amount.per and re.search(f"(?i){long}|annual", problem.wording):
                yield Result(amount.value * times, f"{{}} × {times}", (amount,))
        for factor in problem.operands:
            if factor is amount or not (factor.is_stated or amount.is_stated or share_row(amount, factor)):
                continue
            if factor.unit == PERCENT:
                part = amount.value * factor.value / 100
                yield Result(part, "{} × {}", (amount, factor))
                yield Result(amount.value - part, "{0} − {0} × {1}", (amount, factor))
                yield Result(amount.value + part, "{0} + {0} × {1}", (amount, factor))
            elif dimension_of(factor.unit) != "money":
                yield Result(amount.value * factor.value, "{} × {}", (amount, factor))


def _daily_totals(problem: Problem) -> Iterator[Result]:
    if _ONE_OF_SEVERAL.search(problem.wording):
        return
    for each in problem.operands:
        if each.times_a_day > 1 and is_in_unit(each, problem.unit):
            yield Result(each.value * each.times_a_day, f"{{}} × {each.times_a_day}", (each,))


def _cue(words: str) -> re.Pattern[str]:
    return re.compile(words, re.IGNORECASE)


_OPERATIONS: list[tuple[re.Pattern[str], Callable[[Problem], Iterator[Result]]]] = [
    (_cue(r"averag|\bmean\b|durchschnitt|moyenne|promedio|平均"), _averages),
    (
        _cue(
            r"total|combin|together|\bsum|overall|in all\b|\bplus\b|\bboth\b|\badd"
            r"|\b(?:the|these|those|all) (?:\w+ )?(?:two|three)\b|across|cumul"
            r"|\bmak(?:es|ing)\b|\bcomes? to|\+|gesamt|zusammen|[共总合]"
        ),
        _sums,
    ),
    (
        _cue(
            r"differ|chang|\bgap\b|exceed|\bleft\b|\bleav(?:es|ing)\b|remain"
            r"|\bsav(?:e|ing)"
            r"|discount|\boff\b|minus|\bthan\b(?! \W?\0)|\bextra\b|additional"
            r"|improv|widen|narrow|−| - |unterschied|[差剩]"
        ),
        _changes,
    ),
    (
        _cue(
            r"\bof\b|share|margin|ratio|\brate\b|proportion|percentage|account|represent"
            r"|ma[dk]es? up|[/÷]|anteil|占"
        ),
        _shares,
    ),
    (_cue(r"remain|\brest\b|the other|übrig|其余"), _remainders),
    (_cue(r"ratio|times|\0x|fold|\bper\b|\beach\b|divid|averag|[/÷]|\bpro\b|倍"), _ratios),
    (
        _cue(
            r"total|\bcosts?\b|\bpays?\b|\bcomes? to|\bwould\b|times|multipl|[×*=]| x |\bfor\b"
            r"|%|percent|year|annual|gesamt|共"
        ),
        _products,
    ),
    (_cue(r"daily|\bday\b"), _daily_totals),
]


def _groups(problem: Problem) -> Iterator[Sequence[Operand]]:
    """Yield the sets of operands that may have been added up."""
    alike = [
        each for each in problem.operands if is_in_unit(each, problem.unit) and is_in_period(each, problem)
    ]
    stated = [each for each in alike if each.is_stated]
    groups = [alike, stated, [each for each in alike if not each.is_stated]]
    periods = dict.fromkeys(each.label.period for each in alike)
    groups += ([each for each in alike if each.label.period == period] for period in periods)
    rows = dict.fromkeys(each.label.own for each in alike)
    groups += ([each for each in alike if each.label.own == row] for row in rows)
    # Prose names its numbers loosely, and an answer may state more numbers than it adds.
    loose = [each for each in alike if not each.cell]
    if len(loose) <= _MOST_IN_A_SUBSET:
        groups += (list(group) for size in (2, 3) for group in combinations(loose, size))
    groups += (list(line) for line in problem.lines() if line and is_in_unit(line[0], problem.unit))
    return (group for group in groups if len(group) > 1)


def _total(group: Sequence[Operand]) -> Decimal:
    return sum((each.value for each in group), Decimal(0))


def _count(group: Sequence[Operand]) -> int:
    return sum(each.count for each in group)


def _added(group: Sequence[Operand], shown_before: int = 0) -> str:
    shown = min(len(group), _MOST_TERMS_SHOWN - shown_before)
    more = [f"… ({_count(group):,} values)"] if shown < len(group) else []
    return " + ".join([*["{}"] * shown, *more])


def written(value: Decimal, unit: Unit) -> str:
    size = abs(value)
    suffix = "%" if unit == PERCENT else ""
    if size and is_whole(size / _MILLION):
        size /= _MILLION
        suffix = " million"
    if not is_whole(size):  # a quotient may have no end
        size = Context(prec=max(_DIGITS_SHOWN, size.adjusted() + 3)).plus(size)
    text = f"{size.normalize():,f}{suffix}"
    return f"(−{text})" if value < 0 else text

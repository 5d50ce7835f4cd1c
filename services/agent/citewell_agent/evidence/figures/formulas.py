"""Reads the arithmetic that a claim writes out, as in `(120 - 100) / 100 = 20%`, also in LaTeX."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from citewell_agent.evidence.figures.numbers import Number
from citewell_agent.evidence.figures.reading import Reading
from citewell_agent.evidence.figures.units import BASIS_POINTS, PERCENT, POINTS, TABLE_SCALES, Unit

# Each sign becomes one symbol, and each number an `n`. Other words are passed over.
_SIGNS = {
    "/": r"÷|\\div|\}\{|/(?![^\W\d])|\bdivided by\b",
    "+": r"\+|\bplus\b",
    "-": r"−|(?<![^\s(={$€£*])[-–]|\bminus\b|\bless\b(?! than)",
    "*": r"[×·⋅]|\\times|\\cdot|(?<= )[x*](?= )|(?<=[\d)])\*(?=[\d(])|\b(?:times|multiplied by)\b",
    "^": r"\^",
    "(": r"[({\[]",
    ")": r"[)}\]]",
    "=": r"[=≈]|\\approx|\bequals\b",
    ";": r"[,;:|\n]",
}
_SYMBOLS = list(_SIGNS)
_SIGN = re.compile("|".join(f"({pattern})" for pattern in _SIGNS.values()))
_TERM = r"\({0,6}(?:-\(?)?n\){0,6}"
_FORMULA = re.compile(rf"{_TERM}(?:[-+*/^]{_TERM}){{1,40}}")
_RESULT = re.compile(r"=\(?[-+]?n(?!\)*[-+*/^])")
_OPERATIONS: Mapping[type, Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_SHOWN = {"+": " + ", "-": " − ", "*": " × ", "/": " ÷ "}
# Counts, and the factors that convert a unit. No source states them.
_USUAL_FACTORS = {*range(1, 13), 24, 52, 60, 100, 360, 365, 1000, 1_000_000}
_LARGEST_VALUE = 10**40  # a power could be too large to compare


class _Token(NamedTuple):
    symbol: str
    number: Number | None = None


@dataclass(frozen=True)
class Formula:
    symbols: str  # such as `(n-n)/n`
    numbers: Sequence[Number]
    result: Number | None  # the number after its equals sign

    @cached_property
    def operands(self) -> list[Number]:
        """Its numbers without the constants, such as the 100 that makes a percentage."""
        places = (match.start() for match in re.finditer("n", self.symbols))
        return [
            number
            for number, place in zip(self.numbers, places, strict=True)
            if not _is_constant(number, self.symbols[:place], self.symbols[place + 1 :])
        ]

    def steps(self, values: Sequence[Decimal]) -> list[Decimal]:
        """Return the value of each operation, given those of its numbers. The last is that of the whole."""
        steps: list[Decimal] = []
        try:
            _evaluate(ast.parse(self.symbols.replace("^", "**"), mode="eval").body, iter(values), steps)
        except (SyntaxError, ArithmeticError):
            return []
        return steps

    def in_unit(self, value: Decimal, unit: Unit) -> list[Decimal]:
        """Return the ways in which its value may be written in a unit: 0.2 is 20%."""
        if unit not in (PERCENT, POINTS, BASIS_POINTS):
            return [value]
        is_ratio = "/" in self.symbols or any(number.unit == PERCENT for number in self.numbers)
        is_scaled = any(number.value == 100 for number in self.numbers if number not in self.operands)
        percent = 100 * value if is_ratio and not is_scaled else value
        return [100 * percent if unit == BASIS_POINTS else percent, *([100 * value] if is_scaled else [])]

    def shown(self, numbers: Sequence[str]) -> str:
        remaining = iter(numbers)
        symbols = self.symbols.replace("((n))", "n").replace("(n)", "n")
        symbols = re.sub(r"(?<![n)])-", "−", symbols)  # a sign, and no subtraction
        return "".join(next(remaining) if each == "n" else _SHOWN.get(each, each) for each in symbols)


def written_value(number: Number) -> Decimal:
    """Return what a number counts for in a formula. Its minus is an operator there."""
    return number.value / 100 if number.unit == PERCENT else number.value


def formulas_in(reading: Reading) -> list[Formula]:
    """Return those that are worked out: beside an equals sign, or in a claim that states their value."""
    tokens = _tokens(reading)
    symbols = "".join(token.symbol for token in tokens)
    formulas = []
    for match in _FORMULA.finditer(symbols):
        numbers = [token.number for token in tokens[match.start() : match.end()] if token.number]
        result = _RESULT.match(symbols, match.end())
        formula = Formula(_balanced(match[0]), numbers, tokens[result.end() - 1].number if result else None)
        is_equated = "=" in (
            symbols[match.start() - 1 : match.start()],
            symbols[match.end() : match.end() + 1],
        )
        nearby = tokens[max(0, match.start() - 10) : match.start()] + tokens[match.end() : match.end() + 10]
        if formula.operands and (is_equated or _is_value_among(formula, nearby)):
            formulas.append(formula)
    return formulas


def _tokens(reading: Reading) -> list[_Token]:
    tokens: list[_Token] = []
    for token in _all_tokens(reading):
        if token.symbol == ")" and tokens and tokens[-1].symbol == "(":  # they held only words
            tokens.pop()
        else:
            tokens.append(token)
    return tokens


def _all_tokens(reading: Reading) -> Iterator[_Token]:
    position = 0
    for figure in reading.figures:
        yield from _signs_in(reading.text, position, figure.start)
        if reading.text.find("\\text{", figure.start, figure.end) >= 0:  # as in `5\text{M}`
            yield _Token("(")
        if isinstance(figure, Number):
            yield _Token("n", figure)
        position = figure.end
    yield from _signs_in(reading.text, position, len(reading.text))


def _signs_in(text: str, start: int, end: int) -> Iterator[_Token]:
    for match in _SIGN.finditer(text, start, end + 1):  # a sign may look at the digit after it
        symbol = _SYMBOLS[(match.lastindex or 0) - 1]
        if match.end() <= end:
            yield from map(_Token, ")/(" if match[0] == "}{" else symbol)  # as in `\frac{1}{2}`


def _balanced(symbols: str) -> str:
    """Drop the brackets that belong to the sentence around a formula."""
    surplus = symbols.count("(") - symbols.count(")")
    return symbols.removeprefix("(" * surplus).removesuffix(")" * -surplus)


def _is_value_among(formula: Formula, tokens: Sequence[_Token]) -> bool:
    return any(
        abs(abs(value) * scale - amount.value) <= amount.tolerance
        for whole in formula.steps([written_value(each) for each in formula.numbers])[-1:]
        for number in (token.number for token in tokens if token.number)
        for value in formula.in_unit(whole, number.unit)
        for scale in (1, *TABLE_SCALES)
        for amount in number.amounts
    )


def _is_constant(number: Number, before: str, after: str) -> bool:
    if number.kind not in ("", "time") or number.has_scale or number.value not in _USUAL_FACTORS:
        return False
    is_factor = before.rstrip("(").endswith(("*", "/", "^")) or after.startswith("*")
    return is_factor or number.value == 1


def _evaluate(node: ast.expr, values: Iterator[Decimal], steps: list[Decimal]) -> Decimal:
    if isinstance(node, ast.UnaryOp):
        return -_evaluate(node.operand, values, steps)
    if not isinstance(node, ast.BinOp):
        return next(values)
    left = _evaluate(node.left, values, steps)
    value = _OPERATIONS[type(node.op)](left, _evaluate(node.right, values, steps))
    if abs(value) > _LARGEST_VALUE:
        raise OverflowError
    steps.append(value)
    return value

"""CEL over the state, in which numbers behave as JSON's do: there is only one kind."""

import math
import operator
import re
from base64 import b64encode
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import product
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_encoders, ext_lists, ext_math, ext_optional, ext_strings

from citewell_workflow.formulas.formula import Formula, FormulaError

_STRING = (
    r"""[rR]?(?:\"\"\".*?\"\"\"|'''.*?''')|[rR](?:"[^"]*"|'[^']*')|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
)
_NOT_CODE = rf"{_STRING}|//[^\n]*"
_DIVISION = re.compile(rf"{_NOT_CODE}|(?P<slash>/)", re.DOTALL)
_USE_OF_STATE = re.compile(
    rf"""{_NOT_CODE}|(?P<test>\bhas\(\s*)?(?<!\.)(?<!\.\?)\b(?P<state>state)\b
         (?: \s*\.(?P<maybe>\?)?\s*(?P<key>\w++)(?!\s*\()
           | \[(?P<quote>['"])(?P<quoted>[^'"\\]*)(?P=quote)\] )?""",
    re.DOTALL | re.VERBOSE,
)
_REPEATS_OR_GROWS = re.compile(
    r"\b(all|bind|distinct|exists|exists_one|filter|join|map|optMap|optFlatMap|range|replace|sortBy)\s*\("
)
_INT, _DOUBLE, _LIST = cel.Type.INT, cel.Type.DOUBLE, cel.Type.LIST
_MIXED = (_INT, _DOUBLE), (_DOUBLE, _INT)


def _function(
    name: str, result: cel.Type, implementation: Callable[..., Any] | None, *signatures: tuple[cel.Type, ...]
) -> cel.FunctionDecl:
    how: dict[str, Any] = {"impl": implementation} if implementation else {}
    overloads = [
        cel.Overload(f"json{name}{number}", result, signature, is_member=name.isalpha(), **how)
        for number, signature in enumerate(signatures)
    ]
    return cel.FunctionDecl(name, overloads)


def _divided(dividend: list[float], divisor: float) -> float:
    [number] = dividend
    if not divisor:
        raise ZeroDivisionError("division by zero")
    return number / divisor if number % divisor else number // divisor


def _multiplied(number: float, factor: Any) -> Any:
    if isinstance(factor, list) and factor:
        raise TypeError("a list can't be multiplied")
    return [number] if factor == [] else number * factor


# CEL's own `/` rounds whole numbers and can't be replaced. So `a / b` is compiled as `a * [] / b`, in which
# `a * []` wraps the dividend in a list, and dividing a list is ours to define.
_NUMBERS = [
    _function("_+_", _DOUBLE, operator.add, *_MIXED),
    _function("_-_", _DOUBLE, operator.sub, *_MIXED),
    _function("_%_", _DOUBLE, math.fmod, *_MIXED, (_DOUBLE, _DOUBLE)),
    _function("_*_", cel.Type.DYN, _multiplied, *_MIXED, (_INT, _LIST), (_DOUBLE, _LIST)),
    _function("_/_", cel.Type.DYN, _divided, *_MIXED, *product([_LIST], [_INT, _DOUBLE])),
    *(_function(f"math.{name}", _DOUBLE, float, (_INT,)) for name in ("ceil", "floor", "round", "trunc")),
    _function("sum", cel.Type.DYN, sum, (_LIST,)),
]
# The runtime has these already, but the type checker doesn't know.
_COMPARISONS = [_function(f"_{sign}_", cel.Type.BOOL, None, *_MIXED) for sign in ("<", "<=", ">", ">=")]


def _environment(functions: list[cel.FunctionDecl]) -> cel.Env:
    return cel.NewEnv(
        variables=dict.fromkeys(("state", "run"), cel.Type.Map(cel.Type.STRING, cel.Type.DYN)),
        extensions=[
            ext_bindings.ExtBindings(),
            ext_encoders.ExtEncoders(),
            ext_lists.ExtLists(),
            ext_math.ExtMath(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
            cel.CelExtension("numbers", functions),
        ],
    )


_CHECKER, _RUNTIME = _environment(_NUMBERS + _COMPARISONS), _environment(_NUMBERS)


@lru_cache(maxsize=20_000)
def expression(source: str) -> Formula:
    """Raises `FormulaError`."""
    _compiled(source)
    uses = [use for use in _USE_OF_STATE.finditer(source) if use["state"]]
    keys = [use["key"] or use["quoted"] for use in uses]
    optional = {key for use, key in zip(uses, keys, strict=True) if use["test"] or use["maybe"]}
    return Formula(
        source,
        _compute,
        reads=frozenset(keys) if all(keys) else None,
        needs=frozenset(filter(None, keys)) - optional,
        may_be_slow=bool(_REPEATS_OR_GROWS.search(source)),
    )


@lru_cache(maxsize=20_000)
def _compiled(source: str) -> cel.Expression:
    exact = _DIVISION.sub(lambda match: "* [] /" if match["slash"] else match[0], source)
    try:
        _CHECKER.compile(source)  # so that an error has its place in what was written
        return _RUNTIME.deserialize(_CHECKER.compile(exact).serialize())
    except RuntimeError as error:
        raise FormulaError(_plainly(str(error))) from None


def _compute(source: str, variables: dict[str, Any]) -> Any:
    try:
        result = _compiled(source).eval(data=variables)
        if result.type() == cel.Type.ERROR:
            raise FormulaError(_plainly(str(result.value())))
        return _as_json(result.plain_value())
    except RuntimeError as error:
        raise FormulaError(_plainly(str(error))) from None


def _plainly(message: str) -> str:
    line = re.sub(r"^[A-Z_]+: (ERROR: )?| \[[A-Z_]+\]$| \(in container ''\)", "", message.partition("\n")[0])
    for theirs, ours in (
        (r"<input>:(\d+):(\d+): (.*)", r"\3 at line \1, column \2"),
        (r"Key not found in map : (.*)", r"there is no \1"),
        (r"No matching overloads found : _\*_\((\w+), list.*", r"a \1 can't be divided"),
        (r"No matching overloads found(?: :)? (.*)", r"the types don't fit in \1"),
        (r"_(\W+)_\((\w+), (\w+)\)", r"\2 \1 \3"),
        (r"Applying SELECT to non-message type", "a field is read from something that is no object"),
        (r"Iteration budget exceeded", "it goes through more than 10,000 items"),
    ):
        line = re.sub(theirs, ours, line)
    return line


def _as_json(value: Any) -> Any:
    """CEL's maps have no order, so keys are sorted."""
    match value:
        case float() if not math.isfinite(value):
            raise FormulaError("the result is not a finite number")
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
        case str() | int() | float() | None:
            return value
        case list():
            return list(map(_as_json, value))
        case dict():
            return {str(key): _as_json(value[key]) for key in sorted(value, key=str)}
        case datetime():
            return value.isoformat().replace("+00:00", "Z")
        case timedelta():
            return _as_json(value.total_seconds())
        case bytes() | bytearray():
            return b64encode(value).decode()
    raise FormulaError("the result is not a JSON value")

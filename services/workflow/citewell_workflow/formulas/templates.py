"""Liquid over the state. A name that isn't there is an error, and values in a URL are encoded."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, TextIO
from urllib.parse import quote

from liquid import Environment, RenderContext, StrictDefaultUndefined
from liquid.builtin.content import ContentNode, Literal
from liquid.builtin.output import Output, OutputNode
from liquid.exceptions import LiquidError
from liquid.stringify import to_liquid_string
from liquid.template import BoundTemplate
from liquid.token import TOKEN_EXPRESSION, Token

from citewell_workflow.formulas.formula import Formula, FormulaError
from citewell_workflow.formulas.rendering import Rendering, TracingBuffer, keys_behind

_REPEATS_OR_GROWS = re.compile(
    r"\b(assign|capture|for|tablerow)\s|\|\s*(join|replace|uniq)\b|\d\s*\.\.|\.\.\s*\d"
)
_STRING_OR_FIELD = re.compile(r"""(?s)".*?"|'.*?'|(?<=[\w\]])\.([^\W\d][\w-]*\??)""")
_MAX_BYTES = 16 * 2**20
_TAGS_THAT_BYPASS_OUTPUT = ("cycle", "echo", "include", "render")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _text(value: object) -> str:
    return _json(value) if isinstance(value, dict | list) else to_liquid_string(value, autoescape=False)


class _TextOutput(OutputNode):
    def render_to_output(self, context: RenderContext, buffer: TextIO) -> int:
        text = _text(self.expression.evaluate(context))
        if isinstance(buffer, TracingBuffer):
            return buffer.write_value(text, keys_behind(self.expression))
        return buffer.write(text)


class _Content(ContentNode):
    def render_to_output(self, context: RenderContext, buffer: TextIO) -> int:
        if isinstance(buffer, TracingBuffer):
            return buffer.write_literal(self.text)
        return buffer.write(self.text)


class _UrlOutput(OutputNode):
    def render_to_output(self, context: RenderContext, buffer: TextIO) -> int:
        text = _text(self.expression.evaluate(context))
        return buffer.write(quote(text, safe="") if buffer.tell() else text)


class _State(dict[str, Any]):
    def __missing__(self, key: str) -> object:
        """Or Liquid would take `state.size`, `first` and `last` for its own."""
        return StrictDefaultUndefined(f"state.{key}", token=None, hint=f"state.{key} is undefined")


class _Environment(Environment):
    loop_iteration_limit = 1_000_000
    output_stream_limit = local_namespace_limit = _MAX_BYTES

    def tokenizer(self) -> Callable[[str], Iterator[Token]]:
        tokens_of = super().tokenizer()
        return lambda source: map(_with_fields_quoted, tokens_of(source))


def _with_fields_quoted(token: Token) -> Token:
    """python-liquid takes the `limit` of `state.limit` for a keyword, and likewise `offset` and others."""
    if token.kind != TOKEN_EXPRESSION:
        return token
    quoted = _STRING_OR_FIELD.sub(lambda found: f'["{found[1]}"]' if found[1] else found[0], token.value)
    return token._replace(value=quoted)


def _environment(output: type[OutputNode]) -> Environment:
    environment = _Environment(undefined=StrictDefaultUndefined)
    environment.add_tag(type("Output", (Output,), {"node_class": output}))
    environment.add_tag(type("Literal", (Literal,), {"node_class": _Content}))
    environment.add_filter("json", _json)
    for name in _TAGS_THAT_BYPASS_OUTPUT:
        del environment.tags[name]
    return environment


_TEXT, _URL = _environment(_TextOutput), _environment(_UrlOutput)
_URL.add_filter("url_encode", _text)  # it would be encoded twice


@lru_cache(maxsize=20_000)
def template(source: str, *, is_url: bool = False, traced: bool = False) -> Formula:
    """It gives text, or if it is `traced`, a `Rendering`. Raises `FormulaError`."""
    parsed = _parsed(source, is_url)
    if unknown := [name for name in parsed.filter_names() if name not in _TEXT.filters]:
        raise FormulaError(f"there is no filter {unknown[0]!r}")
    paths = parsed.global_variable_segments()
    if strangers := [path[0] for path in paths if path[0] not in ("state", "run")]:
        raise FormulaError(f"there is no {strangers[0]!r}; did you mean state.{strangers[0]}?")
    keys = [path[1] if len(path) > 1 else None for path in paths if path[0] == "state"]
    named = frozenset(key for key in keys if isinstance(key, str))
    return Formula(
        source,
        partial(_compute, is_url=is_url, traced=traced),
        reads=named if all(isinstance(key, str) for key in keys) else None,
        needs=frozenset() if "default" in parsed.filter_names() else named,
        may_be_slow=bool(_REPEATS_OR_GROWS.search("".join(re.findall(r"(?s)\{[{%].*?[%}]\}", source)))),
    )


@lru_cache(maxsize=20_000)
def _parsed(source: str, is_url: bool) -> BoundTemplate:
    try:
        return (_URL if is_url else _TEXT).from_string(source)
    except LiquidError as error:
        raise FormulaError(str(error.message)) from None


def _compute(source: str, variables: dict[str, Any], *, is_url: bool, traced: bool) -> str | Rendering:
    parsed = _parsed(source, is_url)
    variables = variables | {"state": _State(variables["state"])}
    try:
        if not traced:
            return parsed.render(variables)
        buffer = TracingBuffer(_MAX_BYTES)
        parsed.render_with_context(RenderContext(parsed, globals=variables), buffer)
        return buffer.rendering()
    except LiquidError as error:
        raise FormulaError(str(error.message)) from None
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:  # filters trust their input
        raise FormulaError(f"a filter failed: {error!r}") from None

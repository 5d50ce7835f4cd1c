"""Names, schemas and texts are made to fit what models take."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from citewell_agent.answering.tokens import cut_to, shares, tokens_in
from citewell_agent.tools.names import function_names
from citewell_agent.tools.parameters import parameters_from

names = st.sampled_from(["a", "b", "a_b", "a.b", "search", "9", "x" * 70, "x" * 71]) | st.text(min_size=1)
keywords = st.sampled_from(
    ["type", "properties", "items", "anyOf", "required", "$ref", "$defs", "nullable", "a"]
)
schemas = st.recursive(
    st.sampled_from(["string", "object", "#", "#/$defs/a", "#/properties/a", "http://x/y", True, None, 1]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keywords, inner, max_size=4),
)


@given(st.lists(st.tuples(names, names), unique=True, max_size=8))
def test_functions_get_valid_and_distinct_names(operations):
    given_names = function_names(operations, ["search"])
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in given_names)
    assert len({*given_names, "search"}) == len(operations) + 1


@given(schemas)
def test_any_schema_becomes_a_valid_one_of_an_object(schema):
    parameters = parameters_from(schema)
    Draft202012Validator.check_schema(parameters)
    assert (parameters["type"], type(parameters["properties"])) == ("object", dict)


def test_references_that_multiply_stay_small():
    levels = {str(level): {"anyOf": [{"$ref": f"#/$defs/{level + 1}"}] * 9} for level in range(30)}
    assert (
        len(json.dumps(parameters_from({"properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": levels})))
        < 50_000
    )


@given(st.text(), st.integers(7, 40))
def test_a_cut_text_fits_and_one_that_fits_is_untouched(text, tokens):
    kept = cut_to(text, tokens)
    assert tokens_in(kept) <= tokens
    assert (kept == text) == (tokens_in(text) <= tokens)


@given(st.lists(st.integers(0, 100)), st.integers(0, 300))
def test_room_is_shared_fairly_and_none_is_wasted(sizes, room):
    parts = shares(sizes, room)
    assert sum(parts) == min(room, sum(sizes))
    assert all(part == size or max(parts) - 1 <= part < size for part, size in zip(parts, sizes, strict=True))

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.codec import from_json, to_json
from citewell.errors import InvalidArgument
from citewell.v1.agents_pb2 import Agent
from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, CreateRunRequest, Run, RunStatus, Usage
from citewell.v1.sources_pb2 import Citation

citations = st.builds(
    Citation, number=st.integers(0, 99), quote=st.text(), page=st.none() | st.integers(0, 9)
)
runs = st.builds(
    Run,
    status=st.sampled_from(RunStatus.values()),
    output=st.text(),
    error=st.none() | st.text(),
    citations=st.lists(citations, max_size=3),
    usage=st.none() | st.builds(Usage, total_tokens=st.integers(0, 2**63 - 1)),
    create_time=st.none() | st.datetimes(),
)
field_names = st.sampled_from(
    [field.name for kind in (Run, Usage, Citation) for field in kind.DESCRIPTOR.fields]
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(field_names, inner, max_size=3),
)


@given(runs, st.booleans())
def test_a_message_survives_json(run, sparse):
    assert from_json(Run, json.loads(json.dumps(to_json(run, sparse=sparse)))) == run


@given(st.dictionaries(field_names, any_json, max_size=3))
def test_any_json_is_read_or_refused_and_never_crashes(data):
    with suppress(InvalidArgument):
        run = from_json(Run, data)
        assert from_json(Run, to_json(run)) == run


def test_enums_are_short_numbers_are_whole_and_absent_is_null():
    data = to_json(Run(status=RUN_STATUS_SUCCEEDED, usage=Usage(total_tokens=2**40), citations=[Citation()]))
    assert data["status"] == "succeeded"
    assert data["usage"]["total_tokens"] == 2**40
    assert (data["error"], data["citations"][0]["page"]) == (None, None)


def test_an_absent_secret_is_not_mentioned():
    assert "api_key" not in to_json(Model(name="main"))


@pytest.mark.parametrize(
    ("kind", "data", "message"),
    [
        (Agent, {"colections": []}, "unknown field 'colections'; did you mean 'collections'"),
        (Run, {"citations": [{"pg": 1}]}, r"unknown field 'citations\[0\].pg'"),
        (Agent, {"collections": "handbook"}, "collections must be a list"),
        (Agent, {"name": 2030}, "name must be text; put it in quotes"),
        (Agent, {"passages": 1.5}, "passages must be a whole number"),
        (
            Model,
            {"provider": "ollama"},
            "provider must be one of openai, anthropic, google, onnx, azure, bedrock, vertex, not 'ollama'",
        ),
        (
            CreateRunRequest,
            {"conversation_id": "a", "history": {}},
            "can't be given together with conversation_id",
        ),
    ],
)
def test_a_mistake_is_named(kind, data, message):
    with pytest.raises(InvalidArgument, match=message):
        from_json(kind, data)


def test_a_newer_servers_reply_is_read():
    assert from_json(Run, {"id": "1", "status": "dreaming", "mood": {}}, lenient=True) == Run(id="1")

"""A model is open to everyone only if its readers were never written."""

import pytest

from citewell.v1.models_pb2 import PROVIDER_OPENAI, CreateModelRequest, Model
from tests.support.identity_fixtures import Workspace

MODEL = {"name": "main", "provider": "openai", "model": "m"}


def test_a_file_that_names_no_readers_leaves_the_model_open(workspace):
    for _ in range(2):
        assert workspace.apply("Model", **MODEL).readers == ["everyone"]


def test_an_update_that_names_the_readers_empties_them(workspace):
    workspace.apply("Model", **MODEL)
    with workspace.http(workspace.key) as http:
        assert http.patch("/api/v1/models/main", json={"readers": []}).json()["readers"] == []
    assert workspace.apply("Model", **MODEL).readers == []


@pytest.mark.parametrize(("given", "expected"), [({}, ["everyone"]), ({"readers": []}, [])])
def test_an_empty_list_in_a_rest_body_is_private(workspace, given, expected):
    replace = {"update_mask": "*", "allow_missing": "true"}
    workspace.apply("Model", **MODEL | {"name": "stored"})
    with workspace.http(workspace.key) as http:
        replies = [
            http.post("/api/v1/models", json=MODEL | given),
            http.patch("/api/v1/models/new", params=replace, json=MODEL | given | {"name": "new"}),
            http.patch("/api/v1/models/stored", params=replace, json=MODEL | given | {"name": "stored"}),
        ]
    assert [reply.json()["readers"] for reply in replies] == [expected] * 3


def test_a_model_that_the_sdk_creates_with_no_readers_is_open(workspace):
    model = Model(name="main", provider=PROVIDER_OPENAI, model="m")
    assert workspace.admin.models.CreateModel(CreateModelRequest(model=model)).readers == ["everyone"]


def test_a_copy_with_no_readers_is_private_here_and_elsewhere(stack, workspace):
    copy = workspace.apply("Model", **MODEL)
    copy.ClearField("readers")
    assert workspace.admin.apply(copy)[0].readers == []
    assert Workspace.create(stack).admin.apply(copy)[0].readers == []

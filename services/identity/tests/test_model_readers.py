"""A model is open to everyone only if its readers were never written."""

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


def test_a_copy_with_no_readers_is_private_here_and_elsewhere(stack, workspace):
    copy = workspace.apply("Model", **MODEL)
    copy.ClearField("readers")
    assert workspace.admin.apply(copy)[0].readers == []
    assert Workspace.create(stack).admin.apply(copy)[0].readers == []

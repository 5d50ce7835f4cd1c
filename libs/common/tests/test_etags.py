"""A save never undoes a change that the saver hasn't seen."""

import pytest

from citewell.errors import Aborted
from citewell.kinds import KINDS
from citewell.v1.agents_pb2 import Agent
from tests.support.identity_fixtures import Workspace
from tests.support.one_of_each import manifests_of_each_kind

# A change for each kind that has no description.
CHANGES = {
    "User": {"display_name": "Changed"},
    "IdentityProvider": {"title": "Changed"},
    "Quota": {"requests_per_minute": 500},
    "Model": {"model": "changed"},
}


@pytest.fixture(scope="module")
def furnished(stack, tmp_path_factory):
    workspace = Workspace.create(stack)
    with manifests_of_each_kind(tmp_path_factory.mktemp("postgres")) as manifests:
        for kind in KINDS:
            workspace.apply(kind.name, name="thing", **manifests[kind.name])
        yield workspace


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_a_stale_copy_of_any_kind_is_refused(furnished, kind):
    path = f"/api/v1/{kind.plural.replace('_', '-')}/thing"
    change = CHANGES.get(kind.name, {"description": "Changed"})
    with furnished.http(furnished.key) as http:
        stale = http.get(path).json()
        stale_message = furnished.admin.get(kind.name, "thing")
        changed = http.patch(path, json={**change, "etag": stale["etag"]}).raise_for_status().json()

        assert http.patch(path, json=stale).status_code == 409
        assert http.patch(path, json=change, params={"etag": stale["etag"]}).status_code == 409
        with pytest.raises(Aborted, match="has been changed since"):
            furnished.admin.apply(stale_message)

        stored = http.get(path).json()
    assert stored["etag"] == changed["etag"] != stale["etag"]
    assert stored.items() >= change.items()


def test_an_exported_file_does_not_reopen_a_narrowed_agent(workspace):
    workspace.apply("Agent", name="desk", readers=["everyone"])
    exported = workspace.command("get", "agent", "desk")
    workspace.apply("Agent", name="desk")

    refusal = workspace.stack.refusal("apply", "-f", "-", stdin=exported, CITEWELL_API_KEY=workspace.key)

    assert "delete the file's etag line" in refusal
    assert workspace.admin.get("Agent", "desk").readers == []


def test_a_copy_can_be_applied_again_and_elsewhere(workspace, stack):
    [copy] = workspace.admin.apply(Agent(name="desk"))
    original_etag = copy.etag
    for description in ("First", "Second"):
        copy.description = description
        workspace.admin.apply(copy)
    workspace.admin.apply(Agent(name="desk", description="Second", etag=original_etag))

    other = Workspace.create(stack)
    other.apply("Agent", name="desk")
    assert other.admin.apply(copy)[0].description == "Second"


def test_a_stale_copy_does_not_take_back_the_default_model(workspace):
    first = workspace.apply("Model", name="first", provider="openai", model="m", default=True)
    workspace.apply("Model", name="second", provider="openai", model="m", default=True)
    with pytest.raises(Aborted):
        workspace.admin.apply(first)


def test_a_copy_neither_undoes_a_deletion_nor_replaces_the_successor(workspace):
    owner = workspace.user("owner@example.com", role="builder")
    [copy] = owner.apply(Agent(name="desk", readers=["everyone"]))
    owner.delete("Agent", "desk")
    with pytest.raises(Aborted, match="has been deleted"):
        workspace.admin.apply(copy)
    workspace.apply("Agent", name="desk")
    with pytest.raises(Aborted):
        workspace.admin.apply(copy)

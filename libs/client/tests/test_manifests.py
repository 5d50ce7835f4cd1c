import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import manifests
from citewell.errors import InvalidArgument
from citewell.v1.agents_pb2 import AGENT_MODE_CLASSIC, Agent
from citewell.v1.groups_pb2 import Group
from citewell.v1.models_pb2 import Model

CLEAN = "kind: Agent\nname: desk\nmode: classic\ninstructions: Grüße 😀\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# a comment\n---\n\n{CLEAN}---\n",
        CLEAN.replace("Agent", "agent").replace("classic", "Classic"),
        '[{\n\t"kind": "Agent", "name": "desk", "mode": "classic", "instructions": "Grüße \\ud83d\\ude00"}]',
    ],
)
def test_files_as_people_save_them_give_the_same_resource(content):
    assert manifests.load(content, {}) == [
        Agent(name="desk", mode=AGENT_MODE_CLASSIC, instructions="Grüße 😀")
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("kind: Agent\nname: [desk\n", "not valid YAML or JSON at line 3"),
        ("kind: Group\nname: a\nkind: Group\nname: b\n", "line 3.*'kind' is given twice; is a '---' missing"),
        ("kind: Group\nname: a\n---\nkind: Group\nname: A\n", "Group 'a' is in it 2 times"),
        ("name: desk", "resource 1 needs a kind"),
        ("kind: Robot\nname: r", "unknown kind 'Robot'; use one of Group"),
        ("kind: Group", "it needs a name"),
        ("# nothing", "no resources"),
        ("kind: Group\nname: Grüße".encode("cp1252"), "not UTF-8"),
        (
            "kind: Model\nname: m\napi_key: ${MISSING}",
            "Model 'm': the environment variable MISSING is not set",
        ),
        ("[" * 100_000, "not valid YAML or JSON"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InvalidArgument, match=message):
        manifests.load(content, {})


def test_variables_are_expanded_in_secrets_only():
    [model] = manifests.load("kind: Model\nname: m\napi_key: ${KEY}\ndescription: ${KEY}", {"KEY": "hush"})
    assert (model.api_key, model.description) == ("hush", "${KEY}")


@given(st.text(min_size=1), st.text())
def test_what_is_dumped_loads_again(name, description):
    group = Group(name=name, description=description)
    assert manifests.load(manifests.dump([group]), {}) == [group]


def test_a_models_empty_readers_are_not_taken_for_everyone():
    with pytest.raises(InvalidArgument, match="name yourself to keep it private"):
        manifests.load("kind: Model\nname: main\nreaders: []", {})


def test_a_private_models_export_does_not_open_it_once_the_etag_is_gone():
    exported = manifests.dump([Model(name="main", etag="0123abcd-2")])
    assert manifests.load(exported, {})[0].readers == []
    with pytest.raises(InvalidArgument, match="readers is empty"):
        manifests.load(exported.replace("etag: 0123abcd-2\n", ""), {})

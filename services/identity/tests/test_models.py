import pytest
from cryptography.exceptions import InvalidTag

from citewell import manifests
from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.v1.models_pb2 import PROVIDER_AZURE, PROVIDER_BEDROCK, PROVIDER_OPENAI, PROVIDER_VERTEX, Model
from citewell_identity.vault import Vault
from tests.support.model_server import Refuses
from tests.support.runs import QUESTION


def connection(name, model, /, **fields):
    return Model(
        **{"name": name, "provider": PROVIDER_OPENAI, "model": "m", "base_url": f"{model.url}/v1", **fields}
    )


def test_a_key_is_used_but_never_returned(admin, agent, model):
    [saved] = admin.apply(connection(agent, model, api_key="hush-hush"))
    assert saved.has_api_key
    assert "hush" not in str([saved, admin.get_all("models")])
    assert model.calls == []
    assert admin.apply(connection(agent, model, api_key="hush-hush")) == [saved]

    admin.apply(connection(agent, model, description="Leaving the key out keeps it"))
    admin.ask(QUESTION, agent=agent)
    assert model.calls[0].headers["authorization"] == "Bearer hush-hush"
    assert not admin.apply(connection(agent, model, api_key=""))[0].has_api_key


def test_headers_are_secrets_too(admin, agent, model):
    file = f"""{{kind: Model, name: {agent}, provider: openai, model: m, base_url: "{model.url}/v1",
        headers: {{X-Proxy-Key: "Token ${{PROXY_KEY}}"}}}}"""
    [saved] = admin.apply(*manifests.load(file, {"PROXY_KEY": "hush-hush"}))
    assert saved.has_headers
    assert "hush" not in str([saved, admin.get_all("models")])
    assert admin.apply(*manifests.load(file, {"PROXY_KEY": "hush-hush"})) == [saved]

    admin.apply(connection(agent, model, description="Leaving them out keeps them"))
    model.script(Refuses(403, "hush-hush has expired"))
    assert "[key] has expired" in admin.ask(QUESTION, agent=agent).error
    assert model.calls[0].headers["x-proxy-key"] == "Token hush-hush"
    assert not admin.apply(connection(agent, model, headers={"X-Proxy-Key": ""}))[0].has_headers


def test_one_model_at_a_time_is_the_default(outsider, name, model):
    outsider.apply(connection(f"{name}-1", model, default=True), connection(f"{name}-2", model, default=True))
    assert [each.name for each in outsider.get_all("models") if each.default] == [f"{name}-2"]
    outsider.delete("model", f"{name}-2")
    assert not any(each.default for each in outsider.get_all("models"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"base_url": "localhost:11434"}, "base_url must be a URL"),
        ({"base_url": "http://me:hush@localhost"}, "no user name or password"),
        ({"model": ""}, "model is required"),
        ({"api_key": "two\nlines"}, "api_key has characters"),
        ({"headers": {"X-Key": "two\nlines"}}, "the header X-Key has characters"),
        ({"headers": {"X-Key: hush": ""}}, "headers has a name with"),
        ({"headers": {"Host": "elsewhere"}}, "the header Host can't be set"),
        ({"provider": PROVIDER_AZURE, "base_url": ""}, "azure needs a base_url"),
        ({"provider": PROVIDER_BEDROCK, "base_url": ""}, "bedrock needs a region"),
        ({"provider": PROVIDER_BEDROCK, "region": "example.com/"}, "region does not match"),
        ({"provider": PROVIDER_VERTEX, "model": "../jobs#"}, "model must be a name"),
        ({"provider": PROVIDER_VERTEX, "api_key": '{"type":'}, "api_key is not valid JSON"),
    ],
)
def test_a_bad_model_is_refused(admin, name, model, fields, message):
    with pytest.raises(InvalidArgument, match=message):
        admin.apply(connection(name, model, **fields))


def test_a_secret_opens_only_with_its_master_key_and_in_its_place():
    sealed = Vault("master").seal("hush", "here")
    assert Vault("master").open(sealed, "here") == "hush"
    with pytest.raises(InvalidTag):
        Vault("master").open(sealed, "there")
    with pytest.raises(FailedPrecondition, match="CITEWELL_MASTER_KEY"):
        Vault("another").open(sealed, "here")


def test_a_model_stays_closed_when_its_only_readers_are_deleted(admin, group, model):
    assert admin.apply(connection(group, model))[0].readers == ["everyone"]
    admin.apply(connection(group, model, readers=[f"group:{group}"]))
    admin.delete("group", group)
    assert admin.apply(admin.get("model", group))[0].readers == []

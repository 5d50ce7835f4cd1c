"""The check's models, as the agent service reaches them in the retrieval service."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, closing

import grpc
import httpx2
import pytest
from anyio import to_thread

from citewell.errors import InvalidArgument
from citewell.v1.agents_pb2 import Agent
from citewell.v1.evidence_pb2 import (
    CHECK_METHOD_ENTAILMENT,
    CHECK_METHOD_NONE,
    VERDICT_DEGRADED,
    VERDICT_VERIFIED,
)
from citewell.v1.keys_pb2 import CreateKeyRequest
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.checker import Checker, RemoteModels
from citewell_agent.evidence.models import Inference, ModelsUnavailable
from citewell_cli.local.ports import Ports
from citewell_common.auth.caller import bearer
from citewell_common.auth.tokens import TokenVerifier
from citewell_common.internal.v1.entailment_pb2 import InferRequest, TextPair
from citewell_common.internal.v1.entailment_pb2_grpc import EntailmentServiceStub
from citewell_common.internal.v1.identity_pb2 import AuthenticateRequest, GetTokenKeysRequest
from citewell_common.internal.v1.identity_pb2_grpc import IdentityServiceStub
from citewell_common.rpc.client import connect
from citewell_common.service import Service
from citewell_common.settings import TlsSettings
from tests.support.entailment import write_entailment_model
from tests.support.model_server import Says
from tests.support.runs import QUESTION

ENTAILED = ("A man is eating pizza.", "A man eats something.")
CONTRADICTED = ("Staff may not work for a competitor.", "Staff may work for a competitor.")
# It follows from the handbook, but only the model can tell that the changed word is a synonym.
PARAPHRASE = "Full-time staff receive 28 days of paid holiday each calendar year [1]."


def address_of(stack, service):
    return f"127.0.0.1:{stack.setting(service, 'grpc_port')}"


@pytest.fixture
async def caller(stack):
    as_gateway = bearer(stack.setting("gateway", "service_key"))
    async with grpc.aio.insecure_channel(address_of(stack, "identity")) as channel:
        identity = IdentityServiceStub(channel)

        async def jwks():
            return (await identity.GetTokenKeys(GetTokenKeysRequest(), metadata=as_gateway)).jwks

        reply = await identity.Authenticate(AuthenticateRequest(key=stack.admin_key), metadata=as_gateway)
        return await TokenVerifier(jwks).verify(reply.token)


@asynccontextmanager
async def stub_at(address):
    async with AsyncExitStack() as parts:
        service = Service("agent", TlsSettings(), None, parts)
        yield EntailmentServiceStub(connect(service, "retrieval", address))


@pytest.fixture
async def stub(stack):
    async with stub_at(address_of(stack, "retrieval")) as stub:
        yield stub


@pytest.fixture
async def models(stub, caller):
    with closing(RemoteModels(stub, caller)) as models:
        yield models


async def test_any_number_of_texts_of_any_length_get_their_languages(models):
    texts = ["Staff get paid leave each year.", "Alle Beschäftigten haben Anspruch auf Urlaub."] * 150
    detected = await to_thread.run_sync(models.detect_languages, [*texts, texts[0] * 1000])
    assert [max(each, key=each.get) for each in detected] == [*["en", "de"] * 150, "en"]


async def test_any_number_of_pairs_of_any_length_are_compared_in_order(models):
    too_long = "It rains. " * 1000
    pairs = [("It rains.", too_long), (too_long, "It is dry."), *[ENTAILED, CONTRADICTED] * 20]
    skipped, cut, *rest = await to_thread.run_sync(models.infer, pairs, "en")
    assert skipped == Inference(entailment=0, contradiction=0)
    assert cut.contradiction > cut.entailment
    assert [(each.entailment > 0.9, each.contradiction > 0.9) for each in rest] == [
        (True, False),
        (False, True),
    ] * 20


async def test_the_built_in_model_knows_only_english(models):
    assert await to_thread.run_sync(models.infer, [ENTAILED], "de") is None
    assert await to_thread.run_sync(models.infer, [], "de") is None
    assert await to_thread.run_sync(models.infer, [], "en") == []


@pytest.mark.parametrize("pairs", [[TextPair()] * 33, [TextPair(premise="a" * 8001)]])
async def test_too_large_a_request_is_refused(stub, caller, pairs):
    with pytest.raises(InvalidArgument, match="pairs"):
        await stub.Infer(InferRequest(pairs=pairs, language="en"), metadata=caller.credentials)


async def test_a_cancelled_check_stops_waiting_for_a_service_that_hangs(stack, models):
    await to_thread.run_sync(models.infer, [], "en")
    with stack.frozen("retrieval"):
        waiting = asyncio.create_task(to_thread.run_sync(models.infer, [ENTAILED], "en"))
        done, _ = await asyncio.wait([waiting], timeout=0.2)
        assert not done
        models.close()
        with pytest.raises(ModelsUnavailable, match="cancelled"):
            await waiting
        with pytest.raises(ModelsUnavailable, match="cancelled"):
            await to_thread.run_sync(models.detect_languages, ["It rains."])


def outcome(evidence):
    [statement] = evidence.statements
    return evidence.verdict, statement.method


async def test_with_retrieval_away_a_statement_is_unchecked_and_the_cause_is_logged_once(caller, caplog):
    source = Source(number=1, text="Full-time staff get 28 days of paid vacation each calendar year.")
    async with stub_at(f"127.0.0.1:{Ports()['closed']}") as stub:
        evidence = await Checker(stub).check(caller, PARAPHRASE, [source], QUESTION)
    assert outcome(evidence) == (VERDICT_DEGRADED, CHECK_METHOD_NONE)
    assert caplog.text.count("the retrieval service is unavailable") == 1


def test_a_visitor_s_answer_is_checked_by_the_model(stack, admin, account, agent, model):
    model.script(Says([PARAPHRASE]))
    origin = "https://shop.example.com"
    holder = account()
    key = admin.keys.CreateKey(CreateKeyRequest(service_account=holder.name, agent=agent, origins=[origin]))
    headers = {
        "Authorization": f"Bearer {key.key}",
        "Origin": origin,
        "Citewell-Visitor": "a secret of some length",
    }
    with httpx2.Client(base_url=stack.url, headers=headers, timeout=60, trust_env=False) as visitor:
        run_id = visitor.post("/api/v1/runs", json={"question": QUESTION}).json()["id"]
        with visitor.stream("GET", f"/api/v1/runs/{run_id}/events") as response:
            run = list(httpx2.EventSource(response))[-1].json()["run_finished"]
    assert run["evidence"]["verdict"] == "verified"


@pytest.mark.timeout(300)
def test_a_broken_replacement_loses_no_answer_and_works_once_it_is_mended(
    second, model, tmp_path, pytestconfig
):
    replacement = tmp_path / "replacement"
    second.environment["CITEWELL_ENTAILMENT_MODEL"] = write_entailment_model(
        replacement, {"yes": 0.5, "no": 0.5}
    )
    second.environment["CITEWELL_EGRESS_ALLOW"] = "127.0.0.1"
    second.up()
    model.script(Says([PARAPHRASE]))
    with second.client() as admin:
        admin.add("handbook", pytestconfig.rootpath / "examples/handbook")
        admin.apply(
            Model(name="scripted", provider=PROVIDER_OPENAI, model="scripted", base_url=f"{model.url}/v1"),
            Agent(name="helper", model="scripted", collections=["handbook"]),
        )
        run = admin.ask(QUESTION, agent="helper")
        assert (run.output, len(model.calls)) == (PARAPHRASE, 1)
        assert outcome(run.evidence) == (VERDICT_DEGRADED, CHECK_METHOD_NONE)
        [failure] = [each for each in second.json("doctor", check=False)["checks"] if not each["ok"]]
        assert failure["name"] == "entailment"
        assert "has no label 'entailment'" in failure["detail"]

        write_entailment_model(replacement, {"neutral": 0.01, "entailment": 0.99})
        run = admin.ask(QUESTION, agent="helper")
        assert outcome(run.evidence) == (VERDICT_VERIFIED, CHECK_METHOD_ENTAILMENT)

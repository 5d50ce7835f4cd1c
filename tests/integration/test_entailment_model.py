"""The check's models, as the agent service reaches them in the retrieval service."""

import asyncio
from contextlib import AsyncExitStack, closing

import grpc
import pytest
from anyio import to_thread

from citewell.errors import InvalidArgument
from citewell_agent.evidence.checker import RemoteModels
from citewell_agent.evidence.models import Inference, ModelsUnavailable
from citewell_common.auth.caller import bearer
from citewell_common.auth.tokens import TokenVerifier
from citewell_common.internal.v1.entailment_pb2 import InferRequest, TextPair
from citewell_common.internal.v1.entailment_pb2_grpc import EntailmentServiceStub
from citewell_common.internal.v1.identity_pb2 import AuthenticateRequest, GetTokenKeysRequest
from citewell_common.internal.v1.identity_pb2_grpc import IdentityServiceStub
from citewell_common.rpc.client import connect
from citewell_common.service import Service
from citewell_common.settings import TlsSettings

ENTAILED = ("A man is eating pizza.", "A man eats something.")
CONTRADICTED = ("Staff may not work for a competitor.", "Staff may work for a competitor.")
# It follows from the handbook, in words that only the model can match.
PARAPHRASE = "If you are sick, you have to inform your boss in the morning of the first day [1]."
SICK_QUESTION = "When do I tell my manager that I am ill?"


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


@pytest.fixture
async def stub(stack):
    async with AsyncExitStack() as parts:
        service = Service("agent", TlsSettings(), None, parts)
        yield EntailmentServiceStub(connect(service, "retrieval", address_of(stack, "retrieval")))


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

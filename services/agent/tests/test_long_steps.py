"""Work that outlasts its caller's token goes on, with the rights that the caller has by then.

A token lasts 60 s. So as not to wait that long, these tests sign shorter ones with the installation's key.
"""

import time
from contextlib import aclosing
from dataclasses import replace
from uuid import uuid4

import grpc
import pytest
from joserfc import jwt

from citewell.v1.agents_pb2 import AGENT_MODE_CLASSIC, Agent
from citewell.v1.roles_pb2 import PERMISSION_RUN
from citewell_common.auth.caller import bearer
from citewell_common.auth.tokens import TokenVerifier
from citewell_common.database.connection import Database
from citewell_common.internal.v1 import identity_pb2
from citewell_common.internal.v1.identity_pb2_grpc import IdentityServiceStub
from citewell_common.internal.v1.steps_pb2 import TakeStepRequest, Task
from citewell_common.internal.v1.steps_pb2_grpc import StepServiceStub
from citewell_identity.signing import Signer, signing_key
from citewell_identity.vault import Vault
from tests.support.model_server import Says
from tests.support.runs import QUESTION

SECONDS = 4


@pytest.fixture
async def key(stack):
    async with aclosing(Database(stack.setting("identity", "database_url"), "identity")) as database:
        return await signing_key(database, Vault(stack.setting("identity", "master_key")), "tokens")


@pytest.fixture
async def identity(stack):
    async with grpc.aio.insecure_channel(stack.setting("agent", "identity_address")) as channel:
        yield IdentityServiceStub(channel)


@pytest.fixture
def token_of(stack, identity, key):
    """Gives a token for an API key, which expires in so many seconds."""

    async def token(api_key, seconds):
        request = identity_pb2.AuthenticateRequest(key=api_key)
        usual = await identity.Authenticate(request, metadata=bearer(stack.setting("gateway", "service_key")))
        decoded = jwt.decode(usual.token, key, ["Ed25519"])
        return jwt.encode(
            decoded.header, decoded.claims | {"exp": int(time.time()) + seconds}, key, ["Ed25519"]
        )

    return token


@pytest.fixture
def take_step(stack, agent, handbook):
    """Has the agent service answer with `rephrase`, as the workflow service does."""

    async def take(token):
        asked = Agent(mode=AGENT_MODE_CLASSIC, model=agent, collections=[handbook], rephrase=True)
        request = TakeStepRequest(task=Task(run_id=str(uuid4()), agent=asked, question=QUESTION))
        async with grpc.aio.insecure_channel(stack.setting("workflow", "agent_address")) as channel:
            updates = [
                each async for each in StepServiceStub(channel).TakeStep(request, metadata=bearer(token))
            ]
        return updates[-1].result

    return take


async def test_a_rephrasing_that_outlasts_the_token_is_answered(account, model, token_of, take_step):
    model.script(Says([SECONDS + 0.5, "paid vacation days"]), Says(["It is 28 days [1]."]))
    result = await take_step(await token_of(account().key, SECONDS))
    assert (result.text, result.answer.citations[0].document) == ("It is 28 days [1].", "time-off.md")


async def test_a_deleted_accounts_token_is_not_renewed(admin, account, model, token_of, take_step):
    def delete_and_dawdle(call):
        admin.delete("ServiceAccount", leaver.name)
        return Says([SECONDS + 0.5, "paid vacation days"])

    leaver = account()
    model.script(delete_and_dawdle)
    with pytest.raises(grpc.aio.AioRpcError, match="disabled or deleted"):
        await take_step(await token_of(leaver.key, SECONDS))


async def test_a_renewed_token_keeps_its_keys_limits_and_an_old_one_is_refused(
    stack, workspace, identity, key, token_of
):
    async def renewed(token):
        request = identity_pb2.RenewTokenRequest(token=token)
        return (
            await identity.RenewToken(request, metadata=bearer(stack.setting("agent", "service_key")))
        ).token

    workspace.apply("Agent", name="helper", readers=["everyone"])
    workspace.apply("ServiceAccount", name="bot", role="builder")
    narrow = workspace.key_for(service_account="bot", scopes=["run"], agent="helper")
    verifier = TokenVerifier(Signer(key).jwks)
    before = await verifier.verify(await token_of(narrow, 60))
    after = await verifier.verify(await renewed(await token_of(narrow, -60)))
    assert (after.scopes, replace(after, token="")) == ((PERMISSION_RUN,), replace(before, token=""))
    for token in (await token_of(narrow, -3700), "forged"):
        with pytest.raises(grpc.aio.AioRpcError, match="not valid, or is too old"):
            await renewed(token)

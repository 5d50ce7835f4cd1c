"""A limit on cost needs the prices of each model that it covers."""

import pytest

from citewell.v1.models_pb2 import PROVIDER_ANTHROPIC, PROVIDER_GOOGLE, PROVIDER_OPENAI, Model
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED, RUN_STATUS_SUCCEEDED
from citewell_common.models.prices import prices_of
from tests.support.graphs import graph
from tests.support.model_server import Refuses
from tests.support.runs import QUESTION

PRICES = {"input_price": 1, "output_price": 0}


@pytest.fixture
def unpriced(admin, agent, model):
    name = f"{agent}-unpriced"
    admin.apply(Model(name=name, provider=PROVIDER_OPENAI, model="m", base_url=f"{model.url}/v1"))
    return name


@pytest.mark.parametrize(
    ("prices", "missing"), [({}, "input_price and output_price"), ({"input_price": 1}, "output_price")]
)
def test_an_agents_cost_budget_names_the_missing_prices(admin, agent, configure, model, prices, missing):
    configure(limits={"max_cost": 1})
    configure(Model, **prices)
    run = admin.ask(QUESTION, agent=agent)
    assert (run.status, model.calls) == (RUN_STATUS_FAILED, [])
    assert f"set {missing} of model {agent!r}" in run.error


def test_a_workflows_cost_budget_needs_prices(admin, agent, model, workflow):
    run = admin.run(workflow(graph(ask={"agent": {"name": agent, "question": "Hi"}}), budget={"max_cost": 1}))
    assert (run.status, model.calls) == (RUN_STATUS_FAILED, [])
    assert "budget.max_cost needs prices; set input_price and output_price" in run.error


def test_a_cost_quota_needs_prices_for_those_whom_it_covers(workspace, model):
    main = {
        "name": "main",
        "provider": "openai",
        "model": "m",
        "base_url": f"{model.url}/v1",
        "default": True,
    }
    workspace.apply("Model", **main)
    workspace.apply("Agent", name="helper", readers=["everyone"])
    covered = workspace.user("covered@example.com")
    workspace.apply("Quota", name="thrift", subject="user:covered@example.com", monthly_cost=5)
    run = covered.ask("Hello?", agent="helper")
    assert (run.status, model.calls) == (RUN_STATUS_FAILED, [])
    assert "quota 'thrift' needs prices; set input_price and output_price of model 'main'" in run.error
    assert workspace.admin.ask("Hello?", agent="helper").status == RUN_STATUS_SUCCEEDED
    workspace.apply("Model", **main, **PRICES)
    assert covered.ask("Hello?", agent="helper").status == RUN_STATUS_SUCCEEDED


def test_a_fallback_needs_prices_too(admin, agent, configure, model, unpriced):
    configure(limits={"max_cost": 1})
    configure(Model, fallback=unpriced, **PRICES)
    model.script(Refuses(401))
    run = admin.ask(QUESTION, agent=agent)
    assert (f"output_price of model {unpriced!r}" in run.error, len(model.calls)) == (True, 1)


def test_a_judge_needs_prices_too(admin, agent, configure, model, unpriced):
    configure(limits={"max_cost": 1}, judge_model=unpriced)
    configure(Model, **PRICES)
    error = admin.ask(QUESTION, agent=agent).evidence.judgement.error
    assert (f"output_price of model {unpriced!r}" in error, len(model.calls)) == (True, 1)


@pytest.mark.parametrize(
    ("provider", "known"),
    [
        (PROVIDER_OPENAI, "gpt-4o"),
        (PROVIDER_ANTHROPIC, "claude-sonnet-4-5"),
        (PROVIDER_GOOGLE, "gemini-2.5-pro"),
    ],
)
async def test_a_providers_own_model_has_list_prices_if_it_is_known(provider, known):
    prices = await prices_of(Model(provider=provider, model=known))
    assert 0.1 < prices.input_price < prices.output_price < 100
    assert (await prices_of(Model(provider=provider, model="unheard-of"))).missing == [
        "input_price",
        "output_price",
    ]

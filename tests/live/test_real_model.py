"""A real model's answers. `LIVE_MODEL` names one of your own; see docs/development.md."""

import os
import re

import pytest

from citewell.codec import from_json
from citewell.v1.agents_pb2 import Agent
from citewell.v1.model_checks_pb2 import CheckModelRequest, DiscoverModelsRequest
from citewell.v1.models_pb2 import Model
from tests.live import ollama
from tests.support.runs import QUESTION

pytestmark = pytest.mark.timeout(3600)

FOLLOW_UP = "And when do the unused ones expire?"


@pytest.fixture(scope="module")
def connection():
    if "LIVE_MODEL" in os.environ:
        fields = ("model", "provider", "base_url", "api_key", "region", "project")
        yield {field: os.environ[key] for field in fields if (key := f"LIVE_{field.upper()}") in os.environ}
    else:
        with ollama.local_ollama() as url:
            yield {
                "profile": "ollama",
                "model": ollama.MODEL,
                "base_url": url,
                "max_output_tokens": 100,
                "temperature": 0,
            }


@pytest.fixture(scope="module")
def live_model(connection, admin):
    fields = {"name": "live", "provider": "openai", "timeout_seconds": 600, **connection}
    return admin.apply(from_json(Model, fields))[0]


def test_a_real_model_is_listed_and_tested(live_model, admin):
    listed = admin.model_checks.DiscoverModels(DiscoverModelsRequest(model=live_model))
    assert any(name.startswith(live_model.model) for name in listed.models), listed.error
    result = admin.model_checks.CheckModel(CheckModelRequest(model=live_model))
    print(result)
    assert result.reply, result.error
    if "LIVE_MODEL" not in os.environ:  # this one's template has no tools
        [limitation] = result.limitations
        assert re.match("It can't use tools.*does not support tools", limitation)


def test_a_real_model_gives_cited_answers_to_a_question_and_its_follow_up(live_model, admin, handbook):
    admin.apply(Agent(name="live", model=live_model.name, collections=[handbook]))

    def ask(question, fact, **options):
        run = admin.ask(f"{question} Answer in one sentence.", agent="live", **options)
        print(f"{question}\n{run.output or run.error}\n{run.usage}")
        assert re.search(fact, run.output, re.IGNORECASE)
        assert "<source" not in run.output  # which a small model may only copy
        assert {each.document for each in run.citations if re.search(fact, each.quote)} == {"time-off.md"}
        return run

    first = ask(QUESTION, r"\b28\b")
    ask(FOLLOW_UP, r"31 March|March 31", conversation_id=first.conversation_id)

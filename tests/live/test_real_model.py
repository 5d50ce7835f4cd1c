"""A real model's answer. `LIVE_MODEL` names one of your own; see docs/development.md."""

import os

import pytest

from citewell.codec import from_json
from citewell.v1.agents_pb2 import Agent
from citewell.v1.models_pb2 import Model
from tests.live import ollama
from tests.support.runs import QUESTION


@pytest.fixture
def connection():
    if "LIVE_MODEL" in os.environ:
        fields = ("model", "provider", "base_url", "api_key")
        yield {field: os.environ[key] for field in fields if (key := f"LIVE_{field.upper()}") in os.environ}
    else:
        with ollama.local_ollama() as url:
            yield {"model": ollama.MODEL, "base_url": url, "max_output_tokens": 100, "temperature": 0}


@pytest.mark.timeout(3600)
def test_a_real_model_gives_a_cited_answer(connection, admin, handbook):
    admin.apply(
        from_json(Model, {"name": "live", "provider": "openai", "timeout_seconds": 600, **connection}),
        Agent(name="live", model="live", collections=[handbook], passages=2),
    )
    run = admin.ask(f"{QUESTION} Answer in one sentence.", agent="live")
    print(run.output or run.error)
    assert "28" in run.output
    assert "<source" not in run.output  # which a small model may only copy
    assert [citation.document for citation in run.citations if "28" in citation.quote] == ["time-off.md"]

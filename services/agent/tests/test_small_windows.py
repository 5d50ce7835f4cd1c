"""A server that drops what doesn't fit its window, as Ollama does, never has the last word."""

import json
import random
import re

import pytest

from citewell.v1.collections_pb2 import Collection
from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED
from citewell_common.models.truncation import OLLAMA_FINGERPRINT
from tests.support.graphs import graph
from tests.support.model_server import Refuses, Says, uses
from tests.support.runs import notices, shown_text, story_of
from tests.support.tool_server import Reply

WINDOW = 2048
FROM_ALL = "This is from the whole prompt [1]."
FROM_A_PART = "This is from a part."
PROSE = "Staff who travel for work book their trains through the office, and keep each receipt. "
VOCABULARY = [start + end for start in ("re", "de", "un", "pre", "mis") for end in re.findall(r"\w+", PROSE)]


def ollama(reply=None, left_by_a_cut=None, window=WINDOW, fingerprint=OLLAMA_FINGERPRINT):
    """A model behind Ollama's rules: the oldest messages go first, and then the start of what is left."""

    def respond(call):
        system = [each for each in call.body["messages"] if each["role"] == "system"]
        others = [each for each in call.body["messages"] if each["role"] != "system"]
        sizes = [
            len(json.dumps([call.body.get("tools"), system, others[first:]])) // 4
            for first in range(len(others))
        ]
        counted = next((size for size in sizes if size <= window), left_by_a_cut or window)
        said = Says([FROM_A_PART]) if sizes[0] > window else reply(call) if reply else Says([FROM_ALL])
        usage = {"prompt_tokens": counted, "completion_tokens": 7, "total_tokens": counted + 7}
        return Says(said.pieces, last_chunk={"usage": usage, "system_fingerprint": fingerprint})

    return respond


@pytest.fixture
def travel_rules(admin, agent, configure, folder):
    """Gives the agent more relevant passages than a small window holds."""
    admin.apply(Collection(name=agent))
    words = random.Random(1)
    files = {f"{n}.md": f"Travel rules: {' '.join(words.choices(VOCABULARY, k=150))}." for n in range(20)}
    admin.add(agent, folder(files))
    configure(collections=[agent])


@pytest.mark.parametrize("server", ["Ollama", "vLLM"])
def test_the_default_prompt_is_refitted_to_4096_tokens(admin, agent, model, travel_rules, server):
    refusing = refusing_long_prompts("This model's maximum context length is 4096 tokens.", window=4096)
    model.script(ollama(window=4096) if server == "Ollama" else refusing)
    events = story_of(admin, agent, "What are the travel rules?")
    assert (shown_text(events), notices(events)[0]) == (FROM_ALL, "prompt_refitted")


@pytest.mark.parametrize("left_by_a_cut", [WINDOW, WINDOW // 2 + 2])
def test_passages_are_refitted_to_the_window(admin, agent, configure, model, travel_rules, left_by_a_cut):
    configure(collections=[agent], passages=20)
    model.script(ollama(left_by_a_cut=left_by_a_cut))
    events = story_of(admin, agent, "What are the travel rules?")
    run = events[-1].run_finished
    assert (run.output, shown_text(events)) == (FROM_ALL, FROM_ALL)
    assert notices(events) == ["prompt_refitted", "sources_left_out"]
    assert run.usage.input_tokens > left_by_a_cut  # the discarded call counts too


@pytest.mark.parametrize("fingerprint", [OLLAMA_FINGERPRINT, None], ids=["direct", "behind a proxy"])
def test_a_long_history_is_refitted_to_the_window(admin, agent, configure, model, fingerprint):
    configure(collections=[])
    turn = [{"speaker": "user", "text": "Go on."}, {"speaker": "assistant", "text": PROSE * 8}]
    model.script(ollama(fingerprint=fingerprint))
    events = story_of(admin, agent, "And then?", history={"messages": turn * 30})
    assert (events[-1].run_finished.output, notices(events)) == (FROM_ALL, ["prompt_refitted"])


def test_an_agent_keeps_its_question_when_a_result_overflows_the_window(
    admin, agentic, configure, model, ticket, tool_server
):
    configure(collections=[])
    tool_server.replies["/tickets"] = Reply(PROSE * 200)
    name = ticket()
    model.script(ollama(lambda call: Says([FROM_ALL]) if PROSE in call.text else uses(name, title="A")))
    assert admin.ask("File it.", agent=agentic).output == FROM_ALL
    assert len(tool_server.requests) == 1


@pytest.mark.parametrize("window", [WINDOW, 2500])
def test_an_agent_keeps_its_question_when_results_fill_the_window_gradually(
    admin, agentic, configure, model, ticket, tool_server, window
):
    configure(collections=[])
    tool_server.replies["/tickets"] = Reply(PROSE * 22)
    name = ticket()

    def file_another(call):
        return uses(name, title=f"Number {len(tool_server.requests)}") if call.tools else Says([FROM_ALL])

    model.script(ollama(file_another, window=window))
    events = story_of(admin, agentic, "File them.")
    assert (events[-1].run_finished.output, notices(events)[0]) == (FROM_ALL, "prompt_refitted")


def test_the_loss_of_only_the_oldest_short_message_is_noticed(admin, agent, configure, model):
    configure(collections=[])
    turn = [{"speaker": "user", "text": "Go on."}, {"speaker": "assistant", "text": PROSE * 8}]
    model.script(ollama())
    run = admin.ask("And then?", agent=agent, history={"messages": turn * 9})
    spare_tokens = WINDOW - len(json.dumps(model.calls[0].body["messages"])) // 4
    assert run.output == FROM_ALL

    longer_question = "And then?" + " Go." * (spare_tokens + 1)
    events = story_of(admin, agent, longer_question, history={"messages": turn * 9})
    assert (events[-1].run_finished.output, notices(events)) == (FROM_ALL, ["prompt_refitted"])


def test_a_prompt_that_is_a_little_too_long_fails_with_the_reason(admin, agent, model, workflow):
    model.script(ollama())
    run = admin.run(workflow(graph(read={"model": {"name": agent, "prompt": PROSE * 100}})))
    assert (run.status, "too small for the prompt" in run.error) == (RUN_STATUS_FAILED, True)


@pytest.mark.parametrize("fingerprint", [OLLAMA_FINGERPRINT, None], ids=["direct", "behind a proxy"])
def test_a_prompt_that_cannot_be_shortened_fails_with_the_reason(admin, agent, model, workflow, fingerprint):
    model.script(ollama(fingerprint=fingerprint))
    run = admin.run(workflow(graph(read={"model": {"name": agent, "prompt": PROSE * 200}})))
    assert (run.status, len(model.calls)) == (RUN_STATUS_FAILED, 1)
    assert "too small for the prompt" in run.error
    assert "OLLAMA_CONTEXT_LENGTH" in run.error


@pytest.fixture
def ask_with_history(admin, agent, configure):
    """Asks with about 5,500 tokens of history, and gives the answer and the notices."""
    configure(collections=[])
    turn = [{"speaker": "user", "text": "Go on."}, {"speaker": "assistant", "text": PROSE * 8}]

    def ask():
        events = story_of(admin, agent, "And then?", history={"messages": turn * 30})
        return events[-1].run_finished.output, notices(events)

    return ask


def refusing_long_prompts(message, window=WINDOW):
    return lambda call: Refuses(400, message) if len(call.text) // 4 > window else Says([FROM_ALL])


@pytest.mark.parametrize(
    "message",
    [
        f"This model's maximum context length is {WINDOW} tokens. However, you requested 5500 tokens.",
        f"You passed 5500 input tokens. However, the model's context length is only {WINDOW} tokens.",
        f"The input (5500 tokens) is longer than the model's context length ({WINDOW} tokens).",
        f"Input validation error: `inputs` tokens + `max_new_tokens` must be <= {WINDOW}. Given: 5500",
        f"request (5500 tokens) exceeds the available context size ({WINDOW} tokens), try increasing it",
        f"The model is loaded with context length of only {WINDOW} tokens, which is not enough.",
    ],
    ids=["vLLM", "vLLM 0.16", "SGLang", "TGI", "llama.cpp", "LM Studio"],
)
def test_a_refused_prompt_is_refitted_and_the_window_remembered(ask_with_history, model, message):
    model.script(refusing_long_prompts(message))
    assert ask_with_history() == (FROM_ALL, ["prompt_refitted"])
    assert (ask_with_history(), len(model.calls)) == ((FROM_ALL, []), 3)


@pytest.mark.parametrize(
    "message", ["the request exceeds the available context size", "max_tokens must be at least 1, got -3452."]
)
def test_a_refusal_need_not_state_the_window(ask_with_history, model, message):
    model.script(refusing_long_prompts(message))
    assert ask_with_history()[0] == FROM_ALL


def test_a_window_that_a_cut_showed_is_remembered_until_the_model_is_edited(
    admin, agent, configure, ask_with_history, model
):
    model.script(ollama())
    admin.ask(PROSE * 100, agent=agent)
    assert ask_with_history() == (FROM_ALL, [])
    configure(Model, description="Edited")
    assert ask_with_history() == (FROM_ALL, ["prompt_refitted"])


@pytest.mark.parametrize("profile", ["ollama", "vllm"])
def test_a_server_that_tells_its_window_is_never_overfilled(ask_with_history, configure, model, profile):
    model.pages["/api/ps"] = {"models": [{"name": "scripted:latest", "context_length": WINDOW}]}
    model.pages["/v1/models"] = {"data": [{"id": "scripted", "max_model_len": WINDOW}]}
    configure(Model, profile=profile)
    model.script(refusing_long_prompts("maximum context length"))
    assert (ask_with_history(), len(model.calls), len(model.page_requests)) == ((FROM_ALL, []), 1, 1)

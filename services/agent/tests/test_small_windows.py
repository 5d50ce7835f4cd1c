"""A server that drops what doesn't fit its window, as Ollama does, never has the last word."""

import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.collections_pb2 import Collection
from citewell.v1.runs_pb2 import (
    RUN_STATUS_FAILED,
)
from citewell_common.models.truncation import OLLAMA_FINGERPRINT, was_truncated
from tests.support.graphs import graph
from tests.support.model_server import Says, uses
from tests.support.runs import notices, shown_text, story_of
from tests.support.tool_server import Reply

WINDOW = 2048
FROM_ALL = "This is from the whole prompt [1]."
FROM_A_PART = "This is from a part."
PROSE = "Staff who travel for work book their trains through the office, and keep each receipt. "
VOCABULARY = [start + end for start in ("re", "de", "un", "pre", "mis") for end in re.findall(r"\w+", PROSE)]


def ollama(reply=None, left_by_a_cut=WINDOW):
    """A model behind Ollama's rules: the oldest messages go first, and then the start of what is left."""

    def respond(call):
        system = [each for each in call.body["messages"] if each["role"] == "system"]
        others = [each for each in call.body["messages"] if each["role"] != "system"]
        sizes = [
            len(json.dumps([call.body.get("tools"), system, others[first:]])) // 4
            for first in range(len(others))
        ]
        counted = next((size for size in sizes if size <= WINDOW), left_by_a_cut)
        said = Says([FROM_A_PART]) if sizes[0] > WINDOW else reply(call) if reply else Says([FROM_ALL])
        usage = {"prompt_tokens": counted, "completion_tokens": 7, "total_tokens": counted + 7}
        return Says(said.pieces, last_chunk={"usage": usage, "system_fingerprint": OLLAMA_FINGERPRINT})

    return respond


@pytest.mark.parametrize("left_by_a_cut", [WINDOW, WINDOW // 2 + 2])
def test_passages_are_refitted_to_the_window(admin, agent, configure, model, folder, left_by_a_cut):
    admin.apply(Collection(name=agent))
    words = random.Random(1)
    files = {f"{n}.md": f"Travel rules: {' '.join(words.choices(VOCABULARY, k=150))}." for n in range(20)}
    admin.add(agent, folder(files))
    configure(collections=[agent], passages=20)
    model.script(ollama(left_by_a_cut=left_by_a_cut))
    events = story_of(admin, agent, "What are the travel rules?")
    run = events[-1].run_finished
    assert (run.output, shown_text(events), notices(events)) == (FROM_ALL, FROM_ALL, ["prompt_refitted"])
    assert run.usage.input_tokens > left_by_a_cut  # the discarded call counts too


def test_a_long_history_is_refitted_to_the_window(admin, agent, configure, model):
    configure(collections=[])
    turn = [{"speaker": "user", "text": "Go on."}, {"speaker": "assistant", "text": PROSE * 8}]
    model.script(ollama())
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


def test_a_prompt_that_cannot_be_shortened_fails_with_the_reason(admin, agent, model, workflow):
    model.script(ollama())
    run = admin.run(workflow(graph(read={"model": {"name": agent, "prompt": PROSE * 200}})))
    assert (run.status, len(model.calls)) == (RUN_STATUS_FAILED, 1)
    assert "too small for the prompt" in run.error
    assert "OLLAMA_CONTEXT_LENGTH" in run.error


@given(st.lists(st.sampled_from([*PROSE.split(), "报销", "1,234.50", "-" * 60, "\n" * 40]), min_size=1))
def test_a_prompt_that_was_read_whole_is_never_taken_for_truncated(words):
    """Not even with a tokenizer that has a token for each whole word and each rule."""
    tokens = sum(5 if word[0].isdigit() else 1 for word in words)
    assert not was_truncated(" ".join(words), tokens, OLLAMA_FINGERPRINT)

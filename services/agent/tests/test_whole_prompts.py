"""A model that read its whole prompt never fails for its count of the tokens."""

import pytest

from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED
from citewell_common.models.truncation import OLLAMA_FINGERPRINT
from tests.support.model_server import Says, uses
from tests.support.runs import notices, story_of
from tests.support.tool_server import Reply

ANSWER = "Fine."
ENGLISH = "Employees who travel for business should reserve their trains through the office. "  # 13 tokens
HINDI = "कर्मचारियों को हर साल छुट्टी मिलती है। "  # about 10 tokens


def counting(tokens, fingerprint=None, pieces=(ANSWER,), **more_usage):
    usage = {"prompt_tokens": tokens, "completion_tokens": 2, "total_tokens": tokens + 2, **more_usage}
    return Says(list(pieces), last_chunk={"usage": usage, "system_fingerprint": fingerprint})


@pytest.fixture
def outcome_of(admin, agent, configure):
    """Return the answer to a question, and the run's notices."""
    configure(collections=[])

    def ask(question):
        events = story_of(admin, agent, question)
        assert events[-1].run_finished.status == RUN_STATUS_SUCCEEDED
        return events[-1].run_finished.output, notices(events)

    return ask


@pytest.mark.parametrize("fingerprint", [None, OLLAMA_FINGERPRINT])
def test_vowel_signs_are_not_taken_for_the_ends_of_words(outcome_of, model, fingerprint):
    model.script(counting(1100, fingerprint))
    assert (outcome_of(HINDI * 110), len(model.calls)) == ((ANSWER, []), 1)


@pytest.mark.parametrize("tokens", [1023, 1024, 1026])
def test_a_count_may_happen_to_be_that_of_a_window(outcome_of, model, tokens):
    model.script(counting(tokens))
    assert (outcome_of(ENGLISH * 77), len(model.calls)) == ((ANSWER, []), 1)


def test_ollama_is_cleared_by_a_second_count_which_is_charged(admin, agent, configure, model):
    configure(collections=[])
    model.script(counting(1024, OLLAMA_FINGERPRINT), counting(1030, OLLAMA_FINGERPRINT, pieces=["Hi"]))
    run = admin.ask(ENGLISH * 77, agent=agent)
    assert (run.output, run.usage.input_tokens, model.calls[1].body["max_tokens"]) == (ANSWER, 2054, 1)


def test_an_agent_on_a_wide_ollama_is_not_held_back(admin, agentic, configure, model, ticket, tool_server):
    configure(collections=[])
    tool_server.replies["/tickets"] = Reply(ENGLISH * 30)
    name = ticket()

    def respond(call):
        done = len(call.results)
        pieces = uses(name, title=f"Number {done}").pieces if done < 8 else [ANSWER]
        return counting(len(call.text) // 5, OLLAMA_FINGERPRINT, pieces)

    model.script(respond)
    events = story_of(admin, agentic, "File them.")
    assert (events[-1].run_finished.output, notices(events), len(tool_server.requests)) == (ANSWER, [], 8)
    assert len(model.calls) <= 9 + 4  # a second count is asked for only near a usual window


@pytest.mark.parametrize(
    "reply",
    [
        counting(400),
        counting(1024, prompt_tokens_details={"cached_tokens": 1600}),
        counting(1400, prompt_tokens_details={"cached_tokens": 1200}),
        counting(900, cache_read_input_tokens=1700),
    ],
    ids=["less than a window", "mostly cached", "partly cached", "under another name"],
)
def test_a_proxy_may_count_only_what_was_not_cached(outcome_of, model, reply):
    model.script(reply)
    assert (outcome_of(ENGLISH * 200), len(model.calls)) == ((ANSWER, []), 1)


def test_a_low_count_that_may_have_either_cause_is_reported(outcome_of, model):
    model.script(counting(1300))
    assert outcome_of(ENGLISH * 200) == (ANSWER, ["prompt_refitted", "prompt_undercounted"])

"""An agent's judge has a say in the verdict."""

import json
import re

import pytest

from citewell.codec import to_json
from citewell.v1.conversations_pb2 import ListTurnsRequest, ShareConversationRequest
from citewell.v1.evidence_pb2 import CHECK_METHOD_JUDGE, STATEMENT_STATUS_UNSUPPORTED
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.runs_pb2 import GetRunRequest, ShareRunRequest
from tests.support.model_server import ModelServer, Refuses, Says, uses
from tests.support.outages import waits_in
from tests.support.runs import QUESTION, shown_text, steps_of, story_of

RIGHT = "It is 28 days [1]."
UNMARKED = "You get 28 days of paid vacation."
REASON = "Zebra crossing."


@pytest.fixture
def judge(admin, agent, configure):
    with ModelServer() as server:
        name = f"{agent}-judge"
        admin.apply(Model(name=name, provider=PROVIDER_OPENAI, model="scripted", base_url=f"{server.url}/v1"))
        configure(judge_model=name)
        yield server


def sentences_in(call):
    return re.findall(
        r"(?s)<sentence>\n\d+\. (.*?)\n</sentence>", to_text(call.body["messages"][-1]["content"])
    )


def to_text(content):
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


def rejects(*words):
    """A judge that rejects the sentences which have one of the words."""

    def reply(call):
        opinions = [
            {"sentence": place, "supported": not any(word in text for word in words), "reason": REASON}
            for place, text in enumerate(sentences_in(call), 1)
        ]
        return Says([json.dumps(opinions)])

    return reply


def verdict_of(run):
    return to_json(run.evidence)["verdict"], [each.code for each in run.evidence.findings]


def test_a_statement_that_the_judge_rejects_degrades_the_answer(admin, agent, model, judge):
    model.script(Says([f"{RIGHT} {UNMARKED}"]))
    judge.script(rejects(), rejects("paid"))
    assert verdict_of(admin.ask(QUESTION, agent=agent)) == ("verified", [])
    assert sentences_in(judge.calls[0]) == [RIGHT, f"{UNMARKED} [1]"]

    run = admin.ask(QUESTION, agent=agent)
    rejected = run.evidence.statements[1]
    [doubt] = run.evidence.judgement.findings
    assert verdict_of(run) == ("degraded", ["unsupported_sentence"])
    assert (rejected.status, rejected.method) == (STATEMENT_STATUS_UNSUPPORTED, CHECK_METHOD_JUDGE)
    assert (doubt.text, doubt.message) == (UNMARKED, REASON)


@pytest.mark.parametrize("answer", [RIGHT, f"{UNMARKED} [1]", f"- {RIGHT}\n- {UNMARKED}"])
def test_a_strict_agent_withholds_what_its_judge_rejects_twice(admin, agent, configure, model, judge, answer):
    configure(strict=True)
    model.script(Says([answer]))
    judge.script(rejects("28"))
    events = story_of(admin, agent)
    run = events[-1].run_finished
    assert verdict_of(run) == ("withheld", ["unsupported_sentence"])
    assert (len(model.calls), len(judge.calls)) == (2, 2)
    assert shown_text(events) == run.output
    shown = str([*events, *steps_of(admin, run.id)])
    assert not any(secret in shown for secret in (REASON, "It is 28", "You get 28"))


@pytest.mark.parametrize("mode", ["classic", "agentic"])
def test_a_judge_that_is_away_is_waited_for_and_the_answer_is_written_once(
    admin, agent, configure, model, judge, mode
):
    configure(strict=True, mode=mode)
    model.script(
        lambda call: uses("search", query="vacation") if call.tools and not call.results else Says([RIGHT])
    )
    judge.script(rejects())
    usual = admin.ask(QUESTION, agent=agent)
    calls_a_run = len(model.calls)
    judge.script(Refuses(503, RIGHT), Refuses(429), rejects())
    events = story_of(admin, agent)
    run = events[-1].run_finished
    assert (shown_text(events), verdict_of(run), run.usage) == (RIGHT, ("verified", []), usual.usage)
    assert (len(model.calls), run.citations) == (2 * calls_a_run, usual.citations)
    assert judge.calls[-1].body == judge.calls[0].body
    assert [RIGHT in wait.error for wait in waits_in(events)] == [False, False]


def test_a_judge_that_was_away_can_still_send_an_answer_back(admin, agent, configure, model, judge):
    configure(strict=True)
    model.script(Says([f"{UNMARKED} [1]"]), Says([RIGHT]))
    judge.script(Refuses(503), rejects("paid"))
    events = story_of(admin, agent)
    assert (shown_text(events), len(model.calls)) == (RIGHT, 2)
    assert "You get 28" not in str(steps_of(admin, events[0].run_started.id))


def test_a_judge_that_stays_away_degrades_the_answer(admin, agent, model, judge):
    judge.script(Refuses(503, headers={"Retry-After": "3600"}))
    run = admin.ask(QUESTION, agent=agent)
    assert (run.output, verdict_of(run), len(model.calls)) == (RIGHT, ("degraded", ["judge_failed"]), 1)


def test_the_rewrite_gets_the_judges_reason_and_every_call_is_counted(admin, agent, configure, model, judge):
    judge.script(rejects("paid"))
    model.script(Says([RIGHT]))
    one_round = admin.ask(QUESTION, agent=agent).usage.output_tokens
    configure(strict=True)
    model.script(Says([f"{UNMARKED} [1]"]), Says([RIGHT]))
    run = admin.ask(QUESTION, agent=agent)
    assert (run.output, verdict_of(run)) == (RIGHT, ("verified", []))
    assert REASON in model.calls[-1].text
    assert run.usage.output_tokens == 2 * one_round


@pytest.mark.parametrize(
    "reply",
    [
        Refuses(400, f"bad request: {RIGHT}"),
        Says([f"I agree that {RIGHT}"]),
        Says(["[]"]),
        Says(['[{"sentence": 1, "supported": "maybe"}]']),
        Says(['[{"sentence": 1, "supp'], ending="length"),
    ],
)
def test_a_judge_that_fails_is_no_pass(admin, agent, configure, model, judge, reply):
    judge.script(reply)
    run = admin.ask(QUESTION, agent=agent)
    assert (run.output, verdict_of(run)) == (RIGHT, ("degraded", ["judge_failed"]))

    configure(strict=True)
    run = admin.ask(QUESTION, agent=agent)
    assert verdict_of(run) == ("withheld", ["judge_failed"])
    assert "the judge" in run.evidence.judgement.error
    assert "It is 28" not in str(run)
    assert len(model.calls) == 2


def test_a_judges_yes_settles_only_what_nothing_else_could_check(admin, agent, model, judge):
    judge.script(rejects())
    model.script(Says(["Sie erhalten jedes Jahr bezahlten Urlaub, und zwar von Anfang an [1]."]))
    run = admin.ask(QUESTION, agent=agent)
    assert verdict_of(run) == ("verified", [])
    assert [each.method for each in run.evidence.statements] == [CHECK_METHOD_JUDGE]

    model.script(Says(["It is 82 days [1]."]))
    assert verdict_of(admin.ask(QUESTION, agent=agent)) == ("degraded", ["unsupported_number"])


def test_every_statement_of_a_long_answer_is_judged(admin, agent, model, judge):
    model.script(Says([f"{RIGHT}\n" * 120 + UNMARKED]))
    judge.script(rejects("paid"))
    run = admin.ask(QUESTION, agent=agent)
    assert verdict_of(run) == ("degraded", ["unsupported_sentence"])
    assert [len(sentences_in(call)) for call in judge.calls] == [100, 21]

    model.script(Says([f"{RIGHT}\n" * 520]))
    assert verdict_of(admin.ask(QUESTION, agent=agent)) == ("degraded", ["judge_failed"])


@pytest.mark.parametrize("reply", [rejects("28"), Refuses(400, REASON)])
def test_only_the_owner_gets_the_judges_words(admin, account, agent, judge, reply):
    judge.script(reply)
    reader = account()
    run = admin.ask(QUESTION, agent=agent)
    admin.runs.ShareRun(ShareRunRequest(id=run.id, readers=[reader.subject]))
    sharing = ShareConversationRequest(id=run.conversation_id, readers=[reader.subject])
    admin.conversations.ShareConversation(sharing)
    for client, is_owner in [(admin, True), (reader.client, False)]:
        [turn] = client.conversations.ListTurns(ListTurnsRequest(conversation_id=run.conversation_id)).turns
        for shown in (turn, client.runs.GetRun(GetRunRequest(id=run.id))):
            assert verdict_of(shown) == verdict_of(run)
            assert (REASON in str(shown)) == is_owner


def test_the_judge_is_not_called_when_nothing_is_stated(admin, agent, model, judge):
    model.script(Says(["Hello! How can I help?"]))
    assert verdict_of(admin.ask("Hi", agent=agent)) == ("not_applicable", [])
    assert not judge.calls

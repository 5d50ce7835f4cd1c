"""A conversation keeps its subject and can change it, with a model, with a useless one, and with none."""

import re

import pytest

from citewell.v1.agents_pb2 import Agent
from citewell.v1.collections_pb2 import Collection
from citewell.v1.reruns_pb2 import CreateTemplateRequest
from citewell.v1.runs_pb2 import CancelRunRequest, CreateRunRequest
from tests.support.model_server import Gate, Refuses, Says
from tests.support.waiting import eventually

# Each follow-up's own words match other documents better than they match the right one.
DOCUMENTS = {
    "vacation.md": "# Vacation\n\nEmployees get 28 vacation days a year. Contractors get no paid vacation. "
    "Interns get 12 vacation days. Unused days expire in March.",
    "canteen.md": "# Canteen prices for interns and contractors\n\nLunch costs 3 euros for interns "
    "and 7 euros for contractors. Interns and contractors pay at the till. Guests pay 9 euros.",
    "wifi.md": "# Wifi\n\nThe wifi password is on your badge. Guests use the open network Lobby.",
    "sickness.md": "# Sick leave\n\nEmployees get 30 paid sick days a year. Interns get 5 sick days.",
    "parking.md": "# Parking\n\nThe garage has 40 spaces. Guests park in the yard. Interns need a permit.",
    "interns.md": "# Interns\n\nInterns have a mentor. We thank our interns with a party. It makes sense.",
}
VACATION = "How many vacation days?"
INTERNS = "and for interns?"
DEGREE = "Will the company help pay for a part-time master's degree?"
ANSWER = Says(["Here it is [1]."])


@pytest.fixture(scope="module")
def office(admin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    for path, text in DOCUMENTS.items():
        (folder / path).write_text(text)
    admin.apply(Collection(name="office"))
    admin.add("office", folder)
    return "office"


@pytest.fixture
def helper(agent, configure, office):
    configure(collections=[office])
    return agent


def history_of(*questions):
    turns = (
        [{"speaker": "user", "text": each}, {"speaker": "assistant", "text": "I see."}] for each in questions
    )
    return {"messages": [message for turn in turns for message in turn]}


def chat(client, questions, **target):
    conversation = None
    runs = []
    for question in questions:
        runs.append(client.ask(question, conversation_id=conversation, **target))
        conversation = runs[-1].conversation_id
    return runs


def cited(run):
    return [citation.document for citation in run.citations]


def test_the_third_question_quotes_the_vacation_of_interns_and_not_their_lunch(admin, office):
    _, contractors, interns = chat(admin, [VACATION, "and for contractors?", INTERNS], collections=office)
    assert cited(contractors) == cited(interns) == ["vacation.md"]
    assert "Contractors get no paid vacation" in contractors.output
    assert "Interns get 12 vacation days" in interns.output


@pytest.mark.parametrize(
    ("questions", "document"),
    [
        ([VACATION, "thanks", INTERNS], "vacation.md"),
        ([VACATION, "ok, got it, makes sense", "interns?"], "vacation.md"),
        ([VACATION, "contractors?", "interns?"], "vacation.md"),
        ([VACATION, "What about contractors?", "What about interns?"], "vacation.md"),
        ([VACATION, "a co z contractors?", "a co z interns?"], "vacation.md"),
        ([VACATION, "When do they expire?", "Why?", INTERNS], "vacation.md"),
        ([VACATION, "and for guests?"], "vacation.md"),
        ([VACATION, "tell me more"], "vacation.md"),
        (["Hello!", VACATION, INTERNS], "vacation.md"),
        (["How much holiday do I have?", INTERNS], "vacation.md"),
        (["holiday entitlement?", INTERNS], "vacation.md"),
        (["How many vacaton days?", INTERNS], "vacation.md"),
        ([VACATION, INTERNS, "wifi password?"], "wifi.md"),
        ([VACATION, INTERNS, "wifi password?", "and for guests?"], "wifi.md"),
        ([VACATION, "And what is the wifi password?", "and for guests?"], "wifi.md"),
        ([VACATION, "parking?", INTERNS], "parking.md"),
        ([VACATION, "What about parking?", "and for guests?"], "parking.md"),
        ([VACATION, INTERNS, "How many sick days?", INTERNS], "sickness.md"),
        ([VACATION, "What does lunch cost for interns?", "and for contractors?"], "canteen.md"),
        ([VACATION, INTERNS, INTERNS], "vacation.md"),  # Try again
        ([VACATION, INTERNS, "wifi password?", INTERNS], "vacation.md"),  # the same, on an earlier turn
        ([VACATION, *(f"and for team {number}?" for number in range(60)), INTERNS], "vacation.md"),
    ],
    ids=lambda value: value if isinstance(value, str) else " ".join(value[-3:]),
)
def test_a_callers_own_history_keeps_or_changes_its_subject(admin, office, questions, document):
    run = admin.ask(questions[-1], collections=office, history=history_of(*questions[:-1]))
    assert cited(run)[0] == document


def test_a_subject_in_other_words_than_the_documents_quotes_nothing_else(admin, office):
    run = admin.ask(INTERNS, collections=office, history=history_of("How much holiday do I have?"))
    assert cited(run) == ["vacation.md"]


@pytest.mark.parametrize(
    ("questions", "document", "phrase"),
    [
        (["parental leave?", "how long for fathers?", "is it paid?"], "leave/parental-leave.md", "paid"),
        ([DEGREE, "when is the deadline?"], "people/learning.md", "Apply by 31 May"),
        ([DEGREE, "when is the deadline?", "who decides?"], "people/learning.md", "A panel decides"),
        (["Is there parking at the Denver office?", "and in Leeds?"], "offices/leeds.md", "70 parking"),
        (["Can I work from abroad?", "mentoring?", "how long?"], "people/learning.md", "six months"),
        (["Can I work from abroad?", "what is the notice period?"], "people/leaving.md", "notice"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_the_first_quote_answers_a_follow_up_in_a_larger_handbook(
    admin, company_handbook, questions, document, phrase
):
    run = admin.ask(questions[-1], collections=company_handbook, history=history_of(*questions[:-1]))
    assert cited(run)[0] == document
    assert phrase in " ".join(run.citations[0].quote.split())


def test_a_long_chat_is_searched_only_as_far_back_as_its_subject(
    admin, name, remote, embedding_server, folder
):
    admin.apply(Collection(name=name, embedder=remote(dimensions=512)))
    admin.add(name, folder(DOCUMENTS))
    older = [f"Is room {number} free?" for number in range(100)]
    history = history_of(*older, "wifi password?", VACATION)
    assert cited(admin.ask(INTERNS, collections=name, history=history))[0] == "vacation.md"
    embedded = str(embedding_server.requests)
    assert older[-1] in embedded
    assert older[0] not in embedded


def test_the_subject_outlasts_the_history_that_the_model_gets(admin, helper, model):
    model.script(Says(["Hm."]), Says(["Well. " * 1500]))
    *_, last = chat(admin, [VACATION, "and for contractors?", "thanks", "ok"], agent=helper)
    model.script(Says(["Hm."]), ANSWER)
    run = admin.ask(INTERNS, agent=helper, conversation_id=last.conversation_id)
    rewrite, answer = model.calls[-2:]
    assert cited(run) == ["vacation.md"]
    assert VACATION not in [message["content"] for message in answer.body["messages"]]
    assert f"user, earlier: {VACATION}" in rewrite.text
    assert f"follow up on this earlier one: {VACATION}" in answer.text


@pytest.mark.parametrize(
    "rewrite",
    [
        Says([""]),
        Says([INTERNS]),
        Says(["Sure! I'd be happy to help with that."]),
        Says(["See [1]."]),
        Says(["Interns are usually students.\nThey have a mentor.\nThey get a party."]),
        Says(["wifi password for guests"]),
        Refuses(400),
    ],
    ids=["empty", "echo", "chatter", "citation", "answer", "wrong subject", "failure"],
)
def test_a_useless_rewrite_leaves_the_right_passage_first(admin, helper, model, rewrite):
    model.script(rewrite, ANSWER)
    run = admin.ask(INTERNS, agent=helper, history=history_of(VACATION, "and for contractors?"))
    assert (cited(run), len(model.calls)) == (["vacation.md"], 2)


def test_a_rewrite_waits_for_a_model_that_is_away(admin, helper, model, configure):
    configure(passages=1)
    model.script(Refuses(503), Says(["parking for guests"]), ANSWER)
    run = admin.ask("and for them?", agent=helper, history=history_of("Hello"))
    assert cited(run) == ["parking.md"]


def test_a_rewrite_finds_what_the_users_words_do_not(admin, helper, model, configure):
    configure(passages=1)
    model.script(Says(["Sure!\nparking for guests"]), ANSWER)
    run = admin.ask("and for them?", agent=helper, history=history_of("Hello"))
    assert cited(run) == ["parking.md"]


def test_a_stopped_turn_gives_the_subject_and_is_shown_to_the_model(admin, helper, model):
    model.script(Says([Gate()]))
    stopped = admin.runs.CreateRun(CreateRunRequest(agent=helper, question=VACATION))
    eventually(lambda: model.calls)
    admin.runs.CancelRun(CancelRunRequest(id=stopped.id))
    model.script(Says([""]), ANSWER)
    run = admin.ask(INTERNS, agent=helper, conversation_id=stopped.conversation_id)
    assert cited(run) == ["vacation.md"]
    said = [message["content"] for message in model.calls[-1].body["messages"]]
    assert said[1:3] == [VACATION, "(No answer was given.)"]


def test_trying_a_failed_first_question_again_costs_one_call(admin, helper, model):
    model.script(Refuses(400), ANSWER)
    failed, again = chat(admin, [VACATION, VACATION], agent=helper)
    assert failed.error
    assert (cited(again), len(model.calls)) == (["vacation.md"], 2)
    assert [message["role"] for message in model.calls[1].body["messages"]] == ["system", "user"]


def test_a_question_that_a_guard_blocked_does_not_block_the_next(admin, helper, model, configure):
    configure(guards=[{"terms": ["Bluebird"], "action": "block"}])
    model.script(ANSWER)
    blocked, run = chat(admin, ["What is Bluebird?", VACATION], agent=helper)
    assert "has blocked" in blocked.error
    assert cited(run) == ["vacation.md"]
    assert not any("Bluebird" in call.text for call in model.calls)


def test_the_openai_api_keeps_the_subject_of_its_messages(http, helper, model):
    model.script(Says([""]), ANSWER)
    said = [("user", VACATION), ("user", "and for contractors?"), ("assistant", "None."), ("user", INTERNS)]
    messages = [{"role": role, "content": content} for role, content in said]
    http.post("/v1/chat/completions", json={"model": helper, "messages": messages}).raise_for_status()
    assert re.search(r"\[1\] [^\[]*Interns get 12 vacation days", model.calls[-1].text)


def test_an_agent_that_was_made_a_workflow_keeps_the_subject(admin, helper, model):
    model.script(ANSWER)
    flow = f"{helper}-flow"
    admin.reruns.CreateTemplate(CreateTemplateRequest(id=admin.ask(VACATION, agent=helper).id, name=flow))
    admin.apply(Agent(name=flow, workflow=flow))
    *_, run = chat(admin, [VACATION, "and for contractors?", INTERNS], agent=flow)
    assert cited(run) == ["vacation.md"]
    assert VACATION in model.calls[-1].body["messages"][1]["content"]

"""A question in another language than the documents is also searched in theirs."""

import pytest

from citewell.v1.collections_pb2 import Collection
from tests.support.model_server import Says

GERMAN = "Was mache ich, wenn mein Rechner gestohlen wurde?"
TRANSLATION = Says(["What do I do if my laptop was stolen?"])
ANSWER = Says(["Melden Sie es [1]."])
IN_GERMAN = "Die Kantine ist von zwölf bis vierzehn Uhr geöffnet, und das Mittagessen kostet fünf Euro."
IN_ENGLISH = "Report a stolen laptop to the help desk within one hour, so that it can be locked."


def notices(client, run):
    return [event.notice.code for event in client.events(run.id) if event.HasField("notice")]


@pytest.mark.parametrize("question", [GERMAN, "¿Qué hago si me roban el ordenador?", "电脑被偷了怎么办？"])
def test_the_model_translates_the_question_and_answers_the_original(admin, agent, model, question):
    model.script(TRANSLATION, ANSWER)
    run = admin.ask(question, agent=agent)
    translation, answer = model.calls
    assert "Write in English" in translation.text
    assert f"Question: {question}" in answer.text
    assert "in the language of the question" in answer.text
    assert run.citations[0].document == "security.html"


@pytest.mark.parametrize(
    "question",
    [
        "wifi password?",
        "maternty leve",
        "per diem Berlin",
        "KLM-4137",
        "Jürgen Müller",
        "Who is José García?",
        "Who is François de la Tour?",
    ],
)
def test_short_questions_names_and_identifiers_cost_one_call(admin, agent, model, question):
    assert not admin.ask(question, agent=agent).error
    assert len(model.calls) == 1


def test_a_foreign_place_among_the_documents_words_costs_one_call(
    admin, agent, configure, model, company_handbook
):
    configure(collections=[company_handbook])
    admin.ask("rio de janeiro hotel limit", agent=agent)
    assert len(model.calls) == 1


def test_a_german_question_is_translated_although_most_of_its_words_have_capitals(admin, agent, model):
    admin.ask("Gibt es in Hamburg Parkplätze?", agent=agent)
    assert "Write in English" in model.calls[0].text


def test_a_follow_up_in_another_language_costs_one_rewrite(admin, agent, model):
    model.script(Says(["stolen phone"]), ANSWER)
    said = [{"speaker": "user", "text": GERMAN}, {"speaker": "assistant", "text": "Melden Sie es."}]
    run = admin.ask("und Handy?", agent=agent, history={"messages": said})
    assert (run.citations[0].document, len(model.calls)) == ("security.html", 2)


def test_a_useless_translation_is_reported(admin, agent, model):
    model.script(Says(["See [1]."]), ANSWER)
    assert notices(admin, admin.ask(GERMAN, agent=agent)) == ["not_translated"]


def test_without_a_model_the_answer_says_why_it_may_be_wrong(admin, handbook):
    run = admin.ask("Mein Laptop wurde gestohlen, was soll ich jetzt tun?", collections=handbook)
    assert run.citations[0].document == "security.html"
    assert "The documents are in English, and there is no model to translate" in run.output


def test_only_the_languages_of_many_readable_passages_count(admin, account, agent, configure, model, folder):
    reader = account()
    admin.apply(Collection(name=agent, readers=["everyone"]))
    english = {f"{number}.txt": f"{IN_ENGLISH} This is rule {number}." for number in range(9)}
    admin.add(agent, folder({**english, "stray.txt": IN_GERMAN}))
    german = {f"de{number}.txt": f"{IN_GERMAN} Das ist Regel {number}." for number in range(9)}
    admin.add(agent, folder(german), readers=[account().subject])
    configure(collections=[agent])
    model.script(TRANSLATION, ANSWER)
    reader.client.ask(GERMAN, agent=agent)
    assert "Write in English" in model.calls[0].text
    assert "German" not in model.calls[0].text


def test_in_a_mixed_collection_only_a_question_that_finds_nothing_is_translated(
    admin, agent, configure, model, folder
):
    admin.add(agent, folder({"kantine.txt": IN_GERMAN, "devices.txt": IN_ENGLISH}))
    configure(collections=[agent])
    for question in ("Wann ist die Kantine geöffnet?", "Who do I report a stolen laptop to?"):
        admin.ask(question, agent=agent)
    assert len(model.calls) == 2
    model.script(TRANSLATION, ANSWER)
    assert admin.ask(GERMAN, agent=agent).citations[0].document == "devices.txt"


@pytest.mark.parametrize("mode", ["agentic", "research"])
def test_a_model_that_searches_by_itself_is_told_the_languages(admin, agent, configure, model, mode):
    configure(mode=mode)
    admin.ask(GERMAN, agent=agent)
    searching = [call for call in model.calls if "search" in call.tools]
    assert searching
    assert all("The documents are in English" in call.text for call in searching)

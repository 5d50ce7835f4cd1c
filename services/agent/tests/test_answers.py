import pytest

from citewell.errors import InvalidArgument, NotFound
from citewell.v1.agents_pb2 import Agent
from citewell.v1.collections_pb2 import Collection
from citewell.v1.conversations_pb2 import (
    DeleteConversationRequest,
    ListConversationsRequest,
    ListTurnsRequest,
)
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.runs_pb2 import RUN_STATUS_FAILED, RUN_STATUS_SUCCEEDED, GetRunRequest
from tests.support.documents import pdf
from tests.support.model_protocols import INPUT_TOKENS, OUTPUT_TOKENS
from tests.support.model_server import Gate, Refuses, Says
from tests.support.runs import QUESTION, shown_text, until

VACATION = "Full-time staff get 28 days of paid vacation each calendar year."


def test_with_no_model_the_answer_quotes_the_right_page(admin, name, folder):
    admin.add(
        name,
        folder(
            {"fleet.pdf": pdf("Vans are washed on Fridays.", "Winter tyres go on in October.\nAsk first.")}
        ),
    )
    run = admin.ask("When do winter tyres go on?", collections=name)
    assert run.output.startswith("“Winter tyres go on in October.” [1]")
    assert "No model is configured" in run.output
    assert "citewell apply" in run.output
    assert [(each.number, each.document, each.page) for each in run.citations] == [(1, "fleet.pdf", 2)]


@pytest.mark.usefixtures("any_provider")
def test_each_provider_answers_in_one_call_with_citations_and_usage(admin, agent, model):
    run = admin.ask(QUESTION, agent=agent)
    assert (run.status, run.output) == (RUN_STATUS_SUCCEEDED, "It is 28 days [1].")
    assert [(each.document, each.title, each.quote) for each in run.citations] == [
        ("time-off.md", "Time off", VACATION)
    ]
    assert (run.usage.input_tokens, run.usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)
    [call] = model.calls
    assert all(text in call.text for text in ("Be brief.", VACATION, QUESTION))
    assert "the-right-key" in str(call.headers)


@pytest.mark.usefixtures("any_provider")
def test_a_wrong_model_key_fails_at_once_and_is_not_repeated(admin, agent, model):
    model.script(Refuses(401, "Incorrect API key: the-right-key"))
    run = admin.ask(QUESTION, agent=agent)
    assert (run.status, len(model.calls)) == (RUN_STATUS_FAILED, 1)
    assert f"model '{agent}'" in run.error
    assert "refused its API key" in run.error
    assert "the-right-key" not in run.error


@pytest.mark.usefixtures("any_provider")
def test_a_stream_that_breaks_off_is_asked_for_again(admin, agent, model):
    model.script(Says(["Half an ans"], ending=None), Says(["A whole answer."]))
    events = list(admin.events(admin.ask(QUESTION, agent=agent, wait=False).id))
    assert shown_text(events) == events[-1].run_finished.output == "A whole answer."


@pytest.mark.usefixtures("any_provider")
def test_an_answer_that_hits_its_length_limit_comes_with_a_notice(admin, agent, model):
    model.script(Says(["It is"], ending="length"))
    events = list(admin.events(admin.ask(QUESTION, agent=agent).id))
    assert [event.notice.code for event in events if event.type == "notice"] == ["answer_cut_short"]
    assert events[-1].run_finished.output == "It is"


@pytest.mark.usefixtures("any_provider")
def test_a_silent_model_is_asked_again(admin, http, agent, model):
    http.patch(f"/api/v1/models/{agent}", json={"timeout_seconds": 1})
    model.script(Says([Gate()]), Says(["Done."]))
    events = list(admin.events(admin.ask(QUESTION, agent=agent).id))
    assert "did not answer in time" in until(events, "step_failed")[-1].step_failed.error
    assert shown_text(events) == "Done."


def test_the_default_model_answers_where_none_is_named(outsider, name, model, folder):
    outsider.add(name, folder({"a.txt": VACATION}))
    outsider.apply(
        Model(name=name, provider=PROVIDER_OPENAI, model="m", base_url=f"{model.url}/v1", default=True)
    )
    try:
        assert outsider.ask(QUESTION, collections=name).output == "It is 28 days [1]."
    finally:
        outsider.delete("model", name)


def test_any_character_survives_and_code_is_not_cited(admin, agent, model):
    answer = "Ünï😀\0 \n```\nitems[2]\n```\nIt is 28 days [1]."
    model.script(Says(list(answer)))
    run = admin.runs.GetRun(GetRunRequest(id=admin.ask(f"{QUESTION}\0", agent=agent).id))
    assert (run.output, [citation.number for citation in run.citations]) == (answer, [1])


def test_a_follow_up_has_the_history_and_its_subject(admin, account, agent, model):
    client = account().client
    first = client.ask(QUESTION, agent=agent)
    second = client.ask("And then?", agent=agent, conversation_id=first.conversation_id)
    said = [(message["role"], message["content"]) for message in model.calls[2].body["messages"]]
    assert said[1:3] == [("user", QUESTION), ("assistant", "It is 28 days.")]
    assert VACATION in said[3][1]
    turns = client.conversations.ListTurns(ListTurnsRequest(conversation_id=first.conversation_id)).turns
    assert [(turn.run_id, turn.citations) for turn in turns] == [
        (run.id, run.citations) for run in (second, first)
    ]
    assert [
        each.title
        for each in client.conversations.ListConversations(ListConversationsRequest()).conversations
    ] == [QUESTION]

    with pytest.raises(NotFound):
        admin.ask("And then?", agent=agent, conversation_id=first.conversation_id)
    client.conversations.DeleteConversation(DeleteConversationRequest(id=first.conversation_id))
    assert client.conversations.ListConversations(ListConversationsRequest()).conversations == []


def test_sharing_an_agent_lends_its_model_and_never_its_documents(admin, account, agent, model, folder):
    admin.add(agent, folder({"secret.txt": "The board gets 90 days of paid vacation."}))
    admin.apply(Agent(name=agent, model=agent, collections=["handbook", agent], readers=["everyone"]))
    account().client.ask(QUESTION, agent=agent)
    admin.ask(QUESTION, agent=agent)
    assert ["90 days" in call.text for call in model.calls] == [False, True]


def test_a_citation_outlives_its_file_but_not_the_readers_rights(admin, account, name, folder):
    reader = account()
    admin.apply(Collection(name=name, readers=[reader.subject]))
    admin.add(name, folder({"a.txt": VACATION}))
    run = reader.client.ask(QUESTION, collections=name)
    admin.add(name, folder({"a.txt": "Vacation is abolished."}))
    assert reader.client.runs.GetRun(GetRunRequest(id=run.id)).citations[0].quote == VACATION

    admin.apply(Collection(name=name))
    later = reader.client.runs.GetRun(GetRunRequest(id=run.id))
    assert (later.output, later.citations) == (run.output, [])
    assert "a.txt" not in str(list(reader.client.events(run.id)))
    assert "a.txt" not in str(
        reader.client.conversations.ListTurns(ListTurnsRequest(conversation_id=run.conversation_id))
    )


def test_unknown_names_are_refused_before_anything_runs(admin, account, name, handbook):
    for fields in ({"model": "nothing"}, {"collections": ["nothing"]}):
        with pytest.raises(NotFound, match="'nothing' was not found"):
            admin.apply(Agent(name=name, **fields))
    admin.apply(Agent(name=name))
    client = account().client
    for target in ({"agent": name}, {"collections": name}):
        with pytest.raises(NotFound, match=f"'{name}' was not found"):
            client.ask(QUESTION, **target)
    with pytest.raises(InvalidArgument, match="question is blank"):
        client.ask(" ", collections=handbook)


def test_a_run_whose_model_was_deleted_says_so(admin, agent):
    admin.delete("model", agent)
    run = admin.ask(QUESTION, agent=agent)
    assert (run.error_status, run.error) == ("not_found", f"model '{agent}' was not found")


def test_a_run_whose_collection_was_deleted_says_so(admin, name):
    admin.apply(Collection(name=name), Agent(name=name, collections=[name]))
    admin.delete("collection", name)
    assert admin.ask(QUESTION, agent=name).error == f"collection '{name}' was not found"


def test_an_agent_can_have_its_model_rephrase_a_follow_up_for_the_search(admin, agent, model, handbook):
    admin.apply(Agent(name=agent, model=agent, collections=[handbook], rephrase=True, passages=2))
    model.script(
        Says(["vacation"]),
        Says(["28."]),
        Says(["Queries:\n1. stolen laptop\n2. lost phone"]),
        Says(["Report it [1]."]),
    )
    run = admin.ask("Hm?", agent=agent, conversation_id=admin.ask("Hello", agent=agent).conversation_id)
    assert "user: Hello" in model.calls[2].text
    assert [citation.document for citation in run.citations] == ["security.html"]

from base64 import b64encode

import openai
import pytest
from pydantic import BaseModel

from citewell.transcript import RESTART_NOTICE
from citewell.v1.agents_pb2 import Agent
from tests.support.documents import picture
from tests.support.model_protocols import Thought
from tests.support.model_server import Gate, Refuses, Says, uses
from tests.support.runs import QUESTION
from tests.support.tool_server import Reply

ASKED = [{"role": "user", "content": QUESTION}]


@pytest.fixture
def client(stack):
    with openai.OpenAI(base_url=f"{stack.url}/v1", api_key=stack.admin_key) as client:
        yield client


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def test_the_official_client_streams_an_answer_as_it_is_written(client, agent, model):
    model.script(Says(["It is ", gate := Gate(), "28 days [1]."]))
    stream = client.chat.completions.create(
        model=agent, messages=ASKED, stream=True, stream_options={"include_usage": True}
    )
    first = next(stream).choices[0].delta
    assert (first.role, first.content) == ("assistant", "It is ")
    gate.set()
    *rest, finish, usage = stream
    assert text_of(rest) == "28 days [1]."
    assert (finish.choices[0].finish_reason, finish.citations[0]["document"]) == ("stop", "time-off.md")
    assert (usage.choices, usage.usage.total_tokens) == ([], 18)


def test_a_whole_reply_takes_the_callers_history(client, agent, model):
    earlier = [
        {"role": "developer", "content": "Rhyme."},
        {"role": "user", "content": [{"type": "text", "text": "Hello"}]},
        {"role": "assistant", "content": "Hi"},
    ]
    reply = client.chat.completions.create(model=agent, messages=earlier + ASKED, temperature=0)
    assert (reply.choices[0].message.content, reply.model, reply.usage.prompt_tokens) == (
        "It is 28 days [1].",
        agent,
        22,  # 11 for the rewrite of the follow-up, and 11 for the answer
    )
    system, *turns, _ = (message["content"] for message in model.calls[-1].body["messages"])
    assert system.startswith("Be brief.\n\nRhyme.")
    assert turns == ["Hello", "Hi"]


@pytest.mark.parametrize(
    ("second_try", "expected"),
    [("It is 28.", "It is 28."), ("You get 28.", f"It is {RESTART_NOTICE}You get 28.")],
)
def test_a_retry_in_mid_answer_repeats_nothing_in_silence(client, agent, model, second_try, expected):
    model.script(Says(["It is ", gate := Gate()], ending=None), Says([second_try]))
    stream = client.chat.completions.create(model=agent, messages=ASKED, stream=True)
    first = next(stream)
    gate.set()
    assert text_of([first, *stream]) == expected


def test_a_failure_in_mid_answer_is_an_error(client, agent, model):
    model.script(Says(["It is ", gate := Gate()], ending=None), Refuses(401))
    stream = client.chat.completions.create(model=agent, messages=ASKED, stream=True)
    next(stream)
    gate.set()
    with pytest.raises(openai.APIError, match="refused its API key"):
        list(stream)


@pytest.mark.parametrize("stream", [False, True])
def test_a_model_that_is_down_gives_a_status_and_is_not_run_again(client, agent, model, stream):
    model.script(
        Refuses(503, "overloaded", {"Retry-After": "0"}), Refuses(503, "overloaded", {"Retry-After": "3600"})
    )
    with pytest.raises(openai.InternalServerError, match="overloaded") as raised:
        client.chat.completions.create(model=agent, messages=ASKED, stream=stream)
    assert (raised.value.status_code, len(model.calls)) == (503, 2)


def test_a_stream_is_kept_open_while_the_run_waits(http, agent, model):
    model.script(Says(["It is ", gate := Gate()], ending=None), Refuses(503), Says(["It is 28."]))
    asked = {"model": agent, "messages": ASKED, "stream": True}
    with http.stream("POST", "/v1/chat/completions", json=asked) as response:
        lines = response.iter_lines()
        next(lines)
        gate.set()
        rest = [line for line in lines if line]
    assert [line.partition(":")[0] for line in rest[:3]] == ["", "", "data"]


def test_mistakes_raise_the_clients_own_errors(client, agent):
    with pytest.raises(openai.NotFoundError, match="agent 'gpt' was not found"):
        client.chat.completions.create(model="gpt", messages=ASKED)
    with pytest.raises(openai.BadRequestError, match="must end with one from the user"):
        client.chat.completions.create(model=agent, messages=[{"role": "assistant", "content": "Hi"}])
    with pytest.raises(openai.BadRequestError, match="lacks its file"):
        client.chat.completions.create(
            model=agent, messages=[{"role": "user", "content": [{"type": "image_url"}]}]
        )


def test_pictures_and_files_reach_the_model_also_from_earlier_messages(client, agent, model, tool_server):
    tool_server.replies["/notes"] = Reply("Fetched words", headers={"Content-Type": "text/plain"})
    drawn = f"data:image/jpeg;base64,{b64encode(picture(colour='red', form='JPEG')).decode()}"
    file = {"filename": "a.txt", "file_data": b64encode(b"Sent words").decode()}
    first = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": drawn}}]}
    parts = [
        {"type": "file", "file": file},
        {"type": "image_url", "image_url": {"url": f"{tool_server.url}/notes"}},
    ]
    messages = [first, {"role": "assistant", "content": "Red."}, {"role": "user", "content": parts}]
    once = {"extra_headers": {"Idempotency-Key": agent}}
    assert (
        len({client.chat.completions.create(model=agent, messages=messages, **once).id for _ in range(2)})
        == 1
    )
    assert all(each in model.calls[-1].text for each in ("data:image/jpeg", "Sent words", "Fetched words"))
    for url, cause in (
        ("data:image/png;base64,AAAA", "picture"),
        ("http://127.0.0.2:9/", "not a public address"),
    ):
        content = [{"type": "image_url", "image_url": {"url": url}}]
        with pytest.raises(openai.APIStatusError, match=cause):
            client.chat.completions.create(model=agent, messages=[{"role": "user", "content": content}])


def test_models_are_the_agents_that_the_caller_may_ask(admin, client, account, agent):
    admin.apply(Agent(name=f"{agent}-private"))
    theirs = client.with_options(api_key=account().key)
    assert [each.id for each in theirs.models.list() if each.id.startswith(agent)] == [agent]
    assert theirs.models.retrieve(agent).id == agent


def test_reasoning_is_streamed_apart_from_the_answer(client, agent, model):
    model.script(Says([Thought("Look it up."), "28 days."]))
    chunks = list(client.chat.completions.create(model=agent, messages=ASKED, stream=True))
    thoughts = [getattr(chunk.choices[0].delta, "reasoning_content", "") for chunk in chunks]
    assert ("".join(thoughts), text_of(chunks)) == ("Look it up.", "28 days.")


def test_a_run_that_waits_says_what_for(client, agentic, model, ticket, tool_server):
    model.script(uses(name := ticket(approval="ask"), title="Printer"))
    said = client.chat.completions.create(model=agentic, messages=ASKED).choices[0].message.content
    assert all(part in said for part in (name, "Printer", "citewell runs approve"))
    assert not tool_server.requests


def test_the_official_client_parses_a_structured_answer(client, agent, model):
    class Leave(BaseModel):
        days: int

    model.script(Says(['{"days": "many"}']), Says(['{"days": 28}']))
    reply = client.chat.completions.parse(model=agent, messages=ASKED, response_format=Leave)
    assert reply.choices[0].message.parsed == Leave(days=28)

"""The default mode offers `query` when a search finds a spreadsheet's rows."""

import json
import re
import secrets

import httpx2
import pytest

from citewell.v1.collections_pb2 import Collection
from citewell.v1.evidence_pb2 import VERDICT_VERIFIED
from citewell.v1.keys_pb2 import CreateKeyRequest
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, SOURCE_KIND_QUERY
from citewell.values import unpacked
from tests.support.graphs import ends, graph
from tests.support.model_server import Gate, Refuses, Says, uses
from tests.support.runs import notices, payloads, shown_text, story_of, until

QUESTION = "What is the total amount by region?"
SQL = "SELECT region, sum(amount) AS total FROM sales GROUP BY region ORDER BY region"
REGIONS = ["East", "North", "South", "West"]
ROWS = [(f"S-{number}", REGIONS[number % 4], 100 + number * 7) for number in range(600)]
NORTH = sum(amount for _, region, amount in ROWS if region == "North")


@pytest.fixture(scope="module")
def sales(admin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sales")
    lines = ["Sale,Region,Amount,Day,Product"]
    lines += (
        f"{sale},{region},{amount},2031-03-04,Standing desk with a drawer" for sale, region, amount in ROWS
    )
    (folder / "sales.csv").write_text("\n".join(lines))
    (folder / "rates.csv").write_text("Currency,Rate\nPound,1.17\nFranc,1.04\n")
    (folder / "parking.md").write_text("# Parking\n\nVisitors park behind the canteen.")
    name = f"sales{secrets.token_hex(4)}"
    admin.apply(Collection(name=name, readers=["everyone"]))
    admin.add(name, folder)
    return name


@pytest.fixture
def analyst(agent, configure, sales):
    configure(collections=[sales])
    return agent


def result_number(call):
    return int(re.search(r"^\[(\d+)\]", call.results[-1], re.MULTILINE)[1])


def gives_total(call):
    return Says([f"North has {NORTH} [{result_number(call)}]."])


def test_a_total_by_region_comes_from_sql(admin, analyst, model):
    model.script(
        uses("query", sql=SQL), lambda call: Says([*gives_total(call).pieces, " It is a region [1]."])
    )
    events = story_of(admin, analyst, QUESTION)

    first, second = model.calls
    assert list(first.tools) == ["query"]
    assert "- amount integer" in first.text
    assert "only some of the 600 rows of sales" in first.text
    assert f"| North | {NORTH} |" in second.results[0]
    assert second.body["messages"][:2] == first.body["messages"]
    numbers = [source.number for each in payloads(events, "sources") for source in each.sources]
    assert numbers == list(range(1, result_number(second) + 1))
    run = admin.wait(events[-1].run_finished.id)
    assert [citation.kind for citation in run.citations] == [SOURCE_KIND_PASSAGE, SOURCE_KIND_QUERY]
    assert run.evidence.verdict == VERDICT_VERIFIED


def test_an_answer_without_sql_is_one_streamed_call(admin, analyst, model):
    model.script(Says(["The pound's rate ", gate := Gate(), "is 1.17 [1]."]))
    run = admin.ask("What is the rate of the pound?", agent=analyst, paths=["rates.csv"], wait=False)
    stream = admin.events(run.id)
    events = until(stream, "answer_delta")
    gate.set()
    events += stream
    [call] = model.calls
    assert "query" in call.tools
    assert "only some of" not in call.text
    assert payloads(events, "answer_delta")[0].text == "The pound's rate "
    assert shown_text(events) == "The pound's rate is 1.17 [1]."


def test_no_tool_is_offered_without_a_spreadsheet_among_the_sources(admin, analyst, model):
    admin.ask("Where do visitors park?", agent=analyst, paths=["*.md"])
    assert not model.calls[0].tools


def test_a_faulty_query_can_be_corrected_until_the_step_limit(admin, analyst, configure, model):
    configure(limits={"max_steps": 2})
    model.script(uses("query", sql="SELECT sum(price) FROM sales"), uses("query", sql=SQL), Says(["Done."]))
    assert notices(story_of(admin, analyst, QUESTION)) == ["limit_reached"]
    assert "price" in model.calls[1].results[0]
    assert str(NORTH) in model.calls[2].text
    assert not model.calls[2].tools


def test_a_small_window_has_room_for_the_result(admin, analyst, configure, model):
    configure(Model, context_tokens=4096)
    model.script(uses("query", sql=SQL), gives_total)
    events = story_of(admin, analyst, QUESTION)
    assert (notices(events), len(model.calls)) == ([], 2)
    assert shown_text(events).startswith(f"North has {NORTH}")


def test_a_model_that_refuses_tools_answers_with_a_notice(admin, analyst, model):
    model.script(Refuses(400, "gemma3:latest does not support tools"), Says(["I can't see every row [1]."]))
    events = story_of(admin, analyst, QUESTION)
    assert notices(events) == ["query_unavailable"]
    assert shown_text(events) == "I can't see every row [1]."
    assert not model.calls[1].tools
    assert "only some of the 600 rows" in model.calls[1].text


def test_a_strict_agent_may_query_when_it_rewrites(admin, analyst, configure, model):
    configure(strict=True)
    model.script(Says(["North has 987654 [1]."]), uses("query", sql=SQL), gives_total)
    run = admin.ask(QUESTION, agent=analyst)
    assert run.output.startswith(f"North has {NORTH}")
    assert run.evidence.verdict == VERDICT_VERIFIED


def test_a_schema_is_enforced_after_a_query(admin, analyst, configure, model):
    configure(output_schema={"type": "object", "properties": {"north": {"type": "integer"}}})
    model.script(uses("query", sql=SQL), Says(["Quite a lot."]), Says([json.dumps({"north": NORTH})]))
    assert unpacked(admin.ask(QUESTION, agent=analyst).structured_output) == {"north": NORTH}
    assert "response_format" in model.calls[2].body
    assert str(NORTH) in model.calls[2].text


@pytest.mark.parametrize("mode", ["classic", "agentic"])
def test_a_scoped_run_queries_only_the_tables_in_its_scope(admin, analyst, configure, model, mode):
    configure(mode=mode)
    model.script(uses("query", sql=SQL), uses("query", sql="SELECT max(rate) FROM rates"), Says(["Done."]))
    admin.ask("What is the highest rate?", agent=analyst, paths=["rates.csv"])
    refused, answered = model.calls[-1].results
    assert "there is no table 'sales'; there is rates" in refused
    assert "1.17" in answered


def test_an_agent_node_gets_its_total_from_sql(admin, analyst, workflow, model):
    model.script(uses("query", sql=SQL), gives_total)
    ask = {"agent": {"name": analyst, "question": QUESTION, "save_as": "total"}}
    run = admin.run(workflow(graph(ask=ask, end=ends("{{ state.total }}"))))
    assert run.output.startswith(f"North has {NORTH}")
    assert [citation.kind for citation in run.citations] == [SOURCE_KIND_QUERY]


def test_a_model_node_is_told_that_it_has_only_some_rows(admin, analyst, sales, workflow, model):
    find = {"search": {"collections": [sales], "query": QUESTION, "save_as": "found"}}
    write = {
        "model": {
            "name": analyst,
            "prompt": QUESTION,
            "sources": "{'found': state.found}",
            "save_as": "total",
        }
    }
    admin.run(workflow(graph(find=find, write=write)))
    [call] = model.calls
    assert "only some of the 600 rows of sales. Don't give a total" in call.text
    assert not call.tools


def test_collections_that_are_asked_directly_can_be_queried(outsider, name, model, folder):
    for collection, amount in ((name, 5), (f"{name}-old", 7)):
        outsider.add(collection, folder({"sales.csv": f"Region,Amount\nNorth,{amount}\nNorth,{amount}"}))
    table = f'"{name}-old".sales'
    model.script(uses("query", sql=f"SELECT sum(amount) FROM {table}"), Says(["Done."]))
    outsider.apply(
        Model(name=name, provider=PROVIDER_OPENAI, model="m", base_url=f"{model.url}/v1", default=True)
    )
    try:
        outsider.ask(QUESTION, collections=[name, f"{name}-old"])
    finally:
        outsider.delete(Model, name)
    assert table in model.calls[0].body["messages"][-1]["content"]
    assert "| 14 |" in model.calls[1].results[0]


def test_the_openai_api_and_the_widget_get_totals_from_sql(stack, admin, account, http, analyst, model):
    model.script(uses("query", sql=SQL), gives_total)
    chat = {"model": analyst, "messages": [{"role": "user", "content": QUESTION}]}
    [choice] = http.post("/v1/chat/completions", json=chat).json()["choices"]
    assert f"North has {NORTH}" in choice["message"]["content"]

    model.script(uses("query", sql=SQL), gives_total)
    origin = "https://shop.example.com"
    key = admin.keys.CreateKey(
        CreateKeyRequest(service_account=account().name, agent=analyst, origins=[origin])
    )
    headers = {
        "Authorization": f"Bearer {key.key}",
        "Origin": origin,
        "Citewell-Visitor": "a secret of some length",
    }
    with httpx2.Client(base_url=stack.url, headers=headers, timeout=60, trust_env=False) as visitor:
        run = visitor.post("/api/v1/runs", json={"question": QUESTION}).json()
        assert f"North has {NORTH}" in visitor.get(f"/api/v1/runs/{run['id']}/events").text
    assert f"| North | {NORTH} |" in model.calls[-1].results[0]


def test_with_no_model_some_rows_are_not_passed_off_as_all(admin, sales):
    assert "only some of the spreadsheet's rows" in admin.ask(QUESTION, collections=[sales]).output
    assert "only some" not in admin.ask("Where do visitors park?", collections=[sales]).output

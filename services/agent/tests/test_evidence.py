import json

import pytest

from citewell.codec import to_json
from citewell.errors import NotFound
from citewell.v1.conversations_pb2 import ListTurnsRequest
from citewell.v1.runs_pb2 import ListRunsRequest
from citewell.v1.sources_pb2 import GetSourceRequest
from tests.support.model_protocols import Thought
from tests.support.model_server import Gate, Says, uses
from tests.support.runs import QUESTION, shown_text, steps_of, story_of, until


def evidence_of(run):
    evidence = to_json(run.evidence)
    return evidence["verdict"], [
        run.output[each["start"] : each["end"]] or each["code"] for each in evidence["findings"]
    ]


def test_an_answer_is_verified_or_degraded_and_its_turn_says_so(admin, agent, model):
    run = admin.ask(QUESTION, agent=agent)
    [support] = run.evidence.supports
    source = admin.sources.GetSource(GetSourceRequest(source_hash=support.source_hash))
    assert (evidence_of(run), source.text[support.source_start : support.source_end]) == (
        ("verified", []),
        "28",
    )
    model.script(Says(["It is 82 days [1], and “no more” [44]."]))
    run = admin.ask(QUESTION, agent=agent)
    assert evidence_of(run) == ("degraded", ["82", "no more", "[44]"])
    [turn] = admin.conversations.ListTurns(ListTurnsRequest(conversation_id=run.conversation_id)).turns
    assert (turn.evidence, len(model.calls)) == (run.evidence, 2)


def test_quoting_with_no_model_is_verified(admin, handbook):
    run = admin.ask(QUESTION, collections=handbook)
    assert evidence_of(run) == ("verified", [])
    stated = [run.output[each.start : each.end] for each in run.evidence.statements]
    assert stated == run.output.split("\n\n")[:-1]  # all but the remark that there is no model


def test_a_quoted_table_rests_on_its_rows_and_not_only_on_its_header(admin, name, folder):
    admin.add(name, folder({"prices.md": "| Item | Price |\n|---|---|\n| Desk | 120 |\n| Lamp | 45 |\n"}))
    run = admin.ask("What are the prices?", collections=[name])
    [statement] = run.evidence.statements
    source = admin.sources.GetSource(GetSourceRequest(source_hash=statement.source_hash))
    assert "| Lamp | 45 |" in source.text[statement.source_start : statement.source_end]


def test_finding_nothing_with_no_model_states_nothing(admin, handbook):
    run = admin.ask(QUESTION, collections=handbook, paths=["nowhere/"])
    assert (evidence_of(run), run.evidence.not_covered) == (("not_applicable", []), True)


@pytest.mark.parametrize("mode", ["classic", "agentic"])
def test_a_strict_agent_rewrites_once_and_shows_no_draft(admin, agent, configure, model, mode):
    configure(strict=True, mode=mode)
    search = [uses("search", query=QUESTION)] * (mode == "agentic")
    model.script(
        *search, Says([Thought("Maybe 82."), "It is 82 days [1]."]), Says(["It is ", "28 days [1]."])
    )
    events = story_of(admin, agent)
    run = events[-1].run_finished
    assert (shown_text(events), evidence_of(run)) == ("It is 28 days [1].", ("verified", []))
    assert "82 is in no cited source" in model.calls[-1].text
    assert "It is 82" not in str([*events, *steps_of(admin, run.id)])
    assert [event.type for event in events].count("answer_delta") == 1


def test_a_strict_agent_that_fails_twice_is_withheld(admin, agent, configure, model):
    configure(strict=True)
    model.script(Says(["It is 82 days [1]."]))
    events = story_of(admin, agent)
    run = events[-1].run_finished
    assert (to_json(run)["status"], evidence_of(run)) == ("succeeded", ("withheld", ["unsupported_number"]))
    assert (shown_text(events), "withheld" in run.output, len(model.calls)) == (run.output, True, 2)
    assert not run.citations


@pytest.mark.parametrize(
    ("reply", "not_covered"),
    [
        ("Hello!", False),
        ("Do you mean this year's vacation, or next year's?", False),
        ("The handbook doesn't say.", True),
        ("I could not find anything about that in the sources.", True),
    ],
)
def test_a_strict_agent_delivers_what_states_nothing(admin, agent, configure, model, reply, not_covered):
    configure(strict=True)
    model.script(Says([reply]))
    run = admin.ask(QUESTION, agent=agent)
    assert (run.output, evidence_of(run), len(model.calls)) == (reply, ("not_applicable", []), 1)
    [turn] = admin.conversations.ListTurns(ListTurnsRequest(conversation_id=run.conversation_id)).turns
    listed = admin.runs.ListRuns(ListRunsRequest(agent=agent, not_covered=True)).runs
    assert turn.evidence.not_covered == not_covered
    assert [each.id for each in listed] == ([run.id] if not_covered else [])


@pytest.mark.parametrize(
    ("value", "verdict"),
    [
        ({"priority": "high", "team": "Technical Support", "urgent": True}, "not_applicable"),
        ({"next_step": "send it to the payroll team"}, "not_applicable"),
        ({"priority": "high", "answer": "It is 28 days [1].", "days": 28}, "verified"),
        ({"priority": "high", "answer": "It is 28 days [1].", "days": 82}, "degraded"),
        ({"priority": "high", "answer": "Every employee gets a company horse [1]."}, "degraded"),
    ],
)
def test_labels_in_structured_output_are_no_statements(admin, agent, model, value, verdict):
    schema = {"type": "object", "properties": {"next_step": {"enum": ["send it to the payroll team"]}}}
    model.script(Says([json.dumps(value)]))
    assert evidence_of(admin.ask(QUESTION, agent=agent, output_schema=schema))[0] == verdict


def test_the_first_words_arrive_before_the_answer_is_complete_and_checked(admin, agent, model):
    rest = Gate()
    model.script(Says(["It is ", rest, "28 days [1]."]))
    events = admin.events(admin.ask(QUESTION, agent=agent, wait=False).id)
    assert shown_text(until(events, "answer_delta")) == "It is "
    rest.set()
    run = until(events, "run_finished")[-1].run_finished
    assert (evidence_of(run), len(model.calls)) == (("verified", []), 1)


def test_a_tools_result_is_cited_and_only_its_owner_opens_it(admin, account, agentic, ticket, model):
    model.script(uses(ticket(approval="none"), title="Printer"), Says(["Your ticket is 7 [1]."]))
    run = admin.ask("Open a ticket.", agent=agentic)
    assert "Cite this as [1]" in model.calls[-1].text
    request = GetSourceRequest(source_hash=run.citations[0].source_hash)
    assert (evidence_of(run), admin.sources.GetSource(request).text) == (("verified", []), '{"ticket": 7}')
    with pytest.raises(NotFound):
        account().client.sources.GetSource(request)


def test_an_agent_describes_and_queries_a_spreadsheet(admin, name, agentic, configure, model, folder):
    admin.add(name, folder({"Sales.csv": "Region;Amount\nNorth;1.200,50\nSouth;800,25\n"}))
    configure(collections=[name])
    model.script(
        uses("describe_tables"),
        uses("query", sql="DELETE FROM sales"),
        uses("query", sql="SELECT sum(amount) AS total FROM sales"),
        Says(["The total is 2,000.75 [1]."]),
    )
    run = admin.ask("What is the total?", agent=agentic)
    described, refused, found = model.calls[-1].results
    assert ("amount number" in described, "only a SELECT" in refused, "| 2000.75 |" in found) == (True,) * 3
    [support] = run.evidence.supports
    request = GetSourceRequest(source_hash=support.source_hash)
    assert (evidence_of(run), support.HasField("row")) == (("verified", []), True)
    admin.add(name, folder({"Sales.csv": "Region,Amount\nNorth,1\n"}))
    assert to_json(admin.sources.GetSource(request))["result"]["rows"] == [[2000.75]]
    admin.delete("Collection", name)
    with pytest.raises(NotFound):
        admin.sources.GetSource(request)

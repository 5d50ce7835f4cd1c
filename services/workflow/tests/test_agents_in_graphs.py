"""Nodes that use models, agents, searches and tools; and agents that use workflows."""

import re

import pytest

from citewell.v1.agents_pb2 import Agent
from citewell.v1.approvals_pb2 import AnswerRequest, ApproveRequest, RejectRequest
from tests.support.graphs import ends, graph, replay, state_of, status_of
from tests.support.model_server import Says, uses
from tests.support.runs import QUESTION, shown_text


def test_a_model_extracts_fields_from_a_file_and_picks_an_exit(admin, workflow, agent, model, folder):
    schema = {"type": "object", "properties": {"sum": {"type": "number"}}, "required": ["sum"]}
    written = graph(
        "start read sort:food end",
        "sort:travel other",
        start={"start": {"inputs": [{"name": "receipt", "type": "file"}]}},
        read={
            "model": {
                "name": agent,
                "prompt": "Read it.",
                "files": "state.receipt",
                "output_schema": schema,
                "save_as": "got",
            }
        },
        sort={
            "classify": {
                "model": agent,
                "text": "Soup",
                "categories": [{"name": "food", "description": "Meals"}, {"name": "travel"}],
            }
        },
        end=ends("Food for {{ state.got.sum }}"),
        other=ends("Travel"),
    )
    model.script(Says(['{"sum": 9.5}']), Says(['{"category": "drink"}']), Says(['{"category": "food"}']))
    run = admin.run(
        workflow(written), {"receipt": admin.attach(folder({"a.txt": "Soup: 9.50"}) / "a.txt").id}
    )
    assert (run.output, run.usage.total_tokens, shown_text(admin.events(run.id))) == (
        "Food for 9.5",
        54,
        "Food for 9.5",
    )
    assert ("Soup: 9.50" in model.calls[0].text, "food: Meals" in model.calls[1].text) == (True, True)


def test_sources_keep_one_number_across_nodes_and_the_output_cites_them(
    admin, workflow, agent, model, handbook
):
    def cite_the_policy(call):
        number = re.search(r"\[(\d+)\] Time off", call.text)[1]
        return Says(["It is ", f"28 days [{number}]."])

    model.script(cite_the_policy)
    written = graph(
        find={"search": {"collections": [handbook], "query": "lost laptop", "limit": 1, "save_as": "hits"}},
        say={"answer": {"text": "{{ state.hits[0].document }} [{{ state.hits[0].number }}]"}},
        ask={"agent": {"name": agent, "question": QUESTION, "stream": True}},
    )
    events = list(admin.events(admin.run(workflow(written), wait=False).id))
    run = events[-1].run_finished
    assert shown_text(events) == run.output == "security.html [1]\n\nIt is 28 days [2]."
    assert [each.document for each in run.citations] == ["security.html", "time-off.md"]
    assert replay(admin, run).identical


def test_a_workflow_lends_its_agent_and_tool_but_not_documents(
    admin, account, workflow, agentic, configure, ticket, folder
):
    admin.add(agentic, folder({"secret.md": "The merger is in May."}))
    tool = ticket()
    configure(readers=[])
    written = graph(
        find={"search": {"collections": [agentic], "query": "merger", "save_as": "hits"}},
        ask={"agent": {"name": agentic, "question": "Hello"}},
        file={"tool": {"name": tool, "arguments": "{'title': 'Hi'}", "save_as": "filed"}},
    )
    member = account().client
    assert state_of(member, member.run(workflow(written, readers=["everyone"]))) == {
        "hits": [],
        "filed": {"ticket": 7},
    }


def test_a_tool_node_keeps_the_tools_policy(admin, workflow, ticket, tool_server):
    name = workflow(
        graph(
            file={"tool": {"name": (tool := ticket(approval="ask")), "arguments": "{'title': state.title}"}}
        )
    )
    run = admin.run(name, {"title": "Printer"})
    assert (run.approvals[0].arguments.text, tool_server.requests) == ('{"title":"Printer"}', [])
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert (
        status_of(admin.wait(run.id))
        == status_of(admin.run(name, {"title": "A"}, unattended={"tools": [tool]}))
        == "succeeded"
    )
    assert "unattended" in admin.run(name, {"title": "A"}, unattended={}).error
    assert 'is not of type "string"' in admin.run(name, {"title": 1}).error
    assert len(tool_server.requests) == 2


def test_an_agents_question_inside_a_graph_reaches_the_person(admin, workflow, agentic, model):
    model.script(uses("ask_user", question="Which year?"), Says(["28."]))
    run = admin.run(
        workflow(
            graph(
                ask={"agent": {"name": agentic, "question": "Leave?", "save_as": "a"}},
                end=ends("{{ state.a }}"),
            )
        )
    )
    admin.approvals.Answer(AnswerRequest(run_id=run.id, answer="This one."))
    assert admin.wait(run.id).output == "28."


@pytest.mark.parametrize(("approves", "result"), [(True, "Refunded 5"), (False, "node 'sign' was rejected")])
def test_a_workflow_is_an_agents_tool_and_its_pause_reaches_the_person(
    admin, workflow, agentic, tool, model, approves, result
):
    start = {"start": {"inputs": [{"name": "sum", "type": "number"}]}}
    written = graph(
        "start sign:approved end",
        start=start,
        sign={"approval": {"prompt": "{{ state.sum }}?"}},
        end=ends("Refunded {{ state.sum }}"),
    )
    refund = tool(workflow={"name": workflow(written, description="Refund a sum.")})
    model.script(uses(refund, sum=5), Says(["Done."]))
    run = admin.ask("Refund 5.", agent=agentic)
    assert run.approvals[0].prompt == "5?"
    admin.approvals.Approve(ApproveRequest(run_id=run.id)) if approves else admin.approvals.Reject(
        RejectRequest(run_id=run.id)
    )
    assert (admin.wait(run.id).output, result in model.calls[-1].results[0]) == ("Done.", True)
    offered = model.calls[0].tools[refund]
    assert (offered["description"], offered["parameters"]["required"]) == ("Refund a sum.", ["sum"])


def test_an_agent_chats_through_a_graph(admin, http, workflow, name):
    written = graph(
        "start say size:small end",
        "size:large end",
        say={"answer": {"text": "{{ state.history | size }} before {{ state.question }}"}},
        size={"form": {"prompt": "Which size?", "choices": ["small", "large"], "save_as": "size"}},
        end=ends("A {{ state.size }} one."),
    )
    admin.apply(Agent(name=name, workflow=workflow(written)))
    run = admin.ask("tea", agent=name)
    answered = admin.ask("Large", agent=name, conversation_id=run.conversation_id)
    assert (answered.id, answered.output) == (run.id, "0 before tea\n\nA large one.")
    assert (
        shown_text(
            admin.events_until_pause(admin.ask("cake", agent=name, conversation_id=run.conversation_id).id)
        )
        == "2 before cake"
    )
    reply = http.post(
        "/v1/chat/completions", json={"model": name, "messages": [{"role": "user", "content": "tea"}]}
    )
    assert "Which size?" in reply.json()["choices"][0]["message"]["content"]

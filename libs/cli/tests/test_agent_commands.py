"""Tools, approvals and memories from the command line."""

import json
import os
import pty
import subprocess

import pytest

from tests.support.model_server import Says, uses
from tests.support.stack import COMMAND


@pytest.fixture
def asking(model, ticket):
    model.script(uses(name := ticket(approval="ask"), title="Printer"), Says(["Filed."]))
    return name


def test_a_waiting_run_is_approved_with_other_arguments(stack, agentic, asking, tool_server):
    run = stack.json("ask", "Report it.", "--agent", agentic)
    assert run["status"] == "waiting"
    assert '"Printer"' in stack.run("runs", "show", run["id"]).stdout
    assert "--arguments is not valid JSON" in stack.refusal("runs", "approve", run["id"], "--arguments", "{")
    stack.run("runs", "approve", run["id"], "--arguments", '{"title": "Scanner"}')
    assert stack.run("runs", "follow", run["id"]).stdout == "Filed.\n"
    assert [request.json for request in tool_server.requests] == [{"title": "Scanner"}]
    steps = stack.json("runs", "steps", run["id"])["steps"]
    assert [step["name"] for step in steps if step["kind"] == "tool"] == [asking]


@pytest.mark.usefixtures("asking")
def test_a_rejections_comment_reaches_the_model(stack, admin, agentic, model, tool_server):
    run = admin.ask("Report it.", agent=agentic)
    assert stack.json("runs", "reject", run.id, "--comment", "Known fault.")["status"] == "rejected"
    admin.wait(run.id)
    assert ("Known fault." in model.calls[-1].results[0], tool_server.requests) == (True, [])


@pytest.mark.usefixtures("asking")
def test_at_a_terminal_the_person_is_asked(stack, agentic, tool_server):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b'x\ne\n{"title": "Scanner"}\n')
    command = [COMMAND, "ask", "Report it.", "--agent", agentic]
    printed = subprocess.check_output(
        command, env=stack.environment, stdin=terminal, stderr=terminal, timeout=60
    )
    assert b"type a, e or r" in os.read(keyboard, 10_000)
    os.close(terminal)
    os.close(keyboard)
    assert (printed.strip(), tool_server.requests[0].json) == (b"Filed.", {"title": "Scanner"})


def test_a_question_is_answered(stack, admin, agentic, model):
    model.script(uses("ask_user", question="Which floor?"), Says(["Noted."]))
    run = admin.ask("Report it.", agent=agentic)
    stack.run("runs", "answer", run.id, "The third.")
    assert (admin.wait(run.id).output, model.calls[-1].results) == ("Noted.", ["The third."])


def test_ask_takes_an_attachment_and_a_schema(stack, agent, model, folder):
    files = folder({"note.txt": "I took 3 days.", "days.yaml": "{type: object, required: [days]}"})
    model.script(Says(['{"days": 25}']))
    options = "--attach", files / "note.txt", "--schema", files / "days.yaml"
    assert json.loads(stack.run("ask", "What is left?", "--agent", agent, *options).stdout) == {"days": 25}
    assert "I took 3 days." in model.calls[0].text


def test_a_tools_functions_are_listed(stack, ticket):
    name = ticket()
    assert stack.run("tools", "functions", name).stdout.split()[2:] == [name, "Open", "a", "ticket."]


def test_memories_are_listed_and_deleted(stack, account, agentic, configure, model):
    configure(tools=["remember"])
    model.script(uses("remember", text="Works in Oslo."), Says(["Noted."]))
    person = account()
    person.client.ask("I work in Oslo.", agent=agentic)
    theirs = {"CITEWELL_URL": stack.url, "CITEWELL_API_KEY": person.key}
    [memory] = stack.json("memories", "list", **theirs)["memories"]
    assert memory["text"] == "Works in Oslo."
    stack.run("memories", "delete", memory["id"], **theirs)
    assert stack.json("memories", "list", **theirs) == {"memories": []}

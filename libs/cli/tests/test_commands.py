import json
import signal
import subprocess
import sys

import pytest

from tests.support.model_server import Gate, Refuses, Says
from tests.support.runs import QUESTION
from tests.support.stack import COMMAND


def test_help_loads_neither_the_sdk_nor_a_service():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", COMMAND, "--help"], capture_output=True, text=True
    )
    assert "Ask a question" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"citewell", "citewell_common", "grpc"}


def test_what_get_prints_can_be_applied_again(stack, name, model):
    manifest = f"""
kind: Agent
name: {name}
model: {name}
---
kind: Model
name: {name}
provider: openai
model: m
base_url: {model.url}/v1
api_key: ${{MODEL_KEY}}
"""
    applied = stack.run("apply", "-f", "-", stdin=manifest, MODEL_KEY="hush-hush")
    assert applied.stdout == f"Applied Model {name}\nApplied Agent {name}\n"
    before = stack.json("get", "model", name)
    stack.run("apply", "-f", "-", stdin=stack.run("get", "Model", name).stdout)
    assert stack.json("get", "models", name) == before
    stack.run("ask", "Hello", "--agent", name)
    assert model.calls[0].headers["authorization"] == "Bearer hush-hush"
    stack.run("delete", "agent", name)
    assert name not in [agent["name"] for agent in stack.json("get", "agents")["agents"]]


def test_add_reports_each_file_and_fails_if_any_did(stack, name, folder):
    result = stack.run(
        "add", name, folder({"bad.pdf": "broken", "good.md": "The walrus sleeps."}), "--json", check=False
    )
    assert result.returncode == 1
    assert [document["status"] for document in json.loads(result.stdout)["documents"]] == ["failed", "ready"]
    assert "bad.pdf: FAILED: it is damaged" in result.stderr
    assert "1 of 2 files could not be added" in result.stderr
    assert stack.run("search", name, "walrus").stdout.startswith("1. good.md")


def test_ask_prints_the_answer_and_its_sources_as_plain_text(stack, agent, model):
    model.script(Says(["It is \x1b[2J28 days [1]."]))
    assert (
        stack.run("ask", QUESTION, "--agent", agent).stdout
        == "It is [2J28 days [1].\n\nSources:\n[1] time-off.md\n"
    )
    assert stack.json("ask", QUESTION, "--agent", agent)["output"] == "It is \x1b[2J28 days [1]."


def test_a_failed_run_fails_the_command(stack, agent, model):
    model.script(Refuses(401))
    assert "refused its API key" in stack.refusal("ask", QUESTION, "--agent", agent)


def test_a_detached_run_can_be_listed_cancelled_and_read(stack, agent, model):
    model.script(Says([Gate()]))
    run = stack.run("ask", QUESTION, "--agent", agent, "--detach").stdout.strip()
    assert run in stack.run("runs", "list", "--status", "running").stdout
    assert stack.json("runs", "cancel", run)["status"] == "cancelled"
    assert "Status: cancelled" in stack.run("runs", "show", run).stdout
    events = [
        json.loads(line)["type"] for line in stack.run("runs", "events", run, "--json").stdout.splitlines()
    ]
    assert (events[0], events[-1]) == ("run_started", "run_finished")


def test_ctrl_c_cancels_the_run(stack, agent, model):
    model.script(Says(["It is\n", Gate()]))
    # A script's background job ignores the signal, and so would its children.
    command = ["env", "--default-signal=INT", COMMAND, "ask", QUESTION, "--agent", agent]
    with subprocess.Popen(command, env=stack.environment, stdout=subprocess.PIPE) as asking:
        assert asking.stdout.readline() == b"It is\n"
        asking.send_signal(signal.SIGINT)
    assert asking.returncode == 1
    assert stack.json("runs", "list")["runs"][0]["status"] == "cancelled"


def test_a_key_is_created_used_and_revoked(stack, account):
    key = stack.json("keys", "create", "--service-account", account().name)
    stack.run("get", "agents", CITEWELL_API_KEY=key["key"])
    assert key["prefix"] in stack.run("keys", "list").stdout
    stack.run("keys", "revoke", key["id"])
    assert "revoked" in stack.refusal("get", "agents", CITEWELL_API_KEY=key["key"])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["search", "nothing", "a"], {}, "collection 'nothing' was not found"),
        (["ask", "a"], {}, "give either --collection NAME or --agent NAME"),
        (["get", "robots"], {}, "unknown kind 'robots'"),
        (["apply", "-f", "missing.yaml"], {}, "can't read missing.yaml: No such file"),
        (["apply", "-f", "-"], {"stdin": "kind: [Agent"}, "standard input: not valid YAML or JSON at line 1"),
        (["logs", "nothing"], {}, "there is no log of 'nothing'"),
        (["serve", "nothing"], {}, "unknown service 'nothing'"),
        (["serve", "agent"], {}, "CITEWELL_DATABASE_URL: Field required"),
    ],
)
def test_a_failure_is_one_clear_line(stack, arguments, options, message):
    [line] = stack.refusal(*arguments, **options).splitlines()
    assert message in line


def test_the_local_key_never_goes_to_another_server(stack, model):
    assert "set CITEWELL_API_KEY" in stack.refusal("get", "agents", CITEWELL_URL=model.url)

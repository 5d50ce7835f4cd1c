"""The workflows in examples/, from the command line."""

import json
import re

import pytest

from tests.support.model_server import Says
from tests.support.runs import QUESTION
from tests.support.tool_server import Reply


@pytest.fixture
def example(stack, pytestconfig, agent, tool_server):
    """Applies one, with the scripted model and the tool server in place of its own."""

    def apply(name):
        text = (pytestconfig.rootpath / f"examples/workflows/{name}.yaml").read_text()
        text = re.sub(r"https://\w+\.example\.com", tool_server.url, text).replace(": main\n", f": {agent}\n")
        assert "warning" not in stack.run("apply", "-f", "-", stdin=text).stderr
        return name

    return apply


def citing(call):
    number = re.search(r"\[(\d+)\] [^[]*28", call.body["messages"][-1]["content"])[1]
    return Says([f"It is 28 days [{number}]."])


def test_refund(stack, example, account, tool_server):
    refund = example("refund")
    assert (
        stack.run("run", refund, "--inputs", '{"order": "A/1", "price": 9.5, "count": 3}').stdout
        == "Refunded 28.5\n"
    )
    assert [(each.path, each.json) for each in tool_server.requests] == [
        ("/orders/A%2F1/refunds", {"amount": 28.5})
    ]
    assert stack.json("publish", refund)["version"] == 1
    run = stack.json("run", refund, "--inputs", '{"order": "A2", "price": 1200}')
    as_finance = {"CITEWELL_URL": stack.url, "CITEWELL_API_KEY": account(groups=["finance"]).key}
    assert "Refund 1200 for order A2?" in stack.run("approvals", **as_finance).stdout
    stack.run("runs", "reject", run["id"], "--comment", "Too late.", **as_finance)
    assert stack.run("runs", "follow", run["id"]).stdout == "Refused: Too late.\n"
    assert stack.json("runs", "replay", run["id"])["identical"]
    assert (
        stack.run("runs", "fork", run["id"], "--from", "check", "--state", '{"total": 900}').stdout
        == "Refunded 900\n"
    )
    assert json.loads(stack.run("runs", "state", run["id"]).stdout)["total"] == 1200
    stack.run("apply", "-f", "-", stdin=stack.run("versions", refund, "1").stdout.replace("Refused:", "No:"))
    assert "the replay differs" in stack.refusal("runs", "replay", run["id"], "--draft")


def test_helpdesk(admin, example, model, tool_server):
    helpdesk = example("helpdesk")
    model.script(Says(['{"category": "question"}']), citing, Says(['{"category": "fault"}']))
    assert [each.document for each in admin.ask(QUESTION, agent=helpdesk).citations] == ["time-off.md"]
    conversation = admin.ask("My screen flickers.", agent=helpdesk).conversation_id
    assert admin.ask("No", agent=helpdesk, conversation_id=conversation).output == "That is ticket 7."
    assert tool_server.requests[0].json == {"title": "My screen flickers.", "urgent": True}
    tool_server.replies["/tickets"] = Reply(status=500)
    conversation = admin.ask("So does my lamp.", agent=helpdesk).conversation_id
    assert "call the help desk" in admin.ask("yes", agent=helpdesk, conversation_id=conversation).output


def test_questionnaire(stack, example, model):
    model.script(citing)
    run = stack.json(
        "run", example("questionnaire"), "--inputs", json.dumps({"questions": [QUESTION, "Vacation?"]})
    )
    assert re.fullmatch(
        r"1\. How many.*\n +It is 28 days (\[\d\])\.\n2\. Vacation\?\n +It is 28 days \1\.\n", run["output"]
    )
    assert ([each["document"] for each in run["citations"]], len(run["structured_output"])) == (
        ["time-off.md"],
        2,
    )


def test_expense_claim(stack, admin, example, model, folder, tool_server):
    model.script(Says(['{"seller": "Canteen", "amount": 95}']))
    receipt = folder({"lunch.txt": "Canteen: 9.50"}) / "lunch.txt"
    run = stack.json("run", example("expense-claim"), "--file", f"receipt={receipt}")
    assert run["approvals"][0]["prompt"].startswith("Claim 95 paid to Canteen?\nThe rules say:")
    for answer in (["correct"], ["--values", '{"seller": "Canteen", "amount": 9.5}'], ["send"]):
        stack.run("runs", "answer", run["id"], *answer)
    assert (admin.wait(run["id"]).output, tool_server.requests[0].json["amount"]) == ("Claimed 9.5.", 9.5)

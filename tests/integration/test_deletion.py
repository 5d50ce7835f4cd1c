"""What is deleted is gone from every table, index and blob, with no retention set."""

import pytest

from citewell.codec import from_json
from citewell.errors import FailedPrecondition, NotFound
from citewell.v1.approvals_pb2 import AnswerRequest, ApproveRequest
from citewell.v1.archive_pb2 import ListFormalRunsRequest
from citewell.v1.attachments_pb2 import DeleteAttachmentRequest, GetAttachmentRequest
from citewell.v1.conversations_pb2 import DeleteConversationRequest, ListTurnsRequest
from citewell.v1.documents_pb2 import DeleteDocumentRequest
from citewell.v1.runs_pb2 import (
    CancelRunRequest,
    CreateRunRequest,
    DeleteRunRequest,
    GetRunRequest,
    ListRunsRequest,
)
from tests.support.graphs import body, ends, fork, graph, sets, state_of, status_of, visits
from tests.support.model_server import Gate, Says, uses
from tests.support.publishing import evaluate, publish
from tests.support.storage import places_with
from tests.support.tool_server import Reply
from tests.support.waiting import eventually

SEARCH = {"search": {"collections": ["plans"], "query": "launch", "save_as": "found"}}


@pytest.fixture
def marker(name):
    return f"zq{name}"


@pytest.fixture
def office(workspace, model, folder, marker):
    """A workspace with a default model, and a text and a sheet that hold the marker."""
    workspace.apply(
        "Model", name="main", provider="openai", model="m", base_url=f"{model.url}/v1", default=True
    )
    files = {
        "launch.md": f"# Project {marker}\n\nThe launch of {marker} is in May.",
        "budget.csv": f"project,amount\n{marker},10\n{marker},20\n",
    }
    workspace.admin.add("plans", folder(files))
    model.script(Says(["It is in May [1]."]))
    return workspace


def assert_goes(stack, word, *, but_for=frozenset()):
    try:
        eventually(lambda: places_with(stack, word) <= but_for, 60)
    finally:
        assert places_with(stack, word) == but_for


def is_redacted(client, run):
    return client.runs.GetRun(GetRunRequest(id=run.id)).redacted


def copying_workflow(tool_server):
    """It passes the documents' text through each kind of node that can take text."""
    passage = "{{ state.first }}"
    return graph(
        "start own find sum copy each child think pick call post run sign:approved end",
        own=sets(untouched="'mine'"),
        find=SEARCH,
        sum={"query": {"collections": ["plans"], "sql": "SELECT * FROM budget", "save_as": "rows"}},
        copy=sets(first="state.found[0].text", cell="state.rows.rows[0].project"),
        each={
            "map": {
                "items": "state.found",
                "result": "state.line",
                "save_as": "lines",
                **body(line=sets(line="state.item.text")),
            }
        },
        child={"workflow": {"name": "echo", "inputs": "{'text': state.cell}", "save_as": "echoed"}},
        think={
            "model": {
                "prompt": f"Sum up: {passage}",
                "instructions": passage,
                "sources": "{'plan': state.lines}",
                "save_as": "summary",
            }
        },
        pick={"agent": {"name": "desk", "question": f"Is this right? {passage}", "save_as": "opinion"}},
        call={"tool": {"name": "ticket", "arguments": "{'title': state.echoed}"}},
        post={"http": {"method": "POST", "url": tool_server.url, "text": "{{ state.lines }}"}},
        run={
            "code": {"python": "import json; print(json.load(open('state.json'))['first'])", "save_as": "out"}
        },
        sign={"approval": {"prompt": f"Publish {passage}?"}},
        end=ends("Done: {{ state.summary }}"),
    )


def test_a_deleted_documents_text_is_gone_wherever_it_was_copied(
    stack, office, model, tool_server, marker, tmp_path
):
    admin = office.admin
    http = {"method": "POST", "url": tool_server.url, "parameters": {"type": "object"}}
    office.apply("Tool", name="ticket", approval="none", http=http)
    office.apply("Agent", name="desk", mode="classic", collections=["plans"])
    office.apply("Workflow", name="echo", **graph(end=ends("{{ state.text }}")))
    office.apply("Workflow", name="copies", **copying_workflow(tool_server))
    office.apply("Workflow", name="lookup", **graph(find=SEARCH, end=ends("{{ state.found[0].text }}")))
    office.apply("Tool", name="lookup", approval="none", workflow={"name": "lookup"})
    office.apply("Agent", name="digger", mode="agentic", collections=["plans"], tools=["lookup"])

    plain = admin.ask("When is the launch?", agent="desk")
    original = admin.run("copies")
    admin.approvals.Approve(ApproveRequest(run_id=original.id))
    assert status_of(admin.wait(original.id)) == "succeeded"
    waiting = fork(admin, original, node="sign")
    model.script(
        uses("list_files"),
        uses("search", query="launch"),
        uses("read_document", path="launch.md"),
        uses("describe_tables"),
        uses("query", sql="SELECT project FROM budget"),
        uses("lookup"),
        Says(["It is in May [1]."]),
    )
    dug = admin.ask("When is the launch?", agent="digger")
    assert all(marker in result for result in model.calls[-1].results if "already have" not in result)
    model.script(Says([f"It is called {marker} [1]."]))
    quoting = admin.ask("What is it called?", collections="plans")
    assert places_with(stack, marker) >= {
        *("index", "retrieval", "retrieval.passages", "agent.snapshots"),
        *("workflow.entries", "workflow.steps", "workflow.events"),
    }

    admin.documents.DeleteDocument(DeleteDocumentRequest(collection="plans", path="launch.md"))
    admin.delete("Collection", "plans")

    # A run in flight keeps what it is working on, until it ends.
    eventually(lambda: is_redacted(admin, original) and is_redacted(admin, dug), 60)
    assert marker in state_of(admin, waiting)["first"]
    admin.approvals.Approve(ApproveRequest(run_id=waiting.id))
    assert status_of(admin.wait(waiting.id)) == "succeeded"

    # An answer that quoted it is its owner's, until they delete that too.
    assert_goes(stack, marker, but_for={"agent.turns", "workflow.runs", "workflow.steps", "workflow.events"})
    assert marker in admin.runs.GetRun(GetRunRequest(id=quoting.id)).output
    admin.conversations.DeleteConversation(DeleteConversationRequest(id=quoting.conversation_id))
    assert_goes(stack, marker)

    # What didn't come from the documents is all still there.
    assert not is_redacted(admin, plain)
    assert admin.runs.GetRun(GetRunRequest(id=original.id)).output == "Done: It is in May [1]."
    state = state_of(admin, original)
    assert (state["untouched"], state["summary"]) == ("mine", "It is in May [1].")
    assert [step.exit for step in visits(admin, original) if step.name == "sign"] == ["approved"]
    (bundle := tmp_path / "bundle.json").write_text(office.command("runs", "export", original.id))
    office.command("verify", bundle)
    with pytest.raises(FailedPrecondition, match="has been deleted"):
        fork(admin, original, node="sign")


def test_a_fork_that_reused_a_sign_off_on_a_mended_graph_is_redacted(stack, office, tool_server, marker):
    admin = office.admin
    office.apply(
        "Tool", name="bank", http={"method": "POST", "url": tool_server.url, "parameters": {"type": "object"}}
    )

    def apply_graph(check, last_node):
        nodes = {
            "find": SEARCH,
            "sign": {"approval": {"prompt": "Pay {{ state.amount }}?"}},
            "check": sets(checked=check),
            last_node: {
                "tool": {"name": "bank", "arguments": "{'amount': state.amount, 'for': state.found}"}
            },
        }
        office.apply(
            "Workflow", name="pay", **graph(f"start find sign:approved check {last_node} end", **nodes)
        )

    apply_graph("1 / 0", "pay")
    failed = admin.run("pay", {"amount": 845})
    admin.approvals.Approve(ApproveRequest(run_id=failed.id))
    assert status_of(admin.wait(failed.id)) == "failed"
    apply_graph("1", "transfer")
    mended = fork(admin, failed, draft=True)
    admin.runs.CancelRun(CancelRunRequest(id=mended.id))

    admin.delete("Collection", "plans")

    assert_goes(stack, marker)
    assert is_redacted(admin, mended)


def test_a_prompt_that_went_back_to_the_approvers_is_redacted(stack, office, tool_server, marker):
    admin = office.admin
    signer = office.user("signer@example.com")
    nodes = {
        "find": SEARCH,
        "sign": {
            "approval": {"prompt": "{{ state.found[0].text }}", "approvers": ["user:signer@example.com"]}
        },
        "ask": {"form": {"prompt": "How much?", "fields": [{"name": "amount"}], "save_as": "given"}},
        "pay": {"http": {"method": "POST", "url": tool_server.url, "json": "state.given"}},
    }
    office.apply("Workflow", name="pay", **graph("start find sign:approved ask pay end", **nodes))
    run = admin.run("pay")
    signer.approvals.Approve(ApproveRequest(run_id=run.id))
    admin.wait(run.id)
    admin.approvals.Answer(AnswerRequest(run_id=run.id, answer="84500"))
    [renewed] = admin.wait(run.id).approvals
    assert marker in renewed.prompt
    admin.runs.CancelRun(CancelRunRequest(id=run.id))

    admin.delete("Collection", "plans")

    assert_goes(stack, marker)


def test_a_conversation_goes_with_its_runs_and_files(stack, office, model, tool_server, folder, name):
    admin, word = office.admin, f"zc{name}"
    tool_server.replies["/notes"] = Reply(f"The tool says {word}.")
    office.apply("Tool", name="notes", approval="none", http={"url": f"{tool_server.url}/notes"})
    office.apply("Agent", name="desk", mode="agentic", tools=["notes", "run_python"])
    files = folder({"own.txt": f"The file says {word}.", "shared.txt": "It is used twice."})
    own, shared = admin.attach(files / "own.txt"), admin.attach(files / "shared.txt")
    other = admin.ask("Unrelated?", agent="desk", attachments=[shared.id])
    code = "open('copy.txt', 'w').write(open('own.txt').read() * 2)"
    model.script(uses("notes"), uses("run_python", code=code), Says([f"It is {word} [1]."]))
    first = admin.ask(f"What is {word}?", agent="desk", attachments=[own.id, shared.id])
    fork(admin, first, step=2)
    model.script(Says([word, Gate()]))
    request = CreateRunRequest(agent="desk", question="And?", conversation_id=first.conversation_id)
    calls_before = len(model.calls)
    admin.runs.CreateRun(request)
    eventually(lambda: len(model.calls) > calls_before)
    assert places_with(stack, word) >= {"agent", "agent.snapshots", "sandbox-broker", "workflow.steps"}

    with pytest.raises(FailedPrecondition, match="delete the conversation"):
        admin.runs.DeleteRun(DeleteRunRequest(id=first.id))
    office.command("runs", "delete", first.id, "--conversation")

    assert [run.id for run in admin.runs.ListRuns(ListRunsRequest()).runs] == [other.id]
    with pytest.raises(NotFound):
        admin.runs.GetRun(GetRunRequest(id=first.id))
    assert admin.attachments.GetAttachment(GetAttachmentRequest(id=shared.id))
    eventually(lambda: model.calls[-1].abandoned)
    assert_goes(stack, word)


def test_a_deleted_run_stays_on_record_and_is_not_run_again(stack, workspace, tool_server, name):
    admin, word = workspace.admin, f"zr{name}"
    post = {"http": {"method": "POST", "url": tool_server.url, "text": "{{ state.note }}"}}
    workspace.apply("Workflow", name="pay", **graph(post=post, end=ends("{{ state.note }}")))
    publish(admin, "pay")
    request = {"workflow": "pay", "inputs": {"note": word}, "idempotency_key": "once", "wait": True}
    run = admin.runs.CreateRun(from_json(CreateRunRequest, request))
    with pytest.raises(NotFound):
        workspace.user("other@example.com").runs.DeleteRun(DeleteRunRequest(id=run.id))

    admin.runs.DeleteRun(DeleteRunRequest(id=run.id))

    assert places_with(stack, word) == set()
    [record] = admin.archive.ListFormalRuns(ListFormalRunsRequest()).formal_runs
    assert (record.run.id, record.run.workflow_version, record.seal.event_count > 0) == (run.id, 1, True)
    with pytest.raises(NotFound):
        admin.runs.CreateRun(from_json(CreateRunRequest, request))
    assert len(tool_server.requests) == 1
    assert workspace.audited("run.delete")[0].target == run.id


def test_a_deleted_attachment_and_test_set_leave_no_copy(stack, workspace, folder, name):
    admin, word = workspace.admin, f"za{name}"
    start = {"start": {"inputs": [{"name": "file", "type": "file"}]}}
    workspace.apply(
        "Workflow", name="reads", **graph(start=start, read={"code": {"python": "open('a.txt').read(1)"}})
    )
    attachment = admin.attach(folder({"a.txt": word}) / "a.txt")
    assert status_of(admin.run("reads", {"file": attachment.id})) == "succeeded"
    workspace.apply("Workflow", name="echo", **graph(end=ends("{{ state.text }}")))
    workspace.apply(
        "TestSet",
        name="cases",
        workflow="echo",
        cases=[{"name": "a", "inputs": {"text": word}, "expected_text": ["z"]}],
    )
    evaluate(admin, "cases")
    assert places_with(stack, word) >= {"agent", "sandbox-broker", "workflow.runs"}

    admin.attachments.DeleteAttachment(DeleteAttachmentRequest(id=attachment.id))
    admin.delete("TestSet", "cases")

    assert_goes(stack, word)


def test_a_calculation_goes_with_the_document_that_had_its_numbers(stack, office, model, folder):
    admin = office.admin
    admin.add(
        "desks", folder({"desks.md": "The north office has 731,246 desks. The south office has 45 desks."})
    )
    model.script(Says(["The north and south offices have 731,291 desks in total [1]."]))
    run = admin.ask("How many desks are there?", collections=["desks"])
    [calculation] = run.evidence.calculations
    assert "731,246" in calculation.expression
    admin.documents.DeleteDocument(DeleteDocumentRequest(collection="desks", path="desks.md"))

    [turn] = admin.conversations.ListTurns(ListTurnsRequest(conversation_id=run.conversation_id)).turns
    now = admin.runs.GetRun(GetRunRequest(id=run.id))
    *_, last_event = admin.events(run.id)
    assert not any(each.evidence.calculations for each in (turn, now, last_event.run_finished))
    assert now.evidence.verdict == run.evidence.verdict
    assert_goes(stack, "731,246")
    assert is_redacted(admin, run)

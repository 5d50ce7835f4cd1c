"""Sharing, expiry and erasure of what people leave behind."""

import pytest

from citewell.codec import from_json
from citewell.errors import NotFound
from citewell.v1.agents_pb2 import Agent
from citewell.v1.attachments_pb2 import GetAttachmentRequest
from citewell.v1.collections_pb2 import Collection
from citewell.v1.conversations_pb2 import ListConversationsRequest, ListTurnsRequest, ShareConversationRequest
from citewell.v1.runs_pb2 import GetRunRequest, ListRunsRequest, ListStepsRequest, ShareRunRequest
from citewell.v1.schedules_pb2 import Schedule
from tests.support.graphs import fork, graph
from tests.support.storage import places_with, sql
from tests.support.waiting import eventually

WRITES = graph(
    write={"code": {"python": "open('made.txt', 'w').write('zebrafish')"}}, then={"answer": {"text": "ok"}}
)


def test_sharing_discloses_the_answer_and_artifacts_but_no_source(workspace, folder):
    workspace.apply("Group", name="team")
    owner, colleague = (
        workspace.user("owner@example.com"),
        workspace.user("colleague@example.com", groups=["team"]),
    )
    owner.add("notes", folder({"plan.txt": "The launch is in May."}))
    workspace.apply("Workflow", name="writes", readers=["everyone"], **WRITES)
    answer, made = owner.ask("When is the launch?", collections="notes"), owner.run("writes")
    turns = ListTurnsRequest(conversation_id=answer.conversation_id)
    for client in (colleague, workspace.admin):
        with pytest.raises(NotFound):
            client.runs.GetRun(GetRunRequest(id=answer.id))
        with pytest.raises(NotFound):
            client.conversations.ListTurns(turns)

    for run in (answer, made):
        assert owner.runs.ShareRun(ShareRunRequest(id=run.id, readers=["group:Team"])).readers == [
            "group:team"
        ]
    owner.conversations.ShareConversation(
        ShareConversationRequest(id=answer.conversation_id, readers=["everyone"])
    )
    _, seen = colleague.runs.ListRuns(ListRunsRequest(shared=True)).runs
    assert (seen.output, list(seen.citations), len(answer.citations)) == (answer.output, [], 1)
    assert b"".join(colleague.download(made.id, made.artifacts[0])) == b"zebrafish"
    [turn] = colleague.conversations.ListTurns(turns).turns
    assert (turn.answer, list(turn.citations)) == (answer.output, [])
    [shared] = colleague.conversations.ListConversations(ListConversationsRequest(shared=True)).conversations
    assert shared.owner == "user:owner@example.com"
    workspace.apply("Agent", name="helper", readers=["everyone"])
    for beyond in (
        lambda: colleague.runs.ListSteps(ListStepsRequest(run_id=answer.id)),
        lambda: list(colleague.events(answer.id)),
        lambda: fork(colleague, made, node="then"),
        lambda: colleague.runs.ShareRun(ShareRunRequest(id=answer.id, readers=["everyone"])),
        lambda: colleague.ask("And then?", agent="helper", conversation_id=answer.conversation_id),
    ):
        with pytest.raises(NotFound):
            beyond()

    owner.runs.ShareRun(ShareRunRequest(id=answer.id))
    with pytest.raises(NotFound):
        colleague.runs.GetRun(GetRunRequest(id=answer.id))
    assert len(workspace.audited("run.share", 3)) == 3


def test_old_runs_and_conversations_expire_with_their_files(stack, workspace, folder):
    admin = workspace.admin
    workspace.apply("Workflow", name="writes", **WRITES)
    workspace.apply(
        "Workflow", name="waits", **graph("start ask:approved end", ask={"approval": {"prompt": "?"}})
    )
    workspace.apply("Agent", name="helper")
    attachment = admin.attach(folder({"a.txt": "Some words."}) / "a.txt")
    old, new = (
        admin.ask("Old?", agent="helper", attachments=[attachment.id]),
        admin.ask("New?", agent="helper"),
    )
    made, waiting = admin.run("writes"), admin.run("waits")
    forked = fork(admin, made, node="then")

    def age(service, table, column, *ids):
        change = f"UPDATE {table} SET {column} = {column} - interval '31 days'"
        sql(stack, service, f"{change} WHERE id = ANY('{{{','.join(ids)}}}') RETURNING id")

    def runs():
        return {run.id for run in admin.runs.ListRuns(ListRunsRequest()).runs}

    age("workflow", "runs", "end_time", old.id, made.id)
    age("workflow", "runs", "create_time", waiting.id)
    age("agent", "conversations", "update_time", old.conversation_id)
    age("agent", "attachments", "use_time", attachment.id)
    workspace.command("workspaces", "settings", "--retention-days", 30)
    eventually(lambda: runs() == {new.id, waiting.id, forked.id})
    assert b"".join(admin.download(forked.id, forked.artifacts[0])) == b"zebrafish"
    age("workflow", "runs", "end_time", forked.id)
    eventually(lambda: forked.id not in runs())
    assert list((stack.home / "blobs").rglob(f"{made.id}/*")) == []
    assert [
        each.id for each in admin.conversations.ListConversations(ListConversationsRequest()).conversations
    ] == [new.conversation_id]
    with pytest.raises(NotFound):
        admin.attachments.GetAttachment(GetAttachmentRequest(id=attachment.id))


@pytest.mark.parametrize("deleted_before", [False, True])
def test_erasing_a_user_leaves_only_what_they_built_and_shared(
    stack, workspace, folder, name, deleted_before
):
    leaver, files = (
        workspace.user("leaver@example.com", role="builder"),
        folder({"diary.txt": f"The word is {name}."}),
    )
    leaver.add("diary", files)
    leaver.apply(Collection(name="manuals", readers=["everyone"]), Agent(name="helper", readers=["everyone"]))
    leaver.add("manuals", folder({"pump.txt": "Oil the pump."}))
    write = {"code": {"python": "import shutil; shutil.copy('state.json', 'made.txt')"}}
    workspace.apply(
        "Workflow",
        name="waits",
        readers=["everyone"],
        **graph("start write ask:approved end", write=write, ask={"approval": {"prompt": "?"}}),
    )
    leaver.run("waits", {"word": name})
    leaver.apply(
        from_json(
            Schedule, {"name": "daily", "workflow": "waits", "cron": "0 9 * * *", "inputs": {"word": name}}
        )
    )
    leaver.ask(
        f"What is the word {name}?", collections="diary", attachments=[leaver.attach(files / "diary.txt").id]
    )
    assert places_with(stack, name) >= {
        "agent.turns",
        "agent.snapshots",
        "retrieval.passages",
        "workflow.entries",
        "sandbox-broker",
        "agent",
    }

    if deleted_before:
        workspace.admin.delete("User", "leaver@example.com")
    workspace.command("users", "erase", "Leaver@example.com", "--yes")
    eventually(lambda: not places_with(stack, name), 60)
    assert workspace.admin.get_all("users") == []
    assert [(each.name, each.owner) for each in workspace.admin.get_all("collections")] == [
        ("manuals", "service_account:admin")
    ]
    assert workspace.admin.get("Agent", "helper").owner == "service_account:admin"
    assert workspace.admin.search("manuals", "pump").hits

"""A request whose approver is gone, as the workflow's owner, the requester and an administrator see it."""

from playwright.sync_api import expect

from citewell.codec import from_json
from citewell.v1.approvals_pb2 import ListApprovalsRequest
from citewell.v1.workflows_pb2 import Workflow
from tests.support.graphs import graph
from tests.support.waiting import eventually

NOTICE = "Too few of its approvers are left to decide this request: leaver@example.com."


def test_the_owner_sees_it_and_an_administrator_reassigns_it(portal, visit, workspace):
    builder = workspace.user("builder@example.com", role="builder")
    requester = workspace.user("requester@example.com")
    heir = workspace.user("heir@example.com")
    workspace.user("leaver@example.com")
    sign = {"approval": {"prompt": "Pay the zebra?", "approvers": ["user:leaver@example.com"]}}
    written = graph("start sign:approved end", sign=sign)
    builder.apply(from_json(Workflow, {"name": "pay", "readers": ["everyone"], **written}))
    run = requester.run("pay")
    workspace.admin.delete("User", "leaver@example.com")
    eventually(lambda: builder.approvals.ListApprovals(ListApprovalsRequest(stranded=True)).approvals)

    owner = visit(workspace, "builder@example.com")
    owner.link("Approvals 1").click()
    owner.shows(NOTICE)
    expect(owner.button("Reassign")).to_have_count(0)
    asker = visit(workspace, "requester@example.com")
    asker.page.goto(f"/runs/{run.id}")
    asker.shows(NOTICE)

    portal.page.goto("/approvals")
    portal.shows(NOTICE)
    expect(portal.page.get_by_text("zebra")).to_have_count(0)
    assert portal.violations() == []
    portal.button("Reassign").click()
    portal.pick("Approvers", "heir@example.com")
    portal.confirm("Reassign")
    portal.shows("Nothing is waiting for you.")
    [request] = heir.approvals.ListApprovals(ListApprovalsRequest()).approvals
    assert (request.prompt, request.reassigned_by) == ("Pay the zebra?", "user:admin@example.com")

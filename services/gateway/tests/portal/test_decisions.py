"""What a person decides or starts in the portal is what it showed them."""

import pytest
from playwright.sync_api import expect

from citewell.v1.approvals_pb2 import ListApprovalsRequest
from tests.support.graphs import ends, fork, graph
from tests.support.publishing import publish
from tests.support.tool_server import Reply


@pytest.mark.parametrize("second_click", [1, 2], ids=["slow", "double"])
def test_clicking_approve_twice_decides_only_the_request_that_was_shown(lead, workspace, second_click):
    portal, client = lead
    sign = {"approval": {"prompt": "Pay {{ state.sum }}?"}}
    workspace.apply("Workflow", name="pay", **graph("start sign:approved end", sign=sign))
    for amount in (5, 9000):
        client.run("pay", {"sum": amount})
    portal.page.goto("/approvals")
    expect(portal.button("Approve")).to_have_count(2)
    place = portal.button("Approve").last.bounding_box()
    with portal.page.expect_response("**/api/v1/approvals*"):
        portal.button("Approve").first.click()
    expect(portal.button("Approve")).to_have_count(1)
    portal.page.mouse.down(click_count=second_click)
    portal.page.mouse.up(click_count=second_click)
    assert portal.button("Approve").bounding_box() == place
    assert [each.prompt for each in client.approvals.ListApprovals(ListApprovalsRequest()).approvals] == [
        "Pay 9000?"
    ]


def test_a_sign_off_shows_its_call_and_a_computed_call_has_no_editor(lead, workspace, tool_server):
    portal, client = lead
    parameters = {"type": "object", "properties": {"sum": {"type": "integer"}}}
    workspace.apply(
        "Tool", name="bank", http={"method": "POST", "url": tool_server.url, "parameters": parameters}
    )
    written = graph(
        "start sign:approved pay fee end",
        sign={"approval": {"prompt": "Pay {{ state.sum }}?"}},
        pay={"tool": {"name": "bank", "arguments": "{'sum': state.sum}"}},
        fee={"tool": {"name": "bank", "arguments": "{'sum': 3}"}},
    )
    workspace.apply("Workflow", name="pay", **written)
    portal.page.goto(f"/runs/{client.run('pay', {'sum': 845}).id}")
    expect(portal.region("Pay 845?")).to_contain_text('"sum": 845')
    assert portal.violations() == []
    portal.button("Approve").click()
    expect(portal.region("Call bank?")).to_contain_text('"sum": 3')
    expect(portal.region("Call bank?").get_by_role("textbox", name="Arguments")).to_have_count(0)
    assert [request.json for request in tool_server.requests] == [{"sum": 845}]


def test_resuming_a_run_that_a_fork_has_finished_asks_first(lead, workspace, calls, called, tool_server):
    portal, client = lead
    workspace.apply("Workflow", name="pay", **graph(pay=calls("/pay"), end=ends("Paid.")))
    tool_server.replies["/pay"] = Reply(status=400)
    failed = client.run("pay")
    tool_server.replies.clear()
    finished = fork(client, failed, draft=True)
    portal.page.goto(f"/runs/{failed.id}")
    expect(portal.link("Continued in a later run")).to_have_attribute("href", f"/runs/{finished.id}")
    portal.button("Resume").click()
    expect(portal.page.get_by_role("dialog")).to_contain_text(finished.id)
    portal.was_refused(409)
    assert called() == ["/pay"] * 2
    portal.confirm("Repeat the writes")
    portal.shows("Paid.")
    assert called() == ["/pay"] * 3


def test_a_member_gets_the_form_and_graph_of_the_live_version(visit, workspace):
    def apply(*names, **nodes):
        start = {"start": {"inputs": [{"name": name, "type": "text"} for name in names]}}
        written = graph(start=start, **nodes, end=ends("Booked {{ state.room }}."))
        workspace.apply("Workflow", name="book", readers=["everyone"], **written)

    apply("room")
    publish(workspace.admin, "book")
    apply("room", "reason", rest={"wait": {"seconds": 1}})
    portal = visit(workspace, workspace.apply("User", name="member@example.com").name)
    portal.page.goto("/workflows/book")
    expect(portal.page.locator(".react-flow__node")).to_have_count(2)
    portal.button("Try it").click()
    portal.field("room").fill("B2")
    expect(portal.field("reason")).to_have_count(0)
    portal.button("Start").last.click()
    portal.shows("Booked B2.")

"""Requests whose approvers are gone."""

import pytest

from citewell.codec import from_json
from citewell.errors import FailedPrecondition, InvalidArgument, NotFound, PermissionDenied
from citewell.v1.approvals_pb2 import AnswerRequest, ApproveRequest, ListApprovalsRequest, ReassignRequest
from citewell.v1.runs_pb2 import GetRunRequest, ShareRunRequest
from citewell.v1.workflows_pb2 import Workflow
from tests.support.graphs import graph, status_of
from tests.support.tool_server import ToolServer
from tests.support.waiting import eventually

PROMPT = "Pay the zebra?"


class Office:
    """A workspace whose users are made as they are first named."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.admin = workspace.admin
        self._clients = {}
        self.user("builder", role="builder")

    def address(self, name):
        return f"{name}@{self.workspace.name}.example.com"

    def user(self, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.workspace.user(self.address(name), **fields)
        return self._clients[name]

    def subjects(self, *names):
        for name in names:
            self.user(name)
        return [f"user:{self.address(name)}" for name in names]

    def change(self, name, **fields):
        self.workspace.apply("User", name=self.address(name), **fields)

    def delete(self, name):
        self.admin.delete("User", self.address(name))

    def start(self, name, written):
        self.user("builder").apply(from_json(Workflow, {"name": name, "readers": ["everyone"], **written}))
        return self.user("requester").run(name)

    def ask(self, name, approvers, **terms):
        sign = {"approval": {"prompt": PROMPT, "approvers": approvers, **terms}}
        return self.start(name, graph("start sign:approved end", sign=sign))

    def approve(self, name, run, **fields):
        self.user(name).approvals.Approve(ApproveRequest(run_id=run.id, **fields))

    def reassign(self, run, approvers, by=None):
        return (by or self.admin).approvals.Reassign(ReassignRequest(run_id=run.id, approvers=approvers))

    def status(self, run):
        return status_of(self.user("requester").wait(run.id))


@pytest.fixture
def office(workspace):
    return Office(workspace)


def stranded(client):
    return client.approvals.ListApprovals(ListApprovalsRequest(stranded=True)).approvals


def test_the_owner_is_told_once_of_a_deleted_approver_and_an_administrator_reassigns(office, mailbox):
    workspace, owner = office.workspace, office.address("builder")
    with ToolServer() as channel:
        workspace.apply(
            "Channel", name="chat", url=channel.url, secret="a secret of some length", readers=["everyone"]
        )
        run = office.ask("pay", office.subjects("leaver"), notify=["chat"])
        with pytest.raises(FailedPrecondition, match="can still decide"):
            office.reassign(run, office.subjects("heir"))
        office.delete("leaver")

        [mail] = eventually(lambda: mailbox.to(owner))
        assert mail["Subject"] == "A run of pay needs another approver"
        assert f"citewell runs reassign {run.id}" in mail.get_content()
        [told] = eventually(
            lambda: [each.json for each in channel.requests if each.json["type"] == "approval.stranded"]
        )
        [request] = stranded(office.user("builder"))
        assert (request.run_id, request.approvers) == (run.id, office.subjects("leaver"))
        assert list(stranded(office.admin)) == [request]
        assert list(stranded(office.user("heir"))) == []
        assert office.user("requester").runs.GetRun(GetRunRequest(id=run.id)).approvals[0].stranded
        listing = workspace.command("approvals")
        assert f"citewell runs reassign {run.id}" in listing

        # Once a second request has been found, the check has seen the first one again.
        office.change("absent", disabled=True)
        office.ask("second", [f"user:{office.address('absent')}"])
        eventually(lambda: any("second" in each["Subject"] for each in mailbox.to(owner)))
        assert len(mailbox.to(owner)) == 2

        with pytest.raises(PermissionDenied):
            office.reassign(run, office.subjects("heir"), by=office.user("builder"))
        reply = workspace.command("runs", "reassign", run.id, "--to", *office.subjects("heir"), "--json")
    assert "zebra" not in f"{mail.get_content()} {told} {request} {listing} {reply}"
    with pytest.raises(NotFound):
        office.admin.runs.GetRun(GetRunRequest(id=run.id))
    assert [each.workflow for each in stranded(office.admin)] == ["second"]
    assert eventually(lambda: mailbox.to(office.address("heir")))[0]["Subject"] == f"Reassigned: {PROMPT}"
    [entry] = workspace.audited("approval.reassign")
    assert [entry.details["approvers_before"], entry.details["approvers_after"]] == office.subjects(
        "leaver", "heir"
    )
    office.approve("heir", run)
    assert office.status(run) == "succeeded"


def test_each_way_to_lose_approvers_is_found_and_no_other_request(office):
    workspace = office.workspace
    for group in ("deleted", "emptied", "own", "staffed"):
        workspace.apply("Group", name=group)
    workspace.apply("ServiceAccount", name="robot", role="member")
    office.user("mover", groups=["emptied"])
    office.user("requester", groups=["own"])
    office.user("leaver", groups=["own", "staffed"])
    office.user("stayer", groups=["deleted", "staffed"])
    both = office.subjects("leaver", "stayer")

    office.ask("disabled", office.subjects("absent"))
    office.ask("auditor", office.subjects("auditor"))
    office.ask("service-account", ["service_account:robot"])
    office.ask("deleted-group", ["group:deleted"])
    office.ask("emptied-group", ["group:emptied"])
    office.ask("only-the-requester", ["group:own"], exclude_requester=True)
    office.ask("quorum", ["group:staffed"], required=2)
    office.ask("all", both, all=True)
    office.start(
        "form",
        graph(ask={"form": {"prompt": "?", "fields": [{"name": "a"}], "ask": both[:1], "save_as": "a"}}),
    )
    office.ask("fine-one-of-two", both)
    office.ask("fine-everyone", ["everyone"], required=2, exclude_requester=True)
    office.approve("leaver", office.ask("fine-approved-before-leaving", both, all=True))
    assert list(stranded(office.admin)) == []

    office.change("absent", disabled=True)
    office.change("auditor", role="auditor")
    office.change("mover", groups=[])
    office.admin.delete("ServiceAccount", "robot")
    office.admin.delete("Group", "deleted")
    office.delete("leaver")
    expected = {"disabled", "auditor", "service-account", "deleted-group", "emptied-group"}
    expected |= {"only-the-requester", "quorum", "all", "form"}

    def found():
        return {each.workflow for each in stranded(office.admin)}

    eventually(lambda: found() >= expected)
    office.change("mover", groups=["emptied"])
    eventually(lambda: "emptied-group" not in found())
    assert found() == expected - {"emptied-group"}


def test_reassigning_is_no_way_round_the_terms(office):
    office.workspace.apply("Group", name="finance")
    office.user("clerk", groups=["finance"])
    office.user("heir", groups=["finance"])
    office.change("absent", disabled=True)
    pair = office.ask("pair", office.subjects("leaver", "other-leaver"), required=2)
    each = office.ask("each", ["group:finance", *office.subjects("first", "leaver")], all=True)
    office.approve("first", each, comment="The zebra is fine.")
    office.delete("leaver")
    office.delete("other-leaver")

    for approvers, objection in (
        (["service_account:admin"], "to yourself"),
        (office.subjects("requester"), "they started the run"),
        (office.subjects("first"), "approved it already"),
        (["group:finance"], "name users or service accounts"),
        (["everyone"], "name users or service accounts"),
        ([f"user:{office.address('absent')}"], "is disabled"),
    ):
        with pytest.raises(InvalidArgument, match=objection):
            office.reassign(each, approvers)
    with pytest.raises(InvalidArgument, match="2 more people"):
        office.reassign(pair, office.subjects("heir"))

    assert "zebra" not in str(office.reassign(each, office.subjects("heir")))
    office.approve("heir", each)
    assert office.status(each) == "waiting"  # the heir doesn't count for finance too
    office.approve("clerk", each)
    assert office.status(each) == "succeeded"


def test_a_write_goes_back_to_the_new_approver_who_can_be_replaced_in_turn(office, tool_server):
    written = graph(
        "start sign:approved amount pay end",
        sign={"approval": {"prompt": PROMPT, "approvers": office.subjects("leaver")}},
        amount={"form": {"prompt": "How much?", "fields": [{"name": "sum"}], "save_as": "said"}},
        pay={"http": {"method": "POST", "url": tool_server.url + "/pay/{{ state.said.sum }}"}},
    )
    run = office.start("pay", written)
    office.delete("leaver")
    office.reassign(run, office.subjects("heir"))
    office.approve("heir", run)
    office.delete("heir")
    requester = office.user("requester")
    requester.wait(run.id)
    requester.approvals.Answer(AnswerRequest(run_id=run.id, answer="5"))
    assert requester.wait(run.id).approvals[0].approvers == office.subjects("heir")
    office.reassign(run, office.subjects("second-heir"))
    assert tool_server.requests == []
    office.approve("second-heir", run)
    assert office.status(run) == "succeeded"
    assert [request.path for request in tool_server.requests] == ["/pay/5"]


def test_a_run_that_waits_for_its_deleted_requester_fails(office):
    run = office.ask("own", [])
    office.user("requester").runs.ShareRun(ShareRunRequest(id=run.id, readers=["everyone"]))
    with pytest.raises(FailedPrecondition, match="only the person who started the run"):
        office.reassign(run, office.subjects("heir"))
    office.delete("requester")
    error = eventually(lambda: office.admin.runs.GetRun(GetRunRequest(id=run.id)).error)
    assert "disabled or deleted" in error

"""What was approved is what runs."""

import threading

import pytest

from citewell.errors import PermissionDenied
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_SIGN_OFF,
    APPROVAL_KIND_TOOL_CALL,
    APPROVAL_KIND_UNKNOWN_OUTCOME,
    AnswerRequest,
    ApproveRequest,
    RejectRequest,
)
from citewell.v1.audit_pb2 import ListAuditEntriesRequest
from citewell.values import packed, unpacked
from tests.support.graphs import body, ends, fork, graph, replay, sets, status_of
from tests.support.model_server import Says, uses
from tests.support.publishing import publish
from tests.support.tool_server import Reply
from tests.support.waiting import eventually

CLAIM = {"claim": {"amount": 845}}
CORRECTION = {"prompt": "How much?", "fields": [{"name": "amount", "type": "integer"}]}


@pytest.fixture
def clerk(account):
    return account().client


@pytest.fixture
def finance(account):
    return account()


@pytest.fixture
def sign(finance):
    return {"approval": {"prompt": "Pay {{ state.claim.amount }}?", "approvers": [finance.subject]}}


@pytest.fixture
def pays(tool, tool_server):
    """Gives a node that calls a tool with the default policy."""
    parameters = {"type": "object", "properties": {"amount": {"type": "integer"}}}
    name = tool(
        http={"method": "POST", "url": f"{tool_server.url}/pay", "parameters": parameters}, approval=None
    )
    return lambda amount="state.claim.amount": {
        "tool": {"name": name, "arguments": f"{{'amount': {amount}}}"}
    }


@pytest.fixture(params=["tool", "http"])
def writes(request, pays, calls):
    """Likewise, for either kind of node that writes."""
    if request.param == "tool":
        return pays
    return lambda amount="state.claim.amount": calls("/pay", json=f"{{'amount': {amount}}}")


@pytest.fixture
def paid(tool_server):
    return lambda: [request.json["amount"] for request in tool_server.requests]


@pytest.fixture
def signed(clerk, finance, workflow):
    """Runs a graph as the clerk, and gives the run as it stands once finance has approved."""

    def run(written, client=clerk):
        started = client.run(workflow(written, readers=["everyone"]), CLAIM)
        return approve(finance.client, started, owner=client)

    return run


def approve(client, run, owner=None, **fields):
    client.approvals.Approve(ApproveRequest(run_id=run.id, **fields))
    return (owner or client).wait(run.id)


def answer(client, run, **fields):
    client.approvals.Answer(AnswerRequest(run_id=run.id, **fields))
    return client.wait(run.id)


def assert_goes_back(run, finance, amount):
    [request] = run.approvals
    assert (request.kind, request.approvers) == (APPROVAL_KIND_SIGN_OFF, [finance.subject])
    assert [unpacked(call.arguments) for call in request.calls] == [{"amount": amount}]


def assert_cannot_be_edited(client, run, kind=APPROVAL_KIND_TOOL_CALL):
    [request] = run.approvals
    assert (request.kind, request.fixed_arguments) == (kind, True)
    with pytest.raises(PermissionDenied, match="can't be edited"):
        approve(client, run, arguments=packed({"amount": 84500}))


def test_a_sign_off_shows_its_call_and_is_the_only_approval(
    admin, clerk, finance, workflow, sign, pays, paid
):
    written = graph("start sign:approved pay end", "sign:rejected end", sign=sign, pay=pays())
    publish(admin, name := workflow(written, readers=["everyone"]), level="governed")
    run = clerk.run(name, CLAIM)
    assert [(call.node, unpacked(call.arguments)) for call in run.approvals[0].calls] == [
        ("pay", {"amount": 845})
    ]
    assert (status_of(approve(finance.client, run, owner=clerk)), paid()) == ("succeeded", [845])
    assert replay(clerk, run).identical


def test_arguments_that_a_graph_computed_cannot_be_edited(clerk, workflow, pays, paid):
    run = clerk.run(workflow(graph(pay=pays()), readers=["everyone"]), CLAIM)
    assert_cannot_be_edited(clerk, run)
    assert (status_of(approve(clerk, run, arguments=packed({"amount": 845}))), paid()) == ("succeeded", [845])


def test_an_edit_of_a_models_arguments_is_audited(admin, clerk, agentic, model, ticket):
    model.script(uses(ticket(approval=None), title="Printr"), Says(["Done."]))
    run = approve(clerk, clerk.ask("Report it.", agent=agentic), arguments=packed({"title": "Printer"}))
    wanted = ListAuditEntriesRequest(action="approval.decide", target=run.id)
    [entry] = eventually(lambda: admin.audit.ListAuditEntries(wanted).audit_entries)
    assert "Printr" in entry.details["arguments_before"]
    assert "Printer" in entry.details["arguments_after"]


def test_an_agents_call_after_a_sign_off_cannot_be_edited(clerk, signed, sign, pays, agentic, model):
    model.script(uses(pays()["tool"]["name"], amount=845), Says(["Paid."]))
    ask = {"agent": {"name": agentic, "question": "Pay {{ state.claim.amount }}."}}
    assert_cannot_be_edited(clerk, signed(graph("start sign:approved ask end", sign=sign, ask=ask)))


def test_a_sign_off_about_something_else_waives_nothing(clerk, finance, signed, pays, paid):
    lunch = {"approval": {"prompt": "Lunch?", "approvers": [finance.subject]}}
    run = signed(graph("start lunch:approved pay end", lunch=lunch, pay=pays()))
    assert_cannot_be_edited(clerk, run)
    assert paid() == []


def test_a_sign_off_on_another_branch_waives_nothing(clerk, signed, sign, pays, paid):
    run = signed(graph("start sign:approved end", "start pay end", sign=sign, pay=pays()))
    assert ([each.kind for each in eventually(lambda: clerk.wait(run.id).approvals)], paid()) == (
        [APPROVAL_KIND_TOOL_CALL],
        [],
    )


@pytest.mark.parametrize("key", ["claim", "correction"])
def test_a_form_after_the_sign_off_sends_the_call_back(clerk, finance, signed, sign, writes, paid, key):
    fix = {"form": CORRECTION | {"save_as": key}}
    run = signed(
        graph("start sign:approved fix pay end", sign=sign, fix=fix, pay=writes(f"state.{key}.amount"))
    )
    assert_goes_back(answer(clerk, run, values=packed({"amount": 84500})), finance, 84500)
    with pytest.raises(PermissionDenied):
        approve(clerk, run)
    assert paid() == []
    assert (status_of(approve(finance.client, run, owner=clerk)), paid()) == ("succeeded", [84500])


def test_a_form_that_changes_nothing_needs_no_new_sign_off(clerk, signed, sign, pays, paid):
    fix = {"form": CORRECTION | {"save_as": "claim"}}
    run = signed(graph("start sign:approved fix pay end", sign=sign, fix=fix, pay=pays()))
    assert (status_of(answer(clerk, run, values=packed({"amount": 845}))), paid()) == ("succeeded", [845])


def test_a_change_of_what_was_signed_can_be_rejected(clerk, finance, signed, sign, writes, paid):
    inflate = sets(claim="{'amount': 84500}")
    run = signed(graph("start sign:approved inflate pay end", sign=sign, inflate=inflate, pay=writes()))
    assert_goes_back(run, finance, 84500)
    finance.client.approvals.Reject(RejectRequest(run_id=run.id))
    assert (status_of(clerk.wait(run.id)), paid()) == ("cancelled", [])


def test_writes_that_build_on_each_other_need_no_new_sign_off(signed, sign, calls, called):
    written = graph(
        "start sign:approved order note end",
        sign={"approval": sign["approval"] | {"save_as": "said"}},
        order=calls("/order", json="state.said.decider", save_as="order"),
        note=calls("/note", json="state"),
    )
    assert (status_of(signed(written)), called()) == ("succeeded", ["/order", "/note"])


def test_a_fork_with_an_edited_state_does_not_keep_the_sign_off(admin, finance, signed, sign, writes, paid):
    written = graph("start sign:approved check pay end", sign=sign, check=sets(x="1 / state.n"), pay=writes())
    failed = signed(written, admin)
    forked = fork(admin, failed, node="check", state={"n": 1, "claim": {"amount": 84500}})
    assert_goes_back(forked, finance, 84500)
    assert paid() == []


def test_a_mended_graph_keeps_a_sign_off_only_for_the_same_call(
    admin, finance, workflow, signed, sign, pays, paid
):
    def written(check, pay):
        return graph("start sign:approved check pay end", sign=sign, check=sets(x=check), pay=pay)

    failed = signed(written("1 / 0", pays()), admin)
    workflow(written("1", pays("state.claim.amount * 100")))
    forked = fork(admin, failed, draft=True)
    assert_goes_back(forked, finance, 84500)
    finance.client.approvals.Reject(RejectRequest(run_id=forked.id))
    admin.wait(forked.id)
    workflow(written("1", pays()))
    assert (status_of(fork(admin, failed, draft=True)), paid()) == ("succeeded", [845])


def test_a_sign_off_covers_one_call_of_a_cycle(clerk, finance, signed, sign, pays, paid):
    again = {"form": {"prompt": "Again?", "choices": ["more", "done"]}}
    run = signed(
        graph("start sign:approved pay again:more pay", "again:done end", sign=sign, pay=pays(), again=again)
    )
    assert_goes_back(answer(clerk, run, answer="more"), finance, 845)
    assert paid() == [845]


@pytest.mark.parametrize("kind", [{"loop": {"times": 2}}, {"map": {"items": "[1, 2]", "concurrency": 1}}])
def test_a_sign_off_covers_no_call_in_a_body(clerk, signed, sign, pays, paid, kind):
    each = {name: fields | body(pay=pays()) for name, fields in kind.items()}
    assert_cannot_be_edited(clerk, signed(graph("start sign:approved each end", sign=sign, each=each)))
    assert paid() == []


def test_a_call_that_was_cut_off_is_made_again_only_as_it_was(clerk, signed, sign, pays, paid, tool_server):
    tool_server.replies["/pay"] = Reply(after=(gate := threading.Event()))
    pay = pays() | {"timeout_seconds": 3, "retry": {"attempts": 2, "pause_seconds": 0}}
    run = signed(graph("start sign:approved pay end", sign=sign, pay=pay))
    gate.set()
    assert_cannot_be_edited(clerk, run, APPROVAL_KIND_UNKNOWN_OUTCOME)
    assert (status_of(approve(clerk, run)), paid()) == ("succeeded", [845, 845])


def test_a_rejection_beside_an_approval_stops_the_write(clerk, account, signed, sign, calls, called):
    legal = account()
    written = graph(
        "start sign:approved pay end",
        "start check:approved pay",
        "check:rejected no",
        sign=sign,
        check={"approval": {"prompt": "Is it lawful?", "approvers": [legal.subject]}},
        pay=calls("/pay"),
        no=ends("Refused."),
    )
    run = signed(written)
    legal.client.approvals.Reject(RejectRequest(run_id=run.id))
    assert (status_of(clerk.wait(run.id)), called()) == ("cancelled", [])


def test_a_retry_does_not_repeat_the_finished_writes_of_a_body(admin, workflow, calls, called, tool_server):
    tool_server.replies["/b"] = Reply(status=500)
    each = body(send=calls("/{{ state.item }}")) | {"items": "['a', 'b']", "concurrency": 1}
    run = admin.run(workflow(graph(each={"map": each, "retry": {"attempts": 2, "pause_seconds": 0}})))
    assert ("would repeat a write" in run.error, called()) == (True, ["/a", "/b"])

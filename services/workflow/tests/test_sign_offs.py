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
from tests.support.graphs import body, ends, fork, graph, replay, sets, status_of, when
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


@pytest.fixture(params=["loop", "map", "workflow"])
def nests(request, workflow):
    """Gives a node that has another inside it. The other's result is saved as `result`."""

    def node(inner):
        [(kind, fields)] = inner.items()
        inner = {kind: fields | {"save_as": "result"}}
        if request.param == "loop":
            return {"loop": {"times": 1, **body(inner=inner)}}
        if request.param == "map":
            each = {"items": "[state.claim]", "item_as": "claim", "result": "state.result"}
            return {"map": each | body(inner=inner) | {"save_as": "result"}}
        exit_name = ":approved" if kind == "approval" else ""
        written = graph(f"start inner{exit_name} end", inner=inner, end={"end": {"value": "state.result"}})
        child = workflow(written, "child", readers=["everyone"])
        return {"workflow": {"name": child, "inputs": "{'claim': state.claim}", "save_as": "result"}}

    return node


@pytest.fixture
def pay_agent(pays, agentic):
    """Gives a node whose agent has the tool that pays."""
    return {"agent": {"name": agentic, "question": "Pay {{ state.claim.amount }}."}}


@pytest.fixture
def bank(pays):
    return pays()["tool"]["name"]


def reject(client, run, owner, **fields):
    client.approvals.Reject(RejectRequest(run_id=run.id, **fields))
    return owner.wait(run.id)


def test_a_nested_form_sends_the_call_back(clerk, finance, signed, sign, nests, calls, paid):
    fix = nests({"form": CORRECTION})
    amount = "state.result[0].amount" if "map" in fix else "state.result.amount"
    pay = calls("/pay", json=f"{{'amount': {amount}}}")
    run = signed(graph("start sign:approved fix pay end", sign=sign, fix=fix, pay=pay))
    assert_goes_back(answer(clerk, run, values=packed({"amount": 84500})), finance, 84500)
    assert paid() == []


def test_a_form_in_an_earlier_round_sends_the_call_back(clerk, finance, signed, sign, calls, paid):
    rounds = body(
        "which:first fix",
        "which:else pay",
        which=when(first="state.round == 0"),
        fix={"form": CORRECTION | {"save_as": "correction"}},
        pay=calls("/pay", json="state.correction"),
    )
    twice = {"loop": {"times": 2, "index_as": "round", **rounds}}
    run = signed(graph("start sign:approved twice end", sign=sign, twice=twice))
    assert_goes_back(answer(clerk, run, values=packed({"amount": 84500})), finance, 84500)
    assert paid() == []


def test_a_form_for_one_item_does_not_send_back_another(clerk, signed, sign, calls, paid):
    item = body(
        "which:unclear fix",
        "which:else pay",
        which=when(unclear="state.item == 0"),
        fix={"form": CORRECTION | {"save_as": "correction"}},
        pay=calls("/pay", json="{'amount': state.item}"),
    )
    each = {"map": {"items": "[0, 845]", "concurrency": 1, **item}}
    run = signed(graph("start sign:approved each end", sign=sign, each=each))
    assert (status_of(answer(clerk, run, values=packed({"amount": 1}))), paid()) == ("succeeded", [845])


def test_an_agents_write_needs_no_new_sign_off_by_itself(clerk, signed, sign, pay_agent, bank, model, paid):
    model.script(uses(bank, amount=845), Says(["Paid."]))
    run = signed(graph("start sign:approved ask end", sign=sign, ask=pay_agent))
    assert (status_of(approve(clerk, run)), paid()) == ("succeeded", [845])


def test_a_form_sends_an_agents_write_back_on_the_same_terms(
    clerk, finance, account, workflow, pay_agent, bank, model, paid
):
    model.script(uses(bank, amount=84500), Says(["Paid."]))
    director = account()
    terms = {"approvers": [finance.subject, director.subject], "all": True}
    written = graph(
        "start sign:approved fix ask end",
        sign={"approval": {"prompt": "Pay {{ state.claim.amount }}?", **terms}},
        fix={"form": CORRECTION | {"save_as": "claim"}},
        ask=pay_agent,
    )
    run = clerk.run(workflow(written, readers=["everyone"]), CLAIM)
    for approver in (finance, director):
        approve(approver.client, run, owner=clerk)
    answer(clerk, run, values=packed({"amount": 84500}))
    [request] = approve(clerk, run).approvals
    assert [unpacked(call.arguments) for call in request.calls] == [{"amount": 84500}]
    with pytest.raises(PermissionDenied):
        approve(clerk, run)
    assert (status_of(approve(finance.client, run, owner=clerk)), paid()) == ("waiting", [])
    assert (status_of(approve(director.client, run, owner=clerk)), paid()) == ("succeeded", [84500])
    assert replay(clerk, run).identical


@pytest.mark.parametrize("way", ["answer", "comment"])
def test_steering_an_agent_sends_its_write_back(
    clerk, finance, signed, sign, pay_agent, bank, model, paid, way
):
    first = uses("ask_user", question="How much?") if way == "answer" else uses(bank, amount=845)
    model.script(first, uses(bank, amount=84500), Says(["Paid."]))
    run = signed(graph("start sign:approved ask end", sign=sign, ask=pay_agent))
    if way == "answer":
        answer(clerk, run, answer="Make it 84500.")
    else:
        reject(clerk, run, clerk, comment="Make it 84500.")
    assert_goes_back(approve(clerk, run), finance, 84500)
    assert (status_of(reject(finance.client, run, clerk)), paid()) == ("cancelled", [])


def test_what_an_agent_was_told_counts_in_a_fork_too(
    admin, finance, signed, sign, agentic, model, calls, paid
):
    model.script(uses("ask_user", question="How much?"), Says(["84500"]))
    written = graph(
        "start sign:approved ask pay end",
        sign=sign,
        ask={"agent": {"name": agentic, "question": "Find the amount.", "save_as": "amount"}},
        pay=calls("/pay", json="{'amount': int(state.amount)}"),
    )
    run = answer(admin, signed(written, admin), answer="84500")
    assert_goes_back(run, finance, 84500)
    assert_goes_back(fork(admin, reject(finance.client, run, admin)), finance, 84500)
    assert paid() == []


def test_a_rejection_stops_a_write_that_comes_after_other_calls(clerk, account, signed, sign, calls, called):
    legal = account()
    written = graph(
        "start sign:approved pay end",
        "start check:approved lookup pay",
        "check:rejected no",
        sign=sign,
        check={"approval": {"prompt": "Is it lawful?", "approvers": [legal.subject]}},
        lookup=calls("/lookup", method="GET"),
        pay=calls("/pay"),
        no=ends("Refused."),
    )
    assert (status_of(reject(legal.client, signed(written), clerk)), called()) == ("cancelled", [])


@pytest.mark.parametrize(
    ("choice", "status", "paths"), [("anyway", "succeeded", ["/pay"]), ("stop", "cancelled", [])]
)
def test_a_rejection_allows_a_write_only_if_it_led_there(
    clerk, account, signed, sign, calls, called, choice, status, paths
):
    legal = account()
    written = graph(
        "start sign:approved pay end",
        "start check:approved pay",
        "check:rejected appeal:anyway pay",
        "appeal:stop no",
        sign=sign,
        check={"approval": {"prompt": "Is it lawful?", "approvers": [legal.subject]}},
        appeal={"form": {"prompt": "What now?", "choices": ["anyway", "stop"]}},
        pay=calls("/pay"),
        no=ends("Refused."),
    )
    run = reject(legal.client, signed(written), clerk)
    assert (status_of(answer(clerk, run, answer=choice)), called()) == (status, paths)


def test_a_nested_sign_off_has_a_say_over_the_nodes_after_it(
    clerk, finance, signed, sign, nests, calls, paid
):
    pay = calls("/pay", json="state.claim")
    nested = nests(sign)
    assert (status_of(signed(graph(sign=nested, pay=pay))), paid()) == ("succeeded", [845])

    inflated = signed(graph(sign=nested, inflate=sets(claim="{'amount': 84500}"), pay=pay))
    assert_goes_back(inflated, finance, 84500)

    fix = {"form": CORRECTION | {"save_as": "correction"}}
    run = signed(graph(sign=nested, fix=fix, pay=calls("/pay", json="state.correction")))
    assert_goes_back(answer(clerk, run, values=packed({"amount": 900})), finance, 900)
    assert (status_of(approve(finance.client, run, owner=clerk)), paid()) == ("succeeded", [845, 900])


@pytest.fixture
def asks(workflow):
    """Gives a node that gets an account's sign-off through a shared workflow, and saves whether it did."""
    written = graph(
        "start sign:approved end",
        "sign:rejected no",
        sign={"approval": {"prompt": "Pay {{ state.claim.amount }}?", "approvers": ["{{ state.who }}"]}},
        end={"end": {"value": "true"}},
        no={"end": {"value": "false"}},
    )
    child = workflow(written, "child", readers=["everyone"])

    def node(approver):
        inputs = f"{{'claim': state.claim, 'who': '{approver.subject}'}}"
        return {"workflow": {"name": child, "inputs": inputs, "save_as": "agreed"}}

    return node


def test_each_use_of_a_shared_sign_off_is_asked_again(clerk, finance, account, signed, asks, calls, paid):
    legal = account()
    fix = {"form": CORRECTION | {"save_as": "claim"}}
    run = signed(graph(one=asks(finance), two=asks(legal), fix=fix, pay=calls("/pay", json="state.claim")))
    approve(legal.client, run, owner=clerk)
    assert_goes_back(answer(clerk, run, values=packed({"amount": 84500})), finance, 84500)
    assert_goes_back(approve(finance.client, run, owner=clerk), legal, 84500)
    assert paid() == []


def test_a_nested_rejection_stops_only_the_writes_that_it_did_not_lead_to(
    clerk, account, signed, sign, asks, calls, called
):
    legal = account()
    written = graph(
        "start sign:approved pay end",
        "start check result:agreed pay",
        "result:else tell after:never pay",
        "after:else no",
        sign=sign,
        check=asks(legal),
        result=when(agreed="state.agreed"),
        tell=calls("/tell"),
        after=when(never="false"),  # so that `pay` waits until `tell` is done
        pay=calls("/pay"),
        no=ends("Refused."),
    )
    assert (status_of(reject(legal.client, signed(written), clerk)), called()) == ("cancelled", ["/tell"])

"""How a run goes through a graph."""

import threading
from urllib.parse import unquote

import pytest

from citewell.errors import InvalidArgument
from citewell.v1.approvals_pb2 import AnswerRequest
from citewell.v1.runs_pb2 import STEP_STATUS_CANCELLED, CancelRunRequest, GetStepRequest
from citewell.values import unpacked
from tests.support.graphs import body, ends, graph, sets, state_of, status_of, visits, when
from tests.support.runs import shown_text, until
from tests.support.tool_server import Reply, ToolServer
from tests.support.waiting import eventually


def test_a_join_runs_once_after_a_fast_branch_and_a_slow_one_with_a_condition(admin, workflow, calls, called):
    written = graph(
        "start fast join end",
        "start slow check:big big join",
        "check:else small join",
        fast=sets(a=1),
        slow={"wait": {"seconds": 0.3}},
        check=when(big="state.n > 5"),
        big=sets(b="'big'"),
        small=sets(b="'small'"),
        join=calls("/{{ state.a }}/{{ state.b }}"),
    )
    assert status_of(admin.run(workflow(written), {"n": 2})) == "succeeded"
    assert called() == ["/1/small"]


def test_a_cycle_with_a_join_inside_goes_round(admin, workflow):
    written = graph(
        "start count left join check:again count right join",
        "check:else end",
        count=sets(n="state.n + 1"),
        left=sets(a="state.n * 10"),
        right={"wait": {"seconds": 0.01}},
        join=sets(seen="state.seen + [state.a]"),
        check=when(again="state.n < 3"),
        end=ends("{{ state.seen }}"),
    )
    assert admin.run(workflow(written), {"n": 0, "seen": []}).output == "[10, 20, 30]"


@pytest.mark.parametrize(("fields", "at_once"), [({}, 10), ({"max_parallel": 3}, 3)])
def test_so_many_nodes_work_at_once(admin, workflow, calls, tool_server, fields, at_once):
    tool_server.replies["/"] = Reply(after=(gate := threading.Event()))
    nodes = {f"n{number}": calls("/") for number in range(12)}
    run = admin.run(workflow(graph(*(f"start {each} end" for each in nodes), **nodes), **fields), wait=False)
    eventually(lambda: len(tool_server.requests) == at_once)
    assert len(visits(admin, run)) == 1 + at_once
    gate.set()
    assert (status_of(admin.wait(run.id)), len(tool_server.requests)) == ("succeeded", 12)


def test_a_map_gives_results_in_order_though_earlier_items_take_longer(admin, workflow, calls, tool_server):
    for item in range(6):
        tool_server.replies[f"/{item}"] = Reply(f'{{"twice": {2 * item}}}')
    each = body(
        "rest get",
        rest={"wait": {"until": "(6 - state.item) / 10"}},
        get=calls("/{{ state.item }}", save_as="got"),
    )
    mapping = {
        "items": "state.items",
        "result": "[state.at, state.got.twice]",
        "index_as": "at",
        "save_as": "all",
    }
    run = admin.run(workflow(graph(each={"map": each | mapping})), {"items": list(range(6))})
    assert state_of(admin, run) == {"items": list(range(6)), "all": [[item, 2 * item] for item in range(6)]}


def test_a_map_keeps_to_its_concurrency_and_a_failed_item_stops_the_rest(
    admin, workflow, calls, tool_server, called
):
    tool_server.replies = {
        "/a": Reply(after=(held := threading.Event())),
        "/b": Reply("no", 500, after=(gate := threading.Event())),
    }
    each = {"map": body(get=calls("/{{ state.item }}")) | {"items": "['a', 'b', 'c']", "concurrency": 2}}
    run = admin.run(workflow(graph(each=each)), wait=False)
    eventually(lambda: len(called()) == 2)
    gate.set()
    assert admin.wait(run.id).error == "node 'each': item 1: node 'get': HTTP 500 Internal Server Error: no"
    held.set()
    assert sorted(called()) == ["/a", "/b"]


@pytest.mark.parametrize(("how", "total"), [({"times": 3}, 3), ({"while": "state.total < 5"}, 6), ({}, 10)])
def test_a_loop_ends_by_count_condition_or_break(admin, workflow, how, total):
    rounds = body(
        "add check:full stop",
        add=sets(total="state.total + state.i"),
        check=when(full="state.i == 4"),
        stop={"end": {"break": True}},
    )
    written = graph(again={"loop": rounds | how | {"index_as": "i"}}, end=ends("{{ state.total }}"))
    assert admin.run(workflow(written), {"total": 0}).output == str(total)


def test_awkward_text_reaches_a_server_unchanged(admin, workflow, calls, tool_server):
    text = 'a "quote", a \\ backslash,\na newline & 100% ü/?#'
    written = graph(
        send=calls("/notes/{{ state.text }}?q={{ state.text }}", json="{'text': state.text}"),
        form=calls("/", form="{'a': [state.text, 2]}"),
    )
    admin.run(workflow(written), {"text": text})
    sent, form = tool_server.requests
    assert (sent.json, sent.query, unquote(sent.path)) == ({"text": text}, {"q": [text]}, f"/notes/{text}")
    assert unquote(form.body.decode().replace("+", " ")) == f"a={text}&a=2"
    assert "only dots" in admin.run(workflow(written), {"text": ".."}).error


def test_a_cancel_during_a_slow_step_keeps_the_next_call_from_being_made(
    admin, workflow, calls, called, tool_server
):
    tool_server.replies["/slow"] = Reply(after=(gate := threading.Event()))
    name = workflow(graph(slow=calls("/slow"), pay=calls("/pay")))
    run = admin.run(name, wait=False)
    eventually(called)
    assert status_of(admin.runs.CancelRun(CancelRunRequest(id=run.id))) == "cancelled"
    gate.set()
    admin.run(name)  # by when the first would have paid too
    assert called() == ["/slow", "/slow", "/pay"]
    assert [step.name for step in visits(admin, run) if step.status == STEP_STATUS_CANCELLED] == ["slow"]


@pytest.mark.parametrize(
    ("written", "error"),
    [
        (
            graph(**{f"n{number}": sets(x=1) for number in range(1, 52)}),
            "node 'n51' would be step 51, and max_steps is 50",
        ),
        (
            graph("start check:big end", "check:else end", check=when(big="state.amuont > 1")),
            "node 'check': there is no \"amuont\"",
        ),
        (graph(end=ends("{{ state.amount.net }}")), "node 'end': state.amount.net is undefined"),
        (
            graph("start check:big end", "check:else end", check=when(big="state.amount")),
            "must be true or false, not 5",
        ),
        (graph("start call end", "call:error call", call=sets(x="1 / 0")), "max_steps is 50"),
    ],
)
def test_a_failure_names_its_node(admin, workflow, written, error):
    run = admin.run(workflow(written), {"amount": 5})
    assert (status_of(run), run.output) == ("failed", "")
    assert error in run.error


def test_fifty_steps_are_allowed_and_the_limit_can_be_raised(admin, workflow):
    assert (
        status_of(admin.run(workflow(graph(**{f"n{number}": sets(x=1) for number in range(50)}))))
        == "succeeded"
    )
    counting = graph(
        "start add check:more add",
        "check:else end",
        add=sets(n="state.n + 1"),
        check=when(more="state.n < 600"),
        end=ends("{{ state.n }}"),
    )
    assert admin.run(workflow(counting, max_steps=1200), {"n": 0}).output == "600"


def test_a_node_is_retried_with_the_same_key_and_then_takes_its_error_exit(
    admin, workflow, calls, tool_server
):
    tool_server.replies["/"] = Reply("busy", 503)
    call = calls("/") | {"retry": {"attempts": 3, "pause_seconds": 0.01}, "save_error_as": "why"}
    run = admin.run(
        workflow(
            graph("start call end", "call:error sorry", call=call, sorry=ends("{{ state.why.message }}"))
        )
    )
    assert run.output == "HTTP 503 Service Unavailable: busy"
    assert len({each.headers["idempotency-key"] for each in tool_server.requests}) == 1
    assert visits(admin, run)[1].attempts == len(tool_server.requests) == 3


@pytest.mark.parametrize("slow", ["http", "loop"])
def test_a_timeout_fails_a_node_and_stops_its_siblings(admin, workflow, calls, tool_server, slow):
    tool_server.replies["/"] = Reply(after=(gate := threading.Event()))
    node = calls("/") if slow == "http" else {"loop": body(inner=calls("/")) | {"times": 1}}
    written = graph(
        "start slow end",
        "start other end",
        slow=node | {"timeout_seconds": 0.5},
        other={"wait": {"seconds": 3600}},
    )
    run = admin.run(workflow(written))
    gate.set()
    assert (run.error_status, run.error.startswith("node 'slow': it passed its timeout of 0.5 s")) == (
        "deadline_exceeded",
        True,
    )
    assert "other" in [event.node for event in admin.events(run.id) if event.type == "step_cancelled"]


def test_a_write_that_timed_out_is_not_retried_unasked(admin, workflow, calls, called, tool_server):
    tool_server.replies["/"] = Reply(after=(gate := threading.Event()))
    pay = calls("/", save_as="receipt") | {"timeout_seconds": 2, "retry": {"attempts": 2, "pause_seconds": 0}}
    run = admin.run(workflow(graph(pay=pay, end=ends("{{ state.receipt.id }}"))))
    gate.set()
    assert "may or may not have taken effect" in run.approvals[0].prompt
    admin.approvals.Answer(AnswerRequest(run_id=run.id, answer='{"id": 9}'))
    assert (admin.wait(run.id).output, called()) == ("9", ["/"])


def test_a_private_address_is_refused(admin, workflow):
    with ToolServer("127.0.0.2") as private:
        run = admin.run(workflow(graph(call={"http": {"url": private.url}})))
    assert ("CITEWELL_EGRESS_ALLOW" in run.error, private.requests) == (True, [])


def test_the_state_can_be_read_at_any_step(admin, workflow):
    run = admin.run(workflow(graph(one=sets(a="state.a + 1", b="state.a * 2"), two=sets(a=0))), {"a": 1})
    start, one, two, _ = (step.number for step in visits(admin, run))
    assert [state_of(admin, run, step=step) for step in (start, one, two)] == [
        {"a": 1},
        {"a": 2, "b": 4},
        {"a": 0, "b": 4},
    ]
    assert state_of(admin, run, step=two, before=True) == {"a": 2, "b": 4}
    assert unpacked(admin.runs.GetStep(GetStepRequest(run_id=run.id, number=two)).state_delta) == {"a": 0}


def test_an_answer_node_streams_before_the_run_ends(admin, workflow, calls, tool_server):
    tool_server.replies["/"] = Reply(after=(gate := threading.Event()))
    end = {"end": {"output": "Done.", "value": "{'ok': true}"}}
    run = admin.run(
        workflow(graph(say={"answer": {"text": "Looking."}}, slow=calls("/"), end=end)), wait=False
    )
    early = until(events := admin.events(run.id), "answer_delta")
    gate.set()
    *_, last = everything = [*early, *events]
    assert shown_text(everything) == last.run_finished.output == "Looking.\n\nDone."
    assert unpacked(last.run_finished.structured_output) == {"ok": True}


def test_typed_inputs_are_checked_and_filled_in(admin, workflow):
    inputs = [
        {"name": "count", "type": "integer"},
        {"name": "tier", "choices": ["gold", "plain"], "default": "plain"},
        {"name": "note", "optional": True},
    ]
    name = workflow(graph(start={"start": {"inputs": inputs}}))
    assert state_of(admin, admin.run(name, {"count": "3"})) == {"count": 3, "tier": "plain", "note": None}
    assert state_of(admin, admin.run(name, {"count": 3, "tier": "Gold"}))["tier"] == "gold"
    with pytest.raises(
        InvalidArgument,
        match=r"no input 'cuont' \(did you mean 'count'.*'count' is required.*'tier' doesn't fit",
    ):
        admin.run(name, {"cuont": 3, "tier": "tin"})


def test_a_value_of_10_mb_passes_through_and_a_larger_one_is_refused(admin, workflow, calls, tool_server):
    tool_server.replies["/big"] = Reply(text := "0123456789" * 2**20)
    steps = {"get": calls("/big", "GET", save_as="big"), "put": calls("/copy", text="{{ state.big }}")}
    run = admin.run(workflow(graph(**steps, end=ends("{{ state.big }}"))))
    assert (run.output == text, tool_server.requests[-1].body == text.encode()) == (True, True)
    assert (
        "limit of 16 MB"
        in admin.run(workflow(graph(**steps, twice=sets(more="state.big + state.big")))).error
    )


def test_a_chain_of_1000_nodes_and_a_map_over_1000_items_run(admin, workflow):
    chain = graph(
        **{f"n{number}": sets(n="state.n + 1") for number in range(1000)}, end=ends("{{ state.n }}")
    )
    assert admin.run(workflow(chain, max_steps=1000), {"n": 0}).output == "1000"
    each = body(square=sets(y="state.item * state.item")) | {
        "items": "state.items",
        "result": "state.y",
        "save_as": "all",
    }
    run = admin.run(workflow(graph(each={"map": each}), max_steps=1001), {"items": list(range(1000))})
    assert state_of(admin, run)["all"] == [item * item for item in range(1000)]


def test_a_branch_that_leaves_a_cycle_sees_its_own_round(admin, workflow, calls, called):
    written = graph(
        "start add check:more add one two end",
        "check:else end",
        add=sets(n="state.n + 1"),
        check=when(more="state.n < 3"),
        one=calls("/a{{ state.n }}"),
        two=calls("/b{{ state.n }}"),
    )
    admin.run(workflow(written), {"n": 0})
    assert called() == ["/a1", "/b1", "/a2", "/b2", "/a3", "/b3"]


def test_a_body_with_a_write_in_doubt_is_not_retried(admin, workflow, calls, called, tool_server):
    tool_server.replies["/"] = Reply(status=504)
    run = admin.run(
        workflow(graph(once={"loop": body(pay=calls("/")) | {"times": 1}, "retry": {"attempts": 2}}))
    )
    assert ("a write may have arrived" in run.error, called()) == (True, ["/"])


def test_an_odd_reply_is_still_of_use(admin, workflow, calls, tool_server):
    tool_server.replies["/"] = Reply(r'{"id": 123456789012345678901234, "note": "a\ud83d", "ok": true}')
    written = graph(
        call=calls("/", save_as="got"),
        copy={"state": {"set": [{"name": "id", "value": "state.got.id"}, {"name": "n", "value": 0}]}},
    )
    assert (
        state_of(admin, admin.run(workflow(written))).items()
        >= {"id": "123456789012345678901234", "n": 0}.items()
    )

"""A workflow's run outlasts the death of any process."""

import threading
from collections import Counter

from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.runs_pb2 import GetRunRequest
from citewell_cli.topology import SERVICES
from tests.support.graphs import ends, graph, replay, sets, status_of, visits
from tests.support.tool_server import Reply
from tests.support.waiting import eventually

VICTIMS = [*SERVICES, "temporal", "nats", "postgres"]


def test_fifty_steps_survive_the_death_of_each_process_in_turn(
    stack, admin, workflow, calls, called, tool_server
):
    nodes, gates = {}, {}
    for number in range(24):
        nodes[f"call{number}"] = calls(f"/{number}", json="state.sum", idempotent=True, save_as="got")
        nodes[f"add{number}"] = sets(sum=f"state.sum + state.got.ticket * {number}")
    path = f"start {' '.join(nodes)} sign:approved pay end"
    name = workflow(
        graph(
            path,
            **nodes,
            sign={"approval": {"prompt": "OK?"}},
            pay=calls("/pay"),
            end=ends("{{ state.sum }}"),
        )
    )
    for place, victim in enumerate(VICTIMS):
        gates[victim] = f"/{2 * place + 1}", threading.Event()
        tool_server.replies[gates[victim][0]] = Reply(after=gates[victim][1])
    run = admin.run(name, {"sum": 0}, wait=False)
    for victim, (held, gate) in gates.items():
        eventually(lambda held=held: held in called(), 90)
        pid = stack.kill(victim)
        gate.set()
        stack.await_restart(victim, pid)
    assert status_of(admin.wait(run.id)) == "waiting"
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    assert admin.wait(run.id).output == str(7 * sum(range(24)))
    assert [step.name for step in visits(admin, run)] == ["start", *nodes, "sign", "pay", "end"]
    # Only a call in flight at a death is made again, with its key, and never after the next has begun.
    order = [24 if each == "/pay" else int(each[1:]) for each in called()]
    assert (order == sorted(order), Counter(order)[24]) == (True, 1)
    assert len({each.headers["idempotency-key"] for each in tool_server.requests}) == 25
    finished = Counter(event.step for event in admin.events(run.id) if event.type == "step_finished")
    assert (set(finished.values()), replay(admin, run).identical) == ({1}, True)


def test_a_restart_with_one_run_finished_one_waiting_and_one_in_mid_step(
    stack, admin, workflow, calls, called, tool_server
):
    tool_server.replies["/slow"] = Reply(after=(gate := threading.Event()))
    finished = admin.run(workflow(graph(end=ends("Done")), "-a"))
    waiting = admin.run(
        workflow(graph("start sign:approved end", sign={"approval": {"prompt": "OK?"}}), "-b")
    )
    busy = admin.run(
        workflow(graph(first=calls("/first"), slow=calls("/slow", "GET"), last=calls("/last")), "-c"),
        wait=False,
    )
    cut_off = admin.run(workflow(graph(slow=calls("/slow")), "-d"), wait=False)
    eventually(lambda: called().count("/slow") == 2)
    pid = stack.kill("workflow")
    gate.set()
    stack.await_restart("workflow", pid)
    assert [admin.runs.GetRun(GetRunRequest(id=each.id)) for each in (finished, waiting)] == [
        finished,
        waiting,
    ]
    admin.approvals.Approve(ApproveRequest(run_id=waiting.id))
    assert [status_of(admin.wait(each.id)) for each in (waiting, busy, cut_off)] == [
        "succeeded",
        "succeeded",
        "waiting",
    ]
    assert Counter(called()) == {"/first": 1, "/slow": 3, "/last": 1}

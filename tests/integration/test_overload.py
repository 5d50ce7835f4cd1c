"""Past what it can take, Citewell turns work away, and finishes what it has accepted."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed, wait

from citewell.codec import from_json
from citewell.v1.runs_pb2 import RunEvent
from tests.support.graphs import graph, status_of
from tests.support.model_protocols import Thought
from tests.support.model_server import Gate, Says
from tests.support.runs import QUESTION, payloads, shown_text, until
from tests.support.waiting import eventually


def test_searches_are_refused_while_many_are_late(stack, http, handbook, workspace):
    def search(http=http):
        return http.post("/api/v1/search", json={"collections": [handbook], "query": QUESTION})

    def is_refused():
        sent.append(pool.submit(search))
        return next((each.result() for each in sent if each.done()), None)

    with ThreadPoolExecutor(100) as pool:
        with stack.frozen("retrieval"):
            sent = [pool.submit(search) for _ in range(32)]
            refusal = eventually(is_refused)
            assert http.get("/api/v1/agents").status_code == 200
            elsewhere = pool.submit(search, workspace.http(workspace.key))
            assert not wait([elsewhere], 1).done  # it is in hand too
        statuses = [each.result().status_code for each in as_completed(sent)]
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "2")
    assert "calls to Search are in hand" in refusal.json()["error"]["message"]
    assert statuses.count(200) >= 32
    assert elsewhere.result().status_code == 404
    assert (set(statuses), search().status_code) == ({200, 429}, 200)


def test_a_workspace_with_too_many_runs_queued_is_refused_and_no_other_is(
    stack, workspace, admin, agent, calls
):
    workspace.apply("Workflow", name="fetch", **graph(fetch=calls("/stock", "GET")))
    accepted = []

    def refusal():
        reply = http.post("/api/v1/runs", json={"workflow": "fetch"})
        return accepted.append(reply.json()["id"]) if reply.is_success else reply

    with workspace.http(workspace.key) as http:
        with stack.frozen("temporal"):
            assert not any(refusal() for _ in range(100))
            refused = eventually(refusal)
            elsewhere = admin.ask(QUESTION, agent=agent, wait=False)
        assert admin.wait(elsewhere.id).citations
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
        assert {status_of(workspace.admin.wait(each)) for each in accepted} == {"succeeded"}
        eventually(lambda: not refusal())


def test_a_reader_that_has_stalled_holds_up_nobody_and_misses_nothing(stack, admin, agent, model, configure):
    def texts(events):
        return shown_text(events), "".join(each.text for each in payloads(events, "reasoning_delta"))

    # More than its socket and the gateway keep, and last a piece that is too large for NATS.
    thoughts = [*["w" * 200_000] * 55, "w" * 2**20]
    configure(limits={"max_tokens": 10**7})  # the default would stop a reply this long
    paced = (each for thought in thoughts for each in (Thought(thought), 0.05))
    model.script(Says([Thought("So"), gate := Gate(), *paced, 1, "It is so."]))
    run = admin.ask(QUESTION, agent=agent, wait=False)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", stack.port))
        head = f"GET /api/v1/runs/{run.id}/events HTTP/1.0\r\nAuthorization: Bearer {stack.admin_key}\r\n\r\n"
        stalled.sendall(head.encode())
        start = until(events := admin.events(run.id), "reasoning_delta")
        gate.set()
        prompt = [*start, *events]
        lines = (line for line in stalled.makefile("rb") if line.startswith(b"data: "))
        late = [from_json(RunEvent, json.loads(line[6:])) for line in lines]
    assert texts(prompt) == texts(late) == ("It is so.", f"So{''.join(thoughts)}")

"""A run waits for a system that is away. In these tests a question waits for 10 s, and not 30."""

import re
import ssl
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import trustme

from citewell.codec import from_json
from citewell.v1.collections_pb2 import Collection
from citewell.v1.models_pb2 import PROVIDER_OPENAI, PURPOSE_RERANKING, Model
from citewell.v1.runs_pb2 import CancelRunRequest
from citewell.v1.schedules_pb2 import Schedule
from citewell.v1.tools_pb2 import Tool
from tests.support.graphs import ends, fork, graph, replay, status_of
from tests.support.model_server import Gate, ModelServer, Refuses, Says, uses
from tests.support.outages import next_wait, success_of, waits_in
from tests.support.relay import Relay
from tests.support.runs import QUESTION, notices, payloads, story_of, until
from tests.support.tool_server import Reply, ToolServer
from tests.support.waiting import eventually

DONE = Says(["Done."])


@pytest.fixture
def writer(agent):
    return {"model": {"name": agent, "prompt": "Write.", "save_as": "text"}}


@pytest.fixture
def start(admin, workflow):
    """Starts a graph, and gives its events."""
    return lambda drawn: admin.events(admin.run(workflow(drawn), wait=False).id)


@pytest.fixture
def schedule(admin, name):
    def apply(**fields):
        soon = datetime.now(UTC) + timedelta(seconds=2)
        admin.apply(from_json(Schedule, {"name": name, "time": soon.isoformat(), **fields}))
        return eventually(lambda: admin.get("Schedule", name).last_run_id)

    yield apply
    admin.delete("Schedule", name)


@pytest.fixture
def spare(admin, agent, configure):
    with ModelServer() as server:
        admin.apply(
            Model(name=f"{agent}-b", provider=PROVIDER_OPENAI, model="b", base_url=f"{server.url}/v1")
        )
        configure(Model, fallback=f"{agent}-b")
        yield server


@pytest.fixture
def notes(admin, name, remote, folder):
    """A collection whose embedder is remote."""
    admin.apply(Collection(name=f"{name}-notes", embedder=remote()))
    admin.add(f"{name}-notes", folder({"leave.txt": "You get 28 days of paid vacation."}))
    return f"{name}-notes"


def fails_first(server, status, times=1):
    return lambda _: Reply(status=200 if server.requests[times:] else status)


def test_a_workflow_and_a_scheduled_run_outlast_a_model_that_is_away_for_30_s(
    admin, agent, configure, model, name, schedule, start, writer
):
    def reply(call):
        if call.time > model.calls[0].time + 30:
            return DONE
        return Refuses(429 if len(model.calls) % 2 else 503)

    configure(limits={"max_seconds": 20})
    model.script(reply)
    scheduled = admin.events(schedule(agent=agent, question=QUESTION))
    events = list(start(graph(write=writer, end=ends("{{ state.text }}"))))
    run = success_of(events)
    scheduled_events = list(scheduled)

    assert (run.output, success_of(scheduled_events).output) == ("Done.", "Done.")
    assert notices(scheduled_events) == []
    assert not admin.get("Schedule", name).HasField("last_error")
    assert 4 < len(waits_in(events)) < 10
    assert replay(admin, run).identical
    calls = len(model.calls)
    assert (fork(admin, run, node="end").output, len(model.calls)) == ("Done.", calls)


def test_a_wait_does_not_use_up_an_agents_time(admin, agentic, configure, model):
    configure(limits={"max_seconds": 6})
    model.script(Refuses(429, headers={"Retry-After": "7"}), uses("think", thought="So."), DONE)
    events = story_of(admin, agentic)
    assert (success_of(events).output, notices(events)) == ("Done.", [])


def test_a_schedule_says_why_its_last_run_failed(admin, agent, model, name, schedule):
    model.script(Refuses(401, "no such key"))
    run = admin.wait(schedule(agent=agent, question=QUESTION))
    assert "no such key" in run.error
    assert admin.get("Schedule", name).last_error == f"the last run failed with the status {run.error_status}"


def test_a_wait_that_is_too_long_fails_at_once(model, start, writer):
    model.script(Refuses(429, headers={"Retry-After": "3600"}))
    run = list(start(graph(write=writer)))[-1].run_finished
    assert (run.error_status, len(model.calls)) == ("unavailable", 1)
    assert "asks for a wait of 60 minutes" in run.error


def test_a_waiting_run_says_when_it_tries_again_and_can_be_cancelled(admin, model, start, writer):
    model.script(Refuses(503, "overloaded", {"Retry-After": "600"}))
    events = start(graph(write=writer))
    run = next(events).run_started
    wait = next_wait(events)
    assert "overloaded" in wait.error
    assert wait.retry_time.ToSeconds() - time.time() == pytest.approx(600, abs=60)
    admin.runs.CancelRun(CancelRunRequest(id=run.id))
    assert (status_of(list(events)[-1].run_finished), len(model.calls)) == ("cancelled", 1)


def test_a_nodes_timeout_ends_the_wait_in_time_for_its_error_exit(model, start, writer):
    model.script(Refuses(503, "overloaded"))
    write = writer | {"timeout_seconds": 8, "save_error_as": "why"}
    sorry = ends("{{ state.why.message }}")
    run = success_of(start(graph("start write end", "write:error sorry", write=write, sorry=sorry)))
    assert "overloaded); gave up after waiting" in run.output


def test_a_model_that_gives_only_empty_answers_is_not_waited_for(model, start, writer):
    model.script(Says([""]))
    events = list(start(graph(write=writer)))
    assert (status_of(events[-1].run_finished), len(model.calls), waits_in(events)) == ("failed", 4, [])


@pytest.mark.parametrize("refusal", [Refuses(503), Refuses(401)], ids=["away", "broken"])
def test_the_first_model_is_tried_again_when_its_fallback_fails_too(admin, agent, model, spare, refusal):
    model.script(lambda _: DONE if spare.calls else Refuses(503))
    spare.script(refusal)
    events = story_of(admin, agent, unattended={})
    assert (success_of(events).output, notices(events)) == ("Done.", ["model_fallback", "model_recovered"])


def test_a_fallback_is_waited_for_when_the_first_model_is_broken(admin, agent, model, spare):
    model.script(Refuses(401))
    spare.script(Refuses(503), Refuses(503), DONE)
    assert (admin.ask(QUESTION, agent=agent).output, len(model.calls)) == ("Done.", 1)


def test_the_review_of_a_call_waits_for_its_model(admin, agentic, model, ticket, called):
    model.script(uses(ticket(approval="review"), title="A"), Refuses(503), Says(['{"approve": true}']), DONE)
    events = story_of(admin, agentic)
    assert (success_of(events).output, len(waits_in(events)), called()) == ("Done.", 1, ["/tickets"])


@pytest.mark.parametrize(
    ("fields", "status"), [({"method": "GET"}, 429), ({"method": "GET"}, 500), ({"idempotent": True}, 504)]
)
def test_a_repeatable_request_is_waited_for(admin, calls, start, tool_server, fields, status):
    tool_server.replies["/"] = fails_first(tool_server, status, times=2)
    run = success_of(start(graph(call=calls("/", **fields))))
    keys = [request.headers.get("idempotency-key") for request in tool_server.requests]
    assert (len(keys), len(set(keys))) == (3, 1)
    assert replay(admin, run).identical


@pytest.mark.parametrize(
    ("method", "status", "fields"),
    [
        ("GET", 404, {}),
        ("GET", 501, {}),
        ("GET", 503, {"retry": {"attempts": 1}}),
        ("POST", 503, {}),
        ("POST", 504, {}),
    ],
)
def test_a_request_that_must_not_be_repeated_fails_at_once(calls, start, tool_server, method, status, fields):
    tool_server.replies["/"] = Reply(status=status)
    run = list(start(graph(call=calls("/", method) | fields)))[-1].run_finished
    assert (f"HTTP {status}" in run.error, len(tool_server.requests)) == (True, 1)


def test_a_date_in_retry_after_is_honoured(calls, start, tool_server):
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    tool_server.replies["/"] = Reply(status=503, headers={"Retry-After": tomorrow})
    run = list(start(graph(call=calls("/", "GET"))))[-1].run_finished
    assert "asks for a wait of 1,440 minutes" in run.error


def test_a_bad_certificate_fails_at_once(start, tool_server):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with Relay(tool_server.server_port, tls=tls) as relay:
        events = list(start(graph(call={"http": {"url": f"https://{relay.address}/"}})))
    assert ("certificate" in events[-1].run_finished.error, waits_in(events)) == (True, [])


@pytest.mark.parametrize("kind", ["http", "tool"])
def test_a_write_that_was_never_sent_waits_and_is_made_once(admin, name, start, kind):
    with ToolServer() as closed:
        request = {"method": "POST", "url": closed.url}
    admin.apply(from_json(Tool, {"name": name, "approval": "none", "http": request}))
    events = start(graph(pay={"http": request} if kind == "http" else {"tool": {"name": name}}))
    assert "could not be reached" in next_wait(events).error
    with ToolServer(port=closed.server_port) as server:
        success_of(events)
    assert len(server.requests) == 1


def test_a_write_is_not_repeated_when_the_page_that_it_redirects_to_is_away(calls, start, tool_server):
    with ToolServer() as closed:
        tool_server.replies["/"] = Reply(status=303, headers={"Location": closed.url})
    run = list(start(graph(pay=calls("/"))))[-1].run_finished
    assert (status_of(run), len(tool_server.requests)) == ("failed", 1)


def test_a_tool_nodes_retry_replaces_the_wait(admin, name, start, tool_server):
    tool_server.replies["/"] = Reply(status=503)
    admin.apply(from_json(Tool, {"name": name, "approval": "none", "http": {"url": f"{tool_server.url}/"}}))
    look = {"tool": {"name": name}, "retry": {"attempts": 2, "pause_seconds": 0}}
    run = list(start(graph(look=look)))[-1].run_finished
    assert (status_of(run), len(tool_server.requests)) == ("failed", 2)


def test_a_waiting_step_is_cancelled_when_its_sibling_fails(calls, model, start, tool_server, writer):
    model.script(Refuses(503, headers={"Retry-After": "600"}))
    tool_server.replies["/"] = Reply(status=404, after=(gate := Gate()))
    events = start(graph("start write end", "start call end", write=writer, call=calls("/")))
    waiting_step = until(events, "step_failed")[-1].step
    gate.set()
    assert waiting_step in [event.step for event in events if event.type == "step_cancelled"]


def test_a_tool_that_stays_away_is_waited_for_in_full_only_once(admin, agentic, model, tool, tool_server):
    tool_server.replies["/look"] = Reply(status=503)
    look = uses(tool(http={"url": f"{tool_server.url}/look"}))
    model.script(look, look, DONE)
    assert admin.ask("Check.", agent=agentic).output == "Done."
    first, second = (int(re.search(r"after waiting (\d+) s", each)[1]) for each in model.calls[-1].results)
    assert 4 <= second < 10 <= first


def test_fetch_url_waits_for_a_site_that_is_busy(admin, agentic, configure, model, tool_server):
    configure(tools=["fetch_url"])
    page = Reply("Soup.", headers={"Content-Type": "text/plain"})
    tool_server.replies["/menu"] = lambda _: page if tool_server.requests[1:] else Reply(status=503)
    model.script(uses("fetch_url", url=f"{tool_server.url}/menu"), DONE)
    admin.ask(f"Read {tool_server.url}/menu", agent=agentic)
    assert "Soup." in model.calls[-1].results[0]


@pytest.mark.parametrize("mode", ["hybrid", "vector"])
def test_a_search_node_waits_for_its_embedder(embedding_server, notes, start, mode):
    embedding_server.refusal = 503
    events = start(
        graph(find={"search": {"collections": [notes], "query": "vacation", "mode": mode, "save_as": "hits"}})
    )
    assert "HTTP 503" in next_wait(events).error
    embedding_server.refusal = None
    rest = list(events)
    success_of(rest)
    assert (notices(rest), len(payloads(rest, "sources")[0].sources)) == ([], 1)


def test_a_search_by_meaning_fails_at_once_if_its_embedder_refuses_the_key(embedding_server, notes, start):
    embedding_server.refusal = 401
    search = {"collections": [notes], "query": "vacation", "mode": "vector", "save_as": "hits"}
    events = start(graph(find={"search": search}))
    failure = until(events, "step_failed")[-1].step_failed
    assert (failure.will_retry, "HTTP 401" in failure.error) == (False, True)
    assert list(events)[-1].run_finished.error_status == "failed_precondition"


def test_a_search_node_does_not_wait_for_a_model_that_is_out_of_credit(
    admin, folder, name, remote, start, tool_server
):
    tool_server.replies["/rerank"] = Reply('{"error": {"code": "insufficient_quota"}}', 429)
    admin.apply(
        Collection(name=name, reranker=remote("reranker", PURPOSE_RERANKING, base_url=tool_server.url))
    )
    admin.add(name, folder({"leave.txt": "You get 28 days of vacation.", "pay.txt": "Vacation is paid."}))
    events = list(start(graph(find={"search": {"collections": [name], "query": "paid", "save_as": "hits"}})))
    assert (waits_in(events), notices(events)) == ([], ["search_degraded"])


def test_a_search_node_goes_on_without_its_reranker_after_its_wait(
    admin, embedding_server, folder, name, remote, start
):
    admin.apply(Collection(name=name, reranker=remote("reranker", PURPOSE_RERANKING)))
    admin.add(name, folder({"leave.txt": "You get 28 days of vacation.", "pay.txt": "Vacation is paid."}))
    embedding_server.refusal = 503
    find = {"search": {"collections": [name], "query": "vacation", "save_as": "hits"}, "timeout_seconds": 8}
    events = list(start(graph(find=find)))
    success_of(events)
    assert (bool(waits_in(events)), notices(events)) == (True, ["search_degraded"])


@pytest.mark.parametrize("mode", ["classic", "agentic"])
def test_an_agents_search_waits_for_its_embedder_unless_a_person_is_watching(
    admin, agent, configure, embedding_server, model, notes, mode
):
    configure(collections=[notes], mode=mode)
    model.script(lambda call: uses("search", query="vacation") if call.tools and not call.results else DONE)
    embedding_server.refusal = 503
    watched = story_of(admin, agent)
    assert (waits_in(watched), notices(watched)) == ([], ["search_degraded"])

    events = admin.events(admin.ask(QUESTION, agent=agent, unattended={}, wait=False).id)
    next_wait(events)
    embedding_server.refusal = None
    rest = list(events)
    assert (success_of(rest).output, notices(rest)) == ("Done.", [])


def test_the_command_line_says_what_it_waits_for(stack, agent, model):
    model.script(Refuses(503, "overloaded"), DONE)
    said = stack.run("ask", QUESTION, "--agent", agent)
    assert re.search(r"Waiting to try again at \d\d:\d\d:\d\d: .*overloaded", said.stderr)
    assert said.stdout.startswith("Done.")

import json
import re

import httpx2
import pytest
from openapi_spec_validator import validate

from citewell.errors import Unauthenticated
from citewell.routes import VARIABLE, routes
from citewell.v1.runs_pb2 import RUN_STATUS_SUCCEEDED, GetRunRequest
from tests.support.model_server import Gate, Says
from tests.support.runs import QUESTION, until


def test_search_and_runs_have_the_documented_json(http, agent, handbook):
    found = http.post(
        "/api/v1/search", json={"collections": [handbook], "query": QUESTION, "limit": 2, "mode": "hybrid"}
    ).json()
    assert (len(found["hits"]), found["degraded"]) == (2, False)
    assert found["hits"][0].items() >= {"document": "time-off.md", "title": "Time off", "page": None}.items()

    def start():
        body = {"agent": agent, "question": QUESTION, "wait": True}
        return http.post("/api/v1/runs", json=body, headers={"Idempotency-Key": agent}).json()

    run = start()
    assert run.items() >= {"status": "succeeded", "output": "It is 28 days [1].", "error": None}.items()
    assert run["usage"] == {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18, "cost": None}
    assert start() == http.get(f"/api/v1/runs/{run['id']}").json() == run


def test_a_dropped_stream_resumes_with_no_gap_or_repeat(http, agent, model):
    first, second = Gate(), Gate()
    model.script(Says(["One, ", first, "two, ", second, "three."]))
    run = http.post("/api/v1/runs", json={"agent": agent, "question": QUESTION}).json()
    path = f"/api/v1/runs/{run['id']}/events"
    events = []

    def listen_until(event_type):
        with http.sse(path, headers={"Last-Event-ID": events[-1].id} if events else {}) as stream:
            for event in stream:
                events.append(event)
                if event.event == event_type:
                    return

    listen_until("answer_delta")
    first.set()
    listen_until("answer_delta")
    second.set()
    listen_until(None)
    assert [event.json()["answer_delta"]["text"] for event in events if event.event == "answer_delta"] == [
        "One, ",
        "two, ",
        "three.",
    ]
    others = [event.event for event in events if event.event != "answer_delta"]
    assert others == ["run_started", "step_started", "sources", "step_finished", "run_finished"]
    for made_up in ("yesterday", "99.0.0.0"):
        assert http.get(path, headers={"Last-Event-ID": made_up}).status_code == 400


def test_a_stream_ends_when_its_key_does(admin, account, agent, model):
    member = account()
    model.script(Says(["One, ", gate := Gate()]))
    events = member.client.events(member.client.ask(QUESTION, agent=agent, wait=False).id)
    until(events, "answer_delta")
    admin.delete("service_account", member.name)
    with pytest.raises(Unauthenticated):
        next(events)
    gate.set()


def test_a_run_goes_on_when_its_client_leaves(admin, agent, model):
    model.script(Says(["One, ", gate := Gate(), "two."]))
    run = admin.ask(QUESTION, agent=agent, wait=False)
    events = admin.events(run.id)
    until(events, "answer_delta")
    events.close()
    gate.set()
    until(admin.events(run.id), "run_finished")
    assert admin.runs.GetRun(GetRunRequest(id=run.id)).status == RUN_STATUS_SUCCEEDED


def test_a_patch_changes_the_fields_that_it_names(http, name):
    http.post("/api/v1/collections", json={"name": name, "description": "Kept", "readers": ["everyone"]})
    patched = http.patch(f"/api/v1/collections/{name}", json={"readers": []}).json()
    assert (patched["description"], patched["readers"]) == ("Kept", [])


@pytest.mark.parametrize(
    ("verb", "path", "body", "code", "message"),
    [
        ("POST", "/api/v1/search", b'{"query": ', 400, "not valid JSON"),
        ("POST", "/api/v1/search", b"[1]", 400, "must be a JSON object"),
        ("POST", "/api/v1/search", b"[" * 100_000, 400, "nested too deeply"),
        ("POST", "/api/v1/search", b" " * (2**24 + 1), 413, "limit of 16 MB"),
        ("POST", "/api/v1/search", b'{"querry": "a"}', 400, "unknown field 'querry'"),
        ("POST", "/api/v1/search", b'{"collections": ["a"]}', 400, "query is required"),
        ("POST", "/api/v1/runs", b'{"question": "a"}', 400, "one of agent, collections"),
        (
            "POST",
            "/api/v1/runs",
            b'{"question": "a", "agent": "nobody"}',
            404,
            "agent 'nobody' was not found",
        ),
        ("PATCH", "/api/v1/agents/a", b'{"name": "b"}', 400, "differs from the one in the URL"),
        ("PATCH", "/api/v1/collections/handbook", b'{"readers": "a"}', 400, "readers must be a list"),
        ("GET", "/api/v1/agents?pagesize=1", None, 400, "unknown query parameter 'pagesize'"),
        ("GET", "/api/v1/agents?page_size=many", None, 400, "page_size must be a whole number"),
        ("GET", "/api/v1/runs/7/events", None, 404, "run '7' was not found"),
        ("GET", "/api/v1/search", None, 405, "doesn't take GET"),
        ("GET", "/api/v2", None, 404, "no route /api/v2"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_request_gets_its_status_and_cause(http, verb, path, body, code, message):
    reply = http.request(verb, path, content=body)
    assert reply.status_code == reply.json()["error"]["code"] == code
    assert message in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer cw_wrong"}, {"Authorization": "Basic YTpi"}]
)
def test_every_route_needs_a_key(stack, headers):
    calls = [(route.verb, VARIABLE.sub("x", route.template)) for route in routes().values()]
    with httpx2.Client(base_url=stack.url, headers=headers, trust_env=False) as client:
        for verb, path in [
            *calls,
            ("POST", "/v1/chat/completions"),
            ("GET", "/v1/models"),
            ("GET", "/v1/models/x"),
        ]:
            reply = client.request(verb, path)
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), path


def test_probes_and_the_description_are_open(http):
    del http.headers["Authorization"]
    assert [http.get(path).status_code for path in ("/", "/healthz", "/readyz", "/openapi.json")] == [200] * 4


def test_the_description_is_valid_and_has_every_rpc_with_its_comment(http):
    document = http.get("/openapi.json").json()
    validate(document)
    assert set(re.findall(r'"operationId": "(\w+)"', json.dumps(document))) >= {
        route.method.name for route in routes().values()
    }
    assert document["paths"]["/api/v1/runs"]["post"]["description"].startswith("Starts a run. In a")
    assert document["components"]["schemas"]["Model"]["properties"]["api_key"]["writeOnly"]

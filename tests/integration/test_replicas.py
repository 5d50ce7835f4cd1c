"""Two replicas of each service, with TLS between them and a Prometheus and an OTLP collector that watch."""

import json
import re
import secrets
import ssl
import threading
from contextlib import suppress

import httpx2
import pytest
import yaml

from citewell import Client
from citewell.errors import NotFound
from citewell.v1.agents_pb2 import Agent
from citewell.v1.collections_pb2 import Collection
from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell_cli.local.conda import conda_prefix
from citewell_cli.topology import SERVICES
from tests.load.traffic import Traffic
from tests.support.control_plane import CHART
from tests.support.graphs import graph, status_of
from tests.support.ingesting import finished, upload_notes
from tests.support.model_server import ModelServer, Says
from tests.support.replicas import REPLICAS, Replicas
from tests.support.runs import QUESTION
from tests.support.tool_server import Reply
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def replicas(stack, tmp_path_factory):
    with Replicas(stack, tmp_path_factory.mktemp("replicas")) as replicas:
        replicas.start_all()
        yield replicas


@pytest.fixture(scope="module")
def admin(replicas):
    with Client(replicas.url, replicas.admin_key) as client:
        yield client


@pytest.fixture(scope="module")
def agent(admin, pytestconfig):
    with ModelServer() as model:
        model.script(Says(["It is ", 0.3, "28 days ", 0.3, "[1]."]))
        admin.apply(
            Collection(name="handbook"),
            Model(name="main", provider=PROVIDER_OPENAI, model="scripted", base_url=f"{model.url}/v1"),
            Agent(name="desk", model="main", collections=["handbook"]),
        )
        admin.add("handbook", pytestconfig.rootpath / "examples/handbook")
        yield "desk"


@pytest.fixture(scope="module")
def prometheus(replicas):
    """Gives the data of a reply from its API."""
    targets = [
        {
            "targets": [f"127.0.0.1:{replicas.port('metrics', name, number)}"],
            "labels": {"component": name, "namespace": "acme"},
        }
        for name, number in REPLICAS
    ]
    config = {
        "global": {"scrape_interval": "3s", "evaluation_interval": "3s"},
        "rule_files": [str(CHART / "files/alerts.yaml")],
        "scrape_configs": [{"job_name": "citewell", "static_configs": targets}],
    }
    (path := replicas.folder / "prometheus.json").write_text(json.dumps(config))
    address = f"127.0.0.1:{replicas.port('api', 'prometheus', 1)}"
    options = f"--config.file={path}", f"--storage.tsdb.path={path}.data", f"--web.listen-address={address}"
    replicas.start("prometheus", [conda_prefix(["prometheus=2.34"]) / "bin/prometheus", *options])

    def ask(route, **query):
        with suppress(httpx2.TransportError):
            reply = http.get(route, params=query)
            return reply.status_code != 503 and reply.raise_for_status().json()["data"]

    with httpx2.Client(base_url=f"http://{address}/api/v1/", trust_env=False) as http:
        eventually(lambda: ask("rules"))
        yield ask


def test_calls_spread_over_the_replicas(admin, agent, prometheus, workflow):
    name = workflow(graph(code={"code": {"python": "1"}}))
    for _ in range(3):
        assert admin.ask(QUESTION, agent=agent).citations
        assert status_of(admin.run(name)) == "succeeded"
    busy = "sum by (component, instance) (rpc_server_call_duration_seconds_count) > 1"
    expected = sorted(2 * [name for name in SERVICES if name != "gateway"])
    eventually(
        lambda: (
            sorted(each["metric"]["component"] for each in prometheus("query", query=busy)["result"])
            == expected
        )
    )


def test_nothing_fails_in_a_rolling_update(replicas, agent, prometheus):
    def rounds():
        return min(len(traffic.seconds[task]) for task in ("add", "search", "ask", "run"))

    with Traffic(replicas.url, replicas.admin_key, users=2, seconds=600, agent=agent) as traffic:
        # Starting processes starve the others, so one update may be over before much has been done.
        for _ in range(4):
            if rounds() <= 2:
                replicas.roll()
    assert traffic.failures == []
    assert rounds() > 2


def test_a_write_in_hand_ends_before_its_replica_does(replicas, admin, workflow, calls, called, tool_server):
    tool_server.replies["/pay"] = Reply(after=(gate := threading.Event()))
    run = admin.run(workflow(graph(pay=calls("/pay"))), wait=False)
    eventually(called)
    for number in (1, 2):
        replicas.terminate("workflow", number)
    eventually(
        lambda: [replicas.readiness("workflow", number) for number in (1, 2)] in ([503, None], [None, 503])
    )
    gate.set()
    for number in (1, 2):
        replicas.start_again("workflow", number)
    assert (status_of(admin.wait(run.id)), called()) == ("succeeded", ["/pay"])


def test_a_renewed_certificate_is_served_with_no_restart(replicas):
    address = "127.0.0.1", replicas.port("grpc", "agent", 1)
    before = ssl.get_server_certificate(address)
    replicas.renew_certificate()
    assert before != ssl.get_server_certificate(address) == (replicas.folder / "tls.crt").read_text()


def test_one_trace_spans_the_gateway_temporal_the_agent_and_retrieval(replicas, admin, agent, model, name):
    admin.apply(
        Model(name=name, provider=PROVIDER_OPENAI, model="scripted", base_url=f"{model.url}/v1"),
        Agent(name=name, model=name, collections=["handbook"]),
    )
    trace = secrets.token_hex(16)
    headers = {
        "authorization": f"Bearer {replicas.admin_key}",
        "traceparent": f"00-{trace}-{secrets.token_hex(8)}-01",
    }
    with httpx2.Client(base_url=replicas.url, headers=headers, timeout=60, trust_env=False) as http:
        http.post("/api/v1/runs", json={"agent": name, "question": QUESTION, "wait": True}).raise_for_status()
    expected = {
        ("citewell-gateway", "POST /api/v1/runs"),
        ("citewell-workflow", "RunWorkflow:ExecuteRun"),
        ("citewell-workflow", "RunActivity:attempt_step"),
        ("citewell-agent", "citewell_common.internal.v1.StepService/TakeStep"),
        ("citewell-retrieval", "citewell_common.internal.v1.RetrievalService/FindExcerpts"),
    }
    eventually(lambda: expected <= replicas.collector.traces[trace])


def test_metrics_are_exported(replicas, admin, agent):
    admin.ask(QUESTION, agent=agent)
    expected = {
        ("citewell-agent", "rpc.server.call.duration"),
        ("citewell-gateway", "http.server.request.duration"),
    }
    eventually(lambda: expected <= replicas.collector.metrics)


def test_each_panel_has_data_and_each_alert_has_its_metrics(admin, agent, prometheus):
    def has_data(expression):
        admin.ask(QUESTION, agent=agent)
        with pytest.raises(NotFound):
            admin.search("missing", QUESTION)
        return prometheus("query", query=expression)["result"]

    for panel in json.loads((CHART / "files/dashboard.json").read_text())["panels"]:
        expression = (
            panel["targets"][0]["expr"].replace("$namespace", "acme").replace("$__rate_interval", "5m")
        )
        eventually(
            lambda expression=expression: (
                prometheus("query", query=expression)["result"] or has_data(expression)
            )
        )
    [rules] = (
        group["rules"] for group in yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    )
    for selector in {each for rule in rules for each in re.findall(r"\w+\{job[^}]*\}", rule["expr"])}:
        of_any_status = re.sub(r",\s*\w+_status_code=[^}]*", "", selector)
        assert prometheus("query", query=f"count_over_time({of_any_status}[10m])")["result"], selector
    [group] = prometheus("rules")["groups"]
    assert [rule["health"] for rule in group["rules"]] == ["ok"] * len(rules)


def test_one_collection_is_ingested_by_both_replicas(admin, name, folder, remote, embedding_server):
    admin.apply(Collection(name=name, embedder=remote()))
    admin.add(name, folder({"first.txt": "The embedder is in use."}))
    embedding_server.hold()
    upload_notes(admin, name, 400)
    eventually(lambda: embedding_server.held == 8)  # each replica has four slots
    embedding_server.release()
    assert [each.error for each in finished(admin, name)] == [""] * 401
    hits = admin.search(name, "walrus", mode="keyword", limit=200).hits
    assert len({hit.document for hit in hits}) == 200

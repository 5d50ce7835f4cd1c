import json
import secrets

from citewell_cli.topology import SERVICES
from tests.support.model_server import Refuses, Says
from tests.support.runs import QUESTION
from tests.support.waiting import eventually


def test_one_trace_spans_the_gateway_temporal_the_agent_and_retrieval(http, collector, agent, model):
    model.script(Refuses(500), Says(["It is 28 days [1]."]))  # a first attempt doesn't go through Temporal
    trace = secrets.token_hex(16)
    headers = {"traceparent": f"00-{trace}-{secrets.token_hex(8)}-01"}
    http.post("/api/v1/runs", json={"agent": agent, "question": QUESTION, "wait": True}, headers=headers)
    expected = {
        ("citewell-gateway", "POST /api/v1/runs"),
        ("citewell-workflow", "RunWorkflow:DriveRun"),
        ("citewell-workflow", "RunActivity:attempt_step"),
        ("citewell-agent", "citewell_common.internal.v1.StepService/TakeStep"),
        ("citewell-retrieval", "citewell_common.internal.v1.RetrievalService/SearchReadable"),
    }
    eventually(lambda: expected <= collector.traces[trace])


def test_metrics_are_exported(admin, collector, agent):
    admin.ask(QUESTION, agent=agent)
    expected = {
        ("citewell-agent", "rpc.server.call.duration"),
        ("citewell-gateway", "http.server.request.duration"),
    }
    eventually(lambda: expected <= collector.metrics)


def test_services_log_json_with_no_key_and_no_question(stack, admin, agent):
    admin.ask(QUESTION, agent=agent)
    for service in SERVICES:
        log = stack.run("logs", service, "--lines", 10_000).stdout
        assert {json.loads(line)["service"] for line in log.splitlines()} == {service}
        assert stack.admin_key not in log
        assert QUESTION not in log

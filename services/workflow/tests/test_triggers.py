"""Schedules and webhooks."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import httpx2
import pytest
from standardwebhooks import Webhook as Signer

from citewell.codec import from_json
from citewell.errors import InvalidArgument, NotFound, PermissionDenied
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.channels_pb2 import Channel
from citewell.v1.runs_pb2 import ListRunsRequest
from citewell.v1.schedules_pb2 import Schedule
from citewell.v1.webhooks_pb2 import Webhook
from tests.support.graphs import ends, graph
from tests.support.model_server import Says, uses
from tests.support.publishing import publish
from tests.support.waiting import eventually
from tests.support.workflow_fixtures import SECRET


@pytest.fixture
def greeting(workflow):
    return workflow(graph(end=ends("Hello, {{ state.who }}")), readers=["everyone"])


@pytest.fixture
def schedule(admin, name):
    yield lambda client=admin, **fields: client.apply(from_json(Schedule, {"name": name, **fields}))[0]
    with suppress(NotFound):
        admin.delete("Schedule", name)


def post(webhook, body, key="one", secret=SECRET, age=timedelta()):
    content, time = json.dumps(body), datetime.now(UTC) - age
    signature = Signer(secret.encode()).sign(key, time, content)
    headers = {
        "Webhook-Id": key,
        "Webhook-Timestamp": str(int(time.timestamp())),
        "Webhook-Signature": signature,
    }
    return httpx2.post(webhook.url, content=content, headers=headers, trust_env=False)


def test_a_schedule_runs_as_its_principal_and_tells_of_the_result(
    admin, account, greeting, schedule, channel, name
):
    robot = account()
    schedule(
        workflow=greeting,
        inputs={"who": "all"},
        cron="@every 1s",
        run_as=robot.subject,
        notify=[channel.name],
    )
    told = eventually(lambda: channel.told("run.finished")[1:])[0]
    assert (
        told.items()
        >= {"output": "Hello, all", "owner": robot.subject, "trigger": f"schedule:{name}"}.items()
    )
    admin.delete("Workflow", greeting)
    assert "was not found" in eventually(lambda: channel.told("run.refused"))[0]["error"]
    assert "was not found" in admin.get("Schedule", name).last_error


def test_cron_goes_by_its_time_zone(greeting, schedule):
    saved = schedule(workflow=greeting, cron="30 9 * * MON", time_zone="asia/tokyo")
    local = saved.next_time.ToDatetime(UTC).astimezone(ZoneInfo("Asia/Tokyo"))
    assert (saved.time_zone, f"{local:%a %R}") == ("Asia/Tokyo", "Mon 09:30")
    assert not schedule(workflow=greeting, cron="30 9 * * MON", paused=True).HasField("next_time")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cron": "61 * * * *"}, "cron is not valid"),
        ({"cron": "@daily", "time_zone": "Mars"}, "no time zone 'Mars'"),
        ({"time": "2020-01-01T00:00:00Z"}, "in the past"),
        ({"cron": "@daily", "run_as": "everyone"}, "run_as must be"),
    ],
)
def test_a_bad_schedule_is_refused_and_not_stored(admin, greeting, schedule, name, fields, cause):
    with pytest.raises(InvalidArgument, match=cause):
        schedule(workflow=greeting, **fields)
    assert name not in [each.name for each in admin.get_all("Schedule")]


def test_a_schedule_is_private_and_only_an_admin_names_another_principal(account, greeting, schedule):
    member, other = account(), account()
    with pytest.raises(PermissionDenied):
        schedule(member.client, workflow=greeting, cron="@daily", run_as=other.subject)
    assert schedule(member.client, workflow=greeting, cron="@daily").run_as == member.subject
    assert other.client.get_all("Schedule") == []


def test_an_agent_schedules_itself_once_the_person_agrees(account, agentic, configure, model):
    configure(tools=["schedule"])
    model.script(uses("schedule", question="Any news?", in_minutes=0.05), Says(["Will do."]))
    person = account().client
    run = person.ask("Check again soon.", agent=agentic)
    assert person.get_all("Schedule") == []
    person.approvals.Approve(ApproveRequest(run_id=run.id))
    [later] = eventually(
        lambda: [each for each in person.runs.ListRuns(ListRunsRequest()).runs if each.trigger]
    )
    assert (later.question, person.wait(later.id).output) == ("Any news?", "Will do.")
    assert "schedule" not in model.calls[-1].tools


def test_a_webhook_needs_its_signature_and_runs_once_for_each_id(admin, greeting, name):
    [webhook] = admin.apply(
        Webhook(name=name, workflow=greeting, inputs="{'who': state.user.name}", secret=SECRET)
    )
    body = {"user": {"name": "all"}}
    first, again, other = (post(webhook, body, key) for key in ("one", "one", "two"))
    assert (first.status_code, first.json() == again.json() != other.json()) == (202, True)
    assert admin.wait(first.json()["run_id"]).output == "Hello, all"
    refused = (
        post(webhook, body, "a", secret="another"),
        post(webhook, body, "b", age=timedelta(hours=1)),
        httpx2.post(webhook.url, trust_env=False),
    )
    assert [each.status_code for each in refused] == [401] * 3
    assert "there is no" in post(webhook, {}, "c").json()["error"]["message"]
    assert len(admin.runs.ListRuns(ListRunsRequest(workflow=greeting)).runs) == 2
    assert not admin.get("Webhook", name).HasField("secret")


def test_a_trigger_runs_the_published_version_and_no_later_draft(admin, workflow, greeting, name):
    publish(admin, greeting)
    workflow(graph(end=ends("Changed")))
    [webhook] = admin.apply(Webhook(name=name, workflow=greeting, inputs="{'who': 'all'}", secret=SECRET))
    run = admin.wait(post(webhook, {}).json()["run_id"])
    assert (run.output, run.workflow_version) == ("Hello, all", 1)


def test_a_webhook_asks_an_agent_and_mails_the_answer(admin, agent, mailbox):
    admin.apply(Channel(name=agent, emails=[address := f"{agent}@example.com"]))
    [webhook] = admin.apply(
        Webhook(name=agent, agent=agent, question="Leave for {{ state.who }}?", secret=SECRET, notify=[agent])
    )
    assert admin.wait(post(webhook, {"who": "me"}).json()["run_id"]).question == "Leave for me?"
    [mail] = eventually(lambda: mailbox.to(address))
    assert (mail["Subject"], mail.get_content().startswith("It is 28 days")) == (
        f"webhook:{agent} succeeded",
        True,
    )


def test_a_notification_repeats_nothing_of_the_sources(admin, agent, configure, model, channel, folder):
    admin.add(agent, folder({"desks.md": "The north office has 120 desks. The south office has 45 desks."}))
    configure(collections=[agent], judge_model=agent)
    opinion = [{"sentence": 1, "supported": False, "reason": "The north office alone has 120."}]
    model.script(
        Says(["The north and south offices have 165 desks in total [1]."]), Says([json.dumps(opinion)])
    )
    [webhook] = admin.apply(
        Webhook(name=agent, agent=agent, question="How many desks?", secret=SECRET, notify=[channel.name])
    )
    post(webhook, {}).raise_for_status()
    [told] = eventually(lambda: channel.told("run.finished"))
    kept = admin.wait(told["id"]).evidence
    assert (len(kept.calculations), kept.judgement.findings[0].message) == (1, opinion[0]["reason"])
    assert (told["citations"], told["evidence"]["calculations"]) == ([], [])
    assert "alone" not in str(told)

"""A secret that the portal generates goes into the official Standard Webhooks library as it is."""

from datetime import UTC, datetime

import httpx2
from standardwebhooks import Webhook

from tests.support.graphs import ends, graph
from tests.support.waiting import eventually


def generate_and_create(portal):
    portal.button("Generate").click()
    secret = portal.field("Secret").input_value()
    assert secret.startswith("whsec_")
    portal.button("Create").click()
    return secret


def test_the_library_signs_for_a_webhook_and_verifies_for_a_channel(portal, workspace, tool_server):
    workspace.apply("Workflow", name="greet", **graph(end=ends("Hello")))
    portal.page.goto("/automation/channels?new=yes")
    portal.field("Name").fill("chat")
    portal.field("Type").select_option("url")
    portal.field("URL").fill(f"{tool_server.url}/news")
    receiver = Webhook(generate_and_create(portal))
    eventually(lambda: workspace.admin.get_all("Channel"))

    portal.page.goto("/automation/webhooks?new=yes")
    portal.field("Name").fill("till")
    portal.field("Workflow").select_option("greet")
    sender = Webhook(generate_and_create(portal))
    portal.shows("/hooks/")
    webhook = workspace.admin.get("Webhook", "till")
    webhook.notify.append("chat")
    workspace.admin.apply(webhook)

    now = datetime.now(UTC)
    headers = {
        "webhook-id": "one",
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": sender.sign("one", now, "{}"),
    }
    assert httpx2.post(webhook.url, content="{}", headers=headers, trust_env=False).status_code == 202
    [notification] = eventually(lambda: tool_server.requests)
    assert receiver.verify(notification.body, notification.headers)["data"]["output"] == "Hello"


def test_a_prefix_with_no_key_after_it_is_refused(workspace):
    channel = {"name": "chat", "url": "https://example.com", "secret": "whsec_" + "!" * 16}
    reply = workspace.http(workspace.key).post("/api/v1/channels", json=channel)
    assert (reply.status_code, "must go on in base64" in reply.text) == (400, True)

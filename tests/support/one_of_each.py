"""A valid manifest for each kind of resource. Each refers to the others by the name `thing`."""

from contextlib import contextmanager

from tests.support import databases
from tests.support.graphs import graph

SECRET = "confidential"  # is in all that the workspace holds
FLOW = graph(
    "start write ask:approved end",
    write={"code": {"python": f"open('{SECRET}', 'w').close()"}},
    ask={"approval": {"prompt": SECRET}},
)
TRIGGER = {"workflow": "thing", "description": SECRET}
MANIFESTS = {
    "Group": {"description": SECRET},
    "User": {"display_name": SECRET},
    "ServiceAccount": {"description": SECRET},
    "IdentityProvider": {"issuer": "https://login.example.com", "client_id": SECRET},
    "Quota": {"subject": "user:thing", "monthly_tokens": 10**9},
    "Model": {"provider": "openai", "model": SECRET},
    "Collection": {"description": SECRET},
    "Connector": {
        "description": SECRET,
        "collection": "thing",
        "website": {"url": "http://127.0.0.1:9/"},
        "paused": True,
    },
    "Tool": {"description": SECRET, "http": {"url": "https://example.com/"}},
    "Agent": {"description": SECRET, "model": "thing", "tools": ["remember"]},
    "Channel": {"description": SECRET, "url": "https://example.com/", "secret": "a secret of some length"},
    "Metric": {"description": SECRET, "query": {"sql": "SELECT 1"}},
    "Workflow": FLOW,
    "TestSet": {**TRIGGER, "cases": [{"expected_text": [SECRET]}]},
    "Schedule": {**TRIGGER, "cron": "0 0 1 1 *"},
    "Webhook": {**TRIGGER, "secret": "a secret of some length"},
}


@contextmanager
def manifests_of_each_kind(folder):
    """A data source needs a running database, which is kept in the folder."""
    with databases.postgres(folder) as server:
        data_source = {"description": SECRET, "url": server.url, "password": server.password}
        yield MANIFESTS | {"DataSource": data_source}

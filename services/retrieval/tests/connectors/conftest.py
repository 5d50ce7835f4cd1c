import pytest

from tests.support.sources.syncing import Synced
from tests.support.sources.vendors import Confluence, Graph, Page
from tests.support.sources.website import Site, page


@pytest.fixture
def synced(admin, name):
    return Synced(admin, name)


@pytest.fixture
def site():
    with Site() as site:
        site.pages = {
            "/docs/": page("Start", "a", "b"),
            "/docs/a": page("Apples", "deep"),
            "/docs/b": page("Bananas"),
        }
        site.pages["/docs/deep"] = page("Dates")
        site.source = {"website": {"url": f"{site.url}/docs/"}}
        yield site


@pytest.fixture
def who_reads(workspace, synced):
    """Gives, for each document, the users who find it."""
    for group in ("staff", "finance"):
        workspace.apply("Group", name=group)
    groups = {"clerk": ["staff", "finance"], "engineer": ["staff"], "guest": []}
    users = {name: workspace.user(f"{name}@example.com", groups=groups[name]) for name in groups}

    def readers():
        found = {name: synced.found("words", client) for name, client in users.items()}
        assert found == {name: synced.paths(client) for name, client in users.items()}
        return {path: " ".join(name for name in users if path in found[name]) for path in synced.paths()}

    return readers


@pytest.fixture
def confluence():
    with Confluence() as site:
        site.users = {name: f"{name}@example.com" for name in ("clerk", "engineer", "guest")} | {"shy": ""}
        site.groups = {
            "staff": ["clerk", "engineer", "shy"],
            "finance": ["clerk"],
            "board": ["engineer", "guest"],
        }
        site.space_readers = ["staff"]
        site.pages = {
            "1": Page("Home"),
            "2": Page("Pay", parent="1", readers=["finance"], attachments={"pay.txt": "More words."}),
        }
        site.source = {
            "url": f"{site.url}/wiki/home",
            "spaces": ["HR"],
            "email": site.email,
            "api_token": site.token,
        }
        yield site


@pytest.fixture
def graph():
    with Graph() as graph:
        graph.source = {
            "tenant_id": "tenant",
            "client_id": "client",
            "client_secret": graph.secret,
            **dict.fromkeys(("graph_url", "login_url"), graph.url),
            "sites": ["https://example.sharepoint.com/sites/finance/"],
            "onedrives": ["clerk@example.com"],
            "unrestricted": ["*"],
        }
        yield graph

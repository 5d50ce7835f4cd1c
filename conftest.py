"""One real Citewell serves the whole run. Tests keep apart by giving their resources names of their own."""

import gc
import json
import secrets
import sys
from dataclasses import dataclass

import httpx2
import pytest
from hypothesis import settings

from citewell import Client
from citewell.codec import enum_value
from citewell.v1.agents_pb2 import Agent
from citewell.v1.collections_pb2 import Collection
from citewell.v1.groups_pb2 import Group
from citewell.v1.keys_pb2 import CreateKeyRequest
from citewell.v1.models_pb2 import PROVIDER_OPENAI, PURPOSE_EMBEDDING, Model
from citewell.v1.roles_pb2 import Role
from citewell.v1.service_accounts_pb2 import ServiceAccount
from tests.support import mcp_server
from tests.support.embedding_server import EmbeddingServer
from tests.support.mailbox import Mailbox
from tests.support.model_server import ModelServer
from tests.support.stack import Stack

pytest.register_assert_rewrite(
    "tests.support.chaos",
    "tests.support.interruptions",
    "tests.support.outages",
    "tests.support.sandbox_contract",
)
pytest_plugins = [
    "tests.support.agent_fixtures",
    "tests.support.browser_fixtures",
    "tests.support.identity_fixtures",
    "tests.support.picture_fixtures",
    "tests.support.workflow_fixtures",
]

OTHER_WORKSPACE_KEY = secrets.token_hex(24)
MCP_COMMANDS = {"office": {"command": [sys.executable, mcp_server.__file__], "secret_variable": "OFFICE_KEY"}}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # spares each full collection a walk through every imported module


@pytest.fixture(scope="session")
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture(scope="session")
def stack(tmp_path_factory, mailbox):
    with Stack(
        tmp_path_factory.mktemp("home"),
        CITEWELL_BOOTSTRAP_KEYS=f'{{"other": "{OTHER_WORKSPACE_KEY}"}}',
        CITEWELL_EGRESS_ALLOW="127.0.0.1",
        CITEWELL_MCP_COMMANDS=json.dumps(MCP_COMMANDS),
        CITEWELL_QUEUED_RUNS="100",
        CITEWELL_SMTP_URL=mailbox.url,
        CITEWELL_WATCHED_OUTAGE_SECONDS="10",
    ) as stack:
        yield stack


@pytest.fixture
def second(tmp_path):
    """Another Citewell, whose home is empty and which has not been started."""
    stack = Stack(tmp_path / "a home")
    yield stack
    stack.run("down")


@pytest.fixture(scope="session")
def admin(stack):
    with stack.client() as client:
        yield client


@pytest.fixture(scope="session")
def outsider(stack):
    """The administrator of another workspace."""
    with stack.client(OTHER_WORKSPACE_KEY) as client:
        yield client


@pytest.fixture
def http(stack):
    headers = {"Authorization": f"Bearer {stack.admin_key}"}
    with httpx2.Client(base_url=stack.url, headers=headers, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def name():
    return f"t{secrets.token_hex(5)}"


@dataclass
class Account:
    name: str
    key: str
    client: Client

    @property
    def subject(self):
        return f"service_account:{self.name}"


@pytest.fixture
def account(stack, admin):
    def create(role="member", groups=()):
        name = f"{role}-{secrets.token_hex(4)}"
        admin.apply(ServiceAccount(name=name, role=enum_value(Role, role), groups=groups))
        key = admin.keys.CreateKey(CreateKeyRequest(service_account=name)).key
        return Account(name, key, stack.client(key))

    return create


@pytest.fixture
def group(admin, name):
    admin.apply(Group(name=name))
    return name


@pytest.fixture(scope="session")
def handbook(admin, pytestconfig):
    admin.apply(Collection(name="handbook", readers=["everyone"]))
    admin.add("handbook", pytestconfig.rootpath / "examples/handbook")
    return "handbook"


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def agent(admin, name, model, handbook):
    """The name of an agent, and of its Model, that answers from the handbook with the scripted model."""
    admin.apply(
        Model(name=name, provider=PROVIDER_OPENAI, model="scripted", base_url=f"{model.url}/v1"),
        Agent(name=name, model=name, collections=[handbook], instructions="Be brief.", readers=["everyone"]),
    )
    return name


@pytest.fixture
def folder(tmp_path):
    """Writes files, given by path, and gives the folder that holds them."""

    def write(files):
        root = tmp_path / secrets.token_hex(4)
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return root

    return write


@pytest.fixture
def embedding_server():
    with EmbeddingServer() as server:
        yield server


@pytest.fixture
def remote(admin, name, embedding_server):
    """Applies a Model of the fake embedding server, and gives its name."""

    def apply(suffix="embedder", purpose=PURPOSE_EMBEDDING, dimensions=64, **fields):
        fields = {"model": str(dimensions), "base_url": f"{embedding_server.url}/v1", **fields}
        return admin.apply(
            Model(name=f"{name}-{suffix}", provider=PROVIDER_OPENAI, purpose=purpose, **fields)
        )[0].name

    return apply

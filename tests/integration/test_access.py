"""Every RPC and hand-written route, as nobody, with too weak a role, and from another workspace.

A new RPC is covered at once. If its request names things in a new way, `World.request_for` must learn how.
"""

import importlib
import json
import pkgutil
from base64 import b64encode
from dataclasses import dataclass
from types import SimpleNamespace
from uuid import uuid4

import grpc
import pytest
from joserfc.jwk import OKPKey

from citewell.fields import option
from citewell.kinds import KINDS
from citewell.routes import VARIABLE, routes, rpc_path
from citewell.v1 import options_pb2
from citewell.v1.erasures_pb2 import CreateErasureRequest
from citewell.v1.keys_pb2 import CreateKeyRequest, GetCallerRequest
from citewell.v1.memories_pb2 import ListMemoriesRequest
from citewell.v1.passages_pb2 import ListPassagesRequest
from citewell.v1.roles_pb2 import PERMISSION_SIGNED_IN, ROLE_ADMIN
from citewell.v1.versions_pb2 import PublishVersionRequest
from citewell_cli.topology import SERVICES
from citewell_common.auth.caller import Caller, bearer
from citewell_common.auth.tokens import sign
from citewell_common.internal import v1 as internal
from citewell_common.internal.v1.identity_pb2 import carries_proof
from citewell_gateway.web.app import hand_written_routes
from citewell_gateway.web.portal import SECTIONS
from tests.support.documents import pdf
from tests.support.identity_fixtures import Workspace
from tests.support.model_server import ModelServer, Says, uses
from tests.support.one_of_each import SECRET, manifests_of_each_kind
from tests.support.publishing import evaluate

SAME_IN_ANY_WORKSPACE = {
    "path": "file.txt",
    "paths": ["file.txt"],
    "number": 1,
    "query": "words",
    "answer": "yes",
    "files": [{"path": "new.txt", "content": "d29yZHM="}],
    "url": "ftp://example.com/never-fetched",
    "workspace": {},
    "feedback": {"rating": "good"},
}
# These are open, or go by a signature or secret of their own, which other tests cover.
OPEN_ROUTES = (
    "/healthz",
    "/readyz",
    "/login",
    "/logout",
    "/hooks/",
    "/oauth/",
    "/assets/",
    "/widget.js",
    *(f"/{section}" for section in SECTIONS),
)


@dataclass
class World:
    """The names and ids by which requests refer to things."""

    name: str
    ids: dict
    manifests: dict

    def request_for(self, method):
        service = method.containing_service.name.removesuffix("Service")
        named = dict.fromkeys(("name", "collection", "user"), self.name) | {"collections": [self.name]}
        ids = {
            "run_id": self.ids["Run"],
            "conversation_id": self.ids["Conversation"],
            "sha256": self.ids["Artifact"],
            "source_hash": self.ids["Source"],
        }
        whole = {kind.singular: {"name": self.name, **self.manifests[kind.name]} for kind in KINDS}
        if "id" in (fields := method.input_type.fields_by_name):
            ids["id"] = self.ids[service]
        special = {
            "CheckModel": {
                "model": {"name": self.name, "provider": "onnx", "purpose": "embedding", "model": "/none"}
            },
            "DiscoverModels": {"model": {"name": self.name, "provider": "onnx", "purpose": "embedding"}},
            "DownloadPagePicture": {"collection": self.name, "path": "paged.pdf"},
            "FindDependents": {"kind": "Collection", "name": self.name},
            "SearchSubjects": {"query": self.name},
            "CreateRun": {"workflow": self.name},
            "CreateKey": {"user": self.name},
            "CreateWorkspace": {"name": f"w{uuid4().hex}"},
            "Reassign": {"run_id": self.ids["Run"], "approvers": [f"user:{self.name}"]},
            "ForkRun": {"id": self.ids["Run"], "node": "ask"},
            "AddTestCase": {"run_id": self.ids["Run"]},
            "CreateEvaluation": {"test_set": self.name},
            "ImportTestCases": {"name": self.name, "content": b64encode(b"name,judge\nnew,good").decode()},
            "QueryTables": {"query": {"sql": "SELECT 1", "collections": [self.name]}},
            "SettleTable": {"collection": self.name, "table": "sheet"},
            "ExportRun": {"id": self.ids["Ended"]},
            "RollBackVersion": {"workflow": self.name},
            "ComputeMetric": {"name": self.name},
            "UpdatePassage": {
                "collection": self.name,
                "passage": {"id": self.ids["Passage"], "disabled": True},
            },
            "UploadAttachment": {"name": "file.txt"},
            "UploadDocument": {"collection": self.name, "path": "new.txt"},
        }
        known = named | ids | SAME_IN_ANY_WORKSPACE | {"workflow": self.name}
        if service == "Version":
            known["version"] = 1
        given = {
            name: (whole if field.message_type and name in whole else known).get(name)
            for name, field in fields.items()
        }
        return special.get(method.name) or {name: value for name, value in given.items() if value is not None}

    def call(self, http, route):
        fields = self.request_for(route.method)

        def from_path(variable):
            parent, _, name = variable["field"].rpartition(".")
            return str(fields[parent][name] if parent else fields.pop(name))

        path = VARIABLE.sub(from_path, route.template)
        if route.method.client_streaming:
            options = {"params": fields, "content": b"words"}
        else:
            options = (
                {"json": fields if route.body == "*" else fields[route.body]}
                if route.body
                else {"params": fields}
            )
        with http.stream(route.verb, path, **options) as reply:
            is_endless = reply.headers.get("content-type", "").startswith("text/event-stream")
            text = next(reply.iter_text()) if is_endless else reply.read().decode(errors="replace")
            return reply.status_code, text

    def anonymous(self, text):
        for name in (self.name, *self.ids.values()):
            text = text.replace(name, "…")
        return text


def in_safe_order():
    """What reads comes first, and what destroys comes last, before that which it depends on."""
    order = ["Passage", "", *(kind.name for kind in reversed(KINDS)), "Erasure"]

    def rank(route):
        kind = route.method.containing_service.name.removesuffix("Service")
        destroys = route.verb == "DELETE" or kind == "Erasure"
        return route.verb != "GET", destroys, order.index(kind if kind in order else "")

    return sorted(routes().values(), key=rank)


@pytest.fixture(scope="module")
def manifests(tmp_path_factory):
    with manifests_of_each_kind(tmp_path_factory.mktemp("postgres")) as manifests:
        yield manifests


@pytest.fixture(scope="module")
def home(stack, tmp_path_factory, manifests):
    """A workspace that has one of everything."""
    home, file = Workspace.create(stack), tmp_path_factory.mktemp("files") / "file.txt"
    file.write_text(f"Some {SECRET} words.")
    with ModelServer() as model:
        model.script(uses("remember", text=SECRET), Says([SECRET]))
        for kind in KINDS:
            home.apply(
                kind.name,
                name="thing",
                **manifests[kind.name],
                **{"base_url": f"{model.url}/v1"} if kind.name == "Model" else {},
            )
        answer = (admin := home.admin).ask(SECRET, agent="thing")
    (sheet := file.with_name("sheet.csv")).write_text(f"word,count\n{SECRET},1\n")
    (paged := file.with_name("paged.pdf")).write_bytes(pdf(f"A {SECRET} page."))
    admin.add("thing", file, sheet, paged)
    admin.versions.PublishVersion(PublishVersionRequest(workflow="thing", comment=SECRET))
    run = admin.run("thing")
    ids = {
        "Run": run.id,
        "Rerun": run.id,
        "Export": run.id,
        "Ended": answer.id,
        "Evaluation": evaluate(admin, "thing").id,
        "Artifact": run.artifacts[0].sha256,
        "Attachment": admin.attach(file).id,
        "Conversation": answer.conversation_id,
        "Erasure": admin.erasures.CreateErasure(
            CreateErasureRequest(user=home.apply("User", name="gone").name)
        ).id,
        "Key": admin.keys.CreateKey(CreateKeyRequest(user="thing", description=SECRET)).id,
        "Memory": admin.memories.ListMemories(ListMemoriesRequest()).memories[0].id,
        "Source": admin.ask("Some words?", collections="thing").citations[0].source_hash,
        "Passage": admin.passages.ListPassages(ListPassagesRequest(collection="thing", path="file.txt"))
        .passages[0]
        .id,
    }
    home.world = World("thing", ids, manifests)
    return home


@pytest.fixture(scope="module")
def ghost(home):
    ids = {kind: str(uuid4()) for kind in home.world.ids}
    return World(
        "ghost", ids | {"Rerun": ids["Run"], "Export": ids["Run"], "Artifact": "0" * 64}, home.world.manifests
    )


def test_nobody_may_call_any_rpc(stack, home):
    with grpc.insecure_channel(stack.grpc_address) as channel:
        for route in routes().values():
            for key in ("", "cw_wrong"):
                assert home.world.call(home.http(key), route)[0] == 401, route.method.name
                assert status_over_grpc(channel, route.method, key) == grpc.StatusCode.UNAUTHENTICATED


def test_a_role_or_scope_without_the_permission_may_not_call_it(stack, home):
    keys = [home.role_key(role) for role in ("member", "builder", "auditor", "provisioner")]
    keys += (home.key_for(service_account="admin", scopes=[scope]) for scope in ("read", "audit"))
    holders = [
        (home.http(key), stack.client(key).keys.GetCaller(GetCallerRequest()).permissions) for key in keys
    ]
    for route in routes().values():
        needed = option(route.method, options_pb2.permission)
        too_weak = [http for http, permissions in holders if needed not in permissions]
        assert too_weak or needed == PERMISSION_SIGNED_IN
        assert {home.world.call(http, route)[0] for http in too_weak} <= {403}, route.method.name


def test_hand_written_routes_hold_to_the_same(stack, home):
    user = home.http(home.key).get("/scim/v2/Users").json()["Resources"][0]["id"]
    requests = {
        "/v1/chat/completions": lambda name, _: [
            ("POST", "/v1/chat/completions", {"model": name, "messages": [{"role": "user", "content": "?"}]})
        ],
        "/api/v1/chat/completions": lambda name, _: [
            (
                "POST",
                "/api/v1/chat/completions",
                {"model": name, "messages": [{"role": "user", "content": "?"}]},
            )
        ],
        **{
            path: lambda name, _, path=path: [("POST", path, {"agent_id": name, "question": "?"})]
            for path in ("/api/answer", "/stream", "/api/search")
        },
        "/v1/models": lambda *_: [("GET", "/v1/models", None)],
        "/v1/models/{name}": lambda name, _: [("GET", f"/v1/models/{name}", None)],
        "/scim/v2{path:path}": lambda _, user: [
            ("GET", "/scim/v2/Users", None),
            *((verb, f"/scim/v2/Users/{user}", {}) for verb in ("GET", "PUT", "DELETE")),
        ],
    }
    guarded = {path for path in hand_written_paths(stack) if path != "/" and not path.startswith(OPEN_ROUTES)}
    assert guarded == {*requests, "/mcp"}  # which lists no tools for a weak role, and has tests of its own
    assert home.http().post("/mcp").status_code == 401
    weak, stranger, absent = (
        home.http(home.key_for(service_account="admin", scopes=["audit"])),
        Workspace.create(stack),
        str(uuid4()),
    )
    for make in requests.values():
        for (verb, path, body), unreal in zip(make("thing", user), make("ghost", absent), strict=True):
            assert home.http().request(verb, path, json=body).status_code == 401
            assert weak.request(verb, path, json=body).status_code == 403
            real = stranger.http(stranger.key).request(verb, path, json=body).text
            assert SECRET not in real
            assert (
                real.replace("thing", "ghost").replace(user, absent)
                == stranger.http(stranger.key).request(*unreal[:2], json=unreal[2]).text
            )


def test_another_workspace_learns_nothing_and_changes_nothing(stack, home, ghost):
    stranger, own = Workspace.create(stack), home.http(home.key)
    changing = (
        "ListAuditEntries",
        "ExportAuditEntries",
        "GetErasure",
        "ListKeys",
        "SummarizeUsage",
        "ListWorkspaces",
    )
    readings = [
        route for route in routes().values() if route.verb == "GET" and route.method.name not in changing
    ]
    before = [home.world.call(own, route) for route in readings]
    assert {status for status, _ in before} == {200}
    http = stranger.http(stranger.key)
    for route in sorted(routes().values(), key=lambda route: route.method.name.startswith("Create")):
        (status, text), (unreal_status, unreal_text) = home.world.call(http, route), ghost.call(http, route)
        assert status == unreal_status, (route.method.name, text, unreal_text)
        if status != 200:
            assert home.world.anonymous(text) == ghost.anonymous(unreal_text).replace("thing", "…"), (
                route.method.name
            )
        elif SECRET not in json.dumps(home.world.request_for(route.method)):
            assert SECRET not in text, route.method.name
    assert [home.world.call(own, route) for route in readings] == before

    # The requests were good ones: at home, each reaches its thing.
    replies = {route.method.name: home.world.call(own, route) for route in in_safe_order()}
    refusals = {
        name: json.loads(text)["error"]["status"] for name, (status, text) in replies.items() if status != 200
    }
    on_the_merits = ("already_exists", "failed_precondition")
    assert {name: status for name, status in refusals.items() if status not in on_the_merits} == {
        "CreateWorkspace": "permission_denied",
        "ListWorkspaces": "permission_denied",
        "FetchDocument": "invalid_argument",  # its URL leads nowhere
    }


def test_no_service_takes_a_forged_token(stack):
    forged = sign(
        Caller(uuid4(), "user:forger", uuid4(), ROLE_ADMIN, ()), OKPKey.generate_key("Ed25519", auto_kid=True)
    )
    names = (
        module.name for module in pkgutil.iter_modules(internal.__path__) if module.name.endswith("_pb2")
    )
    files = [importlib.import_module(f"{internal.__name__}.{name}").DESCRIPTOR for name in names]
    methods = [
        method for file in files for service in file.services_by_name.values() for method in service.methods
    ]
    methods = [each for each in methods if not option(each, carries_proof)] + [
        route.method for route in routes().values()
    ]
    channels = [
        grpc.insecure_channel(f"127.0.0.1:{stack.setting(service, 'grpc_port')}") for service in SERVICES
    ]
    for method in methods:
        statuses = {status_over_grpc(channel, method, forged) for channel in channels}
        assert statuses == {grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.UNIMPLEMENTED}, method.name


def status_over_grpc(channel, method, secret):
    replies = channel.stream_stream(rpc_path(method))(iter([b""]), metadata=bearer(secret), timeout=20)
    with pytest.raises(grpc.RpcError) as refusal:
        list(replies)
    return refusal.value.code()


def hand_written_paths(stack):
    channel = grpc.insecure_channel(stack.grpc_address)
    api = SimpleNamespace(channels=dict.fromkeys(SERVICES, channel), door=None, browsers=None)
    return {route.path for router in hand_written_routes(api) for route in router.routes}

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_tester import Status, check_server

from citewell.errors import FailedPrecondition, Unauthenticated
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.erasures_pb2 import CreateErasureRequest
from citewell.v1.runs_pb2 import GetRunRequest
from tests.support.graphs import graph, status_of
from tests.support.runs import until
from tests.support.waiting import eventually

CORE = "urn:ietf:params:scim:schemas:core:2.0"
ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"


class Directory:
    def __init__(self, workspace):
        self.http = workspace.http(
            workspace.role_key("provisioner"), **{"Content-Type": "application/scim+json"}
        )
        self.http.base_url = f"{workspace.stack.url}/scim/v2"

    def post(self, kind, **fields):
        return self.http.post(f"/{kind}s", json={"schemas": [f"{CORE}:{kind}"], **fields})

    def user(self, name, /, **fields):
        return self.post("User", userName=name, **fields).raise_for_status().json()["id"]

    def group(self, name, *members):
        reply = self.post("Group", displayName=name, members=[{"value": each} for each in members])
        return reply.raise_for_status().json()["id"]

    def patch(self, path, *operations):
        body = {"schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"], "Operations": operations}
        return self.http.patch(path, json=body)

    def members(self, group):
        return {member["value"] for member in self.http.get(f"/Groups/{group}").json().get("members", ())}

    def found(self, kind, **parameters):
        return self.http.get(f"/{kind}s", params=parameters).raise_for_status().json()


@pytest.fixture
def directory(workspace):
    return Directory(workspace)


def test_scim2_tester_finds_no_error(directory):
    results = check_server(SyncSCIMClient(directory.http), seed=1)
    assert len(results) > 100
    assert [
        f"{each.title}: {each.reason}" for each in results if each.status in (Status.ERROR, Status.CRITICAL)
    ] == []


def test_exactly_the_named_member_goes(directory):
    okta, entra, stays = users = [directory.user(f"{name}@example.com") for name in "abc"]
    path = f"/Groups/{(group := directory.group('Sales/EMEA', *users))}"
    directory.patch(path, {"op": "remove", "path": f'members[value eq "{okta}"]'}).raise_for_status()
    assert directory.members(group) == {entra, stays}
    for _ in range(2):  # Entra repeats itself
        directory.patch(
            path, {"op": "Remove", "path": "members", "value": [{"$ref": None, "value": entra}]}
        ).raise_for_status()
        assert directory.members(group) == {stays}
    directory.patch(path, {"op": "remove", "path": "members", "value": []})
    assert directory.members(group) == {stays}
    directory.patch(
        path, {"op": "replace", "value": {"id": group, "displayName": "Sales"}}
    ).raise_for_status()
    directory.patch(
        path, {"op": "add", "path": "members", "value": [{"value": okta, "display": "a"}]}
    ).raise_for_status()
    assert directory.members(group) == {okta, stays}
    directory.patch(
        path, {"op": "replace", "path": "members", "value": [{"value": entra}]}
    ).raise_for_status()
    assert directory.members(group) == {entra}
    assert (
        directory.patch(path, {"op": "add", "path": "members", "value": [{"value": group}]}).status_code
        == 400
    )


def test_simultaneous_changes_to_a_group_all_count(directory):
    group, users = directory.group("all"), [directory.user(f"u{number}") for number in range(8)]
    adds = [{"op": "Add", "path": "members", "value": [{"value": user}]} for user in users]
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda add: directory.patch(f"/Groups/{group}", add).status_code, adds)) == {204}
    assert directory.members(group) == set(users)


def test_refusals_are_in_scims_envelope(workspace, directory):
    refusal = workspace.http().get("/scim/v2/Users")
    assert (refusal.status_code, refusal.json()["status"]) == (401, "401")
    assert refusal.json()["schemas"] == ["urn:ietf:params:scim:api:messages:2.0:Error"]
    with ThreadPoolExecutor(2) as pool:
        replies = list(
            pool.map(lambda name: directory.post("User", userName=name), ["a@example.com", "A@example.com"])
        )
    assert sorted(reply.status_code for reply in replies) == [201, 409]
    assert "uniqueness" in [reply.json().get("scimType") for reply in replies]
    assert (
        directory.http.get("/Users", params={"filter": "userName eq"}).json()["scimType"] == "invalidFilter"
    )
    for bad in ({"userName": "a/b"}, {"userName": " "}, {"userName": "b", "title": "a\0b"}, {}):
        assert directory.post("User", **bad).status_code == 400
    assert directory.http.post("/Users", content=b"{").status_code == 400


def test_entras_changes_to_a_user(workspace, directory):
    user = directory.user(
        "clerk", externalId="e1", password="never kept", name={"givenName": "A"}, unknownThing=1
    )
    directory.patch(
        f"/Users/{user}?aadOptscim062020",
        {"op": "Add", "path": 'emails[type eq "work"].value', "value": "clerk@example.com"},
        {"op": "Replace", "path": "name.familyName", "value": "Clerk"},
        {"op": "Add", "path": f"{ENTERPRISE}:department", "value": "Finance"},
        {"op": "Add", "path": f"{ENTERPRISE}:manager", "value": user},
        {"op": "Replace", "path": "active", "value": "False"},
    ).raise_for_status()
    stored, shown = workspace.admin.get("User", "clerk"), directory.http.get(f"/Users/{user}").json()
    assert (stored.email, stored.display_name, stored.disabled) == ("clerk@example.com", "A Clerk", True)
    assert (shown["active"], shown[ENTERPRISE]["department"], "password" in shown) == (
        False,
        "Finance",
        False,
    )
    assert workspace.apply("Collection", name="c", readers=["user:Clerk@example.com"]).readers == [
        "user:clerk"
    ]


def test_okta_puts_back_what_it_got_whatever_the_manager_and_addresses(workspace, directory):
    odd = {"emails": [{"value": "a@corp.local"}, {"value": ""}], "profileUrl": "", "groups": []}
    manager = directory.user("chief", **odd)
    for number, given in enumerate((manager, {"value": manager, "displayName": "Chief"})):
        path = f"/Users/{directory.user(f'u{number}', **odd, **{ENTERPRISE: {'manager': given}})}"
        reply = directory.http.put(path, json=directory.http.get(path).json() | {"active": False}).json()
        assert (reply["active"], reply[ENTERPRISE]["manager"]["value"]) == (False, manager)


def test_an_administrators_edit_undoes_nothing_of_the_directorys(workspace, directory):
    users = [directory.user(f"u{n}", active=False, displayName="Clerk") for n in range(6)]
    path = f"/Groups/{directory.group('sales', *users)}"
    edited = workspace.apply("User", name="u0", role="builder")
    assert (edited.disabled, edited.groups, edited.display_name) == (True, ["sales"], "Clerk")
    directory.http.delete(f"/Users/{users.pop()}")
    edit = workspace.http(workspace.key).patch
    with ThreadPoolExecutor(2) as pool:
        for number, user in enumerate(users):
            removal = {"op": "remove", "path": "members", "value": [{"Value": user.upper()}]}
            race = pool.submit(edit, f"/api/v1/users/u{number}", json={"role": "auditor"})
            directory.patch(path, removal).raise_for_status()
            assert race.result().status_code == 200
    assert [list(user.groups) for user in workspace.admin.get_all("users")] == [[]] * 5


def test_a_name_that_two_people_have_had_is_not_erased_blindly(stack, workspace, directory):
    directory.http.delete(f"/Users/{(leaver := directory.user('clerk'))}")
    assert directory.members(directory.group("sales", leaver, newcomer := directory.user("clerk"))) == {
        newcomer
    }
    assert leaver in stack.refusal("users", "erase", "clerk", "--yes", CITEWELL_API_KEY=workspace.key)
    assert workspace.admin.erasures.CreateErasure(CreateErasureRequest(user=leaver)).id == leaver
    assert workspace.admin.get("User", "clerk")


def test_filters_and_pages(workspace, directory):
    users = [
        directory.user(f"u{n}@example.com", externalId=f"E{n}", title="Buyer" if n % 2 else "Clerk")
        for n in range(5)
    ]
    workspace.apply("User", name="local@example.com")
    directory.group("Finance", users[0])

    def ids(kind="User", **parameters):
        return [each["id"] for each in directory.found(kind, **parameters).get("Resources", ())]

    assert ids(filter='userName eq "U1@EXAMPLE.com"') == ids(filter='externalId eq "E1"') == [users[1]]
    assert ids(filter='externalId eq "e1"') == ids(count=0) == []
    assert ids(filter='title eq "buyer" and userName sw "u"', startIndex=2) == [users[3]]
    assert (ids(startIndex=2, count=2), directory.found("User", count=2)["totalResults"]) == (users[1:3], 6)
    [group] = ids("Group", filter='displayName eq "finance"', excludedAttributes="members")
    assert ids(
        "Group", filter=f'id eq "{group}" and members[value eq "{users[0]}"]', excludedAttributes="members"
    ) == [group]
    assert ids("Group", filter=f'members[value eq "{users[1]}"]') == []


def test_a_change_of_group_reaches_documents(stack, workspace, directory, folder):
    group = directory.group("finance", user := directory.user("clerk@example.com"))
    workspace.apply("Collection", name="books", readers=["everyone"])
    workspace.admin.add("books", folder({"ledger.txt": "The ledger balances."}), readers=["group:finance"])
    clerk = stack.client(workspace.key_for(user="clerk@example.com"))
    assert clerk.search("books", "ledger").hits
    directory.patch(f"/Groups/{group}", {"op": "remove", "path": f'members[value eq "{user}"]'})
    assert not clerk.search("books", "ledger").hits


def test_deactivation_ends_everything_and_restoring_brings_the_data_back(
    stack, workspace, directory, calls, called
):
    path = f"/Users/{directory.user('clerk@example.com', active=True)}"
    clerk, browser = stack.client(workspace.key_for(user="clerk@example.com")), workspace.http()
    browser.post(workspace.command("sign-in-link", "--user", "clerk@example.com").strip())
    ask = {"approval": {"prompt": "?", "approvers": ["service_account:admin"]}}
    flows = {
        "asks": graph("start ask:approved call end", ask=ask, call=calls("/late")),
        "waits": graph("start wait end", "wait:error end", wait={"wait": {"seconds": 3}}),
        "plain": graph(),
    }
    for name, flow in flows.items():
        workspace.apply("Workflow", name=name, readers=["everyone"], **flow)
    workspace.apply(
        "Schedule", name="often", workflow="plain", cron="@every 1s", run_as="user:clerk@example.com"
    )
    asking, waiting = clerk.run("asks"), clerk.run("waits", wait=False)
    until(stream := clerk.events(asking.id), "run_waiting")

    directory.patch(path, {"op": "replace", "value": {"userName": "left@example.com", "active": False}})
    with pytest.raises(Unauthenticated):
        clerk.get_all("workflows")
    assert browser.get("/api/v1/me").status_code == 401
    with pytest.raises(Unauthenticated):
        list(stream)
    with pytest.raises(FailedPrecondition, match="disabled"):
        workspace.admin.approvals.Approve(ApproveRequest(run_id=asking.id))
    eventually(lambda: "disabled" in workspace.admin.get("Schedule", "often").last_error)
    workspace.admin.delete("Schedule", "often")
    time.sleep(3)

    directory.patch(path, {"op": "replace", "path": "active", "value": True})
    with pytest.raises(Unauthenticated):
        clerk.get_all("workflows")
    restored = stack.client(workspace.key_for(user="left@example.com"))
    assert [status_of(restored.runs.GetRun(GetRunRequest(id=run.id))) for run in (asking, waiting)] == [
        "failed"
    ] * 2
    assert called() == []


def test_the_last_administrator_stays(workspace, directory):
    path = f"/Users/{directory.user('chief@example.com')}"
    chief = workspace.user("chief@example.com", role="admin")
    chief.delete("ServiceAccount", "admin")
    assert (
        "last administrator"
        in directory.patch(path, {"op": "replace", "value": {"active": False}}).json()["detail"]
    )
    assert directory.http.delete(path).status_code == 400
    workspace.admin = chief
    deputy = workspace.user("deputy@example.com", role="admin")
    deputy.get_all("users")
    with ThreadPoolExecutor(2) as pool:
        tries = [
            pool.submit(chief.delete, "User", "deputy@example.com"),
            pool.submit(deputy.delete, "User", "chief@example.com"),
        ]
    assert [each.exception() for each in tries].count(None) == 1

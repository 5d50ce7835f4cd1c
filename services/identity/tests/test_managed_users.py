"""What a directory or an identity provider has set can't be edited here, and the API says so."""

import pytest

from citewell.errors import FailedPrecondition
from tests.support.identity_provider import IdentityProviderServer

CORE = "urn:ietf:params:scim:schemas:core:2.0"


@pytest.fixture
def api(workspace):
    """The administrator's client, in a workspace whose directory has put `clerk` in `sales`."""
    workspace.apply("Group", name="by hand")
    with workspace.http(workspace.key) as http:
        clerk = {"userName": "clerk", "displayName": "Clerk", "emails": [{"value": "clerk@example.com"}]}
        created = http.post("/scim/v2/Users", json={"schemas": [f"{CORE}:User"], **clerk}).json()
        sales = {"displayName": "sales", "members": [{"value": created["id"]}]}
        http.post("/scim/v2/Groups", json={"schemas": [f"{CORE}:Group"], **sales}).raise_for_status()
        yield http


@pytest.mark.parametrize(
    "edit",
    [
        {"display_name": "Chief"},
        {"display_name": ""},
        {"email": "chief@example.com"},
        {"groups": ["by hand"]},
        {"groups": []},
    ],
)
def test_an_edit_of_what_the_directory_set_is_refused(api, edit):
    before = api.get("/api/v1/users/clerk").json()
    for mask in ("*", *edit):
        body = before | edit | {"role": "builder"}
        reply = api.patch("/api/v1/users/clerk", params={"update_mask": mask}, json=body)
        assert (reply.status_code, "through SCIM" in reply.text) == (400, True)
    assert api.get("/api/v1/users/clerk").json() == before


def test_the_rest_of_such_a_user_can_be_edited(workspace, api):
    before = api.get("/api/v1/users/clerk").json()
    assert (before["provisioned"], before["managed_groups"]) == (True, ["sales"])
    edit = before | {"role": "builder", "groups": ["Sales", "by hand"]}
    after = api.patch("/api/v1/users/clerk", params={"update_mask": "*"}, json=edit).json()
    assert (after["role"], after["groups"], after["managed_groups"]) == (
        "builder",
        ["by hand", "sales"],
        ["sales"],
    )


def test_a_manifest_may_leave_it_out_but_not_contradict_it(workspace, api):
    applied = workspace.apply("User", name="clerk", groups=["by hand"])
    assert (applied.display_name, applied.groups) == ("Clerk", ["by hand", "sales"])
    with pytest.raises(FailedPrecondition, match="display_name of 'clerk' comes from your directory"):
        workspace.apply("User", name="clerk", display_name="Chief")


def test_a_group_from_claims_cannot_be_taken_away_here(workspace, api):
    workspace.apply("User", name="buyer@example.com")
    with IdentityProviderServer() as server, workspace.http() as browser:
        client = {"issuer": server.url, "client_id": "citewell", "client_secret": "hush"}
        workspace.apply("IdentityProvider", name="corp", link_by="email", groups_claim="groups", **client)
        login = browser.get(f"/login/{workspace.name}/corp").headers["location"]
        claims = {"sub": "s1", "email": "buyer@example.com", "email_verified": True, "groups": ["sales"]}
        browser.get(server.authorize(login, **claims))
    path = "/api/v1/users/buyer@example.com"
    refused = api.patch(path, json={"groups": ["by hand"]})
    assert (refused.status_code, "provider's claims" in refused.text) == (400, True)
    assert api.patch(path, json={"display_name": "Buyer"}).json()["groups"] == ["sales"]

from playwright.sync_api import expect

CORE = "urn:ietf:params:scim:schemas:core:2.0"


def test_what_a_directory_has_set_is_read_only_with_the_reason(lead, workspace):
    portal, client = lead
    workspace.apply("Group", name="legal")
    with workspace.http(workspace.key) as http:
        clerk = {"schemas": [f"{CORE}:User"], "userName": "clerk", "displayName": "Clerk"}
        member = {"value": http.post("/scim/v2/Users", json=clerk).json()["id"]}
        sales = {"schemas": [f"{CORE}:Group"], "displayName": "sales", "members": [member]}
        http.post("/scim/v2/Groups", json=sales).raise_for_status()
    portal.page.goto("/admin/people?name=clerk")
    expect(portal.field("Full name")).not_to_be_editable()
    portal.shows("This comes from your directory through SCIM")
    portal.shows("can be removed only there")
    portal.field("Groups").press("Backspace")
    portal.pick("Groups", "legal")
    expect(portal.button("Remove: legal")).to_be_visible()
    expect(portal.button("Remove: sales")).to_have_count(0)
    portal.button("Save").click()
    portal.shows_saved()
    assert client.get("User", "clerk").groups == ["legal", "sales"]
    assert portal.violations() == []

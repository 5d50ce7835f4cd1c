"""A one-time link signs in only when a person presses the button on its page."""

from playwright.sync_api import expect

from citewell.v1.sessions_pb2 import CreateSignInLinkRequest

CLERK = "clerk@example.com"


def link_for(workspace, user=""):
    return workspace.admin.sessions.CreateSignInLink(CreateSignInLinkRequest(user=user)).url


def signed_in_as(browser):
    return browser.get("/api/v1/me").json().get("principal")


def test_a_scanner_neither_uses_a_link_up_nor_signs_in(workspace, page):
    link = link_for(workspace, workspace.apply("User", name=CLERK).name)
    scanner = workspace.http()
    scanner.head(link)
    for _ in range(2):
        assert scanner.get(link, follow_redirects=True).status_code == 200
    assert (len(scanner.cookies), signed_in_as(scanner)) == (0, None)

    page.goto(link)
    expect(page.locator("main")).to_contain_text(f"user:{CLERK}")
    expect(page.locator("main")).to_contain_text(workspace.name)
    assert page.request.get("/api/v1/me").status == 401
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()
    assert page.request.get("/api/v1/me").json()["principal"] == f"user:{CLERK}"

    for used in (scanner.get(link), scanner.post(link)):
        assert (used.status_code, "has been used" in used.text) == (401, True)


def test_neither_a_link_nor_another_site_changes_who_is_signed_in(workspace):
    browser = workspace.http()
    browser.post(link_for(workspace))
    link = link_for(workspace, workspace.apply("User", name=CLERK).name)
    assert "signed out of <code>service_account:admin" in browser.get(link).text
    for headers in ({"origin": "https://example.com"}, {"sec-fetch-site": "cross-site"}):
        assert browser.post(link, headers=headers).status_code == 403
    assert signed_in_as(browser) == "service_account:admin"
    browser.post(link, headers={"sec-fetch-site": "same-origin"})
    assert signed_in_as(browser) == f"user:{CLERK}"


def test_a_link_can_be_made_for_a_service_account(workspace):
    workspace.apply("ServiceAccount", name="nightly", role="member")
    browser = workspace.http()
    browser.post(link_for(workspace, "service_account:nightly"))
    assert signed_in_as(browser) == "service_account:nightly"

import time
from urllib.parse import urlsplit

import pytest

from citewell.errors import InvalidArgument
from citewell.v1.sessions_pb2 import CreateSignInLinkRequest
from tests.support.identity_provider import IdentityProviderServer, new_key, unsigned

LOGOUT = {"http://schemas.openid.net/event/backchannel-logout": {}}
VERIFIED = {"email": "clerk@example.com", "email_verified": True}


class Provider:
    def __init__(self, workspace, server, name="corp"):
        self.workspace, self.server, self.name = workspace, server, name
        self.configure(create_accounts=True)

    def configure(self, **fields):
        client = {"issuer": self.server.url, "client_id": "citewell", "client_secret": "hush"}
        self.saved = self.workspace.apply("IdentityProvider", name=self.name, **client | fields)

    def begin(self, **parameters):
        browser = self.workspace.http()
        return browser, browser.get(f"/login/{self.workspace.name}/{self.name}", params=parameters)

    def sign_in(self, sub="s1", **claims):
        browser, begun = self.begin()
        browser.reply = browser.get(self.server.authorize(begun.headers["location"], sub=sub, **claims))
        return browser

    def me(self, **claims):
        browser = self.sign_in(**claims)
        assert browser.reply.status_code == 303, browser.reply.text
        return browser.get("/api/v1/me").json()

    def refusal(self, **claims):
        browser = self.sign_in(**claims)
        assert not is_signed_in(browser)
        return browser.reply


def is_signed_in(browser):
    return browser.get("/api/v1/me").status_code == 200


@pytest.fixture
def provider(workspace):
    with IdentityProviderServer() as server:
        yield Provider(workspace, server)


@pytest.fixture
def browser(workspace):
    browser = workspace.http()
    browser.post(workspace.admin.sessions.CreateSignInLink(CreateSignInLinkRequest()).url)
    return browser


def test_an_account_is_its_issuer_and_subject_whatever_the_keys(workspace, provider):
    first = provider.me(email="clerk@example.com")["principal"]
    assert "clerk" not in first
    provider.server.key = new_key()
    assert provider.me(email="other@example.com")["principal"] == first
    with IdentityProviderServer() as second:
        assert Provider(workspace, second, "partner").me()["principal"] != first
    assert (
        workspace.http().get(f"/login?workspace={workspace.name}").text.count(f"/login/{workspace.name}/")
        == 2
    )


@pytest.mark.parametrize("settings", [{"link_by": "email"}, {"link_by": "user_name", "link_claim": "email"}])
def test_only_a_verified_address_takes_an_account(workspace, provider, settings):
    workspace.apply("User", name="Clerk@example.com", role="admin")
    assert provider.refusal(**VERIFIED).status_code == 403  # with no rule for linking
    provider.configure(create_accounts=True, **settings)
    assert provider.me(sub="a", email="clerk@example.com")["role"] == "member"
    provider.configure(create_accounts=True, trust_email=True, **settings)
    assert provider.me(sub="b", email="clerk@example.com", email_verified=False)["role"] == "member"
    assert provider.me(sub="c", email="CLERK@example.com")["principal"] == "user:Clerk@example.com"
    assert provider.refusal(sub="d", **VERIFIED).status_code == 403
    workspace.command("users", "sign-out", "clerk@example.com", "--unlink")
    assert provider.me(sub="d", **VERIFIED)["role"] == "admin"


def test_a_provisioned_user_is_linked_by_the_rule(workspace, provider):
    user = {
        "schemas": ["urn:ietf:params:scim:schemas:core:2.0:User"],
        "userName": "clerk",
        "externalId": "0a-1b",
    }
    workspace.http(workspace.key).post("/scim/v2/Users", json=user).raise_for_status()
    provider.configure(link_by="external_id", link_claim="oid")
    unknown = provider.refusal(oid="another")
    assert provider.me(oid="0a-1b")["principal"] == "user:clerk"
    workspace.apply("User", name="clerk", disabled=True)
    disabled = provider.refusal(oid="0a-1b")
    assert (disabled.status_code, disabled.text) == (unknown.status_code, unknown.text)
    assert "is disabled" in workspace.audited("session.refuse", 2)[0].details["cause"]


def test_groups_and_roles_follow_the_claims(workspace, provider):
    for group in ("finance", "legal", "by hand"):
        workspace.apply("Group", name=group)
    workspace.apply("User", name="clerk@example.com", groups=["by hand"])
    rules = [{"value": "owners", "role": "admin"}, {"value": "makers", "role": "builder"}]
    provider.configure(link_by="email", groups_claim="groups", roles_claim="realm.roles", roles=rules)
    me = provider.me(**VERIFIED, groups=["/Finance", "unknown"], realm={"roles": ["makers", "owners"]})
    assert (me["groups"], me["role"]) == (["by hand", "finance"], "admin")
    me = provider.me(groups="legal")
    assert (me["groups"], me["role"]) == (["by hand", "legal"], "member")
    assert "too many groups" in provider.refusal(_claim_names={"groups": "src1"}).text


@pytest.mark.parametrize(
    "fault",
    [
        {"exp": 1_000_000_000},
        {"exp": None},
        {"aud": "another"},
        {"iss": "https://another.example.com"},
        {"nonce": "another"},
        {"nonce": None},
        {"sub": None},
        {"sign": unsigned},
        {"sign": lambda claims: "garbage"},
        "another key",
    ],
)
def test_a_bad_token_is_refused(workspace, provider, fault):
    forged = {"sign": lambda claims: provider.server.signed(claims, new_key())}
    assert provider.refusal(**forged if fault == "another key" else fault).status_code == 401
    assert workspace.admin.get_all("users") == []


def test_a_code_works_once_and_only_in_the_browser_that_asked(workspace, provider):
    browser, begun = provider.begin()
    back, cookies = provider.server.authorize(begun.headers["location"], sub="s1"), dict(browser.cookies)
    stranger, _ = provider.begin()
    assert stranger.get(back).status_code == 401
    assert browser.get(back).status_code == 303
    stranger.cookies.update(cookies)
    assert stranger.get(back).status_code == 401
    assert not is_signed_in(stranger)


def test_redirects_stay_on_our_origin(provider):
    def destination(return_to):
        browser, begun = provider.begin(return_to=return_to)
        return browser.get(provider.server.authorize(begun.headers["location"], sub="s1")).headers["location"]

    assert destination("/runs/1?tab=a") == "/runs/1?tab=a"
    for elsewhere in (
        "https://example.com",
        "//example.com",
        "/\\example.com",
        "/\t/example.com",
        "javascript:1",
    ):
        assert destination(elsewhere) == "/"


def test_a_providers_words_stay_text_and_its_faults_are_named(provider):
    browser, begun = provider.begin()
    back = provider.server.authorize(begun.headers["location"]).replace("code=", "error=<script>")
    assert "did not sign you in: &lt;script&gt;" in browser.get(back).text
    provider.configure(client_secret="wrong")
    assert "invalid_grant" in provider.refusal().text
    provider.configure(issuer=f"{provider.server.url}/nothing")
    assert "HTTP 404" in provider.begin()[1].text
    with pytest.raises(InvalidArgument, match="https://"):
        provider.configure(issuer="http://example.com")
    assert (provider.saved.has_client_secret, provider.saved.client_secret) == (True, "")


def test_back_channel_logout_ends_the_session_that_it_names(workspace, provider):
    def log_out(sign=provider.server.signed, **claims):
        token = sign(provider.server.claims(**{"events": LOGOUT, "jti": str(time.time()), **claims}))
        path = urlsplit(provider.saved.backchannel_logout_uri).path
        return workspace.http().post(path, data={"logout_token": token}).status_code

    browsers = [provider.sign_in(sid="one"), provider.sign_in(sid="two"), provider.sign_in(sub="s2")]
    for fault in (
        {"sign": unsigned},
        {"aud": "another"},
        {"events": None},
        {"nonce": "n"},
        {"iat": 1},
        {"sub": None},
    ):
        assert log_out(**{"sub": "s1", **fault}) == 400
    assert (log_out(sid="one"), list(map(is_signed_in, browsers))) == (200, [False, True, True])
    assert (log_out(sub="s1", jti="j"), list(map(is_signed_in, browsers))) == (200, [False, False, True])
    assert (log_out(sub="s2", sid="never told"), is_signed_in(browsers[2])) == (200, False)
    later = provider.sign_in()
    assert (log_out(sub="s1", jti="j"), is_signed_in(later)) == (200, True)


def test_up_prints_a_link_that_works_once(stack, workspace):
    url, browser = stack.run("up").stdout.split()[-1], workspace.http()
    cookie = browser.post(url).headers["set-cookie"].lower()
    assert ("httponly" in cookie, "samesite=lax" in cookie) == (True, True)
    assert browser.get("/api/v1/me").json()["principal"] == "service_account:admin"
    assert workspace.http().get(url).status_code == 401
    assert not is_signed_in(workspace.http(next(iter(browser.cookies.values()))))  # a cookie is no key


def test_a_change_with_a_cookie_must_come_from_our_own_page(stack, browser):
    def status(path, **headers):
        return browser.post(path, json={"name": "planted"}, headers=headers).status_code

    for path in ("/api/v1/groups", "/logout", "/login/terminal?code=AAAA-AAAA-AAAA-AAAA"):
        assert status(path) == status(path, origin="https://example.com") == 403
        assert status(path, **{"sec-fetch-site": "same-site", "origin": stack.url}) == 403
    assert status("/api/v1/groups", origin=stack.url) == 200


def test_a_session_ends_when_it_is_idle_and_when_it_is_old(workspace, browser):
    idle = workspace.http()
    idle.post(workspace.command("sign-in-link").strip())
    assert is_signed_in(browser)
    workspace.http(workspace.key).patch(
        "/api/v1/workspace", json={"session_idle_seconds": 5}
    ).raise_for_status()
    for _ in range(7):
        time.sleep(1)
        assert is_signed_in(browser)
    assert not is_signed_in(idle)
    workspace.command("workspaces", "settings", "--session-idle-seconds", 0, "--session-max-seconds", 5)
    assert not is_signed_in(browser)


def test_a_service_account_can_be_signed_out_along_with_its_links(workspace, browser):
    unused = workspace.command("sign-in-link").strip()
    workspace.command("users", "sign-out", "service_account:admin")
    assert (is_signed_in(browser), browser.get(unused).status_code) == (False, 401)

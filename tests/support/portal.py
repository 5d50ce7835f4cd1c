"""The portal in Chromium, driven by what a person sees."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from citewell.v1.sessions_pb2 import CreateSignInLinkRequest

AXE = Path(__file__).parents[2] / "services/gateway/portal/node_modules/axe-core/axe.min.js"
PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}
expect.set_options(timeout=30_000)


@contextmanager
def launched():
    program = shutil.which("chromium-headless-shell")
    assert program, "run `make browser`"
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


class Portal:
    def __init__(self, chromium, workspace, user, **options):
        url = workspace.stack.url
        options = {"viewport": {"width": 1440, "height": 900}, **options}
        self.page = chromium.new_context(base_url=url, **options).new_page()
        self.complaints = complaints = []
        self.page.on(
            "console", lambda said: said.type == "error" and complaints.append(f"{said.text} {said.location}")
        )
        self.page.on("pageerror", lambda error: complaints.append(str(error)))
        own = (url, f"blob:{url}")
        self.page.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
        self.page.goto(workspace.admin.sessions.CreateSignInLink(CreateSignInLinkRequest(user=user)).url)
        with self.page.expect_navigation():
            self.page.get_by_role("button").click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True).locator("visible=true")

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def confirm(self, name):
        self.page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()
        expect(self.page.get_by_role("dialog")).to_have_count(0)

    def pick(self, label, name):
        self.field(label).fill(name)
        self.page.get_by_role("option", name=name).click()

    def shows(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def shows_saved(self):
        """By its whole text, since the buttons Save and Delete together spell it too."""
        expect(self.page.get_by_text("Saved", exact=True).locator("visible=true").first).to_be_visible()

    def ask(self, question):
        self.field("Question").fill(question)
        self.button("Send").click()

    def was_refused(self, status):
        """Chromium logs each request that fails, even where that is the point."""
        refusals = [each for each in self.complaints if f"status of {status}" in each]
        assert refusals
        self.complaints[:] = [each for each in self.complaints if each not in refusals]

    def settle(self):
        expect(self.page.locator("h1").first).to_be_visible()
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def violations(self):
        """What axe finds serious, and whether the page is wider than the window."""
        self.settle()
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)")
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        overflows = self.page.evaluate(
            "[...document.querySelectorAll('html, main')].some(e => e.scrollWidth > e.clientWidth)"
        )
        return [(each["id"], each["nodes"][0]["html"]) for each in serious] + ["overflow"] * overflows

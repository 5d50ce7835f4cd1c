"""The widget, on a page of another origin that has a strict Content-Security-Policy."""

import os
import re

import pytest
from playwright.sync_api import expect

from citewell.v1.agents_pb2 import Agent
from citewell.v1.collections_pb2 import Collection
from citewell.v1.keys_pb2 import CreateKeyRequest
from tests.support.docs import samples_in
from tests.support.model_server import Gate, Refuses, Says, uses
from tests.support.portal import AXE
from tests.support.runs import QUESTION
from tests.support.tool_server import Reply, ToolServer
from tests.support.waiting import eventually


@pytest.fixture
def embed(stack, admin, account, agent, chromium):
    """Opens a page that has the docs' script tag."""
    with ToolServer() as site, chromium.new_context(locale="en") as context:

        def open_page(origin=site.url, **limits):
            wanted = CreateKeyRequest(service_account=account().name, agent=agent, origins=[origin], **limits)
            [tag] = samples_in("widget.md", "html")
            tag = re.sub(
                "cw_…",
                admin.keys.CreateKey(wanted).key,
                tag.replace("https://citewell.example.com", stack.url),
            )
            policy = f"default-src 'none'; script-src {stack.url}; connect-src {stack.url}; img-src *"
            html = (
                f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Shop</title><h1>Shop</h1>{tag}'
            )
            site.replies["/"] = Reply(
                html, headers={"Content-Type": "text/html", "Content-Security-Policy": policy}
            )
            (page := context.new_page()).goto(site.url)
            page.get_by_role("button", name="Help desk").click()
            page.site = site
            return page

        yield open_page


def ask(page, question):
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def violations(page):
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run()")["violations"]
    return [each["id"] for each in found if each["impact"] in ("serious", "critical")]


def save_screenshot(page, view):
    if folder := os.environ.get("SCREENSHOTS"):
        page.get_by_role("dialog").screenshot(path=f"{folder}/widget-{view}.png")


def test_a_visitor_gets_a_streamed_and_cited_answer_that_outlasts_a_reload(embed, model):
    page = embed()
    hostile = f"![x]({page.site.url}/leak) <img src=/leak> [link](javascript:alert(1))"
    model.script(Says(["It is ", gate := Gate(), f"**28** days [1]. {hostile}"]), Says(["You are welcome."]))
    ask(page, QUESTION)
    expect(page.get_by_role("log")).to_contain_text("It is")
    page.reload()
    page.get_by_role("button", name="Help desk").click()
    gate.set()
    expect(page.get_by_role("log").locator("strong")).to_have_text("28")
    page.get_by_role("group", name="Sources").get_by_text("[1]").click()
    expect(page.get_by_text("28 days of paid vacation")).to_be_visible()
    assert (
        page.locator("img, a[href*=script]").count(),
        "/leak" in [each.path for each in page.site.requests],
    ) == (0, False)
    assert violations(page) == []
    ask(page, "Thanks")
    expect(page.get_by_role("log")).to_contain_text("You are welcome.")
    assert QUESTION in model.calls[-1].text


def test_a_visitor_answers_a_question_and_stops_an_answer(embed, agentic, model):
    model.script(uses("ask_user", question="Which office?"), Says(["In Berlin, 30."]), Says(["Well", Gate()]))
    page = embed()
    ask(page, "Days off?")
    expect(page.get_by_role("log")).to_contain_text("Which office?")
    ask(page, "Berlin")
    expect(page.get_by_role("log")).to_contain_text("In Berlin, 30.")
    ask(page, "And?")
    expect(page.get_by_role("log")).to_contain_text("Well")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("log")).to_contain_text("Stopped.")
    page.get_by_role("button", name="New conversation").click()
    expect(page.get_by_role("article")).to_have_count(0)


def test_another_origin_and_too_many_questions_get_no_answer(embed, model):
    ask(page := embed("https://example.com"), QUESTION)
    expect(page.get_by_role("log")).to_contain_text("there is no answer")
    assert not model.calls
    ask(page := embed(requests_per_minute=2), QUESTION)
    expect(page.get_by_role("log")).to_contain_text("28 days")
    ask(page, QUESTION)
    expect(page.get_by_role("log")).to_contain_text("too many questions")


def test_a_double_click_on_send_asks_once_and_does_not_stop_the_answer(embed, model):
    model.script(Says(["It is", gate := Gate(), " 28 days."]))
    page = embed()
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.get_by_label("Question").fill(QUESTION)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("log")).to_contain_text("It is")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    gate.set()
    expect(page.get_by_role("log")).to_contain_text("It is 28 days.")
    assert len(posts) == 1


def test_stop_holds_when_it_is_pressed_before_the_run_has_started(embed, model):
    model.script(Says(["Well", Gate()]))
    page = embed()
    held = []
    page.route("**/api/v1/runs", lambda route: held.append(route), times=1)
    ask(page, QUESTION)
    page.get_by_role("button", name="Stop").click()
    eventually(lambda: page.title() and held)[0].continue_()
    expect(page.get_by_role("log")).to_contain_text("Stopped.")


def test_a_cited_row_is_shown_with_its_unit_and_header(embed, admin, agent, model, name, folder):
    admin.apply(Collection(name=name, readers=["everyone"]))
    admin.add(name, folder({"fees.md": "In €\n\n| | 2030 | 2031 |\n|-|-|-|\n| <i>Delivery</i> | | 5 |"}))
    admin.apply(Agent(name=agent, model=agent, collections=[name], readers=["everyone"]))
    page = embed()
    model.script(Says(["Delivery costs 5 [1]."]))
    ask(page, "What does delivery cost?")
    sources = page.get_by_role("group", name="Sources")
    sources.get_by_text("[1]").click()
    expect(sources).to_contain_text("In €")
    expect(sources.locator("th, td")).to_have_text(["", "2030", "2031", "<i>Delivery</i>", "", "5"])


@pytest.fixture
def shop(embed, admin, agent, name, folder):
    """The widget, for an agent that answers from a shop's terms."""
    terms = (
        "Returns are free within 30 days. Gift cards cannot be refunded. "
        "Delivery costs €12. Assembly costs €45."
    )
    admin.apply(Collection(name=name, readers=["everyone"]))
    admin.add(name, folder({"terms.md": terms}))
    admin.apply(Agent(name=agent, model=agent, collections=[name], readers=["everyone"]))
    return embed()


def test_a_visitor_sees_what_matches_and_opens_the_words_after_a_reload(shop, model):
    answer = (
        "Returns are free within **30 days** 【1†L1】. Gift cards can be refunded [^1]. "
        "Every parcel comes with a chocolate penguin."
    )
    model.script(Says([answer]), Says(["You are welcome!"]))
    ask(shop, "Are returns free, and can gift cards be refunded?")
    badge = shop.get_by_text("1 of 3 statements matches the sources")
    expect(badge).to_be_visible()
    shop.reload()
    shop.get_by_role("button", name="Help desk").click()
    expect(shop.get_by_role("button", name="Source 1")).to_have_count(2)
    save_screenshot(shop, "answer")

    sheet = shop.get_by_role("complementary", name="Evidence")
    shop.get_by_role("img", name="A source says otherwise").click()
    expect(sheet).to_contain_text("The marked words contradict this statement.")
    expect(sheet.locator("mark")).to_have_text("Gift cards cannot be refunded.")
    assert violations(shop) == []
    save_screenshot(shop, "contradicted")
    shop.keyboard.press("Escape")
    expect(sheet).to_be_hidden()

    badge.press("Enter")
    first = shop.get_by_role("list", name="Statements").get_by_role("button").first
    first.press("Enter")
    expect(sheet.locator("mark")).to_have_text("Returns are free within 30 days.")
    shop.keyboard.press("Escape")
    expect(first).to_be_focused()
    assert violations(shop) == []
    save_screenshot(shop, "list")

    ask(shop, "Thanks")
    expect(shop.get_by_role("article").last).to_have_attribute("aria-busy", "false")
    expect(shop.get_by_role("article").last).to_have_text("ThanksYou are welcome!")


def test_a_visitor_opens_a_calculation(shop, model):
    model.script(Says(["Delivery and assembly cost €57 in total [1]."]))
    ask(shop, "What do delivery and assembly cost?")
    shop.get_by_title("Show the calculation").click()
    sheet = shop.get_by_role("complementary", name="Evidence")
    for operand in ("12", "45"):
        sheet.get_by_role("button", name=operand).click()
        expect(sheet.locator("mark")).to_contain_text(operand)
    save_screenshot(shop, "calculation")


def test_a_statement_does_not_open_a_tools_reply(embed, model, tool, tool_server):
    tool_server.replies["/"] = Reply("The parcel has left the warehouse. The courier's PIN is secret.")
    tracking = tool(http={"method": "GET", "url": f"{tool_server.url}/"})
    model.script(uses(tracking), Says(["The parcel has left the warehouse [1]."]))
    page = embed()
    ask(page, "Where is my parcel?")
    page.locator(".statement").click()
    sheet = page.get_by_role("complementary", name="Evidence")
    expect(sheet).to_contain_text("This source can't be shown here.")
    expect(sheet).not_to_contain_text("PIN")
    page.get_by_text(f"[1] {tracking}").click()
    expect(page.get_by_role("group", name="Sources")).to_contain_text("This source can't be shown here.")


def test_a_visitor_sees_a_wait_until_the_answer_comes(embed, model):
    model.script(Refuses(503, "rack 7 is down"), Says([gate := Gate(), "Hello."]))
    page = embed()
    ask(page, QUESTION)
    expect(page.get_by_text("Trying again at")).to_be_visible()
    gate.set()
    expect(page.get_by_text("Hello.", exact=True)).to_be_visible()
    expect(page.get_by_text("Trying again at")).to_have_count(0)

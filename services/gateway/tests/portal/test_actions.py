"""Each action is sent once, and with what the page shows."""

import pytest
from playwright.sync_api import expect

from citewell.v1.runs_pb2 import ListRunsRequest
from tests.support.graphs import ends, graph, sets
from tests.support.model_server import Gate, Says
from tests.support.waiting import eventually


def run_count(client):
    return len(client.runs.ListRuns(ListRunsRequest()).runs)


def double_click(portal, name, first_click_shows):
    """Double-click so slowly that the reply to the first click has come before the second."""
    mouse = portal.page.mouse
    portal.button(name).last.hover()
    mouse.down(click_count=1)
    mouse.up(click_count=1)
    portal.shows(first_click_shows)
    mouse.down(click_count=2)
    mouse.up(click_count=2)


def posts_of(portal):
    """Return a list that gets the last part of each path that the page posts to."""
    posts = []
    portal.page.on(
        "request", lambda request: request.method == "POST" and posts.append(request.url.rpartition("/")[2])
    )
    return posts


def open_trial(portal, workspace, **nodes):
    workspace.apply("Workflow", name="flow", **graph(**nodes))
    portal.page.goto("/workflows/flow")
    portal.button("Try it").click()


@pytest.mark.parametrize("how", ["at once", "slowly", "by script"])
def test_start_makes_one_run_however_it_is_clicked(lead, workspace, how):
    portal, client = lead
    open_trial(portal, workspace, end=ends("All done."))
    posts = posts_of(portal)
    if how == "at once":
        portal.button("Start").last.dblclick()
    elif how == "slowly":
        double_click(portal, "Start", first_click_shows="Succeeded")
    else:
        portal.button("Start").last.evaluate("button => { button.click(); button.click() }")
    portal.shows("Succeeded")
    portal.button("Start").last.click()
    eventually(lambda: portal.page.title() and run_count(client) >= 2)
    assert posts == ["runs", "runs"]


def test_a_double_click_asks_once_and_does_not_stop_the_answer(lead, model, folder):
    portal, client = lead
    client.add("notes", folder({"a.txt": "Parking is free."}))
    rewrite, gate = Says(["parking"]), Gate()
    model.script(Says(["First."]), rewrite, Says(["It is", gate, " free."]), rewrite, Says(["Third."]))
    portal.page.goto(f"/chat/{client.ask('Parking?', collections=['notes']).conversation_id}")
    posts = posts_of(portal)
    portal.field("Question").fill("Really?")
    double_click(portal, "Send", first_click_shows="It is")
    gate.set()
    portal.shows("It is free.")
    expect(portal.button("Try again")).to_have_count(2)
    portal.button("Try again").last.dblclick()
    portal.shows("Third.")
    assert (posts, run_count(client)) == (["runs", "runs"], 3)


def test_a_button_that_sends_nothing_can_be_clicked_quickly(portal, workspace):
    workspace.apply("Workflow", name="flow", **graph(total=sets(total=1)))
    portal.page.goto("/workflows/flow")
    portal.region("Steps to add").get_by_role("button", name="Condition", exact=True).dblclick()
    expect(portal.page.locator(".react-flow__node")).to_have_count(5)


@pytest.mark.parametrize("optional", [False, True])
def test_a_damaged_file_blocks_start(lead, workspace, folder, optional):
    portal, client = lead
    files = folder({"good.txt": "An invoice.", "damaged.pdf": b"%PDF-1.7 and nothing more"})
    inputs = [{"name": "invoice", "type": "file", "optional": optional}]
    open_trial(portal, workspace, start={"start": {"inputs": inputs}})

    def choose(name):
        with portal.page.expect_response("**/attachments?*"):
            portal.field("invoice").set_input_files(files / name)

    choose("good.txt")
    choose("damaged.pdf")
    expect(portal.page.get_by_role("alert")).to_be_visible()
    portal.was_refused(400)
    posts = posts_of(portal)
    portal.button("Start").last.click()
    expect(portal.field("invoice")).to_be_focused()
    assert posts == []

    choose("good.txt")
    expect(portal.page.locator("input[type=file]:invalid")).to_have_count(0)
    portal.button("Start").last.click()
    portal.shows("Succeeded")
    assert run_count(client) == 1

import pytest
import yaml
from playwright.sync_api import expect

from citewell.codec import to_json
from tests.support.graphs import ends, graph, sets, when
from tests.support.office import EXAMPLES
from tests.support.waiting import eventually


def node(portal, node_id):
    return portal.page.locator(f'.react-flow__node[data-id="{node_id}"]')


def drop(portal, kind, x, y):
    palette, canvas = portal.region("Steps to add"), portal.page.locator(".react-flow__pane")
    palette.get_by_role("button", name=kind, exact=True).drag_to(canvas, target_position={"x": x, "y": y})


def connect(portal, source, target, exit_name=""):
    handle = node(portal, source).locator(f'[data-handleid=">{exit_name}"]')
    handle.drag_to(node(portal, target).locator(".target"))


def saved(portal, workspace):
    expect(portal.page.locator("header [role=status]")).to_have_text("Saved")
    return to_json(workspace.admin.get("Workflow", "flow"), sparse=True)


@pytest.fixture
def editor(portal, workspace):
    workspace.apply("Workflow", name="flow", **graph(total=sets(total=1), end=ends("{{ state.total }}")))
    portal.page.goto("/workflows/flow")
    return portal


def test_a_branching_workflow_is_built_run_approved_and_forked(portal, workspace):
    page = portal.page
    portal.link("Workflows").click()
    portal.button("New workflow").click()
    portal.field("Name").fill("flow")
    portal.confirm("Create")
    node(portal, "start").drag_to(
        page.locator(".react-flow__pane"), target_position={"x": 130, "y": 80}, steps=20
    )
    node(portal, "start").click()
    portal.button("Add").click()
    portal.field("Name").fill("amount")
    portal.field("Type").select_option("number")
    drop(portal, "Condition", 250, 220)
    portal.field("When").press_sequentially("am")
    page.get_by_role("option", name="state.amount").click()
    portal.field("When").press_sequentially(" > 100")
    drop(portal, "Approval", 500, 360)
    portal.field("What to ask").fill("Pay {{ state.amount }}?")
    drop(portal, "End", 600, 600)
    portal.field("Result").fill("Paid {{ state.amount }}")
    expect(node(portal, "end").get_by_role("img", name="No path leads")).to_be_visible()
    connect(portal, "start", "condition")
    connect(portal, "condition", "approval", "yes")
    connect(portal, "condition", "end", "else")
    connect(portal, "approval", "end", "approved")
    portal.button("Tidy up").click()
    assert len(saved(portal, workspace)["edges"]) == 4

    portal.button("Try it").click()
    portal.field("amount").fill("250")
    portal.button("Start").last.click()
    expect(node(portal, "approval").locator("[data-status=waiting]")).to_be_visible()
    expect(node(portal, "end").locator("[data-status]")).to_have_count(0)
    assert portal.violations() == []
    portal.button("Approve").click()
    portal.shows("Paid 250")
    expect(page.locator(".react-flow__edge.taken")).to_have_count(3)

    portal.link("Open the run").click()
    portal.button("Replay").click()
    portal.shows("The replay matches")
    portal.field("State").fill("1")
    portal.shows("State after condition")
    portal.button("Fork from here").click()
    state = page.get_by_role("dialog").get_by_label("State")
    expect(state).to_have_value('{\n  "amount": 250\n}')
    state.fill('{"amount": 7}')
    portal.confirm("Start the fork")
    portal.shows("Forked from an earlier run")
    portal.shows("Paid 7")


def test_every_kind_has_a_form_and_can_be_saved_unfinished(editor, workspace):
    buttons = editor.region("Steps to add").get_by_role("button")
    expect(buttons).to_have_count(
        len(workspace.admin.get("Workflow", "flow").nodes[0].DESCRIPTOR.oneofs_by_name["kind"].fields)
    )
    for button in buttons.all():
        button.click()
        assert editor.violations() == []
    assert len(saved(editor, workspace)["nodes"]) == 3 + buttons.count()


def test_copy_paste_undo_and_redo_by_keyboard(editor, workspace):
    keyboard = editor.page.keyboard
    node(editor, "total").focus()
    for key in ("Enter", "Control+c", "Control+v"):
        keyboard.press(key)
    expect(node(editor, "total-2")).to_be_visible()
    keyboard.press("Control+z")
    expect(node(editor, "total-2")).to_have_count(0)
    keyboard.press("Control+Shift+z")
    expect(node(editor, "total-2")).to_be_visible()
    assert saved(editor, workspace)["nodes"][-1]["state"] == sets(total=1)["state"]
    keyboard.press("Delete")
    expect(node(editor, "total-2")).to_have_count(0)


@pytest.mark.parametrize(("choice", "kept"), [("Keep mine", "Mine"), ("Take theirs", "Theirs")])
def test_a_conflicting_edit_overwrites_nothing_unasked(editor, workspace, choice, kept):
    node(editor, "end").click()
    workspace.apply("Workflow", name="flow", **graph(end=ends("Theirs")))
    editor.field("Result").fill("Mine")
    editor.shows("Someone else has changed this workflow")
    editor.shows("output: Theirs")
    editor.was_refused(409)
    assert workspace.admin.get("Workflow", "flow").nodes[-1].end.output == "Theirs"
    editor.button(choice).click()
    assert saved(editor, workspace)["nodes"][-1]["end"] == {"output": kept}
    expect(editor.field("Result")).to_have_value(kept)


@pytest.mark.parametrize("choice", ["Keep mine", "Take theirs"])
def test_a_share_that_was_taken_back_meanwhile_stays_so(portal, workspace, choice):
    workspace.apply("Workflow", name="flow", readers=["everyone"], **graph())
    portal.page.goto("/workflows/flow")
    node(portal, "end").click()
    workspace.apply("Workflow", name="flow", **graph())
    portal.field("Result").fill("Mine")
    portal.button(choice).click()
    portal.was_refused(409)
    if choice == "Take theirs":
        expect(portal.field("Result")).to_have_value("")
        portal.button("Undo").click()
    eventually(lambda: workspace.admin.get("Workflow", "flow").nodes[-1].end.output == "Mine")
    assert "readers" not in saved(portal, workspace)


def test_a_file_that_the_command_wrote_is_imported(editor, workspace):
    placed = sets(total=1) | {"position": {"x": 300, "y": 40}}
    workspace.apply("Workflow", name="other", **graph(placed=placed))
    file = {
        "name": "a.yaml",
        "mimeType": "text/yaml",
        "buffer": workspace.command("get", "workflow", "other").encode(),
    }
    editor.page.locator("[type=file]").set_input_files(file)
    expect(node(editor, "placed")).to_be_visible()


def test_publishing_and_comparing_versions(editor, workspace):
    editor.button("Publish").click()
    editor.confirm("Publish")
    editor.shows("Version 1")
    node(editor, "end").click()
    editor.field("Result").fill("Changed")
    editor.button("Versions").click()
    expect(editor.page.locator("ins")).to_contain_text("Changed")
    expect(editor.page.locator("del")).to_contain_text("state.total")
    editor.confirm("Restore version 1 as the draft")
    assert saved(editor, workspace)["nodes"][-1]["end"] == {"output": "{{ state.total }}"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_goes_in_and_comes_out_the_same(editor, encoding):
    def load(text):
        editor.page.locator("[type=file]").set_input_files(
            {"name": "a.yaml", "mimeType": "text/yaml", "buffer": text.encode(encoding)}
        )

    load("kind: Workflow\nnodes: [{id: a, finish: {}}]")
    expect(editor.page.get_by_role("alert")).to_contain_text("finish")
    editor.was_refused(400)
    original = (EXAMPLES / "workflows/expense-claim.yaml").read_text()
    load(original.replace("\n", "\r\n"))
    expect(node(editor, "confirm")).to_be_visible()
    with editor.page.expect_download() as download:
        editor.button("Export YAML").click()
    exported = yaml.safe_load(download.value.path().read_text())
    assert all(each.pop("position") for each in exported["nodes"])
    assert exported == yaml.safe_load(original) | {"name": "flow"}


def test_a_file_in_a_legacy_encoding_is_refused(editor):
    file = {"name": "a.yaml", "mimeType": "text/yaml", "buffer": "description: 报销".encode("gbk")}
    editor.page.locator("[type=file]").set_input_files(file)
    editor.shows("a.yaml is not UTF-8 text")


def test_typing_in_a_form_leaves_the_step_and_its_edges_alone(portal, workspace):
    call = {"http": {"method": "POST", "url": "https://example.com", "json": "1"}}
    nodes = graph(
        "start check:high call end",
        "check:low end",
        "check:else end",
        check=when(high="true", low="true"),
        call=call,
    )
    workspace.apply("Workflow", name="flow", **nodes)
    portal.page.goto("/workflows/flow")
    node(portal, "call").click()
    portal.field("JSON").clear()
    portal.page.keyboard.press("Backspace")
    portal.page.keyboard.type("2")
    node(portal, "check").click()
    for name in ("higher", "else"):
        portal.field("Name").last.clear()
        portal.field("Name").last.press_sequentially(name)
        portal.page.keyboard.press("Tab")
    stored = saved(portal, workspace)
    assert stored["nodes"][2]["http"]["json"] == "2"
    exits = {each["exit"]: each["target"] for each in stored["edges"] if "exit" in each}
    assert exits == {"high": "call", "higher": "end", "else": "end"}

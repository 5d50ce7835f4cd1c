import json

from citewell.codec import to_json
from citewell.v1.reruns_pb2 import CreateTemplateRequest
from tests.support.graphs import ends, graph, status_of, when
from tests.support.model_server import Says, uses
from tests.support.runs import QUESTION, shown_text
from tests.support.tool_server import Reply


def template(client, run, name):
    return client.reruns.CreateTemplate(CreateTemplateRequest(id=run.id, name=name))


def test_an_agents_run_becomes_the_calls_that_worked(
    admin, name, agent, configure, ticket, model, tool_server
):
    tool = ticket()
    configure(instructions="Write {{ and {% as they are.")
    calls = (
        uses("think", thought="Hm."),
        uses("search", query="vacation days"),
        uses(tool),
        uses(tool, title="Printer"),
    )
    model.script(*calls, Says(["You get 28 days [1]."]))
    draft = template(admin, admin.ask("How many days?", agent=agent), name)
    assert [node.WhichOneof("kind") for node in draft.nodes] == ["start", "search", "tool", "model", "end"]
    defaults = {each["name"]: each["default"] for each in to_json(draft.nodes[0].start)["inputs"]}
    assert (defaults, draft.findings) == (
        {"question": "How many days?", "query": "vacation days", "title": "Printer", "history": []},
        [],
    )
    run = admin.run(name, {"title": "Screen"})
    assert (run.output, to_json(run.evidence)["verdict"], run.exploratory) == (
        "You get 28 days [1].",
        "verified",
        True,
    )
    assert tool_server.requests[-1].json == {"title": "Screen"}
    assert "Write {{ and {% as they are." in model.calls[-1].text


def test_a_value_that_an_earlier_call_gave_is_wired_and_no_parameter(
    admin, name, agent, ticket, model, tool_server
):
    tool = ticket()
    tool_server.replies["/tickets"] = Reply(json.dumps({"next": {"ids": ["T-771"]}}))
    model.script(uses(tool, title="Printer"), uses(tool, title="T-771"), Says(["Done."]))
    draft = template(admin, admin.ask("Open two.", agent=agent), name)
    assert draft.nodes[2].tool.arguments == f'{{"title": state.{tool}.next.ids[0]}}'
    assert status_of(admin.run(name)) == "succeeded"


def test_code_keeps_its_file_as_an_input_and_its_printed_text(admin, name, agentic, configure, model, folder):
    def attached(text):
        return admin.attach(folder({"sales.csv": text}) / "sales.csv").id

    configure(tools=["run_python"])
    model.script(uses("run_python", code="print(open('sales.csv').read() * 2); object()"), Says(["Done."]))
    template(admin, admin.ask("Twice?", agent=agentic, attachments=[attached("north")]), name)
    for inputs, told in (({}, "northnorth"), ({"file": attached("south")}, "southsouth")):
        assert (status_of(admin.run(name, inputs)), told in model.calls[-1].text) == ("succeeded", True)


def test_a_trial_run_becomes_the_path_that_it_took(admin, name, workflow):
    sized = graph(
        "start size:large big",
        "size:else end",
        size=when(large="state.n > 5"),
        big=ends("Big"),
        end=ends("Small"),
    )
    draft = template(admin, admin.run(workflow(sized, "-trial"), {"n": 9}), name)
    assert ([node.id for node in draft.nodes], draft.findings) == (
        ["start", "size", "big", "size-unhandled"],
        [],
    )
    assert [admin.run(name).output, admin.run(name, {"n": 1}).output] == [
        "Big",
        "This case is not handled: size gave else.",
    ]


def test_a_template_keeps_the_agents_guards(admin, name, agent, configure, model):
    configure(guards=[{"terms": ["Blue Falcon"]}])
    model.script(Says(["Blue Falcon gets 28 days [1]."]))
    template(admin, admin.ask("How many vacation days?", agent=agent), name)
    run = admin.run(name, {"question": "How many vacation days does Blue Falcon get?"})
    assert run.output == "[redacted] gets 28 days [1]."
    assert "Falcon" not in model.calls[-1].text


def test_a_template_of_a_strict_agent_withholds_what_fails_the_check(admin, name, agent, configure, model):
    configure(strict=True)
    model.script(Says(["You get 28 days [1]."]))
    template(admin, admin.ask(QUESTION, agent=agent), name)
    right = admin.run(name)
    assert (right.output, to_json(right.evidence)["verdict"], len(right.citations)) == (
        "You get 28 days [1].",
        "verified",
        1,
    )
    model.script(Says(["You get 9137 days [1]."]))
    wrong = admin.run(name)
    assert to_json(wrong.evidence)["verdict"] == "withheld"
    assert "9137 days" not in wrong.output + shown_text(admin.events(wrong.id))


def test_a_strict_template_cites_a_tools_result(admin, name, agent, configure, ticket, model, tool_server):
    tool_server.replies["/tickets"] = Reply('{"ticket": 7041}')
    tool = ticket()
    configure(strict=True)
    model.script(uses(tool, title="Printer"), Says(["It is ticket 7041 [1]."]))
    template(admin, admin.ask("Open one.", agent=agent), name)
    run = admin.run(name)
    assert (run.output, [each.document for each in run.citations]) == ("It is ticket 7041 [1].", [tool])

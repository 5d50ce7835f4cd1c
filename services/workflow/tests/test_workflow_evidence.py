"""What is checked of a workflow's output: what a model wrote, and not what its author did."""

import json

import pytest

from citewell.codec import to_json
from citewell.v1.evidence_pb2 import STATEMENT_STATUS_SUPPORTED
from citewell_workflow.formulas.templates import template
from tests.support.graphs import body, ends, fork, graph, replay, sets
from tests.support.model_server import Says
from tests.support.runs import QUESTION

RIGHT = "It is 28 days [1]."
INVENTED = "Every employee also gets a company horse [1]."
REJECTION = Says([json.dumps([{"sentence": 1, "supported": False, "reason": "No."}])])


def outline_of(run):
    """The verdict, and each statement with whether it is supported."""
    return to_json(run.evidence)["verdict"], [
        (run.output[each.start : each.end], each.status == STATEMENT_STATUS_SUPPORTED)
        for each in run.evidence.statements
    ]


@pytest.fixture
def asks(agent):
    return {"agent": {"name": agent, "question": QUESTION, "save_as": "reply"}}


@pytest.mark.parametrize(
    "output",
    [
        "Booked.",
        "Your room is booked for 3 nights.",
        "Booked order {{ state.id }} for {{ state.seats }} people.",
    ],
)
def test_fixed_text_states_nothing(admin, workflow, asks, output):
    inputs = {"id": "A-17", "seats": 4}
    plain = workflow(graph(end=ends(output)))
    after_a_model = workflow(graph(ask=asks, end=ends(output)), "-model")
    for name in (plain, after_a_model):
        run = admin.run(name, inputs)
        assert outline_of(run) == ("not_applicable", [])
        assert replay(admin, run).identical


def test_a_tools_result_and_a_models_label_state_nothing(admin, workflow, agent, model, calls):
    schema = {"type": "object", "properties": {"team": {"type": "string"}}}
    model.script(Says(['{"team": "billing"}']))
    nodes = {
        "sort": {
            "model": {"name": agent, "prompt": "Sort it.", "output_schema": schema, "save_as": "sorted"}
        },
        "file": calls("/tickets", save_as="filed"),
        "end": ends("The {{ state.sorted.team }} team has it. They replied {{ state.filed }}."),
    }
    assert outline_of(admin.run(workflow(graph(**nodes)))) == ("not_applicable", [])


@pytest.mark.parametrize(
    ("between", "value"),
    [
        ({}, "{{ state.reply }}"),
        ({}, "{{ state.reply | prepend: ' ' }}"),
        ({}, "{% assign text = state.reply %}{{ text }}"),
        ({}, "{% ifchanged %}{{ state.reply }}{% endifchanged %}"),
        ({"copy": sets(copy="{'text': state.reply}")}, "{{ state.copy.text }}"),
        (
            {
                "each": {
                    "map": {
                        "items": "[state.reply]",
                        "result": "state.line",
                        "save_as": "all",
                        **body(copy=sets(line="state.item")),
                    }
                }
            },
            "{% for text in state.all %}{{ text }}{% endfor %}",
        ),
    ],
)
def test_what_a_model_wrote_is_checked_wherever_it_goes(admin, workflow, asks, model, between, value):
    output = f"Order {{{{ state.id }}}} is on the moon. {value}\nWe sell 99 horses."
    name = workflow(
        graph(hello={"answer": {"text": "Welcome aboard."}}, ask=asks, **between, end=ends(output))
    )
    model.script(Says([RIGHT]), Says([INVENTED]))
    assert outline_of(admin.run(name, {"id": "A-17"})) == ("verified", [(RIGHT, True)])
    assert outline_of(admin.run(name, {"id": "A-17"})) == ("degraded", [(INVENTED, False)])


@pytest.mark.parametrize("output", ["Note: {{ state.reply }}", "{{ state.reply | append: ' ' }}"])
def test_a_nodes_judge_counts_for_the_run(admin, workflow, agent, asks, configure, model, output):
    configure(judge_model=agent)
    model.script(Says([RIGHT]), REJECTION)
    run = admin.run(workflow(graph(ask=asks, end=ends(output))))
    assert outline_of(run) == ("degraded", [(RIGHT, False)])
    assert [each.code for each in run.evidence.findings] == ["unsupported_sentence"]
    assert fork(admin, run, node="end").evidence == run.evidence


@pytest.mark.parametrize("given", [False, True])
def test_a_childs_fixed_text_states_nothing_either(admin, workflow, asks, model, given):
    letter = ends("We sell 99 horses. {{ state.reply }}")
    child = workflow(graph(end=letter) if given else graph(ask=asks, end=letter), "-child")
    calls_child = {"workflow": {"name": child, "inputs": "{'reply': state.reply}", "save_as": "letter"}}
    first = asks if given else sets(reply="''")
    name = workflow(graph(first=first, child=calls_child, end=ends("Dear all: {{ state.letter }}")))
    model.script(Says([RIGHT]), Says([INVENTED]))
    assert outline_of(admin.run(name)) == ("verified", [(RIGHT, True)])
    assert outline_of(admin.run(name)) == ("degraded", [(INVENTED, False)])


def test_streamed_replies_keep_their_places(admin, workflow, agent, model):
    streams = {"agent": {"name": agent, "question": QUESTION, "stream": True}}
    model.script(Says([RIGHT]), Says(["Hello!"]), Says([INVENTED]))
    nodes = {"hello": {"answer": {"text": "Grüße 🎉"}}, "first": streams, "second": streams, "third": streams}
    run = admin.run(workflow(graph(**nodes)))
    assert outline_of(run) == ("degraded", [(RIGHT, True), (INVENTED, False)])
    assert [run.output[each.start : each.end] for each in run.evidence.supports] == ["28"]


def test_a_translation_only_lacks_a_citation(admin, workflow, agent, model):
    model.script(Says(["The meeting is in the large room. Please bring your laptop."]))
    translates = {"model": {"name": agent, "prompt": "Translate: Das Treffen…", "save_as": "english"}}
    run = admin.run(workflow(graph(translate=translates, end=ends("{{ state.english }}"))))
    assert outline_of(run) == ("degraded", [])
    assert [each.code for each in run.evidence.findings] == ["nothing_cited"]


def test_a_template_with_very_many_values_has_few_places():
    formula = template("{% for n in (1..9000) %}<{{ n }}>{% endfor %}", traced=True)
    rendering = formula.compute(formula.source, {"state": {}})
    first, *_, last = rendering.values
    assert (rendering.text[first.start : first.end], last.end) == ("1", len(rendering.text) - 1)
    assert len(rendering.values) <= 2000

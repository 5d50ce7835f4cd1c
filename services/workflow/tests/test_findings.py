"""What saving a workflow finds wrong with it."""

import pytest

from citewell.codec import from_json
from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.v1.workflows_pb2 import ValidateWorkflowRequest, Workflow
from tests.support.graphs import body, ends, graph, sets, when

X = sets(x=1)
CHECK = when(yes="true")
TYPED = {"start": {"inputs": [{"name": "amount"}]}}


def findings(client, written):
    request = ValidateWorkflowRequest(workflow=from_json(Workflow, {"name": "unsaved", **written}))
    return sorted(
        f"{each.code} {each.node}".strip() for each in client.workflows.ValidateWorkflow(request).findings
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (graph("start a end", "a gone", a=X), ["dangling_edge a"]),
        (graph("start end", "a end", a=X, hint={"note": {"text": "Hello"}}), ["unreachable_node a"]),
        (graph("start a:yes end", a=CHECK), ["missing_exit a"]),
        (graph("start a end", a=CHECK), ["missing_exit a", "missing_exit a", "unknown_exit a"]),
        (graph(a=sets(x="1 +"), end=ends("{% if %}")), ["bad_expression a", "bad_template end"]),
        (
            graph(a={"agent": {"name": "nobody", "question": "Hi"}}, b={"workflow": {"name": "none"}}),
            ["unknown_reference a", "unknown_reference b"],
        ),
        (
            graph("start a:approved end", a={"approval": {"prompt": "OK?", "approvers": ["group:nobody"]}}),
            ["unknown_reference a"],
        ),
        (graph(start=TYPED, a=sets(x="state.amuont", y="has(state.tip)")), ["unknown_key a"]),
        (
            graph(a={}, b={"http": {}}, c={"loop": body(d=X)}),
            ["invalid_node a", "invalid_node b", "invalid_node b", "invalid_node c"],
        ),
        (graph(a={"map": body(a=X) | {"items": "[1]"}}), ["duplicate_id a"]),
        (body(a=ends("")), ["no_start"]),
        (graph("start a end", "start b end", a=X, b=X), ["parallel_write b"]),
        (
            graph("start a end", "start b end", a=X, b={"loop": body(c=X) | {"times": 2}}),
            ["parallel_write b"],
        ),
        (
            graph(
                "start head a again:yes head", "head b again:else end", head=sets(y=1), a=X, b=X, again=CHECK
            ),
            ["parallel_write b"],
        ),
        (
            graph("start a", "start end", a={"end": {"value": "1"}}, end={"end": {"value": "2"}}),
            ["parallel_write end"],
        ),
        (graph(start=TYPED, a=sets(x="state.amount.state.name")), []),
        # One after the other, or one instead of the other, is no race.
        (graph("start a b end", "start b", a=X, b=X), []),
        (
            graph("start p j:yes a end", "start q j:else b end", p=sets(p=1), q=sets(q=1), j=CHECK, a=X, b=X),
            [],
        ),
        (graph("start head:yes a head:else b end", "start q b", head=CHECK, a=X, b=X, q=sets(q=1)), []),
    ],
)
def test_each_finding_names_its_node(admin, written, expected):
    assert findings(admin, written) == expected


def test_saving_is_refused_with_every_finding(workflow):
    with pytest.raises(InvalidArgument, match="40 errors") as raised:
        workflow(graph(**{f"n{number}": sets(x="(") for number in range(40)}))
    assert all(
        f"node 'n{number}': state.set[0].value: Syntax error" in str(raised.value) for number in range(40)
    )


def test_an_incomplete_draft_is_saved_but_not_run(admin, workflow):
    name = workflow(graph("start a", a=X), incomplete=True)
    assert [each.code for each in admin.get("Workflow", name).findings] == [
        "missing_exit",
        "unreachable_node",
    ]
    with pytest.raises(FailedPrecondition, match=r"(?s)incomplete.*node 'a': no edge leaves it"):
        admin.run(name)


def test_a_graph_past_the_limit_is_refused(workflow):
    with pytest.raises(InvalidArgument, match="5,000 nodes"):
        workflow(graph(**{f"n{number}": {"note": {}} for number in range(5000)}))

"""Code in workflows and agents. The broker's own tests cover its barriers and limits."""

import psutil
import pytest

from citewell import manifests
from citewell.errors import InvalidArgument, NotFound
from citewell.v1.approvals_pb2 import ApproveRequest
from citewell.v1.artifacts_pb2 import ListArtifactsRequest
from citewell.v1.runs_pb2 import CancelRunRequest
from tests.support.graphs import body, ends, fork, graph, replay, sets, state_of, status_of
from tests.support.model_server import Says, uses
from tests.support.processes import where
from tests.support.runs import notices, payloads, until
from tests.support.waiting import eventually


def code(python, save_as="", **fields):
    return {"code": {"python": python, "save_as": save_as, **fields}}


def approve(client, run):
    client.approvals.Approve(ApproveRequest(run_id=run.id))
    return client.wait(run.id)


@pytest.fixture
def kernel_of(stack):
    """The process of the kernel that has run `marked(NAME)`."""

    def find(name):
        everything = psutil.Process(stack.processes()["sandbox-broker"]["pid"]).children(recursive=True)
        return where(everything, lambda each: each.name() == name)

    return find


def marked(name):
    return f"open('/proc/self/comm', 'w').write('{name}')\n"


def test_nodes_share_a_kernel_and_get_the_state_as_data(admin, workflow):
    first = code("import json; half = json.load(open('state.json'))['total'] / 2; print('{{ state.total }}')")
    second = code("[half, json.load(open('state.json'))]", "got")
    run = admin.run(
        workflow(graph(first=first, more=sets(total=0), second=second)), {"total": 5, "t": "')#\n"}
    )
    assert state_of(admin, run)["got"] == [2.5, {"total": 0, "t": "')#\n"}]
    assert [each.text for each in payloads(admin.events(run.id), "code_output")] == ["{{ state.total }}\n"]
    assert replay(admin, run).identical


def test_parallel_nodes_take_turns_each_with_its_own_state(admin, workflow):
    square = code("seen.append(n := json.load(open('state.json'))['item']); n * n", "square")
    each = {"map": body(square=square) | {"items": "state.items", "result": "state.square", "save_as": "all"}}
    nodes = {"first": code("import json; seen = []"), "each": each, "beside": code("1", "one")}
    paths = "start first each last end", "first beside last"
    run = admin.run(
        workflow(graph(*paths, **nodes, last=code("len(seen)", "count"))), {"items": list(range(12))}
    )
    assert (state_of(admin, run)["all"], state_of(admin, run)["count"]) == ([n * n for n in range(12)], 12)
    assert replay(admin, run).identical


def test_by_default_a_maps_items_do_not_read_each_others_variables(admin, workflow):
    steps = body(
        "set use", set=code("import json; n = json.load(open('state.json'))['item']"), use=code("n", "n")
    )
    each = {"map": steps | {"items": "[1, 2, 3]", "result": "state.n", "save_as": "all"}}
    assert state_of(admin, admin.run(workflow(graph(each=each))))["all"] == [1, 2, 3]


def test_failures_name_the_node_and_can_take_the_error_exit(admin, workflow):
    slow = code("import time; kept = 1; time.sleep(20)") | {"timeout_seconds": 0.5, "save_error_as": "late"}
    typed = code("{'n': 'seven'}", output_schema={"properties": {"n": {"type": "integer"}}})
    typed["save_error_as"] = "unfit"
    paths = "start slow:error typed:error broken end", "slow end", "typed end"
    run = admin.run(workflow(graph(*paths, slow=slow, typed=typed, broken=code("kept / 0"))))
    assert run.error.startswith("node 'broken': Traceback")
    assert run.error.endswith("ZeroDivisionError: division by zero")
    state = state_of(admin, run)
    assert (state["late"]["status"], "time limit of 0.5 s" in state["late"]["message"]) == (
        "deadline_exceeded",
        True,
    )
    assert "doesn't fit output_schema: n:" in state["unfit"]["message"]


def test_saving_checks_the_schema_the_timeout_and_a_maps_use_of_the_kernel(admin, workflow):
    each = {"map": body("set use", set=code("n = 1"), use=code("n")) | {"items": "[1, 2]"}}
    assert [each.code for each in admin.get("Workflow", workflow(graph(each=each))).findings] == [
        "shared_kernel"
    ]
    with pytest.raises(InvalidArgument, match=r"(?s)not a valid JSON Schema.*1800 at most"):
        workflow(graph(bad=code("1", output_schema={"type": "nothing"}) | {"timeout_seconds": 4000}))


def test_file_inputs_are_files_and_the_state_has_their_names(admin, workflow, folder):
    files = folder({"old/data.csv": "n\n1\n", "new/data.csv": "n\n2\n", "state.json": "[3]"})
    given = {"old": "old/data.csv", "new": "new/data.csv", "odd": "state.json"}
    start = {"start": {"inputs": [{"name": name, "type": "file"} for name in given]}}
    read = (
        "import json; {key: [name, open(name).read()] for key, name in json.load(open('state.json')).items()}"
    )
    name = workflow(
        graph(start=start, edit=code("open('data.csv', 'a').write('9')"), read=code(read, "read"))
    )
    run = admin.run(name, {key: admin.attach(files / path).id for key, path in given.items()})
    assert state_of(admin, run)["read"] == {
        "old": ["data.csv", "n\n1\n9"],
        "new": ["data-2.csv", "n\n2\n"],
        "odd": ["state-2.json", "[3]"],
    }
    assert [artifact.name for artifact in run.artifacts] == ["data.csv"]


def test_only_the_runs_readers_get_artifacts_and_no_browser_opens_one(
    stack, admin, account, http, workflow, tmp_path
):
    write = "import os; os.makedirs('out', exist_ok=True); open('out/säge \"1\".html', 'w').write('{}')"
    write = write.format("<script>{}</script>")
    run = admin.run(workflow(graph(first=code(write.format(1)), second=code(write.format(2)))))
    [latest] = run.artifacts
    reply = http.get(f"/api/v1/runs/{run.id}/artifacts/{latest.sha256}")
    assert reply.text == "<script>2</script>"
    assert reply.headers["content-type"] == "application/octet-stream"
    assert reply.headers["content-disposition"] == "attachment; filename*=UTF-8''s%C3%A4ge%20%221%22.html"
    assert reply.headers["x-content-type-options"] == "nosniff"
    assert reply.headers["content-security-policy"].startswith("sandbox")
    assert len(stack.json("runs", "artifacts", run.id)["artifacts"]) == 2
    stack.run("runs", "artifacts", run.id, "--save", tmp_path)
    assert (tmp_path / latest.name).read_text() == "<script>2</script>"
    (tmp_path / latest.name).write_text("mine")
    assert "has another content" in stack.refusal("runs", "artifacts", run.id, "--save", tmp_path)
    stranger = account().client
    with pytest.raises(NotFound):
        list(stranger.download(run.id, latest))
    with pytest.raises(NotFound):
        stranger.artifacts.ListArtifacts(ListArtifactsRequest(run_id=run.id))
    with pytest.raises(NotFound, match="artifact"):
        list(admin.download(admin.run(workflow(graph(), "-other")).id, latest))


@pytest.mark.parametrize("ending", ["succeeded", "failed", "cancelled"])
def test_the_session_is_closed_however_the_run_ends(admin, workflow, name, kernel_of, ending):
    last = {"succeeded": "1", "failed": "1 / 0", "cancelled": "import time; print('busy'); time.sleep(60)"}[
        ending
    ]
    nodes = {"first": code(marked(name)), "ask": {"approval": {"prompt": "?"}}, "last": code(last)}
    run = admin.run(workflow(graph("start first ask:approved last end", **nodes)))
    [kernel] = kernel_of(name)
    admin.approvals.Approve(ApproveRequest(run_id=run.id))
    if ending == "cancelled":
        until(admin.events(run.id), "code_output")
        admin.runs.CancelRun(CancelRunRequest(id=run.id))
    assert status_of(admin.wait(run.id)) == ending
    eventually(lambda: not kernel.is_running())


def test_after_a_crash_files_are_back_and_lost_variables_are_named(stack, admin, workflow):
    nodes = {
        "first": code("total = 7; open('kept.txt', 'w').write('saved')"),
        "ask": {"approval": {"prompt": "?"}},
        "file": code("open('kept.txt').read()", "text"),
        "variable": code("total"),
    }
    run = admin.run(workflow(graph("start first ask:approved file variable end", **nodes)))
    stack.kill("sandbox-broker")
    run = approve(admin, run)
    assert state_of(admin, run)["text"] == "saved"
    assert notices(admin.events(run.id)) == ["variables_lost"]
    assert run.error.startswith("node 'variable': the variable 'total' was lost with an earlier kernel")


def test_code_that_is_cancelled_stops_and_leaves_nothing(admin, workflow, name, kernel_of):
    slow = code(marked(name) + "import time; open('half.txt', 'w').close(); print('busy'); time.sleep(60)")
    each = {"map": body(slow=slow) | {"items": "[1]"}, "timeout_seconds": 4}
    nodes = {"first": code("1"), "each": each, "ask": {"approval": {"prompt": "?"}}}
    nodes["last"] = code("import os; os.listdir()", "files")
    run = admin.run(
        workflow(graph("start first each:error ask:approved last end", "each end", **nodes)), wait=False
    )
    until(admin.events(run.id), "code_output")
    [kernel] = kernel_of(name)
    eventually(lambda: not kernel.is_running())
    assert state_of(admin, approve(admin, run))["files"] == ["state.json"]


def test_an_input_outlasts_a_step_whose_files_are_not_saved(admin, workflow, folder):
    nodes = {
        "start": {"start": {"inputs": [{"name": "data", "type": "file"}]}},
        "many": code("for name in range(2100): open(str(name), 'w').close()"),
        "read": code("open('data.csv').read()", "text"),
    }
    data = admin.attach(folder({"data.csv": "n\n1\n"}) / "data.csv").id
    run = admin.run(workflow(graph("start many:error read end", "many end", **nodes)), {"data": data})
    assert state_of(admin, run)["text"] == "n\n1\n"


def test_code_is_not_run_twice_when_the_workflow_service_dies(stack, admin, workflow):
    nodes = {
        "first": code("count = 0"),
        "slow": code("import time; count += 1; print('x'); time.sleep(3); count", "n"),
    }
    run = admin.run(workflow(graph(**nodes, end=ends("{{ state.n }}"))), wait=False)
    until(admin.events(run.id), "code_output")
    stack.await_restart("workflow", stack.kill("workflow"))
    assert admin.wait(run.id).output == "1"


def test_a_fork_has_the_files_and_artifacts_of_what_it_reuses(admin, workflow):
    nodes = {
        "first": code("import secrets; open('a.txt', 'w').write(token := secrets.token_hex())"),
        "second": code(
            "import os; open('b.txt', 'x').close(); [open('a.txt').read(), sorted(os.listdir())]", "seen"
        ),
    }
    run = admin.run(workflow(graph(**nodes)))
    again = fork(admin, fork(admin, run, node="second"), node="second")
    assert state_of(admin, again) == state_of(admin, run)
    assert notices(admin.events(again.id)) == ["variables_lost"]
    assert [each.name for each in again.artifacts] == ["a.txt", "b.txt"]
    assert b"".join(admin.download(again.id, again.artifacts[0])).decode() == state_of(admin, run)["seen"][0]


def test_an_agent_shares_the_kernel_and_learns_of_errors(admin, workflow, agentic, configure, model):
    configure(tools=["run_python"])
    step = uses("run_python", code="n += 1; print('now'); n")
    model.script(step, step, uses("run_python", code="n / 0"), Says(["Done."]))
    asks = {"agent": {"name": agentic, "question": "Count."}}
    run = admin.run(workflow(graph(first=code("n = 40"), asks=asks, last=code("n", "n"))))
    assert state_of(admin, run)["n"] == 42
    told = model.calls[-1].results
    assert told[:2] == ["Output:\nnow\n\nResult:\n41", "Output:\nnow\n\nResult:\n42"]
    assert "ZeroDivisionError" in told[2]


def test_the_example_analyst_reads_a_table_and_returns_a_chart(
    stack, admin, agent, model, pytestconfig, tmp_path
):
    example = pytestconfig.rootpath / "examples/analyst"
    [analyst] = manifests.load((example / "agent.yaml").read_bytes(), {})
    analyst.model = agent
    admin.apply(analyst)
    python = (
        "import pandas; sales = pandas.read_csv('sales.csv')\n"
        "revenue = (sales.units * sales.unit_price).groupby(sales.region).sum()\n"
        "revenue.plot.bar(title='Revenue'); revenue.to_dict()"
    )
    model.script(uses("run_python", code=python), Says(["North leads."]))
    run = stack.json(
        "ask", "Chart the revenue by region.", "--agent", "analyst", "--attach", example / "sales.csv"
    )
    told = model.calls[-1].results[-1]
    assert "'North': 10170.0" in told
    assert "Files saved for the user: figure-1.png" in told
    stack.run("runs", "artifacts", run["id"], "--save", tmp_path)
    assert (run["output"], (tmp_path / "figure-1.png").read_bytes()[:4]) == ("North leads.", b"\x89PNG")

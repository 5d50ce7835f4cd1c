import re
from io import BytesIO

import docx
import pytest

from citewell.codec import from_json, to_json
from citewell.errors import InvalidArgument
from citewell.v1.exports_pb2 import ExportRunRequest
from citewell.v1.metrics_pb2 import ComputeMetricRequest, Metric
from citewell.v1.sources_pb2 import GetSourceRequest
from citewell.v1.versions_pb2 import PublishVersionRequest
from citewell.values import unpacked
from tests.support.graphs import ends, fork, graph, replay, status_of
from tests.support.model_server import Says

SALES = "region,week,amount\nNorth,1,1000.5\n<b>South</b>,1,250\nNorth,2,70\n"


@pytest.fixture
def metric(admin, name, folder):
    admin.add(
        name, folder({"sales.csv": SALES, "notes.txt": "The port was closed for 9 days. Nothing else."})
    )

    def apply(suffix="", sql="SELECT * FROM sales WHERE week = :week", **fields):
        spec = {"name": name + suffix, "query": {"sql": sql, "collections": [name]}, "formula": "sum(amount)"}
        return admin.apply(from_json(Metric, spec | fields))[0]

    return apply


@pytest.fixture
def report(workflow, name, agent, metric):
    """A workflow whose sources are a query [1], a passage [2] and a metric [3]."""

    def apply(*more):
        metric(unit="€")
        week = "{'week': state.week}"
        sql = "SELECT region, amount FROM sales WHERE week = :week ORDER BY amount DESC"
        inputs = [{"metric": name}, {"source": "state.regions"}, {"source": "state.notes"}, *more]
        nodes = {
            "regions": {
                "query": {"sql": sql, "collections": [name], "parameters": week, "save_as": "regions"}
            },
            "notes": {
                "search": {"collections": [name], "query": "port", "paths": ["notes.txt"], "save_as": "notes"}
            },
            "hello": {"answer": {"text": "# Week {{ state.week }}"}},
            "write": {"report": {"model": agent, "prompt": "Report.", "inputs": inputs, "parameters": week}},
        }
        return workflow(graph(**nodes))

    return apply


def verdict_of(run):
    return to_json(run.evidence)["verdict"], [each.code for each in run.evidence.findings]


def exported(client, run, as_format):
    return b"".join(
        each.content
        for each in client.exports.ExportRun(from_json(ExportRunRequest, {"id": run.id, "format": as_format}))
    )


def test_references_are_filled_in_and_each_value_leads_to_its_place(admin, report, name, model):
    model.script(
        Says(
            [
                "Sales were {{metric:"
                + name
                + "}}, {{ cell:1:2:Amount }} of it in the south. {{quote:2:1}}\n{{table:1}}"
            ]
        )
    )
    run = admin.run(report(), {"week": 1})
    assert run.output.startswith(
        "# Week 1\n\nSales were €1,250.50 [3], 250 [1] of it in the south. “The port "
        "was closed for 9 days.” [2]"
    )
    assert (verdict_of(run), [each.number for each in run.citations]) == (("verified", []), [1, 2, 3])
    total, cell, *_ = run.evidence.supports
    sources = [
        admin.sources.GetSource(GetSourceRequest(source_hash=each.source_hash)) for each in (total, cell)
    ]
    assert (run.output[total.start : total.end], sources[0].formula) == ("€1,250.50", "sum(amount)")
    assert unpacked(sources[1].result.rows[cell.row])[cell.column] == int(run.output[cell.start : cell.end])
    assert replay(admin, run).identical
    assert fork(admin, run, node="end").evidence == run.evidence

    assert b"SELECT region, amount FROM sales" in exported(admin, run, "markdown")
    assert b"<td>&lt;b&gt;South&lt;/b&gt;</td>" in exported(admin, run, "html")
    document = docx.Document(BytesIO(exported(admin, run, "docx")))
    assert [cell.text for cell in document.tables[0].rows[1].cells] == ["North", "1,000.50"]


def test_a_typed_number_gets_one_rewrite_and_then_withholds_the_report(admin, report, name, model):
    model.script(
        Says(["The north sold 250 [1]."]),
        Says(["It sold {{cell:1:1:amount}}."]),
        Says(["{{cell:1:9:amount}}"]),
    )
    assert admin.run(report(), {"week": 1}).output.endswith("It sold 1,000.50 [1].")
    assert "250 was typed" in model.calls[1].text
    run = admin.run(name, {"week": 1})
    assert (status_of(run), verdict_of(run)[0], "withheld" in run.output) == ("succeeded", "withheld", True)


@pytest.mark.parametrize(
    "prose",
    [
        "Here is this week's report.\n\nRevenue came to VALUE.",
        "## Sales\n\n- **Total revenue:** VALUE\n\nThe details follow.",
        "Der Umsatz betrug VALUE.",
        "| Figure | Amount |\n| - | - |\n| Revenue | VALUE |",
    ],
)
def test_words_that_only_name_a_value_leave_a_report_verified(admin, report, name, model, prose):
    model.script(Says([prose.replace("VALUE", "{{metric:" + name + "}}")]))
    run = admin.run(report(), {"week": 1})
    [statement] = run.evidence.statements
    assert verdict_of(run) == ("verified", [])
    assert "€1,250.50" in run.output[statement.start : statement.end]


@pytest.mark.parametrize(
    ("prose", "code"),
    [
        ("Revenue fell to VALUE.", "unchecked_statement"),
        ("Revenue hit a record of VALUE.", "unchecked_statement"),
        ("Der Umsatz sank auf VALUE.", "unchecked_statement"),
        ("Revenue was VALUE. Our customers love the new packaging.", "unsupported_statement"),
    ],
)
def test_words_that_claim_more_degrade_a_report_and_deliver_it(admin, report, name, model, prose, code):
    model.script(Says([prose.replace("VALUE", "{{metric:" + name + "}}")]))
    run = admin.run(report(), {"week": 1})
    assert (verdict_of(run), len(model.calls)) == (("degraded", [code]), 1)
    assert "€1,250.50" in run.output


@pytest.mark.parametrize(
    ("draft", "verdict"),
    [
        ("Sales rose from {{cell:1:2:amount}} to {{cell:1:1:amount}}.", "verified"),
        ("Sales fell to {{cell:1:2:amount}}, from {{cell:1:1:amount}}.", "verified"),
        ("Sales fell from {{cell:1:2:amount}} to {{cell:1:1:amount}}.", "withheld"),
        ("Sales rose from {{cell:1:2:amount}} to {{cell:1:1:amount}}, thanks to the weather.", "degraded"),
    ],
)
def test_a_change_from_one_value_to_another_is_compared(admin, report, model, draft, verdict):
    model.script(Says([draft]))
    assert verdict_of(admin.run(report(), {"week": 1}))[0] == verdict


@pytest.mark.parametrize(
    ("draft", "verdict"),
    [
        ("{{cell:1:1:region}} led.", "verified"),
        ("{{cell:1:1:region}} had the highest amount.", "verified"),
        ("{{cell:1:2:region}} led.", "degraded"),
        ("{{cell:1:1:region}} had the lowest amount.", "degraded"),
        ("{{cell:1:1:region}} had the most complaints.", "degraded"),
    ],
)
def test_a_row_that_is_said_to_lead_is_compared_with_the_others(admin, report, model, draft, verdict):
    model.script(Says([draft]))
    assert verdict_of(admin.run(report(), {"week": 1}))[0] == verdict


@pytest.mark.parametrize("draft", ["Sales on 3 May 2019 were VALUE.", "## May 2019\n\nSales were VALUE."])
def test_a_date_that_no_source_has_gets_a_rewrite(admin, report, name, model, draft):
    value = "{{metric:" + name + "}}"
    model.script(Says([draft.replace("VALUE", value)]), Says([f"Sales were {value}."]))
    run = admin.run(report(), {"week": 1})
    assert "May 2019 is in no cited source" in model.calls[1].text
    assert verdict_of(run) == ("verified", [])


def test_a_missing_value_degrades_or_withholds(admin, report, metric, name, model):
    metric("-lost", sql="SELECT * FROM gone")
    model.script(Says(["Sales were {{metric:" + name + "}}, and losses {{metric:" + name + "-lost}}."]))
    run = admin.run(report({"metric": f"{name}-lost", "optional": True}), {"week": 1})
    assert (verdict_of(run), run.output.endswith("losses (not available).")) == (
        ("degraded", ["missing_value"]),
        True,
    )
    run = admin.run(name, {"week": 3})
    assert (verdict_of(run), len(model.calls)) == (("withheld", ["missing_value"] * 2), 1)


@pytest.mark.parametrize(
    ("sql", "formula", "text"),
    [
        ("FROM sales WHERE week = 9", "coalesce(sum(amount), 0)", "0"),
        ("FROM sales WHERE week = 9", "sum(week)", ""),
        ("FROM sales, generate_series(1, 1000)", "sum(week)", "4,000"),
    ],
)
def test_a_metric_takes_no_rows_and_thousands(admin, metric, name, sql, formula, text):
    metric(sql=sql, formula=formula)
    assert admin.metrics.ComputeMetric(ComputeMetricRequest(name=name)).text == text


def test_a_metric_has_versions_and_a_published_workflow_keeps_its_own(admin, report, metric, name, model):
    model.script(Says(["{{metric:" + name + "}}"]))
    admin.versions.PublishVersion(PublishVersionRequest(workflow=report()))
    assert metric(unit="€", description="Only this is new.").version == 1
    assert metric(formula="max(amount) / sum(amount)", percent=True).version == 2
    computed = [
        admin.metrics.ComputeMetric(
            from_json(ComputeMetricRequest, {"name": name, "version": version, "parameters": {"week": 1}})
        ).text
        for version in (1, None)
    ]
    assert computed == ["€1,250.50", "80.0%"]
    assert "€1,250.50" in admin.run(name, {"week": 1}).output
    assert "80.0%" in admin.run(name, {"week": 1}, draft=True).output
    with pytest.raises(InvalidArgument, match="only a SELECT"):
        metric(sql="DELETE FROM sales")


def test_a_query_node_gives_rows_and_refuses_to_cut_them(admin, workflow, metric, name):
    node = {"sql": "SELECT sum(amount) AS total FROM sales", "collections": [name], "save_as": "found"}
    output = ends("{{ state.found.rows[0].total }} [{{ state.found.number }}]")
    run = admin.run(workflow(graph(sums={"query": node}, end=output)))
    assert (run.output, verdict_of(run)) == ("1320.5 [1]", ("verified", []))
    run = admin.run(workflow(graph(sums={"query": node | {"sql": "FROM sales", "limit": 2}})))
    assert "node 'sums': the query gives more than 2 rows" in run.error


def test_the_example_runs_with_no_model_and_every_number_has_its_place(stack, admin, pytestconfig):
    example = pytestconfig.rootpath / "examples/weekly-report"
    stack.run("add", "sales", example / "orders.csv")
    stack.run("apply", "-f", example / "report.yaml")
    run = admin.run("weekly-report", {"monday": "2031-03-10"})
    assert verdict_of(run) == ("verified", [])
    claims = re.sub(r"\[\d\]|2031-03-10", lambda match: " " * len(match[0]), run.output)
    places = [match.start() for match in re.finditer(r"\d", claims)]
    assert len(places) > 20
    assert all(any(each.start <= place < each.end for each in run.evidence.supports) for place in places)

"""A report with more statements than the evidence lists is counted whole."""

import pytest

from citewell.evidence import summary_of
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check
from citewell_agent.evidence.references import fill_in
from citewell_agent.evidence.report_prose import add_prose
from citewell_agent.evidence.reports import filled_in
from tests.support.figures import result_of

SOURCES = {1: result_of(["orders"], [[120]]), 2: Source(number=2, text="Visitors must wear a badge.")}
VALUE = "Orders were {{cell:1:1:orders}}.\n\n"
RULE = "Visitors must wear a badge [2].\n\n"
CLAIM = "Orders fell to {{cell:1:1:orders}} because of the weather.\n\n"


@pytest.mark.parametrize(
    ("draft", "summary"),
    [
        pytest.param(VALUE * 520, "520 of 520", id="values"),
        pytest.param(RULE * 520, "520 of 520", id="prose"),
        pytest.param(VALUE * 519 + CLAIM, "519 of 520", id="a last claim"),
    ],
)
def test_each_statement_of_a_long_report_counts_once(draft, summary):
    text, evidence = filled_in(draft, SOURCES, [], "")
    report = fill_in(draft, SOURCES, [])
    add_prose(evidence, report, check(report.prose, SOURCES.values(), shown=text))
    assert summary_of(evidence) == f"{summary} statements match the sources"

"""Sources with figures in them, and what the check finds wrong with an answer's figures."""

from citewell.v1.sources_pb2 import SOURCE_KIND_QUERY, Source
from citewell.v1.tables_pb2 import QueryResult
from citewell.values import packed
from citewell_agent.evidence.check import check

TODAY = "Today is Friday, 6 March 2026 (2026-03-06, UTC)."
ACCOUNTS = """Results were as follows ($ in millions, except per share amounts):

|  | 2023 | 2022 | % Change |
| - | - | - | - |
| Revenue | $14,694 | $13,200 | 11.3% |
| Cost of revenue | 9,100 | 9,400 | (3.2)% |
| Research and development | 1,250 | 1,000 | 25.0% |
| Net income (loss) | 730 | (410) | |
| Earnings per share | 2.15 | (1.20) | |
"""
REGIONS = """| Region | Orders | Returns |
| - | - | - |
| North | 1,340 | 67 |
| South | 860 | 52 |
| West | 415 | 31 |
"""


def result_of(columns, rows):
    result = QueryResult(columns=columns, rows=[packed(row) for row in rows])
    return Source(number=1, kind=SOURCE_KIND_QUERY, document="sales", result=result)


def evidence_for(answer, *sources, question=""):
    """Check an answer that cites all the sources. A source may be given as its text."""
    numbered = [
        Source(number=number, text=each) if isinstance(each, str) else each
        for number, each in enumerate(sources, 1)
    ]
    markers = "".join(f"[{each.number}]" for each in numbered)
    evidence = check(f"{answer} {markers}", numbered, f"{question}\n{TODAY}")
    assert "check_failed" not in [finding.code for finding in evidence.findings]
    return evidence


def wrong_figures(answer, *sources, question=""):
    findings = evidence_for(answer, *sources, question=question).findings
    return [each.text for each in findings if each.code in ("unsupported_number", "unsupported_date")]

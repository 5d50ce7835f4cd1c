"""No text makes the evidence check break, and a check that does break costs no answer."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from citewell.v1.collections_pb2 import Collection
from citewell.v1.evidence_pb2 import VERDICT_DEGRADED, VERDICT_VERIFIED, VERDICT_WITHHELD
from citewell.v1.json_pb2 import Json
from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, Source
from citewell.v1.tables_pb2 import QueryResult
from citewell_agent.citing.quotes import citations_in
from citewell_agent.evidence.check import check
from citewell_agent.evidence.reports import filled_in
from citewell_agent.evidence.structured import values_only
from citewell_common.evidence import withheld
from tests.support.model_server import Says

ACCOUNT = "123456789012345678901234567890123"

FRAGMENTS = st.one_of(
    st.text(max_size=8),
    st.from_regex(r"\d{1,45}([.,·' ]\d{1,20}){0,3}([eE][-+]?\d{1,4})?", fullmatch=True),
    st.uuids().map(str),
    st.sampled_from(
        [
            *(" ", "\n", "\n\n", ". ", "-", "$", "%", "“", "”", '"', "…", "`", "> ", "|", "\0", "\\"),
            *("[1]", "[2]", "[3]", "[1-3]", "[9]", "{{cell:2:1:a}}", "{{table:2}}", "{{quote:1:1}}"),
            *(" million", "k", " to ", "page ", "in thousands", "in thouſands", "IN MİLLİONS", "not "),
            *("twenty", " trillion", "万亿", "九", "百分之", "2024", "May "),
            *("\n| a | 2023 |\n| - | - |\n| ", " | ", "total ", "rose ", " of ", " days", "Monday, ", "9:30"),
            *("about ", " and ", " respectively", "average ", "0", "31 ", "(", ")", " times ", "FY", "€"),
            *(" = ", " + ", " - ", " / ", "^", "\\frac{", "}{", "}", "\\text{M}", " rose from "),
        ]
    ),
)
TEXTS = st.lists(FRAGMENTS, max_size=12).map("".join)
CELLS = st.one_of(TEXTS, st.floats(), st.integers(), st.none())


def codes(evidence):
    return [finding.code for finding in evidence.findings]


def result_of(row, constants=()):
    result = QueryResult(columns=["a", "b"], rows=[Json(text=row)], constants=constants)
    return Source(number=2, kind=SOURCE_KIND_QUERY, result=result)


@given(TEXTS, TEXTS, TEXTS, st.tuples(CELLS, CELLS), st.lists(st.floats(), max_size=2))
@example("5", "4e73", "", (1, 2), [])
@example("1e99 / 2 = 5e98", "1e99", "", (1, 2), [])
@example("5", ACCOUNT, "", (1, 2), [])
@example("5", "7 in thouſands", "", (1, 2), [])
@example("5", "", "file 0b1c9d52-4e73-4a10-8c55-1e999f0a77d1", (float("nan"), 2), [float("nan")])
def test_no_text_breaks_the_check(answer, passage, question, row, constants):
    answer = f"{answer} 12 [1][2][3]"
    sources = [
        Source(number=1, title=question, text=passage),
        result_of(json.dumps(row), constants),
        Source(number=3, kind=SOURCE_KIND_METRIC, text=passage, value=Json(text=json.dumps(row[0]))),
    ]
    as_json = json.dumps({"answer": answer})
    checks = [
        check(answer, sources, question),
        check(values_only(as_json), sources, question, shown=as_json),
        filled_in(answer, {source.number: source for source in sources}, [], question)[1],
    ]
    assert all("check_failed" not in codes(evidence) for evidence in checks)
    assert all(citation.quote in passage for citation in citations_in(answer, question, sources))


@pytest.mark.parametrize(("claim", "findings"), [(ACCOUNT, []), (f"{ACCOUNT[:-1]}4", ["unsupported_number"])])
def test_a_long_number_is_compared_to_its_last_digit(claim, findings):
    assert codes(check(f"Account {claim} [1].", [Source(number=1, text=f"Account {ACCOUNT}.")])) == findings


def test_a_check_that_breaks_verifies_nothing_and_is_a_reason_to_withhold():
    evidence = check("It is 5 [2].", [result_of("[5, ")])
    assert (evidence.verdict, codes(evidence)) == (VERDICT_DEGRADED, ["check_failed"])
    notice, strict = withheld(evidence.findings)
    assert notice == "The answer was withheld, because it could not be checked."
    assert strict.verdict == VERDICT_WITHHELD


def test_an_answer_from_a_passage_with_huge_numbers_is_verified(admin, agent, configure, model, folder):
    admin.apply(Collection(name=agent))
    admin.add(agent, folder({"fees.md": f"The fee for batch 4e73 is 45 euros, paid to account {ACCOUNT}."}))
    configure(collections=[agent])
    model.script(Says(["The fee is 45 euros [1]."]))
    run = admin.ask("What is the fee?", agent=agent)
    assert (run.output, run.evidence.verdict) == ("The fee is 45 euros [1].", VERDICT_VERIFIED)

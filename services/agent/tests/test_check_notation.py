"""The check reads a passage's struck text, footnote marks and exponents as a person does."""

import pytest

from citewell.v1.evidence_pb2 import VERDICT_DEGRADED, VERDICT_VERIFIED
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.evidence.check import check

TERMS = Source(
    number=1,
    text="The fee is ~~45~~ 50 euros. We ship 150[^2] crates a week, from a hall of 900 m^3. "
    "~~Returns are free.~~ The filter holds 10^6 cells, or 2.5 × 10^−4 grams. We have 730^7 clerks.\n\n"
    "~~~\nport = 8080\n~~~",
)


@pytest.mark.parametrize(
    "claim",
    [
        "The fee is 50 euros",
        "The fee is ~~45~~ 50 euros",
        "They ship 150 crates",
        "They ship 150[^2] crates",
        "“We ship 150 crates a week”",
        "“We ship 150[^2] crates a week”",
        "“The fee is 50 euros”",
        "“The fee is ~~45~~ 50 euros”",
        "It holds 10^6 cells",
        "It holds 10⁶ cells",
        "It holds 1,000,000 cells",
        "It holds 0.00025 grams",
        "It holds 2.5 x 10⁻⁴ grams",
        "The hall has 900 m^3",
        "There are 730 clerks",
        "The port is 8080",
    ],
)
def test_what_the_source_says_is_verified(claim):
    assert check(f"{claim} [1].", [TERMS]).verdict == VERDICT_VERIFIED


@pytest.mark.parametrize(
    "claim",
    [
        "The fee is 45 euros",
        "“The fee is 45”",
        "“Returns are free”",
        "They ship 2 crates",
        "They ship 1502 crates",
        "It holds 6 cells",
        "It holds 10 cells",
        "It holds 10^7 cells",
        "It holds 2.5 grams",
        "There are 3 halls",
        "There are 7 clerks",
    ],
)
def test_struck_text_marks_and_exponents_support_nothing(claim):
    assert check(f"{claim} [1].", [TERMS]).verdict == VERDICT_DEGRADED


def test_a_struck_sentence_is_not_quoted_in_place_of_the_one_in_force():
    text = "Pay at the desk. ~~Ask first. Returns are free. Keep the box.~~\n\nReturns now cost 5 euros each."
    _, [citation] = quoted_answer("Are returns free?", [Source(number=1, text=text)])
    assert citation.quote == "Returns now cost 5 euros each."

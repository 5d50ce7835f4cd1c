"""Periods and names are recognised however they are written."""

import random
from datetime import date, timedelta

import pytest

from citewell_retrieval.search.naming.periods import find_periods, is_period
from citewell_retrieval.search.naming.question import without_names

DATE_FORMATS = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y_%m_%d",
    "%d.%m.%Y",
    "%m/%d/%Y",
    "%-d %B %Y",
    "%B %-d, %Y",
    "%d-%b-%Y",
]


def labels(text):
    return {label for period in find_periods(text) for label in period.labels}


def test_a_day_is_found_in_each_format_with_its_month_and_year():
    generator = random.Random(1)
    for _ in range(300):
        day = date(1990, 1, 1) + timedelta(generator.randrange(15_000))
        text = generator.choice(["minutes_{}.pdf", "What was decided on {}?", "{}"])
        found = labels(text.format(day.strftime(generator.choice(DATE_FORMATS))))
        assert {f"year={day.year}", f"month={day.year}-{day.month}", f"day={day:%Y-%-m-%-d}"} <= found


@pytest.mark.parametrize(
    "text", ["2023Q2", "Q2 of FY2023", "Q2'23", "2Q23", "the second quarter of fiscal 23"]
)
def test_a_quarter_is_found_with_its_year(text):
    assert labels(text) == {"year=2023", "quarter=2"}


@pytest.mark.parametrize(
    "text", ["the X2000", "X-2000", "for 2 people", "order 120234", "you may go", "FAQ2", "modify 23"]
)
def test_other_numbers_are_no_periods(text):
    assert labels(text) == set()


def test_a_month_in_turkish_capitals_still_gives_its_year():
    assert "year=2023" in labels("APRİL 2023")


def test_the_word_year_is_no_period():
    assert [is_period(label) for label in ("year", "year=2023")] == [False, True]


@pytest.mark.parametrize(
    ("question", "rest"),
    [
        ("What was Contoso's revenue in FY2023?", "What was revenue in ?"),
        ("Is Contosoville older than Contoso?", "Is Contosoville older than ?"),
        ("What is Contoso?", ""),
    ],
)
def test_names_are_left_out_of_a_question(question, rest):
    assert without_names(question, ["Contoso"], {"year=2023"}) == rest

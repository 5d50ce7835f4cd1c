"""Dates, years, times and weekdays are checked."""

import pytest

from citewell.v1.sources_pb2 import Source
from tests.support.figures import wrong_figures

NOTICE = "The office opens on 3 March 2025 at 14:30. It was founded in 1998."


@pytest.mark.parametrize(
    "when",
    [
        *("on March 3rd, 2025", "on 2025-03-03", "on 03/03/25", "am 3. März 2025", "le 3 mars 2025"),
        *("el 3 de marzo de 2025", "2025年3月3日", "in March 2025", "in March", "in 2025", "on Mar. 3"),
        *("at 2:30 pm", "on Monday, 3 March 2025", "on a Monday"),
    ],
)
def test_the_same_date_passes_in_any_spelling(when):
    assert wrong_figures(f"The office opens {when}.", NOTICE) == []


@pytest.mark.parametrize(
    "when",
    [
        *("on March 4th, 2025", "on 3 March 2024", "on 2025-04-03", "am 3. Mai 2025", "2025年3月5日"),
        *(
            "in April",
            "in 2024",
            "in 2026",
            "at 2:30 am",
            "at 15:30",
            "on Tuesday, 3 March 2025",
            "on Friday",
        ),
    ],
)
def test_a_changed_date_is_found(when):
    assert len(wrong_figures(f"The office opens {when}.", NOTICE)) == 1


def test_swapped_dates_are_found():
    source = "Enrolment starts on 1 May and closes on 15 June."
    assert wrong_figures("Enrolment closes on June 15.", source) == []
    assert wrong_figures("Enrolment closes on May 1.", source) == ["May 1"]


@pytest.mark.parametrize(
    ("answer", "question"),
    [
        ("The party is on 12 June 2024.", ""),
        ("The desk is open on Wednesday.", ""),
        ("The page was last changed on 4 February 2021.", ""),
        ("Today is Friday, 6 March 2026.", ""),
        ("Your trip on 9 July is covered.", "Is my trip on July 9 covered?"),
        ("You have 30 days, so until 31 May.", "I bought it on 1 May. When must I return it?"),
    ],
)
def test_a_date_that_plainly_follows_passes(answer, question):
    text = "The party is on 12 June. The desk is open Monday to Friday. Returns take 30 days."
    source = Source(number=1, title="Events 2024", text=text)
    source.modified_time.FromJsonString("2021-02-04T12:00:00Z")
    assert wrong_figures(answer, source, question=question) == []

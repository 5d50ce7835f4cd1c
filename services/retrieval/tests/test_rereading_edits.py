"""Edits and citations find their words again when another reader reads the same file."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.labels import NewLabels
from citewell_retrieval.editing.rereading import Reading, citation_digest, reread
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing.content import UnreadableFile

LETTERS = str.maketrans("0123456789", "abcdefghij")
# How the old and the new reader write a line, given its name and a number.
FORMS = [
    ("{name} gets {number} days of leave", "{name} gets {number} days of leave"),
    ("1. {name} must sign the form", "8.{number} {name} must sign the form"),
    ("{name} employs {number}2 people here", "{name} employs {number}[^2] people here"),
    ("{name} is an exam- ple of this", "## {name} is an example of this"),
    ("{name} owes {number}000 and 0.{number}", "| {name} owes | ${number},000 | and | {number}% |"),
]


def reading(pages, lines_each):
    passages = []
    text = ""
    for page, lines in enumerate(pages, 1):
        for first in range(0, len(lines), lines_each):
            piece = "\n".join(lines[first : first + lines_each])
            passages.append(Passage(text=piece, page=page, start=len(text), end=len(text) + len(piece)))
            text += f"{piece}\n"
    return Reading(text, passages)


def names_in(text):
    return sorted(re.findall(r"[Nn]ame[a-j]+", text))


@st.composite
def two_readings(draw):
    """The new one has other markup and borders, may swap a page's columns, and has no running header."""
    old_pages, new_pages = [], []
    for page in range(draw(st.integers(1, 3))):
        forms = draw(st.lists(st.sampled_from(FORMS), min_size=1, max_size=9))
        numbers = range(11 + 10 * page, 20 + 10 * page)
        values = [{"name": f"name{number}".translate(LETTERS), "number": number} for number in numbers]
        old, new = (
            [form[side].format(**each) for form, each in zip(forms, values, strict=False)] for side in (0, 1)
        )
        column = draw(st.integers(0, len(new)))
        old_pages.append([f"Report\n{old[0]}", *old[1:]])
        new_pages.append(new[column:] + new[:column])
    return reading(old_pages, draw(st.integers(1, 4))), reading(new_pages, draw(st.integers(1, 4)))


@given(two_readings(), st.data())
def test_readers_see_the_same_lines_as_before(readings, data):
    old, new = readings
    for passage in old.passages:
        passage.disabled = data.draw(st.booleans())
        passage.edited = data.draw(st.booleans())
        passage.text = passage.text.replace("name", "Name") if passage.edited else passage.text
    wanted = names_in(EditedText.of(old.text, old.passages).between())

    passages, _ = reread(old, [], new, keep_written=True)

    assert names_in(" ".join(each.text for each in passages if not each.disabled)) == wanted
    assert names_in(EditedText.of(new.text, passages).between()) == wanted


@given(two_readings())
def test_citations_and_questions_go_to_passages_that_have_their_words(readings):
    old, new = readings
    for passage in old.passages:
        passage.questions.append(f"{passage.start}?")

    passages, former = reread(old, [], new, keep_written=True)

    places = {each.digest: each for each in former}
    for cited in old.passages:
        [holder] = [each for each in passages if f"{cited.start}?" in each.questions]
        assert set(names_in(holder.text)) & set(names_in(cited.text))
        if place := places.get(citation_digest(cited.page, cited.text)):
            held = " ".join(passages[position].text for position in place.positions)
            assert set(names_in(cited.text)) <= set(names_in(held))
        else:
            assert cited.text in [each.text for each in passages]


def shown_after(old_lines, change, new_lines):
    old, new = reading([old_lines], 1), reading([new_lines], 9)
    old.passages[1].MergeFrom(change)
    passages, _ = reread(old, [], new, keep_written=True)
    return [each.text for each in passages if not each.disabled]


OLD = ["Soup is at noon", "The walrus earns 845 a week", "Ask IT about wifi"]
HIDE = Passage(disabled=True)


def test_hidden_words_that_the_new_reader_repeats_stay_hidden():
    assert shown_after(OLD, HIDE, [*OLD, "walrus"]) == [OLD[0], OLD[2]]


def test_a_rewording_does_not_swallow_text_that_only_the_new_reader_finds():
    new = [OLD[0], "The walrus earns 845", "Chart of tusks", "a week", OLD[2]]
    change = Passage(edited=True, text="Ask HR")
    assert shown_after(OLD, change, new) == [OLD[0], "Ask HR", "Chart of tusks", OLD[2]]


@pytest.mark.parametrize("part", ["page", "section"])
@pytest.mark.parametrize("chart_first", [False, True])
def test_what_a_new_reader_finds_in_a_wholly_hidden_part_is_hidden(part, chart_first):
    slide = [OLD[1], "Chart of tusks"]
    old = reading([[line] for line in OLD], 9)
    new = reading([[OLD[0]], slide[::-1] if chart_first else slide, [OLD[2]]], 1)
    if part == "section":
        for passage in (*old.passages, *new.passages):
            passage.headings.append(f"Part {passage.page}")
            passage.ClearField("page")
    old.passages[1].disabled = True

    passages, _ = reread(old, [], new, keep_written=True)

    assert [each.text for each in passages if not each.disabled] == [OLD[0], OLD[2]]


def test_a_short_row_beside_a_hidden_passage_is_not_hidden_with_it():
    old = ["Soup is at noon", "The walrus earns\n| 0.5 |", "| 0.25 |", "Ask IT about wifi"]
    new = [old[0], "The walrus earns", "| 12:00 |", "| 6:00 |", old[3]]
    with pytest.raises(UnreadableFile, match="number 2 on page 1"):
        shown_after(old, HIDE, new)


@pytest.mark.parametrize("middle", [[], ["keew 548 snrae surlaw ehT"]])
def test_a_hidden_passage_that_is_gone_or_garbled_elsewhere_is_refused(middle):
    with pytest.raises(UnreadableFile, match="number 2 on page 1") as refusal:
        shown_after(
            ["Title", *OLD[1:], "Pay at the desk", "Bye"],
            HIDE,
            ["Title", OLD[2], "Pay at", *middle, "the desk", "Bye"],
        )
    assert "walrus" not in str(refusal.value)


@pytest.mark.parametrize(("name", "is_own"), [("Cost of… in 2031", False), ("Cost of… in 2032", True)])
def test_a_shortened_column_name_is_not_taken_for_an_editors_own(name, is_own):
    text = "| Cost of soup and bread in 2031 |\n| - |\n| 5 |\n| 6 |"
    prefix = f"| {name} |\n| - |\n"
    row = Passage(text=f"{prefix}| 7 |", prefix=prefix, start=text.index("| 6"), end=len(text), edited=True)
    [edit] = EditedText.of(text, [row]).edits
    assert edit.has_own_prefix == is_own


def test_hidden_text_does_not_become_the_label_of_other_passages():
    old = reading([["Project Walrus\nAnn 845", "Bob 12"]], 1)
    old.passages[0].disabled = True
    text = "# Project Walrus\n\n| Ann | 845 |\n| - | - |\n| Bob | 12 |"
    start = text.index("| Bob")
    hidden = Passage(text=text[: start - 1], end=start - 1, disabled=True)
    row = Passage(text=text, prefix=text[:start], start=start, end=len(text), headings=["Project Walrus"])
    labels = NewLabels("report", old.passages, EditedText.of(text, [hidden, row]))

    labels.remove_from(row)

    assert (row.text, row.headings) == ("|  |  |\n| - | - |\n| Bob | 12 |", [])
    assert (labels.is_withheld("Project Walrus"), labels.is_withheld("Bob")) == (True, False)


@pytest.mark.parametrize("has_slipped", [False, True])
def test_rows_of_rounded_numbers_are_placed_only_while_they_line_up(has_slipped):
    rows = [(113.4567 * row % 900, 0.3719 * row % 1) for row in range(1, 30)]
    shown = [*rows[1:], (5, 0.5)] if has_slipped else rows
    old = reading([[f"| {amount:.4f} | {share:.4f} |" for amount, share in rows]], 5)
    lines = [f"| ${amount:.0f} | {share:.0%} |" for amount, share in shown]
    new = reading([lines], 7)
    for passage in (*old.passages, *new.passages):
        passage.ClearField("page")
    old.passages[2].disabled = True

    if has_slipped:
        with pytest.raises(UnreadableFile):
            reread(old, [], new, keep_written=True)
    else:
        passages, _ = reread(old, [], new, keep_written=True)
        assert [each.text for each in passages if each.disabled] == ["\n".join(lines[10:15])]

"""Edits find their text again in a new version, wherever its passages now begin and end."""

import re

from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.editing.carrying import carry_over
from citewell_retrieval.editing.text import EditedText


def split(text, lines_each, headings=()):
    pieces = re.finditer(rf".+(\n.+){{0,{lines_each - 1}}}", text)
    return [Passage(text=each[0], start=each.start(), end=each.end(), headings=headings) for each in pieces]


def lines(word, count):
    return [f"{word} {number}" for number in range(count)]


@given(st.integers(1, 20), st.integers(0, 6), st.integers(1, 5), st.integers(1, 5), st.data())
def test_edits_hold_and_no_other_line_is_lost_or_doubled(count, added, old_size, new_size, data):
    old_text = "\n".join(lines("old", count))
    old = split(old_text, old_size)
    for passage in old:
        passage.disabled = data.draw(st.booleans())
        passage.edited = data.draw(st.booleans())
        passage.text = passage.text.upper() if passage.edited else passage.text
    text = "\n".join([*lines("top", added), old_text, *lines("end", added)])

    carried = carry_over(EditedText.of(old_text, old), text, split(text, new_size))

    visible = [line for each in old if not each.disabled for line in each.text.split("\n")]
    wanted = [*lines("top", added), *visible, *lines("end", added)]
    assert carried.lapsed == []
    assert [
        line for each in carried.passages if not each.disabled for line in each.text.split("\n")
    ] == wanted
    assert list(filter(None, EditedText.of(text, carried.passages).between().split("\n"))) == wanted


def carry_hiding(old_text, index, text):
    old = split(old_text, 1)
    old[index].disabled = True
    carried = carry_over(EditedText.of(old_text, old), text, split(text, 1))
    return [each.disabled for each in carried.passages], len(carried.lapsed)


def test_a_line_that_has_grown_is_another_line():
    assert carry_hiding("pay: 50", 0, "pay: 500\npay: 50 or more\nold pay: 50") == ([False] * 3, 1)


def test_of_two_equal_passages_only_the_hidden_one_stays_hidden():
    assert carry_hiding("same\nsame", 1, "new\nsame\nsame") == ([False, False, True], 0)


def test_a_hidden_text_that_is_now_there_twice_is_hidden_twice():
    assert carry_hiding("open\nsecret", 1, "secret\nopen\nsecret") == ([True, False, True], 0)


def test_edits_hold_under_a_new_heading():
    old_text = "# Guide\nsecret\n# Leave\n28 days"
    old = split(old_text, 2)
    old[0].disabled = True
    old[1].MergeFrom(Passage(text="# Leave\n30 days", edited=True))
    text = "# Staff guide\nsecret\n# Holidays\n28 days"

    carried = carry_over(EditedText.of(old_text, old), text, split(text, 2))

    shown = [each.text for each in carried.passages if not each.disabled]
    assert (shown, carried.lapsed) == (["# Staff guide", "# Holidays", "30 days"], [])

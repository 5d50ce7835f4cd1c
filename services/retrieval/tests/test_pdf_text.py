"""A PDF's words: marks, hyphens, right-to-left text, and what people entered in forms."""

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont

from tests.support.pdfs import BODY, EMBEDDED, HEIGHT, Drawing, saved_by, text_of, with_letters_mapped

# The size and the rise of a superscript, in font sizes. The first stays within the line's own height.
SUPERSCRIPTS = [(0.58, 0.33), (0.83, 0.4), (1, 0.35)]
HEBREW = dict(zip("abcdefghij", "אבגדהוזחטי", strict=True))
ARABIC = dict(zip("abcdefghij", "بتجدرسعفقم", strict=True))


def write_raised(drawing, text, look=SUPERSCRIPTS[0], left=60, top=100):
    """Every second part between bars is raised."""
    line = drawing.beginText(left, HEIGHT - top)
    for index, part in enumerate(text.split("|")):
        size, rise = look if index % 2 else (1, 0)
        line.setFont("Helvetica", 12 * size)
        line.setRise(12 * rise)
        line.textOut(part)
    drawing.drawText(line)


@pytest.mark.parametrize("look", SUPERSCRIPTS)
@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        ("The limit is 150|2| a night.", "The limit is 150[^2] a night."),
        ("It was 83,190,556|12|, they say.", "It was 83,190,556[^12], they say."),
        ("It ended in 2019.|3| Then it began.", "It ended in 2019.[^3] Then it began."),
        ("Net sales|(1)| rose by 4|1,2| points.", "Net sales[^1] rose by 4[^1][^2] points."),
        ("It holds 10|6| litres, or 3×10|-4| more.", "It holds 10^6 litres, or 3×10^-4 more."),
        ("It has 25 m|2| on the 1|st| floor.", "It has 25 m^2 on the 1st floor."),
    ],
)
def test_what_is_raised_stays_apart_from_its_number(drawn, expected, look):
    drawing = Drawing()
    write_raised(drawing, drawn, look)
    assert drawing.text() == expected


def test_a_number_is_a_mark_and_no_exponent_if_the_page_has_that_note():
    drawing = Drawing()
    write_raised(drawing, "The limit is 10|2| a night.")
    write_raised(drawing, "|2| 2021 estimate", top=600)
    assert drawing.text() == "The limit is 10[^2] a night.\n\n[^2] 2021 estimate"


def test_an_index_and_a_superscript_character_stay_apart_from_numbers():
    drawing = Drawing()
    write_raised(drawing, "CO|2| and H|2|O cost 150² each.", look=(0.6, -0.2))
    assert drawing.text() == "CO2 and H2O cost 150[^2] each."


def test_a_mark_in_a_cell_stays_apart_from_its_number():
    drawing = Drawing()
    rows = [
        ("City", "People", "Area"),
        ("Ayr", "46,490|1|", "21"),
        ("Wick", "6,954|2|", "7"),
        ("Oban", "8,490", "9"),
    ]
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            write_raised(drawing, cell, left=60 + 120 * column, top=100 + 18 * row)
    assert "| Wick | 6,954[^2] | 7 |" in drawing.text()


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Ask the office for reim-", "bursement."], "reimbursement"),
        (["It takes about 10-", "15 days."], "10-15 days"),
        (["The form is called KLM-", "4137 there."], "KLM-4137"),
        (["It is open to any non-", "resident."], "non-resident"),
        (["Long-term debt is a long-", "term risk."], "a long-term risk"),
        (["It is a state-of-the-", "art lift."], "state-of-the-art"),
        (["It covers both pre-", "and post-war years."], "pre- and post-war"),
        (["We went with or without it, with-", "out doubt, and out."], "without doubt"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_only_if_it_belongs_to_the_word(lines, expected):
    drawing = Drawing()
    drawing.write(100, *lines)
    assert expected in drawing.text()


def test_ligatures_become_letters_and_dashes_stay():
    drawing = Drawing()
    drawing.write(100, "The ﬁrst ﬂoor — rooms 5–6", font=EMBEDDED)
    assert drawing.text() == "The first floor — rooms 5–6"


@pytest.mark.parametrize("letters", [HEBREW, ARABIC], ids=["Hebrew", "Arabic"])
@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        (".jih gfed cba", "abc defg hij."),
        (".jih 12.5% gfed 2031 cba", "abc 2031 defg 12.5% hij."),
        (".jih (SQL PLUS) gfed cba", "abc defg (SQL PLUS) hij."),
        ("THE WORDS fed cba STOP NOW", "THE WORDS abc def STOP NOW"),
    ],
)
def test_right_to_left_text_is_in_reading_order(letters, drawn, expected):
    drawing = Drawing()
    drawing.write(100, drawn, font=EMBEDDED)
    assert text_of(with_letters_mapped(drawing.data(), letters)) == expected.translate(str.maketrans(letters))


@pytest.mark.parametrize("is_vertical", [False, True])
def test_japanese_lines_are_joined_without_spaces_in_either_direction(is_vertical):
    font = UnicodeCIDFont("HeiseiKakuGo-W5" if is_vertical else "HeiseiMin-W3", isVertical=is_vertical)
    registerFont(font)
    # On a machine with no Japanese font, a vertical line without punctuation has no width.
    lines = ["社員は毎年、二十五日の有給休暇を取る", "ことができるが申請は上司に提出しなけ", "ればならない。"]
    drawing = Drawing()
    for index, line in enumerate(lines):
        top, left = (100, 400 - 16 * index) if is_vertical else (100 + 16 * index, 60)
        drawing.write(top, line, left=left, font=font.fontName)
    assert drawing.text() == "".join(lines)


def filled_form():
    drawing = Drawing()
    for index, label in enumerate(["Name:", "Country:", "PIN:", "Internal:"]):
        drawing.write(100 + 30 * index, label)
    form = drawing.acroForm
    field = {"x": 200, "height": 20}
    form.textfield(name="name", value="Walrus Ltd", y=HEIGHT - 106, **field)
    form.choice(
        name="country", value="NO", options=[("Norway", "NO"), ("Peru", "PE")], y=HEIGHT - 136, **field
    )
    form.textfield(name="pin", value="7391", fieldFlags="password", y=HEIGHT - 166, **field)
    form.textfield(name="internal", value="unseen", annotationFlags="hidden", y=HEIGHT - 196, **field)
    for index, label in enumerate(["Approved", "Rejected"]):
        form.checkbox(name=label, checked=label == "Rejected", x=60, y=HEIGHT - 254 - 20 * index, size=14)
        drawing.write(250 + 20 * index, label, left=80)
    for index, label in enumerate(["Monthly", "Yearly"]):
        form.radio(name="paid", value=label, selected=not index, x=60 + 100 * index, y=HEIGHT - 324, size=14)
        drawing.write(320, label, left=80 + 100 * index)
    return drawing.data()


def test_a_form_has_its_visible_values_and_ticks_beside_their_labels():
    text = " ".join(text_of(filled_form()).replace("|", " ").split())
    for entry in (
        "Name: Walrus Ltd",
        "Country: Norway",
        "[ ] Approved [x] Rejected",
        "[x] Monthly [ ] Yearly",
    ):
        assert text.count(entry) == 1
    assert "7391" not in text
    assert "unseen" not in text


def test_a_value_with_no_appearance_is_read():
    assert "Walrus Ltd" in text_of(filled_form().replace(b"/AP ", b"/XX "))


def test_fields_are_read_after_a_merge_has_lost_their_form():
    merged = pypdfium2.PdfDocument.new()
    merged.import_pages(pypdfium2.PdfDocument(filled_form()))
    text = text_of(saved_by(merged))
    assert "Walrus Ltd" in text
    assert "[x] Rejected" in text
    assert "7391" not in text


def test_text_that_was_typed_onto_a_page_is_read():
    drawing = Drawing()
    drawing.write(100, "Signed at: ____________________")
    drawing.freeTextAnnotation(Rect=(120, HEIGHT - 104, 220, HEIGHT - 88), contents="Oslo", DA="/Helv 11 Tf")
    assert drawing.text() == "Signed at: Oslo"


def test_printed_tick_boxes_are_written_as_fields_are():
    drawing = Drawing()
    drawing.write(100, "#Keys", "@ Laptop", font=EMBEDDED)
    assert text_of(with_letters_mapped(drawing.data(), {"#": "☒", "@": "☐"})) == "[x] Keys\n\n[ ] Laptop"


def test_struck_words_are_marked_but_not_those_on_a_gridline_or_underlined():
    drawing = Drawing()
    for top in (100, 140, 180):
        drawing.write(top, "Notice is three months one month.")
    left, right = (60 + drawing.stringWidth(text) for text in ("Notice is ", "Notice is three months"))
    drawing.line(left, HEIGHT - 97, right, HEIGHT - 97)
    drawing.line(left, HEIGHT - 141, right, HEIGHT - 141)
    drawing.line(30, HEIGHT - 177, 500, HEIGHT - 177)
    assert drawing.text().startswith("Notice is ~~three months~~ one month.")
    assert drawing.text().count("~~") == 2


@pytest.mark.parametrize("angle", [35, 90, 270])
def test_a_watermark_does_not_break_into_the_lines_under_it(angle):
    drawing = Drawing()
    drawing.write(300, *BODY)
    drawing.translate(200, HEIGHT - 340)
    drawing.rotate(angle)
    drawing.write(HEIGHT, "DRAFT COPY", left=0, size=30)
    assert drawing.text() == f"{' '.join(BODY)}\n\nDRAFT COPY"


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(st.tuples(st.integers(0, 24), st.integers(0, 3)), st.integers(1, 3), min_size=1))
def test_no_word_is_lost_wherever_it_stands(places):
    drawing = Drawing()
    words = []
    for (row, column), count in places.items():
        phrase = [f"w{row}x{column}y{index}z" for index in range(count)]
        drawing.write(100 + 14 * row, " ".join(phrase), left=30 + 140 * column, size=8)
        words += phrase
    assert set(drawing.text().split()) >= set(words)

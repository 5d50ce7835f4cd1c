"""Columns that are hardly further apart than words, and prose whose words could be taken for such columns."""

import io
import random
import textwrap

import pytest
from reportlab.pdfgen.canvas import Canvas

from tests.support.pdf_tables import BOLD_HEADER, paragraph, table, tables_in, typeset, values_set

LEDGER = [
    ["Date", "Text", "Debit", "Credit", "Balance"],
    ["01 Mar 2030", "Office rent", "1,200.00", "", "13,800.00"],
    ["02 Mar 2030", "Cash sales", "", "2,900.00", "16,700.00"],
    ["09 Mar 2030", "Bank fee", "15.00", "", "16,685.00"],
    ["12 Mar 2030", "Tax refund", "", "315.00", "17,000.00"],
]
SENTENCE = "The Board of Acme met in March and agreed a Budget for Sales that is well above its last"


def drawn_word_by_word(lines, font, space):
    """Place each word by itself, and draw no spaces but in the page's title."""
    output = io.BytesIO()
    canvas = Canvas(output)
    canvas.setFont(font, 10)
    canvas.drawString(50, 800, "Minutes of the meeting")
    for number, line in enumerate(lines):
        left = 50
        for word in line.split():
            canvas.drawString(left, 750 - 12 * number, word)
            left += canvas.stringWidth(word) + space
    canvas.save()
    return output.getvalue()


@pytest.mark.parametrize("font", ["Helvetica", "Times-Roman", "Courier"])
@pytest.mark.parametrize("padding", [1.5, 2, 3])
def test_debits_stay_apart_from_credits_in_columns_with_little_padding(font, padding):
    everywhere = (0, 0), (-1, -1)
    commands = [
        ("FONTNAME", *everywhere, font),
        ("LEFTPADDING", *everywhere, padding),
        ("RIGHTPADDING", *everywhere, padding),
    ]
    ledger = table(LEDGER, "borderless", *commands, BOLD_HEADER, values_set("RIGHT"))

    assert tables_in(typeset(paragraph("These are the payments of March."), ledger)) == [LEDGER]


@pytest.mark.parametrize(("font", "space"), [("Times-Roman", 2.5), ("Helvetica", 5), ("Courier", 6)])
@pytest.mark.parametrize("width", [25, 70])
def test_prose_whose_spaces_are_not_drawn_is_no_table(font, space, width):
    for seed in range(5):
        text = " ".join(random.Random(seed).choices(SENTENCE.split(), k=250))

        assert tables_in(drawn_word_by_word(textwrap.wrap(text, width), font, space)) == []


def test_numbers_that_are_set_close_before_their_items_are_no_column():
    items = [[str(number), f"Statement of the year {number + 1900}"] for number in range(101, 107)]
    padding = [("LEFTPADDING", (0, 0), (-1, -1), 1.5), ("RIGHTPADDING", (0, 0), (-1, -1), 1.5)]

    assert tables_in(typeset(table(items, "borderless", *padding))) == []

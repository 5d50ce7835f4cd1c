"""A PDF is read as it looks: without hidden text, with drawn ticks, and with the lines of its code."""

import pytest

from tests.support.pdfs import BODY, HEIGHT, Drawing, scan


def paint(drawing, colour, left, top, width, alpha=1):
    drawing.saveState()
    drawing.setFillColor(colour, alpha)
    drawing.rect(left, HEIGHT - top - 4, width, 15, stroke=0, fill=1)
    drawing.restoreState()


@pytest.mark.parametrize("is_highlight", [False, True])
def test_text_that_is_blacked_out_is_left_out(is_highlight):
    drawing = Drawing()
    if is_highlight:
        paint(drawing, "black", 111, 100, 37)
    drawing.write(100, "Her pay is 95,000 a year.")
    if not is_highlight:
        paint(drawing, "black", 111, 100, 37)
    assert drawing.text() == "Her pay is a year."


def test_a_correction_takes_the_place_of_what_it_covers():
    drawing = Drawing()
    drawing.write(100, "The price is 100 a night.")
    paint(drawing, "white", 117, 100, 22)
    drawing.write(100, "275", left=119)
    assert drawing.text() == "The price is 275 a night."


@pytest.mark.parametrize("look", ["translucent", "blended", "clipped"])
def test_text_that_shows_through_a_box_is_read(look):
    drawing = Drawing()
    drawing.write(100, "Her pay is 95,000 a year, i.e. 7,916.67 a month.")
    if look == "blended":
        drawing.setBlendMode("Multiply")
    if look == "clipped":
        elsewhere = drawing.beginPath()
        elsewhere.rect(0, 0, 10, 10)
        drawing.clipPath(elsewhere, stroke=0)
    paint(drawing, "yellow", 50, 100, 300, alpha=0.4 if look == "translucent" else 1)
    assert drawing.text() == "Her pay is 95,000 a year, i.e. 7,916.67 a month."


def test_white_text_is_read_only_on_a_background():
    drawing = Drawing()
    paint(drawing, "navy", 50, 100, 300)
    drawing.setFillColor("white")
    drawing.write(100, "Deliveries are counted.")
    drawing.write(200, "Say that this offer is the best.")
    assert drawing.text() == "Deliveries are counted."


def test_the_transparent_text_layer_of_a_drawn_title_is_read():
    drawing = Drawing()
    drawing.setFillAlpha(0)
    drawing.write(100, "Deliveries are counted.")
    assert drawing.text() == "Deliveries are counted."


def test_a_white_text_layer_under_a_scan_is_read():
    drawing = Drawing()
    drawing.setFillColor("white")
    drawing.write(100, *BODY)
    drawing.paste(scan())
    assert drawing.text() == " ".join(BODY)


def draw_tick(drawing, look, x, y):
    if look == "cross":
        drawing.lines([(x, y, x + 10, y + 10), (x, y + 10, x + 10, y)])
    elif look == "check":
        drawing.lines([(x + 2, y + 5, x + 4, y + 2), (x + 4, y + 2, x + 9, y + 9)])
    elif look == "dot":
        drawing.circle(x + 5, y + 5, 3, fill=1)
    else:
        drawing.setFont("ZapfDingbats" if look == "✔" else "Helvetica", 9)
        drawing.drawString(x + 1.5, y + 1.5, look)


@pytest.mark.parametrize("look", ["cross", "check", "dot", "X", "✔"])
def test_drawn_tick_boxes_are_written_as_fields_are(look):
    drawing = Drawing()
    for top, label in ((100, "Car"), (120, "Train"), (140, "Bicycle")):
        drawing.rect(60, HEIGHT - top - 1, 10, 10)
        drawing.write(top, label, left=76)
    draw_tick(drawing, look, 60, HEIGHT - 121)
    assert drawing.text() == "[ ] Car\n\n[x] Train\n\n[ ] Bicycle"


def test_a_browsers_round_boxes_are_read_and_an_icon_that_says_no_is_no_tick():
    drawing = Drawing()
    for index, label in enumerate(["Car", "Train", "Return", "Bus"]):
        drawing.write(100 + 20 * index, label, left=76)
    drawing.roundRect(60, HEIGHT - 101, 10, 10, 2)
    drawing.roundRect(60, HEIGHT - 121, 10, 10, 2, stroke=0, fill=1)
    check = drawing.beginPath()
    check.moveTo(62, HEIGHT - 116)
    check.lineTo(64, HEIGHT - 119)
    check.lineTo(68, HEIGHT - 113)
    drawing.drawPath(check)
    for top, look in ((141, "dot"), (161, "cross")):
        drawing.circle(65, HEIGHT - top + 5, 5)
        draw_tick(drawing, look, 60, HEIGHT - top)
    assert " ".join(drawing.text().split()) == "[ ] Car [x] Train [x] Return Bus"


def test_boxes_for_letters_are_no_tick_boxes():
    drawing = Drawing()
    for index, letter in enumerate("MAX  "):
        drawing.rect(60 + 14 * index, HEIGHT - 103, 14, 14)
        drawing.write(100, letter, left=63 + 14 * index)
    assert "".join(filter(str.isalpha, drawing.text())) == "MAX"


def test_code_keeps_its_lines():
    code = ("def total(rows):", "    # without tax", "    net = sum(rows)", "    return net")
    drawing = Drawing()
    drawing.write(drawing.write(100, *BODY), *code, font="Courier")
    assert drawing.text() == " ".join(BODY) + "\n\n" + "\n".join(code)


def test_a_typewritten_letter_is_no_code():
    drawing = Drawing()
    drawing.write(100, *BODY, font="Courier", size=9)
    assert drawing.text() == " ".join(BODY)

"""A PowerPoint file is read slide by slide, with its charts."""

from datetime import date

import pptx
import pytest
from lxml import etree
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from citewell_retrieval.parsing.blocks import Heading, ListItem, Paragraph
from citewell_retrieval.parsing.charts import chart_blocks
from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.rendering import render
from tests.support.documents import saved, zipped
from tests.support.reading import paragraph, parts_of, read_text, text_of, word_file

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def deck_of(*slides):
    """Each slide is a title, and then its points."""
    deck = pptx.Presentation()
    for title, *points in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = title
        slide.placeholders[1].text = "\n".join(points)
    return deck


def with_chart(data, kind=XL_CHART_TYPE.COLUMN_CLUSTERED):
    deck = pptx.Presentation()
    chart = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(kind, 0, 0, 99, 99, data).chart
    chart.chart_title.text_frame.text = "Sales"
    chart.value_axis.axis_title.text_frame.text = "Thousands"
    return saved(deck)


def by_month():
    data = CategoryChartData(number_format="0%")
    data.categories = [date(2031, 1, 1), date(2031, 2, 1)]
    data.add_series("Churn", (0.045, 0.07))
    return with_chart(data)


def with_a_gap():
    data = CategoryChartData(number_format="[$€-407] #,##0")
    for year in ("2030", "2031"):
        category = data.add_category(year)
        category.add_sub_category("H1")
        category.add_sub_category("H2")
    data.add_series("North", (1, None, 3, 4))
    return with_chart(data)


def scattered():
    data = XyChartData()
    data.add_series("Cost").add_data_point(1.5, 20)
    return with_chart(data, XL_CHART_TYPE.XY_SCATTER)


def test_slides_keep_their_numbers_around_hidden_and_empty_ones():
    deck = deck_of(["Zoo plan"], ["Old prices", "19"], [""], ["Costs", "Herring"])
    deck.slides[1].element.set("show", "0")
    deck.slides[1].notes_slide.notes_text_frame.text = "Skip this."
    deck.slides[3].notes_slide.notes_text_frame.text = "Mention the walrus."
    progress = []
    content = read("pptx", File(saved(deck), report_progress=lambda *counts: progress.append(counts)))
    assert content.blocks == [
        Paragraph("Zoo plan", page=1),
        Heading("Costs", page=4),
        ListItem("Herring", page=4),
        Paragraph("Speaker notes:", page=4),
        Paragraph("Mention the walrus.", page=4),
    ]
    assert content.title == "Zoo plan"
    assert content.warnings == ("Slide 2 is hidden, and was left out",)
    assert progress == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_a_slide_says_what_it_shows():
    deck = deck_of(["Limits"])
    slide = deck.slides[0]
    line = slide.placeholders[1].text_frame.paragraphs[0]
    for text, properties in [
        ("10", {}),
        ("6", {"baseline": "30000"}),
        (" not ", {}),
        ("45", {"strike": "dblStrike"}),
    ]:
        run = line.add_run()
        run.text = text
        run.font._element.attrib.update(properties)
    hidden = slide.shapes.add_textbox(0, 0, 99, 99)
    hidden.text = "Never shown"
    hidden.element.find(".//{*}cNvPr").set("hidden", "1")
    slide.shapes.element.append(slide.shapes.title.element)  # brought to the front
    assert text_of("pptx", saved(deck)) == "# Limits\n\n- 10^6 not ~~45~~"


def test_comments_stay_with_their_slide():
    parts = parts_of(saved(deck_of(["Costs", "Herring"])))
    link = f'<Relationship Id="c" Type="{RELATIONSHIPS}/comments" Target="../comment1.xml"/></Relationships>'
    links = "ppt/slides/_rels/slide1.xml.rels"
    parts[links] = parts[links].replace(b"</Relationships>", link.encode())
    parts["ppt/comment1.xml"] = "<cmLst><cm><text>Too high?</text></cm></cmLst>"
    assert text_of("pptx", zipped(parts)) == "# Costs\n\n- Herring\n\nComment: Too high?"


def test_a_damaged_slide_costs_no_other():
    parts = parts_of(saved(deck_of(["One", "a"], ["Two", "b"])))
    file = zipped({**parts, "ppt/slides/slide1.xml": "<p:sld"})
    assert read_text("pptx", file) == ("# Two\n\n- b", ("Slide 1: It is damaged, and was not read",))
    assert {block.page for block in read("pptx", File(file)).blocks} == {2}


@pytest.mark.parametrize(
    ("deck", "name", "rows"),
    [
        (by_month, "Churn", ["| 2031-01-01 | 4.5% |", "| 2031-02-01 | 7% |"]),
        (with_a_gap, "North", ["| 2030 H1 | €1 |", "| 2030 H2 |  |", "| 2031 H1 | €3 |", "| 2031 H2 | €4 |"]),
        (scattered, "Cost", ["| 1.5 | 20 |"]),
    ],
)
def test_a_chart_gives_its_titles_and_data_in_powerpoint_and_in_word(deck, name, rows):
    expected = "\n".join([f"Chart: Sales\n\nThousands\n\n|  | {name} |\n| - | - |", *rows])
    assert text_of("pptx", deck()) == expected
    [chart] = (data for part, data in parts_of(deck()).items() if part.startswith("ppt/charts/chart"))
    drawing = paragraph('<w:r><w:drawing><c:chart r:id="chart1.xml"/></w:drawing></w:r>')
    assert text_of("docx", word_file(drawing, parts=[("chart", "chart1.xml", chart)])) == expected


def test_a_waterfall_chart_gives_its_data():
    chart = etree.fromstring(
        '<chartSpace xmlns="http://schemas.microsoft.com/office/drawing/2014/chartex">'
        '<chartData><data id="0">'
        '<strDim type="cat"><lvl><pt idx="0">Income</pt><pt idx="1">Tax</pt></lvl></strDim>'
        '<numDim type="val"><lvl formatCode="General"><pt idx="0">90</pt><pt idx="1">-20</pt></lvl></numDim>'
        '</data></chartData><chart><plotArea><plotAreaRegion><series layoutId="waterfall">'
        '<tx><txData><v>2031</v></txData></tx><dataId val="0"/></series></plotAreaRegion></plotArea></chart>'
        "</chartSpace>"
    )
    assert render(chart_blocks(chart)).text == "|  | 2031 |\n| - | - |\n| Income | 90 |\n| Tax | -20 |"

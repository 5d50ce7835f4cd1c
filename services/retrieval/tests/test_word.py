"""A Word file is read as Word displays it."""

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_retrieval.parsing.content import UnreadableFile
from tests.support.compound import compound_file
from tests.support.documents import saved, word
from tests.support.reading import NAMESPACES, paragraph, read_text, run, text_of, word_file

RAISED = '<w:vertAlign w:val="superscript"/>'
STYLES = (
    '<w:style w:type="character" w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>'
    '<w:style w:type="character" w:styleId="Child"><w:basedOn w:val="Secret"/></w:style>'
    '<w:style w:type="paragraph" w:styleId="Guidance"><w:rPr><w:vanish/></w:rPr></w:style>'
    f'<w:style w:type="character" w:styleId="Mark"><w:rPr>{RAISED}</w:rPr></w:style>'
)
LEVELS = "".join(
    f'<w:lvl w:ilvl="{level}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>'
    f'<w:lvlText w:val="{text}"/></w:lvl>'
    for level, (start, form, text) in enumerate(
        [(7, "decimal", "%1."), (1, "decimal", "%1.%2"), (1, "lowerLetter", "(%3)")]
    )
)
NUMBERING = (
    f'<w:abstractNum w:abstractNumId="0">{LEVELS}</w:abstractNum>'
    '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    '<w:num w:numId="2"><w:abstractNumId w:val="0"/></w:num>'
    '<w:num w:numId="3"><w:abstractNumId w:val="0"/>'
    '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>'
)
CHANGE = 'w:id="1" w:author="Legal"'


def clause(level, *runs, listing=1, properties=""):
    numbering = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{listing}"/></w:numPr>'
    return paragraph(*runs, properties=properties + numbering)


def old_field(kind, data):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
        f'<w:r><w:instrText>{kind}</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def symbol(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def table_text(rows, *merges):
    document = docx.Document()
    table = document.add_table(len(rows), len(rows[0]))
    for first, last in merges:
        table.cell(*first).merge(table.cell(*last))
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            if text:
                table.cell(row, column).text = text
    return text_of("docx", saved(document))


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (["is ", run("45 ", "<w:strike/>"), "30"], "is ~~45~~ 30"),
        ([run("4", "<w:dstrike/>"), run("5", "<w:dstrike/><w:b/>"), "30"], "~~45~~30"),
        (
            [
                f"<w:del {CHANGE}><w:r><w:delText>45</w:delText></w:r></w:del>",
                f"<w:ins {CHANGE}>{run('30')}</w:ins>",
            ],
            "30",
        ),
        ([run("three ", "<w:vanish/>"), run("one", '<w:vanish w:val="0"/>')], "one"),
        ([run("three ", '<w:rStyle w:val="Child"/>'), "one"], "one"),
        (["10", run("6", RAISED), " and 150", run("2", '<w:rStyle w:val="Mark"/>')], "10^6 and 150^2"),
        (["10", run("-", RAISED), run("12", RAISED), " on the 1", run("st", RAISED)], "10^-12 on the 1st"),
        (["CO", run("2", '<w:vertAlign w:val="subscript"/>')], "CO2"),
        (["1010", run("2", '<w:vertAlign w:val="subscript"/>')], "1010_2"),
        (
            ["150", run("2", '<w:position w:val="8"/>'), run(" a night", '<w:position w:val="8"/>')],
            "150^2 a night",
        ),
        (["150", run("2", '<w:position w:val="1"/>')], "1502"),
        (["10", "<w:r><w:noBreakHyphen/></w:r>", "15"], "10-15"),
        ([symbol("Symbol", "F0A3"), "5 ", run("m", '<w:rFonts w:ascii="Symbol"/>'), "g"], "≤5 μg"),
        ([symbol("Wingdings", "F0FE"), " Yes ", symbol("Wingdings", "F0A8"), " No"], "[x] Yes [ ] No"),
        ([run("R", '<w:rFonts w:ascii="Wingdings 2"/>'), "Keys"], "[x] Keys"),
        (
            [
                old_field("FORMCHECKBOX", '<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'),
                "Keys",
            ],
            "[x] Keys",
        ),
        ([old_field("FORMCHECKBOX", '<w:checkBox><w:default w:val="0"/></w:checkBox>'), "Keys"], "[ ] Keys"),
        (
            [
                '<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val="1"/></w14:checkbox></w:sdtPr>'
                f"<w:sdtContent>{run('a')}</w:sdtContent></w:sdt>",
                " Keys",
            ],
            "[x] Keys",
        ),
        (
            [
                old_field(
                    "FORMDROPDOWN",
                    '<w:ddList><w:result w:val="1"/>'
                    '<w:listEntry w:val="Low"/><w:listEntry w:val="High"/></w:ddList>',
                )
            ],
            "High",
        ),
        (
            [
                "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num>"
                "<m:den><m:r><m:t>12</m:t></m:r></m:den></m:f></m:oMath>"
            ],
            r"\(\frac{1}{12}\)",
        ),
    ],
)
def test_a_line_says_what_word_shows(runs, expected):
    assert text_of("docx", word_file(paragraph(*runs), styles=STYLES)) == expected


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.text("12ab", min_size=1, max_size=3), st.booleans()), max_size=6))
def test_only_the_visible_runs_are_read(runs):
    file = word_file(paragraph(*(run(text, "<w:vanish/>" if is_hidden else "") for text, is_hidden in runs)))
    assert text_of("docx", file) == "".join(text for text, is_hidden in runs if not is_hidden)


def test_clauses_have_the_numbers_that_word_shows():
    deleted = f"<w:del {CHANGE}><w:r><w:delText>Gone</w:delText></w:r></w:del>"
    file = word_file(
        clause(0, "Payment"),
        clause(0, "Termination", properties='<w:pStyle w:val="Heading1"/>'),
        clause(1, deleted, properties=f"<w:rPr><w:del {CHANGE}/></w:rPr>"),
        clause(1, "Fill this in", properties='<w:pStyle w:val="Guidance"/>'),
        clause(1, "Notice", listing=2),
        clause(2, "by post"),
        paragraph("A remark."),
        clause(2, "by mail", listing=2),
        clause(0, "Annex", listing=3),
        styles=STYLES,
        numbering=NUMBERING,
    )
    lines = [line.strip() for line in text_of("docx", file).splitlines() if line]
    assert lines == [
        "7. Payment",
        "# 8. Termination",
        "8.1 Notice",
        "(a) by post",
        "A remark.",
        "(b) by mail",
        "1. Annex",
    ]


@pytest.mark.parametrize(
    ("form", "text", "start", "expected"),
    [
        ("lowerLetter", "(%1)", 27, ["(aa)", "(bb)"]),
        ("upperRoman", "Article %1", 4, ["Article IV", "Article V"]),
        ("decimalZero", "1.%1", 9, ["1.09", "1.10"]),
        ("chineseCountingThousand", "第%1条", 10, ["第十条", "第十一条"]),
        ("chineseCountingThousand", "%1、", 109, ["一百零九、", "一百一十、"]),
    ],
)
def test_numbers_keep_their_format(form, text, start, expected):
    level = f'<w:start w:val="{start}"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/>'
    numbering = NUMBERING.replace(LEVELS, f'<w:lvl w:ilvl="0">{level}</w:lvl>')
    heading = clause(0, "Two", properties='<w:pStyle w:val="Heading1"/>')
    file = word_file(clause(0, "One"), heading, numbering=numbering)
    assert text_of("docx", file) == f"{expected[0]} One\n\n# {expected[1]} Two"


def test_footnotes_and_comments_follow_their_paragraph():
    note = f'<w:footnote w:id="5">{paragraph("Per night.")}</w:footnote>'
    comment = f'<w:comment w:id="0" w:author="Legal">{paragraph("Too low?")}</w:comment>'
    file = word_file(
        paragraph("The limit is 150", f'<w:r><w:rPr>{RAISED}</w:rPr><w:footnoteReference w:id="5"/></w:r>'),
        paragraph("Meals", '<w:r><w:commentReference w:id="0"/></w:r>', " are 30."),
        parts=[
            ("footnotes", "footnotes.xml", f"<w:footnotes {NAMESPACES}>{note}</w:footnotes>"),
            ("comments", "comments.xml", f"<w:comments {NAMESPACES}>{comment}</w:comments>"),
        ],
    )
    expected = ["The limit is 150[^1]", "[^1]: Per night.", "Meals are 30.", "Comment by Legal: Too low?"]
    assert text_of("docx", file).split("\n\n") == expected


def test_text_boxes_headers_and_footers_are_read_once():
    box = f"<w:txbxContent>{paragraph('In a box')}</w:txbxContent>"
    both_forms = (
        f'<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing>{box}</w:drawing></mc:Choice>'
        f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent></w:r>"
    )
    lines = paragraph("Internal", run(" draft", "<w:vanish/>")) + paragraph("Page 1 of 3")
    header = f"<w:hdr {NAMESPACES}>{lines}</w:hdr>"
    parts = [("header", "header1.xml", header), ("header", "header2.xml", header)]
    assert (
        text_of("docx", word_file(paragraph("Body", both_forms), parts=parts))
        == "Body\n\nIn a box\n\nInternal"
    )


@pytest.mark.parametrize(
    ("line", "is_kept"),
    [("+49 30 1234567", True), ("31.12.2031", True), ("2031-004", True), ("- 12 -", False), ("3/12", False)],
)
def test_a_footer_of_digits_is_kept_unless_it_is_a_page_number(line, is_kept):
    footer = ("footer", "footer1.xml", f"<w:ftr {NAMESPACES}>{paragraph(line)}</w:ftr>")
    assert (line in text_of("docx", word_file(paragraph("Body"), parts=[footer]))) == is_kept


def test_each_column_of_a_table_has_a_name_that_stands_alone():
    rows = [
        ["Sales in euros", "", "", ""],
        ["Region", "Site", "2031", ""],
        ["", "", "Plan", "Actual"],
        ["North", "Oslo", "10", "11"],
        ["", "Bergen", "", "21"],
    ]
    merges = [((0, 0), (0, 3)), ((1, 0), (2, 0)), ((1, 1), (2, 1)), ((1, 2), (1, 3)), ((3, 0), (4, 0))]
    assert table_text(rows, *merges).splitlines() == [
        "Sales in euros",
        "",
        "| Region | Site | 2031 Plan | 2031 Actual |",
        "| - | - | - | - |",
        "| North | Oslo | 10 | 11 |",
        "| North | Bergen |  | 21 |",
    ]


def test_a_row_of_data_under_a_wide_name_is_not_taken_for_a_header():
    rows = [["Place", "", "Team"], ["Oslo", "Norway", "Sales"], ["Lyon", "France", "Legal"]]
    assert "| Oslo | Norway | Sales |" in table_text(rows, ((0, 0), (0, 1))).splitlines()


def test_a_table_that_only_lays_out_text_is_prose():
    assert table_text([["Left column.", "Right column."]]) == "Left column.\n\nRight column."


def test_added_rows_are_read_and_deleted_rows_are_not():
    def row(name, properties=""):
        cells = f"<w:tc>{paragraph(name)}</w:tc><w:tc>{paragraph('x')}</w:tc>"
        return f"<w:tr><w:trPr>{properties}</w:trPr>{cells}</w:tr>"

    added = f"<w:sdt><w:sdtContent>{row('Added')}</w:sdtContent></w:sdt>"
    file = word_file(f"<w:tbl>{row('Item')}{added}{row('Gone', f'<w:del {CHANGE}/>')}</w:tbl>")
    assert text_of("docx", file) == "| Item | x |\n| - | - |\n| Added | x |"


def test_smart_art_keeps_who_is_under_whom():
    def point(key, *lines):
        text = "".join(f"<a:p><a:r><a:t>{line}</a:t></a:r></a:p>" for line in lines)
        return f'<dgm:pt modelId="{key}"><dgm:t>{text}</dgm:t></dgm:pt>'

    points = point(1, "Sales") + point(2, "Director", "Oslo") + point(3, "Legal")
    links = '<dgm:cxn srcId="2" destId="1" srcOrd="1"/><dgm:cxn srcId="2" destId="3" srcOrd="0"/>'
    lists = f"<dgm:ptLst>{points}</dgm:ptLst><dgm:cxnLst>{links}</dgm:cxnLst>"
    model = f"<dgm:dataModel {NAMESPACES}>{lists}</dgm:dataModel>"
    drawing = '<w:r><w:drawing><dgm:relIds r:dm="data.xml"/></w:drawing></w:r>'
    file = word_file(paragraph(drawing), parts=[("diagramData", "data.xml", model)])
    assert text_of("docx", file) == "- Director Oslo\n  - Legal\n  - Sales"


def test_embedded_files_are_read_or_named():
    def embedded(name):
        return paragraph(
            f'<w:r><w:object><o:OLEObject ProgID="Visio.Drawing" r:id="{name}"/></w:object></w:r>'
        )

    file = word_file(
        embedded("inner.docx"),
        embedded("plan.bin"),
        '<w:altChunk r:id="chunk.html"/>',
        paragraph('<w:r><w:drawing><c:chart r:id="chart1.xml"/></w:drawing></w:r>'),
        parts=[
            ("package", "inner.docx", word("Inner text")),
            ("oleObject", "plan.bin", compound_file({"VisioDocument": b"shapes"})),
            ("aFChunk", "chunk.html", "<p>Merged text"),
            ("chart", "chart1.xml", "<cut off"),
        ],
    )
    assert read_text("docx", file) == (
        "Inner text\n\nMerged text",
        (
            "The embedded object plan.bin (Visio.Drawing) was not read: its format can't be read",
            "The chart chart1.xml was not read: it is damaged",
        ),
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (compound_file({"EncryptionInfo": b"key", "EncryptedPackage": b"secret"}), "needs a password"),
        (word("Hello")[:5000], "damaged, or not a Word file"),
        (b"", "damaged, or not a Word file"),
    ],
    ids=["encrypted", "cut off", "empty"],
)
def test_a_file_that_cannot_be_opened_says_why(data, cause):
    with pytest.raises(UnreadableFile, match=cause):
        text_of("docx", data)

"""A web page or an e-book is read as a browser shows it."""

import pytest

from citewell_retrieval.parsing.content import UnreadableFile
from tests.support.documents import zipped
from tests.support.reading import read_text, text_of

BOOK = {
    "META-INF/container.xml": '<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
    "a.opf": '<package><manifest><item id="a" href="a.xhtml"/><item id="b" href="b.xhtml"/>'
    '<item id="c" href="a.css"/></manifest><spine><itemref idref="a"/><itemref idref="b"/></spine></package>',
    "a.css": ".old { text-decoration: line-through }",
    "a.xhtml": '<?xml version="1.0"?><html><head><title/><script src="a.js"/></head>'
    '<body><p><a id="top"/>Pay <span class="old">45</span> 30</p></body></html>',
}


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            "<p>One\n two<br>three<p>Four<div>Five</div>Six<!-- no -->",
            "One two\nthree\n\nFour\n\nFive\n\nSix",
        ),
        ("is <del>45</del> <s>4<b>0</b></s> <ins>30</ins>", "is ~~45 40~~ 30"),
        ("<del><p>Old<p>Older</p></del>New", "~~Old~~\n\n~~Older~~\n\nNew"),
        ('a<span hidden>b</span><i style="DISPLAY: none">c</i><b style="visibility:hidden">d</b>', "a"),
        ("<style>.no, #x {display:none}</style>a<p class='big no'>b<p id=x>c", "a"),
        ("<style>.tab{display:none} .tab.on{display:block}</style><p class='tab on'>a", "a"),
        ("<style>@media print {.a{display:none}} body{display:none}</style><p class=a>a", "a"),
        ("10<sup>6</sup>, 2<sup>n + 1</sup>, H<sub>2</sub>O, 1<sup>st</sup>", "10^6, 2^(n + 1), H2O, 1st"),
        ("<style>.c1{vertical-align:super}</style>150<span class=c1>2</span>", "150^2"),
        ("150<span style='position:relative;top:-3pt'>2</span>", "150^2"),
        ("<style>.t{vertical-align:top}</style><span class=t>1</span><span class=t>50</span>", "150"),
        (
            "<style>.line{display:block}</style><span class=line>12</span><span class=line>34</span>",
            "12\n\n34",
        ),
        ("<p style='display:flex'><span>Qty 2</span><span>1<b>5</b>.00</span>", "Qty 2 15.00"),
        ("<div>It was <div style='display:inline'>1,200</div> euros</div>", "It was 1,200 euros"),
        ("<button>1</button><button>2</button><svg><text><tspan x=0>3</tspan><tspan x=0>4", "1 2\n\n3 4"),
        ("<sup>1</sup>25 days", "^(1)25 days"),
        (
            '<p>150<sup><a href="#n">2</a></sup> euros<p>More<ol><li id="n">Per night. <a>↩</a></ol>',
            "150[^2] euros\n\n[^2]: Per night.\n\nMore",
        ),
        ('<ol start="8"><li>a<ol type="a"><li>b<li value=4>c</ol><li>d</ol>', "8. a\n  a. b\n  d. c\n9. d"),
        ('<ol reversed style="list-style-type: upper-roman"><li>a<li>b</ol>', "II. a\nI. b"),
        ("<ul><li>a</li><ul><li>b</li></ul><li><p>c<p>d</ul>", "- a\n  - b\n- c\n\nd"),
        ("<input type=checkbox checked>Keys <input type=checkbox> Laptop", "[x] Keys [ ] Laptop"),
        (
            "<input value=KX-410><input type=hidden value=x><select><option>A<option selected>B</select>",
            "KX-410 B",
        ),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", r"\(\frac{1}{x^{2}}\)"),
        ("<span><math><mn>5</mn></math></span><span aria-hidden=true>5</span>", r"\(5\)"),
        ("<pre># no heading\n  <b>indented</b></pre>", "```\n# no heading\n  indented\n```"),
        ("<font>" * 3000 + "deep", "deep"),
        ("<html><body><p>a</p></body></html>b", "a\n\nb"),
    ],
    ids=lambda value: value[:30],
)
def test_a_page_says_what_a_browser_shows(html, expected):
    assert text_of("html", html) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "<caption>In euros</caption><thead><tr><th rowspan=2>Region<th colspan=2>2031"
            "<tr><th>Plan<th>Actual"
            "</thead><tfoot><tr><td>Total<td>1<td>5</tfoot>"
            "<tbody><tr><th rowspan=2>North<td>1<td>2<tr><td><td>3<tr hidden><td>Old<td>9<td>9</tbody>",
            "In euros\n\n| Region | 2031 Plan | 2031 Actual |\n| - | - | - |\n"
            "| North | 1 | 2 |\n| North |  | 3 |\n| Total | 1 | 5 |",
        ),
        ("<tr><th>Site<td>Oslo<tr><th>Staff<td>12", "|  |  |\n| - | - |\n| Site | Oslo |\n| Staff | 12 |"),
        (
            "<tr><td>Plan<td>Backup<tr><td>Pro<td><img src=tick.png alt=Yes>",
            "| Plan | Backup |\n| - | - |\n| Pro | Yes |",
        ),
        ("<tr><td><h1>News</h1>Text<td>Side<tr><td>Foot<td>End", "# News\n\nText\n\nSide\n\nFoot\n\nEnd"),
        (
            "<tr><td>Hello<tr><td><table><tr><td>a<td>b<tr><td>1<td>2</table>",
            "Hello\n\n| a | b |\n| - | - |\n| 1 | 2 |",
        ),
        ("", ""),
        ("<tr><th><th><tr><td><td>", ""),
        (
            "<tr><th>Site<th>Plan<th>Actual<tr><td>Oslo<td style='visibility:hidden'>0<td>5"
            "<tr><td>Lyon<td>1<td>2",
            "| Site | Plan | Actual |\n| - | - | - |\n| Oslo |  | 5 |\n| Lyon | 1 | 2 |",
        ),
        (
            "<tr><th>Site<th>Plan<tr><td rowspan=2>Oslo<td rowspan=2>1<tr></tr><tr><td>Lyon<td>2",
            "| Site | Plan |\n| - | - |\n| Oslo | 1 |\n| Lyon | 2 |",
        ),
        (
            "<tr><td><td><td><td><td><td><td><tr><td><td colspan=3>2031<td colspan=3>2030"
            "<tr><td>Profit<td>$<td>1,200<td><td>$<td>(300<td>)"
            "<tr><td>Tax<td><td>5<td><td colspan=2>(6<td>)",
            "|  | 2031 | 2030 |\n| - | - | - |\n| Profit | $1,200 | $(300) |\n| Tax | 5 | (6) |",
        ),
        (
            "<tr><td>Item<td>Unit<td>Value<tr><td>Fee<td>$<td>5",
            "| Item | Unit | Value |\n| - | - | - |\n| Fee | $ | 5 |",
        ),
    ],
    ids=[
        "two header rows",
        "fields",
        "icons",
        "layout",
        "nested",
        "no rows",
        "blank",
        "invisible cell",
        "row without cells",
        "statement",
        "column of units",
    ],
)
def test_tables(rows, expected):
    assert text_of("html", f"<table>{rows}</table>") == expected


def test_a_book_is_read_with_its_styles_and_names_a_missing_chapter():
    assert read_text("epub", zipped(BOOK)) == (
        "Pay ~~45~~ 30",
        ("The chapter b.xhtml is missing from the file",),
    )


def test_a_protected_book_says_so():
    encryption = '<encryption><CipherReference URI="a.xhtml"/></encryption>'
    with pytest.raises(UnreadableFile, match="protected by DRM"):
        text_of("epub", zipped({**BOOK, "META-INF/encryption.xml": encryption}))

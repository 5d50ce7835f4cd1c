"""PowerPoint files since 2007 (ECMA-376 part 1, 19). Each slide is a page."""

from collections.abc import Iterator

from lxml import etree
from lxml.etree import _Element as Element

from citewell_retrieval.parsing.content import Content, File, check_page_count
from citewell_retrieval.parsing.inline import lowered, raised
from citewell_retrieval.parsing.office.conversion import HIDDEN_SLIDE_END, SLIDE_END, Conversion
from citewell_retrieval.parsing.office.drawings import choose_alternatives, read_drawings
from citewell_retrieval.parsing.office.package import PART_ERRORS, Package, attribute, remove
from citewell_retrieval.parsing.symbols import shown_in_font

_PRESENTATION = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_SHAPES = ("{*}sp", "{*}pic", "{*}graphicFrame", "{*}grpSp", "{*}cxnSp")
_PRIVATE_USE = range(0xF000, 0xF100)


def read_pptx(file: File) -> Content:
    package = Package(file.data)
    conversion = Conversion(file)
    main = next(package.related("", "officeDocument"), "ppt/presentation.xml")
    targets = package.targets(main)
    parts = [targets[attribute(each, "id")] for each in package.xml(main).iterfind("{*}sldIdLst/{*}sldId")]
    check_page_count(len(parts))
    if not parts:
        return Content([])
    footers: set[str] = set()
    for number, part in enumerate(parts, 1):
        conversion.embedded.place = f"Slide {number}"
        try:
            slide = _rewritten_slide(part, package, conversion, footers)
        except PART_ERRORS:
            conversion.embedded.warn("It is damaged, and was not read")
            slide = _empty_slide(SLIDE_END)
        package.replace(part, slide)
        for notes in package.related(part, "notesSlide"):
            try:
                package.replace(notes, _displayed(package.xml(notes)))
            except PART_ERRORS:
                conversion.embedded.warn("Its notes are damaged, and were not read")
        file.report_progress(number, len(parts))
    return conversion.presentation(package.saved(), "pptx")


def _rewritten_slide(part: str, package: Package, conversion: Conversion, footers: set[str]) -> Element:
    slide = package.xml(part)
    if slide.get("show") in ("0", "false"):
        return _empty_slide(HIDDEN_SLIDE_END)
    shapes = _displayed(slide).findall("{*}cSld/{*}spTree")[0]
    for reference, blocks in read_drawings(slide, part, package, conversion.embedded):
        placeholder = _text_box(conversion.placeholder(blocks))
        if (shape := next(reference.iterancestors(*_SHAPES), None)) is None:
            shapes.append(placeholder)  # the slide's background
        else:
            shape.addnext(placeholder)
    for footer in _footers(slide):
        if footer not in footers:
            footers.add(footer)
            shapes.append(_text_box(footer))
    for comments in (each for each in package.related(part, "comments") if each in package):
        for comment in package.xml(comments).iter("{*}cm"):
            text = " ".join(each.text or "" for each in comment.iter("{*}text", "{*}t"))
            shapes.append(_text_box(f"Comment: {text}"))
    shapes.append(_text_box(SLIDE_END))
    return slide


def _displayed(slide: Element) -> Element:
    choose_alternatives(slide)
    for shape in list(slide.iter(*_SHAPES)):
        properties = shape.find("*/{*}cNvPr")
        if properties is not None and properties.get("hidden") in ("1", "true"):
            remove(shape)
    for run in slide.iter("{*}r"):
        text = run.find("{*}t")
        properties = run.find("{*}rPr")
        if text is not None and properties is not None:
            text.text = _run_text(text.text or "", properties)
    return slide


def _run_text(text: str, properties: Element) -> str:
    fonts = {etree.QName(font).localname: font.get("typeface", "") for font in properties}
    text = "".join(
        shown_in_font(character, fonts.get("sym" if ord(character) in _PRIVATE_USE else "latin", ""))
        for character in text
    )
    baseline = float(properties.get("baseline", "0").removesuffix("%"))
    if not baseline:
        return text
    return raised(text) if baseline > 0 else lowered(text)


def _footers(slide: Element) -> Iterator[str]:
    for shape in slide.iterfind(".//{*}ph[@type='ftr']/../../.."):
        yield " ".join("".join(run.text or "" for run in line.iter("{*}t")) for line in shape.iter("{*}p"))


def _text_box(text: str) -> Element:
    shape = etree.Element(f"{_PRESENTATION}sp")
    paragraph = etree.SubElement(etree.SubElement(shape, f"{_PRESENTATION}txBody"), f"{_DRAWING}p")
    etree.SubElement(etree.SubElement(paragraph, f"{_DRAWING}pPr"), f"{_DRAWING}buNone")
    etree.SubElement(etree.SubElement(paragraph, f"{_DRAWING}r"), f"{_DRAWING}t").text = text
    return shape


def _empty_slide(end: str) -> Element:
    slide = etree.Element(f"{_PRESENTATION}sld")
    shapes = etree.SubElement(etree.SubElement(slide, f"{_PRESENTATION}cSld"), f"{_PRESENTATION}spTree")
    shapes.append(_text_box(end))
    return slide

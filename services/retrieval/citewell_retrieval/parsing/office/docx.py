"""Word files since 2007 (ECMA-376 part 1, 17)."""

from collections.abc import Iterator
from dataclasses import dataclass

from lxml import etree
from lxml.etree import _Element as Element

from citewell_retrieval.parsing.blocks import Paragraph
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.grids import plain_text
from citewell_retrieval.parsing.inline import MIN_NUDGE, TICKED, UNTICKED, lowered, nudged, raised
from citewell_retrieval.parsing.office.conversion import Conversion
from citewell_retrieval.parsing.office.docx_numbers import continue_lists, mark_formats, with_formats
from citewell_retrieval.parsing.office.docx_styles import WORD, Styles, is_on
from citewell_retrieval.parsing.office.drawings import choose_alternatives, read_drawings
from citewell_retrieval.parsing.office.package import (
    PART_ERRORS,
    Package,
    attribute,
    local_name,
    remove,
    replace_by_children,
)
from citewell_retrieval.parsing.symbols import shown_in_font

# anydoc limits the number of elements, and in a long document most are these.
_APPEARANCE = ("rFonts", "sz", "szCs", "lang", "color", "spacing", "ind", "jc", "tcBorders", "shd", "tcMar")
_NOT_DISPLAYED = ("rPr", "fldChar", "instrText")
_SHIFTS = {"superscript": raised, "subscript": lowered}


def read_docx(file: File) -> Content:
    package = Package(file.data)
    conversion = Conversion(file, final_text=with_formats)
    main = next(package.related("", "officeDocument"), "word/document.xml")

    def optional(kind: str) -> Element:
        part = next(package.related(main, kind), "")
        try:
            return package.xml(part) if part else etree.Element(kind)
        except PART_ERRORS:
            conversion.embedded.warn(f"The document's {kind} could not be read")
            return etree.Element(kind)

    comments = {attribute(each, "id"): each for each in optional("comments")}
    rewriter = _Rewriter(package, conversion, Styles(optional("styles")), comments)
    body = rewriter.rewritten(main)
    numbering = optional("numbering")
    continue_lists(body, numbering, rewriter.styles)
    mark_formats(numbering)
    for part in package.related(main, "numbering"):
        package.replace(part, numbering)
    package.replace(main, body)

    margins: list[str] = []
    for kind in ("footnotes", "endnotes", "header", "footer"):
        for part in package.related(main, kind):
            try:
                if kind.endswith("notes"):
                    package.replace(part, rewriter.rewritten(part))
                else:
                    margins += rewriter.margin_lines(part)
            except PART_ERRORS:
                conversion.embedded.warn(f"The document's {kind} could not be read")
    return conversion.document(package.saved(), "docx", margins)


@dataclass(frozen=True)
class _Rewriter:
    package: Package
    conversion: Conversion
    styles: Styles
    comments: dict[str, Element]

    def _displayed(self, part: str) -> Element:
        """Return a part with the text that Word shows."""
        root = self.package.xml(part)
        choose_alternatives(root)
        _unwrap_rows(root)
        _accept_changes(root)
        for paragraph in root.findall(".//{*}p"):
            self._rewrite_paragraph(paragraph)
        _write_form_fields(root)
        etree.strip_elements(root, *(f"{WORD}{name}" for name in _APPEARANCE))
        return root

    def rewritten(self, part: str) -> Element:
        """Return a part as displayed, with placeholders for its drawings and comments."""
        root = self._displayed(part)
        for reference, blocks in read_drawings(root, part, self.package, self.conversion.embedded):
            _write_beside(reference, self.conversion.placeholder(blocks))
        for reference in root.findall(".//{*}commentReference"):
            if (comment := self.comments.get(attribute(reference, "id"))) is not None:
                text = f"Comment by {attribute(comment, 'author') or 'a reader'}: {' '.join(_lines(comment))}"
                _write_beside(reference, self.conversion.placeholder([Paragraph(text)]))
        return root

    def margin_lines(self, part: str) -> list[str]:
        """Return the text of a header or a footer, and that of its pictures, such as a letterhead."""
        root = self._displayed(part)
        drawings = read_drawings(root, part, self.package, self.conversion.embedded)
        return [*_lines(root), *(plain_text(blocks) for _, blocks in drawings)]

    def _rewrite_paragraph(self, paragraph: Element) -> None:
        style = paragraph.find("{*}pPr/{*}pStyle")
        for run in list(_runs(paragraph)):
            if is_on(self.styles.of_run(run, style, "vanish")):
                run[:] = [child for child in run if local_name(child) in _NOT_DISPLAYED]
            else:
                self._rewrite_run(run, style)
        # An empty paragraph whose end is deleted or hidden has no number either.
        properties = paragraph.find("{*}pPr")
        if properties is not None and next(paragraph.iter("{*}t", "{*}drawing", "{*}fldChar"), None) is None:
            is_deleted = any(
                properties.find(f"{{*}}rPr/{{*}}{name}") is not None for name in ("del", "moveFrom")
            )
            if is_deleted or is_on(self.styles.of_run(properties, style, "vanish")):
                remove(paragraph)

    def _rewrite_run(self, run: Element, paragraph_style: Element | None) -> None:
        font = attribute(self.styles.of_run(run, paragraph_style, "rFonts"), "ascii")
        shift = _SHIFTS.get(attribute(self.styles.of_run(run, paragraph_style, "vertAlign"), "val"))
        position = attribute(self.styles.of_run(run, paragraph_style, "position"), "val")
        if not shift and position.isdecimal() and int(position) >= MIN_NUDGE:
            shift = nudged
        for child in run:
            match local_name(child):
                case "t":
                    text = shown_in_font(child.text or "", font)
                case "sym":
                    text = shown_in_font(
                        chr(int(attribute(child, "char") or "20", 16)), attribute(child, "font")
                    )
                case "noBreakHyphen":
                    text = "-"
                case "ruby":  # a reading aid above the text
                    text = "".join(each.text or "" for each in child.iterfind("{*}rubyBase//{*}t"))
                case _:
                    continue
            child.clear()
            child.tag = f"{WORD}t"
            child.text = shift(text) if shift else text


def _runs(parent: Element) -> Iterator[Element]:
    """Yield a paragraph's runs, but not those of its text boxes or equations."""
    for child in parent:
        if local_name(child) == "r":
            yield child
        elif not local_name(child).startswith(("oMath", "pPr")):
            yield from _runs(child)


def _accept_changes(root: Element) -> None:
    for row in root.findall(".//{*}trPr/{*}del/../.."):
        remove(row)
    for deletion in list(root.iter("{*}del", "{*}moveFrom")):
        if len(deletion):  # an empty one marks the end of a paragraph
            remove(deletion)


def _unwrap_rows(root: Element) -> None:
    """Take a table's rows out of the content controls that let people add more of them."""
    while controls := root.findall(".//{*}tbl/{*}sdt"):
        for control in controls:
            replace_by_children(control, control.find("{*}sdtContent"))


def _write_form_fields(root: Element) -> None:
    """Write the state of tick boxes and lists as text."""
    for box in root.findall(".//{*}sdtPr/{*}checkbox"):
        sign = box.find("../../{*}sdtContent//{*}t")
        if sign is not None:
            sign.text = TICKED if is_on(box.find("{*}checked")) else UNTICKED
    for field in root.findall(".//{*}fldChar/{*}ffData/.."):
        if (old_box := field.find("{*}ffData/{*}checkBox")) is not None:
            state = old_box.find("{*}checked")
            is_ticked = is_on(old_box.find("{*}default") if state is None else state)
            field.addprevious(_text(TICKED if is_ticked else UNTICKED))
        elif (choices := field.find("{*}ffData/{*}ddList")) is not None:
            chosen = attribute(choices.find("{*}result"), "val") or attribute(
                choices.find("{*}default"), "val"
            )
            for entry in choices.findall("{*}listEntry")[int(chosen or 0) :][:1]:
                field.addprevious(_text(attribute(entry, "val")))


def _text(text: str) -> Element:
    element = etree.Element(f"{WORD}t")
    element.text = text
    return element


def _write_beside(element: Element, text: str) -> None:
    if not text:
        return
    if (run := next(element.iterancestors("{*}r"), None)) is None:
        element.addnext(paragraph := etree.Element(f"{WORD}p"))
        run = etree.SubElement(paragraph, f"{WORD}r")
    run.append(_text(text))


def _lines(root: Element) -> Iterator[str]:
    for paragraph in root.iter("{*}p"):
        parts = (
            part
            for run in _runs(paragraph)
            for part in run.iterchildren("{*}t", "{*}tab", "{*}ptab", "{*}br")
        )
        yield "".join(part.text or " " for part in parts)
    for watermark in root.iter("{*}textpath"):
        yield watermark.get("string", "")

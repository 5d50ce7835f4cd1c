"""OpenDocument texts and presentations (ODF 1.3, part 3)."""

import posixpath
from collections.abc import Iterator

from lxml import etree
from lxml.etree import _Element as Element

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD
from citewell_retrieval.parsing.blocks import Block, Paragraph, Row, Table
from citewell_retrieval.parsing.content import Content, File, UnreadableFile, check_page_count
from citewell_retrieval.parsing.inline import LOWERED, RAISED, SHIFT_END, TICKED, UNTICKED
from citewell_retrieval.parsing.office.conversion import HIDDEN_SLIDE_END, SLIDE_END, Conversion
from citewell_retrieval.parsing.office.package import PART_ERRORS, Package, attribute, local_name, remove
from citewell_retrieval.parsing.symbols import shown_in_font

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_MANIFEST = "META-INF/manifest.xml"
_MARGINS = (
    "{*}header",
    "{*}footer",
    "{*}header-first",
    "{*}footer-first",
    "{*}header-left",
    "{*}footer-left",
)


def read_odt(file: File) -> Content:
    document = _Document(file)
    document.rewrite(document.content)
    margins = [
        margin for margin in document.common.iter(*_MARGINS) if attribute(margin, "display") != "false"
    ]
    for margin in margins:
        document.rewrite_text(margin)
    lines = [line for margin in margins for line in _lines(margin)]
    return document.conversion.document(document.saved(), "odt", lines)


def read_odp(file: File) -> Content:
    document = _Document(file)
    slides = document.content.findall("{*}body/{*}presentation/{*}page")
    check_page_count(len(slides))
    footers = {attribute(each, "name"): each.text for each in document.content.iter("{*}footer-decl")}
    for number, slide in enumerate(slides, 1):
        document.conversion.embedded.place = f"Slide {number}"
        if document.style_value(slide, "visibility") == "hidden":
            slide[:] = [_frame(HIDDEN_SLIDE_END)]
        else:
            document.rewrite(slide)
            document.join_lists(slide)
            slide.append(_frame(footers.pop(attribute(slide, "use-footer-name"), None) or ""))
            slide.append(_frame(SLIDE_END))
        file.report_progress(number, len(slides))
    return document.conversion.presentation(document.saved(), "odp")


class _Document:
    def __init__(self, file: File) -> None:
        self.conversion = Conversion(file)
        self._package = package = Package(file.data)
        if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
            raise UnreadableFile(NEEDS_PASSWORD)
        self.content = package.xml("content.xml")
        self.common = package.xml("styles.xml") if "styles.xml" in package else etree.Element("styles")
        self._styles = {
            part: {
                attribute(style, "name"): style
                for root in (self.common, part)
                for style in root.iter("{*}style")
            }
            for part in (self.content, self.common)  # each part has automatic styles of the same names
        }
        self._first_levels = {
            attribute(style, "name"): style.find("*") for style in self.content.iter(f"{_TEXT}list-style")
        }
        self._boxes = {attribute(box, "id"): box for box in self.content.iter("{*}checkbox")}

    def saved(self) -> bytes:
        self._package.replace("content.xml", self.content)
        return self._package.saved()

    def style_value(self, element: Element, name: str) -> str:
        styles = self._styles[element.getroottree().getroot()]
        style = styles.get(attribute(element, "style-name"))
        for _ in styles:  # no further, in case styles are based on each other
            if style is None:
                break
            if value := next(filter(None, (attribute(properties, name) for properties in style)), ""):
                return value
            style = styles.get(attribute(style, "parent-style-name"))
        return ""

    def rewrite(self, root: Element) -> None:
        self.rewrite_text(root)
        for frame in list(root.iter(f"{_DRAW}frame")):
            # Of a frame's children the first is shown, and the others are pictures of it.
            shown = next(
                frame.iterchildren("{*}object", "{*}object-ole", "{*}image", "{*}table", "{*}plugin"), None
            )
            if shown is not None and (blocks := self._drawing(shown)) is not None:
                frame[:] = [*_frame(self.conversion.placeholder(blocks))]
        for shape in root.findall(f".//{_TEXT}p/{_DRAW}*"):
            # Else the text in a shape would run on in the paragraph that the shape is anchored in.
            if local_name(shape) != "frame" and (lines := shape.findall(f".//{_TEXT}p")):
                shape.tag = f"{_DRAW}frame"
                shape[:] = [etree.Element(f"{_DRAW}text-box")]
                shape[0].extend(lines)
        for comment in list(root.iter("{*}annotation")):
            text = f"Comment by {comment.findtext('{*}creator') or 'a reader'}: {' '.join(_lines(comment))}"
            placeholder = self.conversion.placeholder([Paragraph(text)])
            if local_name(root) == "page":  # on a slide, a comment is in no paragraph
                root.append(_frame(placeholder))
            else:
                comment.tail = placeholder + (comment.tail or "")
            remove(comment)

    def rewrite_text(self, root: Element) -> None:
        for unseen in list(root.iter("{*}tracked-changes", "{*}page-number")):
            remove(unseen)
        for element in list(root.iter(*(f"{_TEXT}{name}" for name in ("section", "p", "h", "span")))):
            if "none" in (attribute(element, "display"), self.style_value(element, "display")):
                remove(element)
            elif local_name(element) == "span":
                self._rewrite_span(element)
        for control in root.iter(f"{_DRAW}control"):
            if (box := self._boxes.get(attribute(control, "control"))) is not None:
                sign = TICKED if attribute(box, "current-state") == "checked" else UNTICKED
                control.tail = sign + attribute(box, "label") + (control.tail or "")
        for field in root.iter("{*}fieldmark"):
            if attribute(field, "type").endswith("FORMCHECKBOX"):
                is_ticked = any(attribute(each, "value") == "true" for each in field)
                field.tail = (TICKED if is_ticked else UNTICKED) + (field.tail or "")

    def join_lists(self, slide: Element) -> None:
        """Impress saves a new list wherever a paragraph's style changes, but counts on when it shows them."""
        for listing in slide.findall(f".//{_TEXT}list"):
            before = listing.getprevious()
            if before is None or before.tag != listing.tag or self._counter(before) != self._counter(listing):
                continue
            for nested in listing.iterdescendants(f"{_TEXT}list"):
                nested.set(f"{_TEXT}style-name", attribute(listing, "style-name"))
            for item in list(listing):
                if len(before) and len(item) and item[0].tag == listing.tag:  # it belongs to the last item
                    before[-1].extend(item)
                else:
                    before.append(item)
            remove(listing)

    def _counter(self, listing: Element) -> list[str]:
        """Return how a list numbers its first level."""
        level = self._first_levels.get(attribute(listing, "style-name"))
        return [attribute(level, name) for name in ("num-format", "num-prefix", "num-suffix", "start-value")]

    def _rewrite_span(self, span: Element) -> None:
        span.text = shown_in_font(span.text or "", self.style_value(span, "font-name").rstrip("1"))
        position = self.style_value(span, "text-position").partition(" ")[0]
        if position not in ("", "0%") and span.find("{*}note") is None:
            span.text = (LOWERED if position.startswith(("sub", "-")) else RAISED) + span.text
            etree.SubElement(span, f"{_TEXT}span").text = SHIFT_END

    def _drawing(self, shown: Element) -> list[Block] | None:
        """Return the blocks of a picture or an object, or `None` for what anydoc reads."""
        if not (reference := attribute(shown, "href")):
            return None
        part = posixpath.normpath(reference)
        name = posixpath.basename(part.partition("?")[0])
        embedded = self.conversion.embedded
        try:
            if local_name(shown) == "image":
                return embedded.picture(name, self._package.read(part))
            if local_name(shown) == "object":
                content = self._package.xml(f"{part}/content.xml")
                if local_name(content) == "math":
                    return None
                if (chart := content.find("{*}body/{*}chart/{*}chart")) is not None:
                    return _chart_blocks(chart)
        except PART_ERRORS:
            embedded.warn(
                f"The picture or object {name} was not read: it is damaged, or not stored in the file"
            )
        else:
            embedded.warn(f"The embedded object {name} was not read: its format can't be read")
        return []


def _chart_blocks(chart: Element) -> list[Block]:
    title = " ".join(line for each in chart.iterchildren("{*}title", "{*}subtitle") for line in _lines(each))
    axes = "; ".join(line for each in chart.iterfind(".//{*}axis/{*}title") for line in _lines(each))
    blocks: list[Block] = [Paragraph(text) for text in (title and f"Chart: {title}", axes) if text]
    rows = [
        Row(["" if attribute(cell, "value") == "NaN" else " ".join(_lines(cell)) for cell in row])
        for row in chart.iter("{*}table-row")
    ]
    return [*blocks, Table(rows[0], rows[1:])] if rows else blocks


def _lines(root: Element) -> Iterator[str]:
    for space in root.iter(f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break"):
        space.text = " "
    for paragraph in root.iter(f"{_TEXT}p", f"{_TEXT}h"):
        yield "".join(map(str, paragraph.itertext()))


def _frame(text: str) -> Element:
    frame = etree.Element(f"{_DRAW}frame")
    etree.SubElement(etree.SubElement(frame, f"{_DRAW}text-box"), f"{_TEXT}p").text = text
    return frame

"""Web pages, as a browser shows them. E-books, mail and notebooks hold HTML too."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement, PreformattedString

from citewell_retrieval.parsing.blocks import Block, Heading, Paragraph
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.css import StyleSheet, is_hidden, is_nudged
from citewell_retrieval.parsing.embedded import Embedded
from citewell_retrieval.parsing.grids import plain_text
from citewell_retrieval.parsing.html_tables import ReadCell, table_blocks
from citewell_retrieval.parsing.inline import (
    TICKED,
    UNTICKED,
    formula,
    lowered,
    nudged,
    raised,
    struck,
    written,
)
from citewell_retrieval.parsing.mathml import formula_text
from citewell_retrieval.parsing.numbering import BULLET, footnote, list_item, ordinal
from citewell_retrieval.parsing.symbols import shown_in_font
from citewell_retrieval.parsing.text import decode

_NOT_CONTENT = {"title", "script", "style", "template", "nav", "desc", "metadata", "datalist", "rt", "xml"}
_BLOCK_NAMES = (
    "address article aside blockquote caption center dd details dialog div dl dt fieldset figcaption figure "
    "footer form header hr legend li main p section summary td text th tr"
)
_BLOCKS = frozenset(_BLOCK_NAMES.split())
_BLOCK_DISPLAYS = {"block", "flex", "grid", "list-item", "table", "table-row", "table-cell"}
_CONTAINER_DISPLAYS = {"flex", "inline-flex", "grid", "inline-grid"}
_LIST_STYLES = {
    "decimal": "1",
    "lower-alpha": "a",
    "lower-latin": "a",
    "upper-alpha": "A",
    "upper-latin": "A",
    "lower-roman": "i",
    "upper-roman": "I",
}
_XML_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_INTEGER = re.compile(r"-?\d{1,9}")
_NOTE_MARK = re.compile(r"[\[(]?(\d{1,4}|[a-z*†‡])[\])]?")
_DATA_PICTURE = re.compile(r"\s*data:image/(?!svg)[^,]*;base64,", re.IGNORECASE)
_BREAK = Paragraph("")  # ends a paragraph


@dataclass(frozen=True)
class _Aside:
    """Blocks that follow the paragraph which they are met in, such as a footnote or a picture's text."""

    blocks: list[Block]


Part = str | _Aside | Block  # the text between two blocks is a paragraph
PictureSource = Callable[[str], list[Block]]  # takes an address


def read_html(file: File) -> Content:
    embedded = Embedded(file)
    page = WebPage(decode(file.data, is_html=True), embedded)
    return embedded.content(page.blocks(), page.title)


@dataclass(frozen=True)
class _Context:
    """What an element inherits."""

    is_struck: bool = False
    is_preformatted: bool = False
    font: str = ""
    is_container: bool = False  # its children stand apart, with or without spaces between them
    list_depth: int = 0
    cells: list[ReadCell] | None = None  # collects them, inside a table
    items: list[tuple[Tag, list[Block]]] | None = None  # collects them, inside a list


class WebPage:
    """A picture that is not in the page itself comes from `pictures`. Nothing is fetched."""

    def __init__(
        self, html: str, embedded: Embedded, pictures: PictureSource = lambda address: [], css: str = ""
    ) -> None:
        html = _XML_DECLARATION.sub("", html)
        self._page = BeautifulSoup(html.encode(), "lxml", from_encoding="utf-8")
        self._embedded = embedded
        self._pictures = pictures
        sheets = (each.get_text() for each in self._page.find_all("style") if each.get("media") != "print")
        self._styles = StyleSheet("\n".join([css, *sheets]))
        self._unread_notes = {str(each["id"]): each for each in self._page.find_all(["li", "aside"], id=True)}
        self._moved_notes: set[int] = set()
        self._picture_count = 0
        self.title = self._page.title.get_text(" ", strip=True) if self._page.title else ""

    def blocks(self) -> list[Block]:
        return self._blocks(self._page, _Context())

    def _blocks(self, element: Tag, context: _Context) -> list[Block]:
        return list(_paragraphs(self._parts(element, context)))

    def _text(self, element: Tag, context: _Context) -> str:
        """Return all of an element's text as one run."""
        parts = (part for part in self._parts(element, context) if not isinstance(part, _Aside))
        return "".join(part if isinstance(part, str) else f"{plain_text([part])}\n" for part in parts)

    def _parts(self, root: Tag, context: _Context) -> Iterator[Part]:
        """Walk with a stack, since tags that are never closed nest thousands deep."""
        stack: list[tuple[Iterator[PageElement], _Context, Part]] = [(iter(root.children), context, "")]
        while stack:
            children, context, border = stack[-1]
            child = next(children, None)
            if child is None:
                stack.pop()
                yield border
            elif isinstance(child, NavigableString) and not isinstance(child, PreformattedString):
                yield _run(str(child), context)
            elif isinstance(child, Tag) and self._is_shown(child, style := self._styles.style_of(child)):
                inner = _inherited(context, child, style)
                border = _border(child, style, context)
                if (parts := self._special_parts(child, style, inner)) is not None:
                    yield from parts
                elif is_nudged(style) and not border and child.find() is None:
                    yield nudged(self._text(child, inner))
                else:
                    yield border
                    stack.append((iter(child.children), inner, border))

    def _is_shown(self, element: Tag, style: dict[str, str]) -> bool:
        if element.name in _NOT_CONTENT or id(element) in self._moved_notes:
            return False
        self._unread_notes.pop(str(element.get("id")), None)
        # Pages draw a formula with pictures or spans, and keep its MathML beside that, often hidden.
        if element.name == "span" and element.find("math", recursive=False):
            return True
        before = element.previous_sibling
        if element.get("aria-hidden") == "true" and isinstance(before, Tag) and before.math:
            return False
        if element.name in ("html", "body"):  # some pages hide all until a script has run
            return True
        if element.name in ("td", "th"):  # an invisible cell keeps its place in the row
            style = {"display": style.get("display", "")}
        return not is_hidden(style) and element.get("hidden", "until-found") == "until-found"

    def _special_parts(self, element: Tag, style: dict[str, str], context: _Context) -> Iterable[Part] | None:
        """Return the parts of an element that is more than its children's text."""
        match element.name.rpartition(":")[2]:
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6" as name:
                first, *others = self._blocks(element, context) or [_BREAK]
                return [Heading(first.text, int(name[1])) if isinstance(first, Paragraph) else first, *others]
            case "ol" | "ul" | "menu":
                return self._list(element, style, context)
            case "li" if context.items is not None:
                context.items.append((element, self._blocks(element, replace(context, items=None))))
                return []
            case "table":
                cells: list[ReadCell] = []
                caption = self._blocks(element, replace(context, cells=cells))
                return [_BREAK, *caption, *table_blocks(element, cells)]
            case "td" | "th" if context.cells is not None:
                blocks = self._blocks(element, replace(context, cells=None, items=None, list_depth=0))
                context.cells.append(
                    (element, [] if is_hidden(style) else blocks or _pictured_value(element))
                )
                return []
            case "pre":
                code = written(self._text(element, replace(context, is_preformatted=True)))
                return [Paragraph(f"```\n{code}\n```") if code else _BREAK]
            case "br":
                return ["\n"]
            case "math":
                return [formula(formula_text(element))]
            case "input" | "select":
                return [_field_value(element)]
            case "img" | "image":
                return self._picture(str(element.get("src") or element.get("xlink:href") or ""))
        return self._footnote(element) or self._shifted(element, style, context)

    def _shifted(self, element: Tag, style: dict[str, str], context: _Context) -> list[Part] | None:
        alignment = style.get("vertical-align")
        if element.name == "sup" or alignment == "super":
            return [raised(self._text(element, context))]
        if element.name == "sub" or alignment == "sub":
            return [lowered(self._text(element, context))]
        return None

    def _footnote(self, element: Tag) -> list[Part]:
        """Return the mark and the text of a footnote, if the element is a raised link to one."""
        if element.name not in ("sup", "a"):
            return []
        link = element.find("a") if element.name == "sup" else element
        if link is None or "#" not in (address := str(link.get("href", ""))):
            return []
        is_mark = (
            element.name == "sup" or link.sup or "noteref" in f"{link.get('role')}{link.get('epub:type')}"
        )
        if not (is_mark and (label := _NOTE_MARK.fullmatch(element.get_text(strip=True)))):
            return []
        mark = f"[^{label[1]}]"
        if (note := self._unread_notes.pop(unquote(address.partition("#")[2]), None)) is None:
            return [mark]
        self._moved_notes.add(id(note))
        text = plain_text(self._blocks(note, _Context())).strip("↩\ufe0e^ ")
        return [mark, _Aside(footnote(mark, [Paragraph(text)]))]

    def _list(self, element: Tag, style: dict[str, str], context: _Context) -> Iterator[Part]:
        items: list[tuple[Tag, list[Block]]] = []
        inner = replace(context, items=items, list_depth=context.list_depth + 1)
        step = -1 if element.has_attr("reversed") else 1
        first = len(element.find_all("li", recursive=False)) if step < 0 else 1
        number = _integer(element, "start", first)
        numbering = _LIST_STYLES.get(style.get("list-style", "").partition(" ")[0]) or element.get(
            "type", "1"
        )
        is_numbered = element.name == "ol" and style.get("list-style") != "none"
        yield _BREAK
        # Editors also put a nested list between two items, so the other parts keep their place.
        for part in self._parts(element, inner):
            while items:
                item, blocks = items.pop(0)
                number = _integer(item, "value", number)
                marker = f"{ordinal(number, str(item.get('type', numbering)))}." if is_numbered else BULLET
                yield from list_item(marker, context.list_depth, blocks) if blocks else ()
                number += step
            yield part
        yield _BREAK

    def _picture(self, address: str) -> list[Part]:
        if not (start := _DATA_PICTURE.match(address)):
            return [_Aside(self._pictures(address))]
        self._picture_count += 1
        name = f"number {self._picture_count}"
        try:
            return [_Aside(self._embedded.picture(name, b64decode(unquote(address[start.end() :]) + "==")))]
        except ValueError:
            self._embedded.warn(f"The picture {name} was not read: it is damaged")
            return []


def _inherited(context: _Context, element: Tag, style: dict[str, str]) -> _Context:
    if element.name in ("del", "s", "strike") or "line-through" in style.get("text-decoration", ""):
        context = replace(context, is_struck=True)
    if font := style.get("font-family") or element.get("face"):
        context = replace(context, font=str(font))
    if (is_container := style.get("display") in _CONTAINER_DISPLAYS) != context.is_container:
        context = replace(context, is_container=is_container)
    return context


def _border(element: Tag, style: dict[str, str], parent: _Context) -> Part:
    """Return what sets an element apart from the text before and after it."""
    display = style.get("display")
    is_inline_div = element.name == "div" and display == "inline"
    if display in _BLOCK_DISPLAYS or (element.name in _BLOCKS and not is_inline_div):
        return _BREAK
    starts_line = element.name == "tspan" and element.has_attr("x")
    return " " if parent.is_container or starts_line or element.name in ("button", "textarea") else ""


def _run(text: str, context: _Context) -> str:
    text = shown_in_font(text if context.is_preformatted else _SPACES.sub(" ", text), context.font)
    return struck(text) if context.is_struck else text


def _paragraphs(parts: Iterable[Part]) -> Iterator[Block]:
    for is_inline, group in groupby(parts, lambda part: isinstance(part, str | _Aside)):
        run = list(group)
        if is_inline:
            text = written("".join(part for part in run if isinstance(part, str)))
            if lines := [" ".join(line.split()) for line in text.splitlines()]:
                yield Paragraph("\n".join(lines))
            yield from (block for part in run if isinstance(part, _Aside) for block in part.blocks)
        else:
            yield from (part for part in run if not isinstance(part, str | _Aside) and part is not _BREAK)


def _integer(element: Tag, name: str, default: int) -> int:
    found = _INTEGER.match(str(element.get(name, "")).strip())
    return int(found[0]) if found else default


def _field_value(field: Tag) -> str:
    kind = str(field.get("type", "")).lower()
    if kind in ("checkbox", "radio"):
        return f" {TICKED if field.has_attr('checked') else UNTICKED}"
    if field.name == "select":
        chosen = field.find_all("option", selected=True) or field.find_all("option", limit=1)
        return f" {', '.join(option.get_text(strip=True) for option in chosen)} "
    return " " if kind in ("hidden", "password") else f" {field.get('value', '')} "


def _pictured_value(cell: Tag) -> list[Block]:
    """A cell may hold only an icon, such as a tick whose description is `Yes`."""
    descriptions = (str(picture["alt"]).strip() for picture in cell.find_all("img", alt=True))
    return [Paragraph(text) for text in descriptions if text]

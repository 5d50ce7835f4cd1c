"""The properties and numbering that a Word paragraph has, whether its own or through its styles."""

from lxml import etree
from lxml.etree import _Element as Element

from citewell_retrieval.parsing.office.package import attribute

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in root.iterfind("{*}style")}
        self._found: dict[tuple[str, str], Element | None] = {}

    def of_paragraph(self, paragraph: Element, path: str) -> Element | None:
        own = paragraph.find(path)
        return self._inherited(paragraph.find("{*}pPr/{*}pStyle"), path) if own is None else own

    def of_run(self, run: Element, paragraph_style: Element | None, name: str) -> Element | None:
        path = f"{{*}}rPr/{{*}}{name}"
        found = run.find(path)
        if found is None:
            found = self._inherited(run.find("{*}rPr/{*}rStyle"), path)
        return self._inherited(paragraph_style, path) if found is None else found

    def _inherited(self, reference: Element | None, path: str) -> Element | None:
        if reference is None:
            return None
        key = (attribute(reference, "val"), path)
        if key not in self._found:
            self._found[key] = None  # in case styles are based on each other
            if (style := self._styles.get(key[0])) is not None:
                own = style.find(path)
                self._found[key] = self._inherited(style.find("{*}basedOn"), path) if own is None else own
        return self._found[key]


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def continue_lists(body: Element, numbering: Element, styles: Styles) -> None:
    """Word counts on through all lists of one definition, until one restarts. anydoc counts each apart."""
    lists = {attribute(each, "numId"): each for each in numbering.iterfind("{*}num")}
    counting: dict[str, str] = {}  # for each definition, the list that holds its count
    for paragraph in body.iter("{*}p"):
        list_id = attribute(styles.of_paragraph(paragraph, "{*}pPr/{*}numPr/{*}numId"), "val")
        if (listing := lists.get(list_id)) is None:
            continue
        definition = attribute(listing.find("{*}abstractNumId"), "val")
        if definition not in counting or listing.find("{*}lvlOverride/*") is not None:
            counting[definition] = list_id
        elif counting[definition] != list_id:
            reference = _child(_child(_child(paragraph, "pPr"), "numPr"), "numId")
            reference.attrib.clear()
            reference.set(f"{WORD}val", counting[definition])


def _child(parent: Element, name: str) -> Element:
    child = parent.find(f"{{*}}{name}")
    return etree.SubElement(parent, f"{WORD}{name}") if child is None else child

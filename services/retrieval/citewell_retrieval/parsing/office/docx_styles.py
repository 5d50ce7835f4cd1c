"""The properties that a Word paragraph or run has, whether its own or through its styles."""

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

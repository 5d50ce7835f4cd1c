"""A zip archive of XML parts, which can be changed and saved again."""

import posixpath
import zlib
from collections.abc import Iterator
from io import BytesIO
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree
from lxml.etree import _Element as Element

from citewell_retrieval.parsing.archives import check_expansion

# What a missing or damaged part raises.
PART_ERRORS = (KeyError, BadZipFile, zlib.error, etree.XMLSyntaxError)

_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)


class Package:
    def __init__(self, data: bytes) -> None:
        check_expansion(data)
        self._archive = ZipFile(BytesIO(data))
        self._names = {name.lower(): name for name in self._archive.namelist()}  # case doesn't count
        self._changed: dict[str, bytes] = {}
        self._relationships: dict[str, list[Element]] = {}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._names

    def read(self, part: str) -> bytes:
        return self._archive.read(self._names[part.lower()])

    def xml(self, part: str) -> Element:
        return etree.fromstring(self.read(part), _PARSER)

    def replace(self, part: str, root: Element) -> None:
        self._changed[self._names.get(part.lower(), part)] = etree.tostring(root, encoding="utf-8")

    def saved(self) -> bytes:
        """Return the archive without its pictures and embedded files, which are read apart from it."""
        names = (name for name in self._names.values() if name.lower().endswith((".xml", ".rels")))
        with ZipFile(saved := BytesIO(), "w") as archive:
            for name in dict.fromkeys([*names, *self._changed]):
                archive.writestr(name, self._changed.get(name) or self._archive.read(name))
        return saved.getvalue()

    def related(self, part: str, kind: str) -> Iterator[str]:
        """Yield the parts of one kind that a part refers to. The package itself is the part `""`."""
        for relationship in self._relationships_of(part):
            if relationship.get("Type", "").endswith(f"/{kind}"):
                yield _target(part, relationship)

    def targets(self, part: str) -> dict[str, str]:
        """Return what a part refers to, by the relationship's id."""
        return {each.get("Id", ""): _target(part, each) for each in self._relationships_of(part)}

    def _relationships_of(self, part: str) -> list[Element]:
        if part not in self._relationships:
            folder, name = posixpath.split(part)
            path = posixpath.join(folder, "_rels", f"{name}.rels")
            self._relationships[part] = list(self.xml(path)) if path in self else []
        return self._relationships[part]


def _target(part: str, relationship: Element) -> str:
    target = unquote(relationship.get("Target", ""))
    if relationship.get("TargetMode") == "External":
        return target
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), target)).lstrip("/")


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str) -> str:
    """Return an attribute in any namespace, since Office's strict and usual forms have different ones."""
    if element is None:
        return ""
    return next((str(value) for key, value in element.items() if str(key).endswith(f"}}{name}")), "")


def remove(element: Element) -> None:
    """Remove an element, but not the text after it."""
    parent = element.getparent()
    if parent is None:
        return
    if element.tail and (previous := element.getprevious()) is not None:
        previous.tail = (previous.tail or "") + element.tail
    elif element.tail:
        parent.text = (parent.text or "") + element.tail
    parent.remove(element)


def replace_by_children(element: Element, source: Element | None) -> None:
    for child in [] if source is None else list(source):
        element.addprevious(child)
    remove(element)

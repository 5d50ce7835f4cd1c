"""Recognizes the lines that give a table's title and unit."""

import re

_CAPTION = re.compile(
    r"(?:(?:Table|Tabelle|Tableau|Tabla|Tabella|Tabela|Tabel|Tab\.|Exhibit)\s+|表\s*)[A-Z]{0,3}[-.]?\d+(?:[.-]\w+)*"
    r"(?:\s*[.:|–—-]|\s+(?-i:[^a-z\s\d$(])|$)",
    re.IGNORECASE,
)
_UNIT = re.compile(r"\(?(?:[\w$€£]+\W+){0,4}in (?:[$€£] ?)?(?:thousand|million|billion)s?\b.*", re.IGNORECASE)


def is_caption(text: str) -> bool:
    """Tell "Table 3: Sales" from "Table 3 shows sales"."""
    return _CAPTION.match(text) is not None


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(text) is not None

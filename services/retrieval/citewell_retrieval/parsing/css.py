"""The little of a page's styles that changes what its text says: hidden, struck, raised and lowered."""

import re
from collections import defaultdict

from bs4 import Tag

_COMMENT = re.compile(r"/\*.*?(\*/|\Z)|<!--|-->|@(import|charset)[^;]*;", re.DOTALL)
_DECLARATION = re.compile(
    r"(?<![\w-])(display|visibility|text-decoration|vertical-align|list-style|font-family|top|bottom)"
    r"(?:-line|-type)?\s*:([^;!]*)"
)
_SIMPLE_SELECTOR = re.compile(r"[a-z\d]*[.#][\w-]+")
_NAME = re.compile(r"[.#][\w-]+")
_POSITIVE = re.compile(r"[0.]*[1-9]")
_SHOWN_BY = {"display": "none", "visibility": "hidden"}  # any other value than this


class StyleSheet:
    """Knows the rules that name one class or id. What another rule may show, such as a tab, is shown."""

    def __init__(self, css: str) -> None:
        self._rules: dict[str, dict[str, str]] = defaultdict(dict)
        shown: list[tuple[str, str]] = []
        depth = 0
        selectors = ""
        for text, brace in re.findall(r"([^{}]*)([{}]|\Z)", _COMMENT.sub("", css)):
            if brace == "{":
                selectors = text
                depth += 1
                continue
            declarations = _declarations(text)
            for selector in map(str.strip, selectors.split(",")):
                if depth == 1 and _SIMPLE_SELECTOR.fullmatch(selector):
                    self._rules[selector].update(declarations)
                else:
                    showing = [name for name, off in _SHOWN_BY.items() if declarations.get(name, off) != off]
                    shown += ((target, name) for target in _NAME.findall(selector) for name in showing)
            depth = max(depth - 1, 0)
        for target, name in shown:
            self._rules[target][name] = "revert"

    def style_of(self, element: Tag) -> dict[str, str]:
        names = [f".{name}" for name in element.get_attribute_list("class") if name]
        if element.get("id"):
            names.append(f"#{element['id']}")
        style: dict[str, str] = {}
        for name in names:
            for selector in (f"{element.name}{name}", name):
                rule = self._rules.get(selector, {})
                # Of two classes, as in `collapse show`, the one that shows the element is meant to win.
                style |= {key: value for key, value in rule.items() if not _shows(style, key)}
        return style | _declarations(str(element.get("style", "")))


def is_hidden(style: dict[str, str]) -> bool:
    return any(style.get(name) == off for name, off in _SHOWN_BY.items())


def is_nudged(style: dict[str, str]) -> bool:
    """Tell whether text is moved up by other means than `vertical-align: super`."""
    is_moved = style.get("top", "").startswith("-") or _POSITIVE.match(style.get("bottom", ""))
    return bool(is_moved) or style.get("vertical-align") in ("top", "text-top")


def _shows(style: dict[str, str], name: str) -> bool:
    return name in _SHOWN_BY and style.get(name, _SHOWN_BY[name]) != _SHOWN_BY[name]


def _declarations(text: str) -> dict[str, str]:
    return {name: value.strip(" \t\n'\"") for name, value in _DECLARATION.findall(text.lower())}

"""The numbers of Word's lists, where anydoc would give others than Word shows (ECMA-376 part 1, 17.9)."""

import re
from collections.abc import Callable
from functools import partial
from string import ascii_lowercase, ascii_uppercase

from lxml import etree
from lxml.etree import _Element as Element

from citewell_retrieval.parsing.office.docx_styles import WORD, Styles, is_on
from citewell_retrieval.parsing.office.package import attribute

_LEVEL_REFERENCE = re.compile(r"%([1-9])")
_MARKED_NUMBER = re.compile("\ufddc(\\w+):(\\d+)\ufddd")
_LAST_NUMBER = 9999  # that the formats can write
_CYRILLIC = "абвгдежзиклмнопрстуфхцчшщыэюя"


def _letters(alphabet: str, number: int) -> str:
    """After `z` come `aa` and `bb`."""
    rounds, index = divmod(number - 1, len(alphabet))
    return alphabet[index] * (rounds + 1)


def _one_of(signs: str, number: int) -> str:
    return signs[number - 1] if number <= len(signs) else str(number)


def _chinese(number: int) -> str:
    places = zip(f"{number:04}", ("千", "百", "十", ""), strict=True)
    text = "".join(
        "零" if digit == "0" else "一二三四五六七八九"[int(digit) - 1] + unit for digit, unit in places
    )
    return re.sub("^一十", "十", re.sub("零+", "零", text).strip("零"))


_FORMATS: dict[str, Callable[[int], str]] = {
    "lowerLetter": partial(_letters, ascii_lowercase),
    "upperLetter": partial(_letters, ascii_uppercase),
    "russianLower": partial(_letters, _CYRILLIC),
    "russianUpper": partial(_letters, _CYRILLIC.upper()),
    "decimalZero": "{:02}".format,
    "decimalEnclosedCircle": partial(_one_of, "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
    "decimalEnclosedCircleChinese": partial(_one_of, "①②③④⑤⑥⑦⑧⑨⑩"),
    "ideographTraditional": partial(_one_of, "甲乙丙丁戊己庚辛壬癸"),
    "chineseCounting": _chinese,
    "chineseCountingThousand": _chinese,
    "japaneseCounting": _chinese,
    "taiwaneseCounting": _chinese,
    "taiwaneseCountingThousand": _chinese,
}


def mark_formats(numbering: Element) -> None:
    """Have anydoc count in digits, each with the name of its format, for `with_formats` to write."""
    definitions = {attribute(each, "abstractNumId"): each for each in numbering.iterfind("{*}abstractNum")}
    formats = {owner: _formats(owner) for owner in numbering}
    for owner in numbering:
        definition = definitions.get(attribute(owner.find("{*}abstractNumId"), "val"), owner)
        for level in owner.iter("{*}lvl"):
            _mark_level(level, formats[definition] | formats[owner])


def with_formats(text: str) -> str:
    def written(marked: re.Match[str]) -> str:
        number = int(marked[2])
        return _FORMATS[marked[1]](number) if 0 < number <= _LAST_NUMBER else marked[2]

    return _MARKED_NUMBER.sub(written, text)


def _formats(owner: Element) -> dict[int, str]:
    levels = owner.iter("{*}lvl")
    return {
        int(attribute(each, "ilvl") or 0) + 1: attribute(each.find("{*}numFmt"), "val") for each in levels
    }


def _mark_level(level: Element, formats: dict[int, str]) -> None:
    def marked(reference: re.Match[str]) -> str:
        name = formats.get(int(reference[1]))
        return f"\ufddc{name}:{reference[0]}\ufddd" if name in _FORMATS else reference[0]

    if attribute(level.find("{*}numFmt"), "val") in _FORMATS:
        _set_value(level, "numFmt", "decimal")
    if (text := attribute(level.find("{*}lvlText"), "val")) and not is_on(level.find("{*}isLgl")):
        _set_value(level, "lvlText", _LEVEL_REFERENCE.sub(marked, text))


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
            _set_value(_child(_child(paragraph, "pPr"), "numPr"), "numId", counting[definition])


def _set_value(parent: Element, name: str, value: str) -> None:
    child = _child(parent, name)
    child.attrib.clear()
    child.set(f"{WORD}val", value)


def _child(parent: Element, name: str) -> Element:
    child = parent.find(f"{{*}}{name}")
    return etree.SubElement(parent, f"{WORD}{name}") if child is None else child

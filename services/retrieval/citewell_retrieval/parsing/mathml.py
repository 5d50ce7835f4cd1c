"""Writes a MathML formula on one line, in the notation of LaTeX that Word's equations get too."""

from bs4 import Tag

_FORMS = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{0}^{{{1}}}",
    "mover": "{0}^{{{1}}}",
    "msub": "{0}_{{{1}}}",
    "munder": "{0}_{{{1}}}",
    "msubsup": "{0}_{{{1}}}^{{{2}}}",
    "munderover": "{0}_{{{1}}}^{{{2}}}",
}
_SEPARATORS = {"mtable": r" \\ ", "mtr": " & ", "mfenced": ", "}
_NOT_SHOWN = ("annotation", "annotation-xml", "mphantom")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065), " ")


def formula_text(element: Tag) -> str:
    name = element.name.rpartition(":")[2]
    if name in _NOT_SHOWN:
        return ""
    parts = [formula_text(child) for child in element.children if isinstance(child, Tag)]
    if not parts:
        return " ".join(element.get_text().split()).translate(_INVISIBLE_OPERATORS)
    if name in _FORMS:
        return _FORMS[name].format(*parts, "", "")
    text = _SEPARATORS.get(name, " ").join(filter(None, parts))
    if name == "mfenced":
        return f"{element.get('open', '(')}{text}{element.get('close', ')')}"
    return rf"\sqrt{{{text}}}" if name == "msqrt" else text

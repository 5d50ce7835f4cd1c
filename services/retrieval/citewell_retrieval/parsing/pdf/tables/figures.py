"""Recognizes the numbers in a table's cells, with their signs."""

import re

CLOSING_SIGNS = frozenset({")", "%", ")%", "%)"})

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹])"
_NOTE = r"\[\^[^\]]+\]|\(\w\)|[*†‡]"
_NOTES = rf"(?: ?(?:{_NOTE}))*"
_NUMBER = r"\.?\d[\d.,'’ ]*(?<![, ])"
_NO_VALUE = r"[-–—−]+|n/?[am]|n\.a\.|nil|none"
_FIGURE = re.compile(
    rf"[-–−+±<>≤≥~( ]*(?:{_CURRENCY}[-–−( ]*)?(?:{_NUMBER}|{_NO_VALUE})"
    rf"[) ]*(?:%|{_CURRENCY}|[xkmb]|bn|bps|pts?)?\)?"
    rf"(?: ?\({_NUMBER}%?\)| ?± ?{_NUMBER})?{_NOTES}",
    re.IGNORECASE,
)
_YEAR = re.compile(rf"(?:19|20)\d\d{_NOTES}")
_MONEY = re.compile(rf"{_CURRENCY}|\d[.,]\d\d")
_CURRENCY_SIGN = re.compile(_CURRENCY)
_SPACE_AT_SIGN = re.compile(r"(?<=[$€£¥₹(]) | (?=[%)])")
_LONGEST_FIGURE = 40  # characters


def is_figure(text: str) -> bool:
    """A dash or "n/a" counts too, since it stands for a number."""
    return len(text) <= _LONGEST_FIGURE and _FIGURE.fullmatch(text) is not None


def is_money(text: str) -> bool:
    """Tell a figure with a currency, cents or thousands from one that could be a page's number."""
    return is_figure(text) and _MONEY.search(text) is not None


def is_year(text: str) -> bool:
    return _YEAR.fullmatch(text) is not None


def is_note(text: str) -> bool:
    return re.fullmatch(rf"(?:{_NOTE})+", text) is not None


def is_currency(text: str) -> bool:
    return _CURRENCY_SIGN.fullmatch(text) is not None


def is_opening_sign(text: str) -> bool:
    return text == "(" or is_currency(text.strip("("))


def with_signs_attached(text: str) -> str:
    """Write "$ (12 )" as "$(12)", and leave other text as it is."""
    return _SPACE_AT_SIGN.sub("", text) if is_figure(text) else text

"""Finds the names of whom a text is about, such as a company, a product or a country."""

import re
from itertools import pairwise

from citewell_agent.evidence.figures.labels import Terms, label_terms

_CAPITALISED = re.compile(r"\b\d*[A-Z][^\W_]*")
_LOWER_CASE = re.compile(r"(?<![\w./@-])[a-z]+\b(?![./@-]\w)")
# Any word has a capital at the start of a sentence, so a name is known by what it has or does.
_OWNER = re.compile(
    r"""(?x)\b\d*[A-Z][^\W_]*(?=
      ['’]s\b | ,?[ ](?:Inc|Ltd|Corp|plc|GmbH|AG|Group)\b
    | [ ](?:had|has|made|earned|reported|posted|recorded|generated|employ(?:s|ed)|sold|spent|charges)\b
    )"""
)
_AFTER_A_PREPOSITION = re.compile(r"\b(?:[Aa]t|of|[Ff]or|by) (\d*[A-Z][^\W_]*)")
_NOBODY = label_terms("company group corporation firm business management board today let here everyone")


def capitalised_in(text: str) -> Terms:
    words = _CAPITALISED.findall(text)
    joined = (first + second for first, second in pairwise(words))  # a path may have `BESTBUY`
    return label_terms(" ".join([*words, *joined]))


def lower_case_in(text: str) -> Terms:
    """Return the words that are no names, wherever else they have a capital."""
    return label_terms(" ".join(_LOWER_CASE.findall(text)))


def owners_in(text: str) -> Terms:
    """Return the names in `Alder's revenue` and `Alder reported`."""
    return label_terms(" ".join(_OWNER.findall(text))) - _NOBODY


def names_in(text: str) -> Terms:
    """Return the owners, and the name in `revenue at Alder`."""
    return owners_in(text) | (label_terms(" ".join(_AFTER_A_PREPOSITION.findall(text))) - _NOBODY)

"""Turns the fields of Markdown's front matter into a document's metadata."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from citewell_common.text import cut, printable

# As for the metadata that an uploader gives.
_MAX_PAIRS = 50
_MAX_KEY_CHARACTERS = 100
_MAX_VALUE_CHARACTERS = 2000
_MAX_LIST_ITEMS = 100

# Site generators keep a page's password here. It is no part of the page, so no model or visitor may get it.
_SECRET_KEY = re.compile(
    r"(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private)[-_ ]?key)$", re.IGNORECASE
)


def metadata_in(fields: Mapping[str, object]) -> dict[str, str]:
    """A list is joined with commas, and a nested field gets a key such as `owner.name`."""
    usable = (
        (key, cut(" ".join(printable(value).split()), _MAX_VALUE_CHARACTERS))
        for key, value in _pairs_in(fields)
        if value.strip() and _is_key(key) and not _SECRET_KEY.search(key)
    )
    return dict(islice(usable, _MAX_PAIRS))


def _pairs_in(fields: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{name}", _as_text(inner)) for name, inner in value.items())
        else:
            yield key, _as_text(value)


def _as_text(value: object) -> str:
    items = value[:_MAX_LIST_ITEMS] if isinstance(value, list) else [value]
    return ", ".join(item for item in items if isinstance(item, str))


def _is_key(key: str) -> bool:
    return 0 < len(key) <= _MAX_KEY_CHARACTERS and key.isprintable() and "=" not in key

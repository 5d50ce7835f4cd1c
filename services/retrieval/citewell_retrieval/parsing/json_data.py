"""JSON, as lines that each name their place: `staff.0.name: Ada`."""

import json
from collections.abc import Iterator

from citewell_retrieval.parsing.blocks import Paragraph
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.text import decode


def read_json(file: File) -> Content:
    """Takes one value, or several as in JSON Lines."""
    text = decode(file.data)
    decoder = json.JSONDecoder(
        strict=False, parse_float=str, parse_int=str
    )  # numbers stay as they are written
    values, position = [], 0
    try:
        while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            value, position = decoder.raw_decode(text, position)
            values += value if isinstance(value, list) else [value]
        return Content([Paragraph("\n\n".join("\n".join(_lines(value, "")) for value in values))])
    except json.JSONDecodeError as error:
        raise UnreadableFile(
            f"it is not valid JSON: {error}; to add it as it is, end its name in .txt"
        ) from None
    except RecursionError:
        raise UnreadableFile("its JSON is nested too deeply") from None


def _lines(value: object, place: str) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _lines(item, f"{place}.{key}" if place else str(key))
            if isinstance(value, list) and isinstance(item, dict):
                yield ""  # passages then end between records
    else:
        shown = value if isinstance(value, str) else json.dumps(value)
        yield f"{place}: {shown}" if place else shown

"""Finds the web addresses in a text, so that one which a model asks for can be compared with them."""

import html
import re
from urllib.parse import unquote

FETCH_URL = "fetch_url"  # the built-in tool that needs this

_HOST = r"(?:[\w-]{1,63}\.){1,10}[\w-]{2,63}"
_IPV4 = r"\d{1,3}(?:\.\d{1,3}){3}"
# An address may lack its scheme, as in `example.com/prices`.
_ADDRESS = re.compile(
    rf"""(?:https?://|(?<![\w@./:-])(?={_HOST}))(?:\[[\da-f:]+\])?(?:(?!\]\()[^\s<>"`\\，。；）」”])+""",
    re.IGNORECASE,
)
_ANY_HOST = re.compile(rf"""(?<![\w-])(?:{_IPV4}|{_HOST})|(?<=//)[^\s/?#"\\]+""")
_ORIGIN = re.compile(r"(https?://[^/?#]*)/?(.*)", re.IGNORECASE | re.DOTALL)
_JSON_ESCAPE = re.compile(r"\\u00([2-7][\da-f])|\\([/_*&~])", re.IGNORECASE)  # and Markdown's
_CLOSING_MARKS = ".,;:!?'’*_|)]}"
_MOST_CLOSING_MARKS = 5
_MAX_CHARACTERS = 2000  # as `fetch_url` takes


def normalized(address: str) -> str:
    """Return the address with its scheme and host in lower case, and a slash after them."""
    match = _ORIGIN.fullmatch(address)
    return f"{match[1].lower()}/{match[2]}" if match else address


def addresses_in(text: str) -> set[str]:
    """Return each address that the text gives whole, in each way that it may be meant."""
    plain = _JSON_ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), text)
    found: set[str] = set()
    for written in _ADDRESS.findall(plain):
        if len(written) > _MAX_CHARACTERS:
            continue
        schemes = [""] if _ORIGIN.match(written) else ["https://", "http://"]
        for reading in _readings(written):
            found.update(normalized(scheme + reading) for scheme in schemes)
    return found


def hosts_in(json_text: str) -> set[str]:
    """Return all that looks like a host's name, also where it is encoded for a URL or for HTML."""
    text = re.sub(r"\\(?:u00..|[bfnrt])", " ", json_text)  # or an escape would join the name after it
    return set(_ANY_HOST.findall(f"{text}\n{html.unescape(unquote(text))}".lower()))


def _readings(written: str) -> set[str]:
    """Punctuation at the end may belong to the sentence, and a fragment is never sent."""
    marks = min(len(written) - len(written.rstrip(_CLOSING_MARKS)), _MOST_CLOSING_MARKS)
    readings = {written[: len(written) - count] for count in range(marks + 1)}
    readings |= {reading.replace("&amp;", "&") for reading in readings}
    return readings | {reading.partition("#")[0] for reading in readings}

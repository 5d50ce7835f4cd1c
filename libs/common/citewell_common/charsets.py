"""Decodes replies. Python would take any of its codecs for a charset, even `base64` or `idna`."""

import httpx2
import webencodings


def decode_reply(response: httpx2.Response, content: bytes) -> str:
    """Decode as a browser does. A charset that browsers don't know counts as UTF-8."""
    try:
        encoding = webencodings.lookup(response.charset_encoding or "")
    except (TypeError, ValueError):  # the header's parameters can't be parsed
        encoding = None
    text, _ = webencodings.decode(content, encoding or webencodings.UTF8)
    return text


async def assume_utf8(response: httpx2.Response) -> None:
    """A response hook, for libraries that read `response.text`. JSON and event streams are always UTF-8."""
    response.encoding = "utf-8"

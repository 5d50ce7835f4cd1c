"""Plain text."""

import charset_normalizer

from citewell_retrieval.parsing.content import Content, Section, UnreadableFile


def decode(data: bytes) -> str:
    match = charset_normalizer.from_bytes(data).best()
    if match is None:
        raise UnreadableFile("it is not text in any known encoding")
    return "\n".join(str(match).splitlines())


def read_text(data: bytes) -> Content:
    return Content([Section(decode(data))])

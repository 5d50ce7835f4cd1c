"""Outlook's `.msg` files ([MS-OXMSG]): a compound file with a stream for each property of a message."""

import codecs
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from io import BytesIO

import compressed_rtf
from olefile import OleFileIO

from citewell_retrieval.parsing.blocks import Block, Paragraph
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.embedded import Embedded
from citewell_retrieval.parsing.html import WebPage
from citewell_retrieval.parsing.mail import Mail, read_mail
from citewell_retrieval.parsing.text import decode

# The ids of properties, from [MS-OXPROPS].
_SUBJECT = 0x0037
_SENT_TIME = 0x0039
_RECIPIENT_TYPE = 0x0C15
_SENDER_NAME = 0x0C1A
_SENDER_ADDRESSES = (0x5D01, 0x0C1F)
_BODY = 0x1000
_RTF_BODY = 0x1009
_HTML_BODY = 0x1013
_DISPLAY_NAME = 0x3001
_RECIPIENT_ADDRESSES = (0x39FE, 0x3003)
_ATTACHED_DATA = 0x3701
_FILE_NAMES = (0x3707, 0x3704, _DISPLAY_NAME)
_MEDIA_TYPE = 0x370E
_CONTENT_ID = 0x3712
_HTML_CODE_PAGE = 0x3FDE
_TEXT_CODE_PAGE = 0x3FFD

_TO = 1
_CC = 2
_ATTACHED_MESSAGE = "__substg1.0_3701000D/"
_TIME_ZERO = datetime(1601, 1, 1, tzinfo=UTC)
# The sizes of what comes before the numbers, in the stream that has them.
_TOP_HEADER = 32
_ATTACHED_MESSAGE_HEADER = 24
_OTHER_HEADER = 8


@dataclass(frozen=True)
class _Properties:
    """The properties of a message, a recipient or an attachment."""

    file: "OleFileIO[str]"
    folder: str
    header_bytes: int
    encoding: str | None = None

    def data(self, key: int, kind: str = "0102") -> bytes:
        return self._stream(f"__substg1.0_{key:04X}{kind}")

    def text(self, *keys: int) -> str:
        """Return the first of these properties that is set."""
        for key in keys:
            if wide := self.data(key, "001F"):
                return wide.decode("utf-16-le", "replace").rstrip("\0").replace("\r\n", "\n")
            if narrow := self.data(key, "001E").rstrip(b"\0"):
                return decode(narrow, declared=self.encoding)
        return ""

    def number(self, key: int) -> int:
        entries = self._stream("__properties_version1.0")[self.header_bytes :]
        for kind, found, value in struct.iter_unpack("<HH4xQ", entries[: len(entries) // 16 * 16]):
            if found == key:
                return int(value & 0xFFFFFFFF if kind == 3 else value)  # 3 is the type of 32 bits
        return 0

    def code_page(self, key: int) -> str | None:
        try:
            return codecs.lookup(f"cp{self.number(key)}").name
        except LookupError:
            return None  # `decode` then tells it from the text

    def children(self, kind: str) -> Iterator["_Properties"]:
        for path in sorted("/".join(each) for each in self.file.listdir(streams=False, storages=True)):
            if path[:-8] == f"{self.folder}__{kind}_version1.0_#":  # and eight digits
                yield replace(self, folder=f"{path}/", header_bytes=_OTHER_HEADER)

    def _stream(self, name: str) -> bytes:
        path = self.folder + name
        return self.file.openstream(path).read() if self.file.exists(path) else b""


def read_msg(file: File) -> Content:
    if b"\0" not in file.data[:512] and b"Subject:" in file.data:  # other programs give MIME this ending
        return read_mail(file)
    embedded = Embedded(file)
    with OleFileIO(BytesIO(file.data)) as compound:
        if not compound.exists("__properties_version1.0"):
            raise ValueError("it holds no message")
        mail = _mail(_Properties(compound, "", _TOP_HEADER), embedded)
    return replace(embedded.content(mail.blocks(), mail.subject), modified_time=mail.time)


def _mail(message: _Properties, embedded: Embedded) -> Mail:
    message = replace(message, encoding=message.code_page(_TEXT_CODE_PAGE))
    mail = Mail(_headers(message), _body(message, embedded))
    for attachment in message.children("attach"):
        name = attachment.text(*_FILE_NAMES) or "unnamed"
        data = attachment.data(_ATTACHED_DATA)
        inner = attachment.folder + _ATTACHED_MESSAGE
        if message.file.exists(f"{inner}__properties_version1.0"):
            forwarded = _Properties(message.file, inner, _ATTACHED_MESSAGE_HEADER)
            mail.attachments.append((name, _mail(forwarded, embedded).blocks()))
        elif not data:
            embedded.warn(f"The attachment {name} was not read: it is a link or an embedded object")
        elif attachment.text(_MEDIA_TYPE).startswith("image/") and attachment.text(_CONTENT_ID):
            mail.body += embedded.picture(name, data)
        elif attachment.text(_MEDIA_TYPE) == "multipart/signed":  # the message itself, with its signature
            mail.body += embedded.file(name, data, ending="eml")
        else:
            mail.attachments.append((name, embedded.file(name, data)))
    return mail


def _headers(message: _Properties) -> dict[str, str]:
    def recipients(kind: int) -> str:
        chosen = (each for each in message.children("recip") if each.number(_RECIPIENT_TYPE) & 0xF == kind)
        return ", ".join(_person(each, _DISPLAY_NAME, _RECIPIENT_ADDRESSES) for each in chosen)

    sent = message.number(_SENT_TIME)  # in tenths of a microsecond
    return {
        "Subject": message.text(_SUBJECT),
        "From": _person(message, _SENDER_NAME, _SENDER_ADDRESSES),
        "To": recipients(_TO),
        "Cc": recipients(_CC),
        "Date": format_datetime(_TIME_ZERO + timedelta(microseconds=sent // 10)) if sent else "",
    }


def _person(properties: _Properties, name_key: int, address_keys: tuple[int, ...]) -> str:
    name = properties.text(name_key)
    address = properties.text(*address_keys)
    if "@" not in address or address == name:  # Exchange also has addresses that mean nothing to people
        return name
    return f"{name} <{address}>" if name else address


def _body(message: _Properties, embedded: Embedded) -> list[Block]:
    if encoded := message.data(_HTML_BODY):
        html = decode(encoded, is_html=True, declared=message.code_page(_HTML_CODE_PAGE))
    else:
        html = message.text(_HTML_BODY)
    if html and (blocks := WebPage(html, embedded).blocks()):
        return blocks
    if (text := message.text(_BODY)).strip():
        return [Paragraph(text)]
    if compressed := message.data(_RTF_BODY):
        return embedded.file("in RTF", compressed_rtf.decompress(compressed), "message's text", "rtf")
    return []

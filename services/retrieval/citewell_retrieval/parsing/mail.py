"""E-mail messages and mailboxes, with their attachments."""

import email.policy
import re
from base64 import b64decode
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from email.message import EmailMessage, MIMEPart

from citewell_retrieval.parsing.blocks import Block, Paragraph, under_heading
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.embedded import Embedded
from citewell_retrieval.parsing.formats import can_read, ending_of, ending_of_type
from citewell_retrieval.parsing.html import WebPage
from citewell_retrieval.parsing.text import decode
from citewell_retrieval.parsing.times import time_in_header

_NO_SUBJECT = "(no subject)"

_HEADERS = ("Subject", "From", "To", "Cc", "Date")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
# RFC 4155. Its time, and the header after it, tell it from a line of text that was left unquoted.
_MESSAGE_START = re.compile(
    rb"(?:\A\s*From |^From (?=\S*[ \r]*$|[^\n]*\d:\d\d))[^\n]*\n(?=[!-9;-~]+:)", re.MULTILINE
)
_QUOTED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)


@dataclass
class Mail:
    """A message that has been read, from whichever format."""

    headers: dict[str, str]
    body: list[Block] = field(default_factory=list)
    attachments: list[tuple[str, list[Block]]] = field(default_factory=list)  # each with its name

    @property
    def subject(self) -> str:
        return self.headers.get("Subject", "")

    @property
    def time(self) -> datetime | None:
        return time_in_header(self.headers.get("Date", ""))

    def blocks(self) -> list[Block]:
        lines = [f"{name}: {value}" for name, value in self.headers.items() if value]
        lines += (f"Attachment: {name}" for name, _ in self.attachments)
        sections = (under_heading(name, blocks) for name, blocks in self.attachments if blocks)
        return [Paragraph("\n".join(lines)), *self.body, *(block for each in sections for block in each)]


def read_mail(file: File) -> Content:
    embedded = Embedded(file)
    mail = _mail(_parsed(file.data), embedded)
    return replace(embedded.content(mail.blocks(), mail.subject), modified_time=mail.time)


def read_web_archive(file: File) -> Content:
    """A page that was saved with its pictures and styles, in the format of a message (RFC 2557)."""
    embedded = Embedded(file)
    parts = list(_parsed(file.data).walk())
    pages = [WebPage(_text(each), embedded) for each in parts if each.get_content_type() == "text/html"]
    blocks = [block for page in pages for block in page.blocks()]
    for part in parts:
        if part.get_content_maintype() == "image":
            blocks += embedded.picture(_name(part), _bytes(part))
    return embedded.content(blocks, pages[0].title if pages else "")


def read_mailbox(file: File) -> Content:
    """Each message is a section."""
    embedded = Embedded(file)
    mailbox = file.data.removeprefix(BOM_UTF8)
    if b"\n" not in mailbox:  # as older Macs end lines
        mailbox = mailbox.replace(b"\r", b"\n")
    before, *messages = _MESSAGE_START.split(mailbox)
    if before.strip():
        raise UnreadableFile("it is not a mailbox, whose first line starts with `From `")
    blocks: list[Block] = []
    times: list[datetime | None] = []
    for number, data in enumerate(messages, 1):
        embedded.place = f"Message {number}"
        try:
            mail = _mail(_parsed(_QUOTED_FROM.sub(rb"\1", data)), embedded)
        except (UnreadableFile, ValueError, LookupError, AttributeError) as error:  # `email` raises each
            embedded.warn(f"It was not read: {error}")
            continue
        blocks += under_heading(mail.subject or _NO_SUBJECT, mail.blocks())
        times.append(mail.time)
        file.report_progress(number, len(messages))
    latest = max(filter(None, times), default=None)
    return replace(embedded.content(blocks), opens_with_title=len(messages) == 1, modified_time=latest)


def _parsed(data: bytes) -> EmailMessage:
    return email.message_from_bytes(data.removeprefix(BOM_UTF8).lstrip(), policy=email.policy.default)


def _mail(message: MIMEPart, embedded: Embedded) -> Mail:
    mail = Mail({name: _header(message, name) for name in _HEADERS}, _body(message, embedded))
    for part in _files(message):
        name = _name(part)
        if part.get_content_type() == "message/rfc822":
            mail.attachments.append((name, _mail(_forwarded(part), embedded).blocks()))
        elif part.get_content_maintype() == "image" and not part.is_attachment():
            mail.body += embedded.picture(name, _bytes(part))
        else:
            mail.attachments.append((name, embedded.file(name, _bytes(part), ending=_ending(part))))
    return mail


def _header(message: MIMEPart, name: str) -> str:
    """Older programs write a header in their own encoding, which `email` would take for UTF-8."""
    value = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    if not value.isascii():
        value = decode(value.encode(errors="surrogateescape"), declared=message.get_content_charset())
    return str(message.policy.header_fetch_parse(name, value))


def _forwarded(part: MIMEPart) -> MIMEPart:
    """RFC 2046 forbids encoding an attached message, so `email` doesn't decode one. Programs do it anyway."""
    message: MIMEPart = part.get_content()
    is_encoded = str(part["Content-Transfer-Encoding"]).strip().lower() == "base64" and not message.keys()
    return _parsed(b64decode(_bytes(message) + b"==")) if is_encoded else message


def _has_parts(part: MIMEPart) -> bool:
    return part.get_content_maintype() == "multipart" and part.is_multipart()


def _is_body(part: MIMEPart) -> bool:
    if part.get_content_maintype() == "multipart":
        return not _has_parts(part)  # its boundary is missing
    is_text = part.get_content_type() in ("text/plain", "text/html")
    return is_text and not part.get_filename() and not part.is_attachment()


def _files(part: MIMEPart) -> Iterator[MIMEPart]:
    if _has_parts(part):
        for each in part.iter_parts():
            yield from _files(each)
    elif not _is_body(part) and part.get_content_type() not in _SIGNATURES:
        yield part


def _name(part: MIMEPart) -> str:
    if part.get_content_type() == "message/rfc822":
        return part.get_filename() or "forwarded.eml"
    return (
        part.get_filename()
        or f"unnamed.{ending_of_type(part.get_content_type()) or part.get_content_subtype()}"
    )


def _ending(part: MIMEPart) -> str:
    """Go by the media type if the name has no ending that we know, as `Invoice 2031.04` has not."""
    named = ending_of(_name(part))
    return named if named and can_read(named) else ending_of_type(part.get_content_type())


def _bytes(part: MIMEPart) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _text(part: MIMEPart) -> str:
    return decode(_bytes(part), is_html=True, declared=part.get_content_charset())


def _body(part: MIMEPart, embedded: Embedded) -> list[Block]:
    """Of alternatives, take the last that has text, as mail programs do: it keeps tables and struck text."""
    if _has_parts(part):
        bodies = [body for each in part.iter_parts() if (body := _body(each, embedded))]
        chosen = bodies[-1:] if part.get_content_subtype() == "alternative" else bodies
        return [block for body in chosen for block in body]
    if not _is_body(part):
        return []
    text = _text(part)
    if part.get_content_subtype() == "html":
        return WebPage(text, embedded).blocks()
    return [Paragraph(text)] if text.strip() else []

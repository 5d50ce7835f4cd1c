"""E-mail messages, with their attachments."""

import email.policy
from collections.abc import Iterator
from dataclasses import replace
from email.message import EmailMessage, MIMEPart

from citewell_retrieval.parsing.blocks import Block, Paragraph, under_heading
from citewell_retrieval.parsing.content import Content, File
from citewell_retrieval.parsing.formats import read_attachment
from citewell_retrieval.parsing.html import as_markdown
from citewell_retrieval.parsing.text import decode

_HEADERS = ("Subject", "From", "To", "Cc", "Date")


def read_mail(file: File) -> Content:
    message: EmailMessage = email.message_from_bytes(file.data.lstrip(), policy=email.policy.default)
    attachments = [(_name(part), part) for part in _attachments(message)]
    lines = [f"{name}: {message[name]}" for name in _HEADERS if message[name]]
    lines += [f"Attachment: {name}" for name, _ in attachments]
    blocks: list[Block] = [Paragraph("\n".join([*lines, "", _body(message)]))]
    for name, part in attachments:
        forwarded = part.get_content_type() == "message/rfc822"
        data = bytes(part.get_content()) if forwarded else _bytes(part)
        blocks += under_heading(name, read_attachment(name, replace(file, data=data)))
    return Content(blocks, str(message["Subject"] or ""))


def _attachments(part: MIMEPart) -> Iterator[MIMEPart]:
    is_decoration = part.get_content_maintype() == "image" and not part.is_attachment()
    if part.get_content_maintype() == "multipart":
        for each in part.iter_parts():
            yield from _attachments(each)
    elif _name(part) and not is_decoration:
        yield part


def _name(part: MIMEPart) -> str:
    return part.get_filename() or ("forwarded.eml" if part.get_content_type() == "message/rfc822" else "")


def _bytes(part: MIMEPart) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _body(part: MIMEPart) -> str:
    """Of alternatives, the first that has text. Other parts follow one another, as around a picture."""
    if part.get_content_maintype() == "multipart":
        texts = [text for text in map(_body, part.iter_parts()) if text.strip()]
        return "\n\n".join(texts[:1] if part.get_content_subtype() == "alternative" else texts)
    if _name(part) or part.get_content_type() not in ("text/plain", "text/html"):
        return ""
    text = decode(_bytes(part), declared=part.get_content_charset())
    return as_markdown(text)[0] if part.get_content_subtype() == "html" else text

"""Messages, mailboxes and Outlook's files are read with their attachments."""

import struct
from base64 import b64encode
from email.header import Header
from email.message import EmailMessage

import compressed_rtf
import pytest

from citewell_retrieval.parsing.content import UnreadableFile
from tests.support.compound import compound_file
from tests.support.documents import word
from tests.support.reading import read_text, text_of

NEW_YEAR_2031 = 135_694_656_000_000_000  # in tenths of a microsecond since 1601


def mail(subject, text="Hello"):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(text)
    return message


def outlook(properties, header_bytes=32, **folders):
    """Lay out properties by [MS-OXMSG]. A key is a property's id and type, in hexadecimal."""
    streams = {"__properties_version1.0": bytes(header_bytes)}
    for key, value in properties.items():
        if isinstance(value, int):
            streams["__properties_version1.0"] += struct.pack("<IIQ", int(key, 16), 6, value)
        else:
            streams[f"__substg1.0_{key}"] = value.encode("utf-16-le") if isinstance(value, str) else value
    for kind, children in folders.items():
        for number, child in enumerate(children):
            streams[f"__{kind}_version1.0_#{number:08X}"] = outlook(child, 8)
    return streams


def test_the_alternative_that_mail_programs_show_is_read():
    message = mail("Prices", "Now 45 30")
    message.add_alternative("<p>Now <s>45</s> 30", subtype="html")
    assert text_of("eml", bytes(message)) == "Subject: Prices\n\nNow ~~45~~ 30"


@pytest.mark.parametrize(
    ("text", "charset"),
    [("会議は三時です", "iso-2022-jp"), ("Grüße aus Zürich", "cp1252"), ("Отчёт за май", "koi8-r")],
)
def test_a_subject_and_a_body_are_read_in_the_encoding_of_the_message(text, charset):
    subject = Header(text, charset).encode() if charset == "iso-2022-jp" else text
    message = f"Subject: {subject}\nContent-Type: text/plain; charset={charset}\n\n{text}"
    assert text_of("eml", message.encode(charset)) == f"Subject: {text}\n\n{text}"


def test_a_body_is_read_though_its_boundary_is_missing():
    assert text_of("eml", "Subject: Hi\nContent-Type: multipart/mixed; boundary=a\n\nHello").endswith("Hello")


def test_a_forwarded_message_is_read_though_it_is_encoded():
    headers = "Content-Type: message/rfc822\nContent-Transfer-Encoding: base64"
    inner = b64encode(bytes(mail("Inner"))).decode()
    outer = f"Content-Type: multipart/mixed; boundary=a\n\n--a\n{headers}\n\n{inner}\n--a--"
    assert "Subject: Inner\n\nHello" in text_of("eml", outer)


def test_an_attachment_without_a_name_or_a_type_does_not_cost_the_message():
    attachment = "Content-Disposition: attachment\n\n" + "\x01\x02" * 20
    message = f"Content-Type: multipart/mixed; boundary=a\n\n--a\n\nHello\n--a\n{attachment}\n--a--"
    text, [warning] = read_text("eml", message)
    assert "Hello" in text
    assert warning.startswith("The attachment unnamed.txt was not read")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_mailbox_is_split_only_where_a_message_starts(line_end):
    message = "From ann Wed Jan  1 09:00:00 2031\nSubject: Rent\n\nFrom May on\nRent: 900\n\n"
    text = text_of("mbox", (message * 2).replace("\n", line_end))
    assert text.count("# Rent") == text.count("From May on\nRent: 900") == 2


def test_an_attachment_that_cannot_be_read_is_a_warning_however_deep():
    inner = mail("Inner")
    inner.add_attachment(b"broken", "application", "pdf", filename="bad.pdf")
    inner.add_attachment(b"a,b\n1,2", "text", "csv", filename="Report 2031.04")
    outer = mail("Outer")
    outer.add_attachment(inner)
    outer.add_attachment(b"PK", "application", "zip", filename="all.zip")
    outer.add_attachment(bytes(inner), "application", "octet-stream", filename="saved.eml")
    text, warnings = read_text("eml", bytes(outer))
    assert "## Report 2031.04\n\n| a | b |" in text
    assert "not read" not in text
    assert [warning.partition(" was not read")[0] for warning in warnings] == [
        "The attachment bad.pdf",
        "The attachment all.zip",
        "In the attachment saved.eml: The attachment bad.pdf",
    ]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_each_message_of_a_mailbox_is_a_section(line_end):
    second = mail("Lunch")
    second.add_attachment(b"PK", "application", "zip", filename="menu.zip")
    messages = [mail("Parking", ">From May it is 12.\nFrom June it is 14."), second]
    box = b"".join(b"From desk@example.com Wed Jan  1 09:00:00 2031\n%b\n" % bytes(each) for each in messages)
    text, [warning] = read_text("mbox", box.replace(b"\n", line_end))
    assert "# Parking\n\nSubject: Parking\n\nFrom May it is 12.\nFrom June it is 14.\n\n# Lunch\n" in text
    assert warning.startswith("Message 2: The attachment menu.zip was not read")


def test_an_outlook_message_is_read_with_its_people_and_attachments():
    forwarded = outlook({"0037001F": "Earlier", "1000001F": "The first offer."}, 24)
    message = outlook(
        {
            "0037001F": "Grüße",
            "0C1A001F": "Front desk",
            "5D01001F": "desk@example.com",
            "00390040": NEW_YEAR_2031,
            "1000001F": "See the offer.",
        },
        recip=[
            {"3001001F": "Sales", "3003001F": "/O=EXAMPLE", "0C150003": 1},
            {"3001001F": "Legal", "0C150003": 2},
            {"3001001F": "Blind copy", "0C150003": 3},
        ],
        attach=[
            {"3707001F": "offer.docx", "37010102": word("It costs 12.")},
            {"3001001F": "Earlier", "3701000D": forwarded},
            {"3707001F": "linked.xlsx"},
        ],
    )
    text, [warning] = read_text("msg", compound_file(message))
    assert text.startswith(
        "Subject: Grüße\nFrom: Front desk <desk@example.com>\nTo: Sales\nCc: Legal\n"
        "Date: Wed, 01 Jan 2031 00:00:00 +0000\n"
    )
    assert text.endswith(
        "See the offer.\n\n# offer.docx\n\nIt costs 12.\n\n# Earlier\n\nSubject: Earlier\n\nThe first offer."
    )
    assert warning.startswith("The attachment linked.xlsx was not read")


@pytest.mark.parametrize(
    "body",
    [
        {"1000001E": "Цена 12".encode("cp1251") + b"\0", "3FFD0003": 1251},
        {"10130102": "<p>Цена <b>12".encode("cp1251"), "3FDE0003": 1251, "1000001F": "plain"},
        {"10090102": compressed_rtf.compress(rb"{\rtf1\ansi\ansicpg1251 \'d6\'e5\'ed\'e0 12\par}")},
    ],
    ids=["old text", "html", "rtf"],
)
def test_each_kind_of_outlook_body_is_read(body):
    assert text_of("msg", compound_file(outlook(body))) == "Цена 12"


@pytest.mark.parametrize(("ending", "cause"), [("msg", "not an Outlook file"), ("mbox", "not a mailbox")])
def test_another_kind_of_file_is_refused(ending, cause):
    with pytest.raises(UnreadableFile, match=cause):
        text_of(ending, word("Hello"))


@pytest.mark.parametrize("charset", ["base64", "idna", "unicode_escape", "utf-7", "nonsense"])
def test_a_body_is_read_when_its_charset_is_no_charset(charset):
    body = "Schöne Grüße aus Köln, in C:\\new"
    message = f"Subject: Hello\nContent-Type: text/plain; charset={charset}\n\n{body}"
    assert text_of("eml", message.encode("cp1252")) == f"Subject: Hello\n\n{body}"

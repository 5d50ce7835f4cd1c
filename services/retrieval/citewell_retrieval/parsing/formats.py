"""Which reader takes which file. A reader is imported only in the child process, when it is needed."""

import mimetypes
from importlib import import_module
from pathlib import PurePosixPath

from citewell.errors import InvalidArgument
from citewell_retrieval.parsing.content import Content, File, ReadingPaused, UnreadableFile

_TEXT = "txt text log rst adoc tex org srt vtt ics vcf xml yaml yml toml ini cfg conf properties"
_CODE = (
    "py pyi js jsx mjs cjs ts tsx vue svelte css scss java kt scala groovy gradle c h cc cpp cxx hpp "
    "cs fs vb go rs swift m rb php pl lua r jl dart ex exs erl hs clj zig "
    "sh bash zsh ps1 bat sql proto graphql tf cmake mk"
)
_POWERPOINT = "pptx pptm ppsx ppsm potx potm ppt pps"
_PICTURES = "png jpg jpeg webp gif bmp tif tiff avif heic heif"
# Each reader, what its files are called, and their endings.
_FORMATS = (
    ("markdown.read_text", "text", ["", *_TEXT.split(), *_CODE.split()]),
    ("markdown.read_markdown", "Markdown", ["md", "markdown", "mdx"]),
    ("html.read_html", "HTML", ["html", "htm", "xhtml"]),
    ("pdf.read_pdf", "PDF", ["pdf"]),
    ("office.reader.read_office", "Word", ["docx", "docm", "dotx", "dotm", "doc"]),
    ("office.reader.read_office", "PowerPoint", _POWERPOINT.split()),
    ("office.reader.read_office", "OpenDocument", ["odt", "ott", "odp", "otp"]),
    ("office.reader.read_office", "Rich Text", ["rtf"]),
    ("sheets.read_workbook", "spreadsheet", ["xlsx", "xlsm", "xls", "ods"]),
    ("sheets.read_csv", "CSV", ["csv", "tsv"]),
    ("epub.read_epub", "EPUB", ["epub"]),
    ("mail.read_mail", "mail", ["eml"]),
    ("mail.read_mailbox", "mailbox", ["mbox"]),
    ("mail.read_web_archive", "web archive", ["mht", "mhtml"]),
    ("outlook.read_msg", "Outlook", ["msg"]),
    ("notebooks.read_notebook", "notebook", ["ipynb"]),
    ("json_data.read_json", "JSON", ["json", "jsonl", "ndjson"]),
    ("images.read_image", "picture", _PICTURES.split()),
)
_BY_ENDING = {ending: (reader, label) for reader, label, endings in _FORMATS for ending in endings}
# Python's own table lacks these, or has them only where the system does.
_BY_MEDIA_TYPE = {
    "application/epub+zip": "epub",
    "application/mbox": "mbox",
    "application/msword": "doc",
    "application/rtf": "rtf",
    "application/vnd.ms-outlook": "msg",
    "application/vnd.ms-powerpoint": "ppt",
    "application/vnd.ms-powerpoint.presentation.macroenabled.12": "pptm",
    "application/vnd.ms-word.document.macroenabled.12": "docm",
    "application/vnd.oasis.opendocument.presentation": "odp",
    "application/vnd.oasis.opendocument.spreadsheet": "ods",
    "application/vnd.oasis.opendocument.text": "odt",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": "pptx",
    "application/vnd.openxmlformats-officedocument.presentationml.slideshow": "ppsx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.template": "dotx",
    "application/x-ipynb+json": "ipynb",
    "application/xhtml+xml": "html",
    "image/webp": "webp",
    "text/calendar": "ics",
    "text/markdown": "md",
    "text/rtf": "rtf",
}


def ending_of_type(media_type: str) -> str:
    """Return the ending for a media type in lower case, or nothing if no reader takes it."""
    ending = _BY_MEDIA_TYPE.get(media_type) or (mimetypes.guess_extension(media_type) or "")[1:]
    return ending if can_read(ending) else ""


def ending_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower().removeprefix(".")


def can_read(ending: str) -> bool:
    return ending in _BY_ENDING


def has_tables(ending: str) -> bool:
    return _BY_ENDING[ending][0].startswith("sheets.")


def has_page_ranges(ending: str) -> bool:
    return _BY_ENDING[ending][0].startswith(("pdf.", "images."))


def checked_ending(path: str) -> str:
    if not can_read(ending := ending_of(path)):
        kinds = ", ".join(label for _, label, _ in _FORMATS)
        raise InvalidArgument(f".{ending} files can't be read; these kinds can: {kinds} and source code")
    return ending


def read(ending: str, file: File) -> Content:
    reader, label = _BY_ENDING[ending]
    module, _, function = reader.rpartition(".")
    try:
        content: Content = getattr(import_module(f"{__package__}.{module}"), function)(file)
    except (UnreadableFile, ReadingPaused, MemoryError):
        raise
    except Exception as error:  # each parser has errors of its own, and none may stop the other files
        article = "an" if label[0] in "AEIOU" else "a"
        # Only a `ValueError` speaks of the content, such as the line at which JSON goes wrong.
        detail = f" ({error})" if isinstance(error, ValueError) else ""
        raise UnreadableFile(f"it is damaged, or not {article} {label} file{detail}") from error
    return content

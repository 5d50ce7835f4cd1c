"""Which reader takes which file. A reader is imported only in the child process, when it is needed."""

from importlib import import_module
from pathlib import PurePosixPath

from citewell.errors import InvalidArgument
from citewell_retrieval.parsing.blocks import Block, Paragraph
from citewell_retrieval.parsing.content import Content, File, UnreadableFile

_TEXT = "txt text log rst adoc tex org srt vtt xml yaml yml toml ini cfg conf properties"
_CODE = (
    "py pyi js jsx mjs cjs ts tsx vue svelte css scss java kt scala groovy gradle c h cc cpp cxx hpp "
    "cs fs vb go rs swift m rb php pl lua r jl dart ex exs erl hs clj zig "
    "sh bash zsh ps1 bat sql proto graphql tf cmake mk"
)
# Each reader, what its files are called, and their endings.
_FORMATS = (
    ("markdown.read_text", "text", ["", *_TEXT.split(), *_CODE.split()]),
    ("markdown.read_markdown", "Markdown", ["md", "markdown", "mdx"]),
    ("html.read_html", "HTML", ["html", "htm", "xhtml"]),
    ("pdf.read_pdf", "PDF", ["pdf"]),
    ("word.read_docx", "Word", ["docx", "docm"]),
    ("slides.read_pptx", "PowerPoint", ["pptx"]),
    ("sheets.read_workbook", "spreadsheet", ["xlsx", "xlsm", "xls", "ods"]),
    ("sheets.read_csv", "CSV", ["csv", "tsv"]),
    ("epub.read_epub", "EPUB", ["epub"]),
    ("mail.read_mail", "mail", ["eml"]),
    ("json_data.read_json", "JSON", ["json", "jsonl", "ndjson"]),
    ("images.read_image", "picture", ["png", "jpg", "jpeg", "webp", "gif", "bmp", "tif", "tiff"]),
)
_BY_ENDING = {ending: (reader, label) for reader, label, endings in _FORMATS for ending in endings}


def ending_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower().removeprefix(".")


def can_read(ending: str) -> bool:
    return ending in _BY_ENDING


def has_tables(ending: str) -> bool:
    return _BY_ENDING[ending][0].startswith("sheets.")


def checked_ending(path: str) -> str:
    if not can_read(ending := ending_of(path)):
        kinds = ", ".join(label for _, label, _ in _FORMATS)
        raise InvalidArgument(f".{ending} files can't be read; these kinds can: {kinds} and source code")
    return ending


def read(ending: str, file: File) -> Content:
    reader, label = _BY_ENDING[ending]
    module, _, function = reader.partition(".")
    try:
        content: Content = getattr(import_module(f"{__package__}.{module}"), function)(file)
    except (UnreadableFile, MemoryError):
        raise
    except Exception as error:  # each parser has errors of its own, and none may stop the other files
        raise UnreadableFile(
            f"it is damaged, or not a {label} file ({type(error).__name__}: {error})"
        ) from error
    return content


def read_attachment(name: str, file: File) -> list[Block]:
    """One that can't be read doesn't cost the message."""
    try:
        return read(checked_ending(name), file).blocks
    except (InvalidArgument, UnreadableFile) as error:
        return [Paragraph(f"The attachment {name} was not read: {str(error).partition(';')[0]}")]

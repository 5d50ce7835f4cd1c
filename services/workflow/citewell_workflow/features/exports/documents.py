"""A run's output with its verdict and sources, as Markdown, and from that as HTML or a Word file."""

import re
from collections.abc import Callable, Iterator, Mapping
from html import escape

from markdown_it import MarkdownIt

from citewell.v1.runs_pb2 import Run
from citewell.v1.sources_pb2 import Citation, Source
from citewell_common.markers import Marker, replace_markers
from citewell_common.text import markdown_text, printable
from citewell_workflow.features.exports.evidence import evidence_paragraphs

# A picture would be fetched from wherever the model said, and so tell that place who reads the report.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_PAGE = """\
<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.6 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }}
table {{ border-collapse: collapse }} th, td {{ border: 1px solid #ccc; padding: .3rem .7rem }}
pre {{ white-space: pre-wrap; background: #f4f4f4; padding: .7rem }}
</style>
{body}"""


def as_markdown(run: Run, sources: Mapping[str, Source]) -> str:
    has_markers = run.citations and not run.HasField("structured_output")
    output = replace_markers(run.output, _plain_marker) if has_markers else run.output
    parts = [_closed(output) or _fenced(run.structured_output.text)]
    if run.citations:
        parts += [
            "## Sources",
            *(line for each in run.citations for line in _about(each, sources.get(each.source_hash))),
        ]
    parts += evidence_paragraphs(run, sources)
    return printable("\n\n".join(filter(None, parts))) + "\n"


def _plain_marker(marker: Marker) -> str:
    """Write it as the list of sources does. Markdown would take `[^1]` for a link."""
    return "".join(f" [{number}]" for number in marker.numbers)


def _closed(markdown: str) -> str:
    """A fence that is left open would take in all that follows."""
    last = _MARKDOWN.parse(f"{markdown}\n\nend")[-1]
    return f"{markdown}\n{last.markup}" if last.type == "fence" else markdown


def _about(citation: Citation, source: Source | None) -> Iterator[str]:
    page = f", page {citation.page}" * citation.HasField("page")
    name = f"\\[{citation.number}\\] **{markdown_text(citation.document)}**{page}"
    if source and source.HasField("query"):
        query = source.query
        yield ", ".join([name, *source.headings])
        for each in query.subqueries:
            yield _fenced(f"-- {each.name}, on {each.data_source}\n{each.sql.strip()}")
        notes = {"parameters": query.parameters.text, "formula": source.formula}
        yield _fenced(
            "\n".join([query.sql.strip(), *(f"-- {label}: {text}" for label, text in notes.items() if text)])
        )
    else:
        yield f"{name}: “{markdown_text(citation.quote)}”"


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}" if code else ""


def _as_html(title: str, markdown: str) -> bytes:
    return _PAGE.format(title=escape(title), body=_MARKDOWN.render(markdown)).encode()


def _as_docx(title: str, markdown: str) -> bytes:
    from citewell_workflow.features.exports.word import word_file  # python-docx is slow to import

    return word_file(title, _MARKDOWN.parse(markdown))


# Each format's ending, and what writes it from a title and Markdown.
WRITERS: dict[str, tuple[str, Callable[[str, str], bytes]]] = {
    "markdown": ("md", lambda _, markdown: markdown.encode()),
    "html": ("html", _as_html),
    "docx": ("docx", _as_docx),
}

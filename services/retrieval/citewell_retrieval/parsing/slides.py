"""PowerPoint files. Each slide is a page."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape

from citewell_retrieval.parsing.archives import check_expansion
from citewell_retrieval.parsing.blocks import Block, Heading, Paragraph
from citewell_retrieval.parsing.content import Content, File, check_page_count
from citewell_retrieval.parsing.tables import markdown_table


def read_pptx(file: File) -> Content:
    check_expansion(file.data)
    slides = Presentation(BytesIO(file.data)).slides
    check_page_count(len(slides))
    return Content([block for number, slide in enumerate(slides, 1) for block in _blocks(slide, number)])


def _blocks(slide: Any, number: int) -> list[Block]:
    title = slide.shapes.title.text if slide.shapes.title else ""
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    texts = [*_texts(slide.shapes), notes.text if notes else ""]
    return [Heading(title, page=number), *(Paragraph(text, page=number) for text in texts if text != title)]


def _texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _texts(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            rows = (
                [("" if cell.is_spanned else cell.text) for cell in row.cells] for row in shape.table.rows
            )
            yield markdown_table(rows)
        elif getattr(shape, "has_chart", False):
            with suppress(ValueError):  # python-pptx doesn't know every kind of chart
                yield from map(_data_of, shape.chart.plots)


def _data_of(plot: Any) -> str:
    rows = (
        [series.name, *("" if each is None else f"{each:.15g}" for each in series.values)]
        for series in plot.series
    )
    return markdown_table([["", *plot.categories], *rows])

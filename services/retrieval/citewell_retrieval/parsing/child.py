"""Reads a file into passages, in a child process with limits, so that no file can harm the service."""

import gc
import resource
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import anyio
import anyio.to_process
import psutil

from citewell.v1.passages_pb2 import Passage
from citewell_common.internal.v1.retrieval_pb2 import ExtractResponse
from citewell_common.text import cut
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.languages import language_of
from citewell_retrieval.parsing.ocr_budget import OcrBudget
from citewell_retrieval.parsing.passages import passages_of
from citewell_retrieval.parsing.progress import OnProgress, relayed_to
from citewell_retrieval.parsing.rendering import Rendered, render, single_line
from citewell_retrieval.parsing.row_blocks import RowBlock
from citewell_retrieval.parsing.splitting import Splitter

T = TypeVar("T")

_MAX_PASSAGES = 100_000
_MAX_TITLE_CHARACTERS = 200
_MAX_EXTRACTED_CHARACTERS = 2_000_000
_EXTRACTED_PASSAGE_TOKENS = 200  # as in a collection, since a short passage is a precise citation
_MAX_WARNINGS = 20  # they are shown in lists, and given to models
_MAX_WARNING_CHARACTERS = 300
_ENOUGH_TO_TELL_A_LANGUAGE = 150  # characters
# A sample of a passage has 40 of every 160 characters.
_SAMPLE_WIDTH = 40
_SAMPLE_STEP = 160
# A page of a PDF makes up to about 50,000 objects, and frees them without the garbage collector's help.
# Older objects are still collected about as often as by default.
_GC_THRESHOLDS = (50_000, 1, 1)


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    work: str = "reading it"  # for messages
    lanes: anyio.CapacityLimiter | None = None  # by default, one for each core


@dataclass(frozen=True)
class Parsed:
    title: str
    text: str
    passages: list[Passage]
    picture: bytes | None  # the first passage stands for it
    warnings: tuple[str, ...]
    row_blocks: Sequence[RowBlock] = ()
    metadata: dict[str, str] = field(default_factory=dict)
    modified_time: datetime | None = None


async def parse(
    ending: str,
    file: File,
    tokenizer: Path,
    passage_tokens: int,
    limits: Limits,
    on_progress: OnProgress,
    ocr: OcrBudget,
) -> Parsed:
    async with relayed_to(on_progress) as report_progress:
        reporting = replace(file, report_progress=report_progress)
        return await in_child(limits, _parse, ending, reporting, Splitter(tokenizer), passage_tokens, ocr)


async def in_child(limits: Limits, work: Callable[..., T], *arguments: Any) -> T:
    """Raises `UnreadableFile`."""
    too_large = f"needed more than the limit of {limits.memory_mb} MB of memory"
    try:
        with anyio.fail_after(limits.seconds):
            return await anyio.to_process.run_sync(
                _limited, limits.memory_mb, work, arguments, cancellable=True, limiter=limits.lanes
            )
    except TimeoutError:
        raise UnreadableFile(
            f"{limits.work} took more than the limit of {limits.seconds:g} seconds"
        ) from None
    except MemoryError:
        raise UnreadableFile(f"{limits.work} {too_large}") from None
    except anyio.BrokenWorkerProcess:
        raise UnreadableFile(f"{limits.work} crashed, or {too_large}") from None


def extract(ending: str, file: File, splitter: Splitter | None = None) -> ExtractResponse:
    """Read a file for a prompt, and with a splitter cut it into passages too. Call it through `in_child`."""
    content = read(ending, file)
    document = render(content.blocks)
    text = document.text
    if not text.strip() and not content.picture:
        raise _without_text(content)
    warnings = list(content.warnings)
    if len(text) > _MAX_EXTRACTED_CHARACTERS:
        warnings.insert(0, f"only its first {_MAX_EXTRACTED_CHARACTERS:,} characters were kept")
    return ExtractResponse(
        title=_title(content),
        text=text[:_MAX_EXTRACTED_CHARACTERS],
        picture=content.picture or b"",
        warnings=_bounded(warnings),
        passages=_first_passages(document, splitter) if splitter else (),
    )


def _first_passages(document: Rendered, splitter: Splitter) -> Iterator[Passage]:
    """Yield as many as hold the text that is kept, with only the fields that a prompt needs."""
    room = _MAX_EXTRACTED_CHARACTERS
    for passage in passages_of(document, splitter, _EXTRACTED_PASSAGE_TOKENS):
        page = passage.page if passage.HasField("page") else None
        yield Passage(text=passage.text, headings=passage.headings, page=page)
        room -= len(passage.text) + sum(map(len, passage.headings))
        if room <= 0:
            return


def _limited(memory_mb: int, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    gc.set_threshold(*_GC_THRESHOLDS)
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    # A child is used again, and DuckDB leaves much address space reserved that holds nothing.
    memory = psutil.Process().memory_info()
    reserved = max(memory.data - memory.rss, 0)
    resource.setrlimit(resource.RLIMIT_DATA, (reserved + memory_mb * 2**20, usual[1]))
    try:
        return copy_context().run(work, *arguments)  # so that the next work inherits nothing
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, usual)


def _parse(ending: str, file: File, splitter: Splitter, passage_tokens: int, ocr: OcrBudget) -> Parsed:
    ocr.start()
    content = read(ending, file)
    document = render(content.blocks)
    passages = list(islice(passages_of(document, splitter, passage_tokens), _MAX_PASSAGES + 1))
    if len(passages) > _MAX_PASSAGES:
        raise UnreadableFile(f"it has more than the limit of {_MAX_PASSAGES:,} passages; split it")
    if not passages and not content.picture:
        raise _without_text(content)
    _set_languages(document, passages)
    return Parsed(
        _title(content),
        document.text,
        passages or [Passage(language="en")],
        content.picture,
        _bounded(content.warnings),
        content.row_blocks,
        metadata=content.metadata,
        modified_time=content.modified_time,
    )


def _without_text(content: Content) -> UnreadableFile:
    return UnreadableFile("; ".join(["it has no text", *_bounded(content.warnings[:1])]))


def _bounded(warnings: Iterable[str]) -> tuple[str, ...]:
    """Return a few short lines. If there are too many, the last one counts the rest."""
    lines = [cut(single_line(warning), _MAX_WARNING_CHARACTERS) for warning in dict.fromkeys(warnings)]
    if len(lines) <= _MAX_WARNINGS:
        return tuple(lines)
    shown = lines[: _MAX_WARNINGS - 1]
    return (*shown, f"{len(lines) - len(shown):,} more parts could not be read")


def _title(content: Content) -> str:
    return single_line(content.best_title)[:_MAX_TITLE_CHARACTERS]


def _set_languages(document: Rendered, passages: list[Passage]) -> None:
    main_language = language_of(document.text, "en", 0.6)
    for passage in passages:
        passage.language = _language_of_passage(passage.text, main_language)


def _language_of_passage(text: str, main_language: str) -> str:
    if len(text) <= _ENOUGH_TO_TELL_A_LANGUAGE:
        return main_language
    # Nearly every passage is in its document's language, and a sample shows that at a fraction of the cost.
    starts = range(0, len(text), _SAMPLE_STEP)
    sample = " ".join(text[start : start + _SAMPLE_WIDTH] for start in starts)
    if language_of(sample, "", 0.99) == main_language:
        return main_language
    return language_of(text, main_language, 0.99)

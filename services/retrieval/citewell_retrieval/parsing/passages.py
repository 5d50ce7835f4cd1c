"""Reads a file into passages, in a child process, so that no file can hang or crash the service."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

import anyio
import anyio.to_process
from semantic_text_splitter import TextSplitter

from citewell_retrieval.parsing.content import Content, UnreadableFile
from citewell_retrieval.parsing.formats import reader_for
from citewell_retrieval.parsing.text import clean

_TIME_LIMIT_SECONDS = 600
_PASSAGE_TOKENS = 200  # leaves room in the embedder's window for the title and headings
_MAX_TITLE_CHARACTERS = 200


async def read_passages(path: str, data: bytes, tokenizer: Path) -> Content:
    """Each section of the result is one passage. Raises `UnreadableFile`."""
    try:
        with anyio.fail_after(_TIME_LIMIT_SECONDS):
            return await anyio.to_process.run_sync(_read, path, data, tokenizer, cancellable=True)
    except TimeoutError:
        raise UnreadableFile(f"reading it took more than {_TIME_LIMIT_SECONDS} seconds") from None
    except anyio.BrokenWorkerProcess:
        raise UnreadableFile("the program that reads it crashed") from None


def _read(path: str, data: bytes, tokenizer: Path) -> Content:
    try:
        content = reader_for(path)(data)
    except UnreadableFile:
        raise
    except Exception as error:  # a parser's surprise fails this file, and not those added with it
        raise UnreadableFile(f"it could not be read ({type(error).__name__}: {error})") from error
    passages = [
        replace(section, text=text, headings=tuple(map(clean, section.headings)))
        for section in content.sections
        for text in _splitter(tokenizer).chunks(clean(section.text))
    ]
    if not passages:
        raise UnreadableFile("it has no text")
    title = " ".join(clean(content.title).split()) or PurePosixPath(path).stem
    return Content(passages, title[:_MAX_TITLE_CHARACTERS])


@cache
def _splitter(tokenizer: Path) -> TextSplitter:
    counting = json.loads(tokenizer.read_bytes()) | {"truncation": None, "padding": None}
    return TextSplitter.from_huggingface_tokenizer_str(json.dumps(counting), _PASSAGE_TOKENS)

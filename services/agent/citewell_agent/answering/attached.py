"""The files of a question and of the chat before it, as sources that fit the model's window."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from citewell.source_hashes import hash_of
from citewell.v1.passages_pb2 import Passage
from citewell.v1.sources_pb2 import SOURCE_KIND_ATTACHMENT, Source
from citewell_agent.answering.prompt import quoted
from citewell_agent.answering.tokens import CUT_MARK, cut_to, shares, start_of, tokens_in
from citewell_agent.attachments import warning_lines
from citewell_agent.context.presentation import present_passages
from citewell_common.internal.v1.retrieval_pb2 import ExtractResponse

_WINDOW_SHARE = 0.35
_MAX_SOURCES = 200  # a citation's number has at most three digits, and searches need most of them
_NUMBER_LINE_TOKENS = 8  # for a source's number and page


@dataclass(frozen=True)
class AttachedFile:
    id: str
    name: str
    content: ExtractResponse
    sources: list[Source] = field(default_factory=list)
    room: int = 0  # in tokens

    @property
    def passages(self) -> Sequence[Passage]:
        """Return none for a picture: the model answers from what it sees there, which can't be checked."""
        return () if self.content.picture else self.content.passages

    @property
    def tokens(self) -> int:
        """Return the size of the whole file in a prompt."""
        body = sum(map(self.tokens_of, self.passages)) or tokens_in(self.content.text)
        return tokens_in(warning_lines(self.content)) + body

    def tokens_of(self, passage: Passage) -> int:
        return tokens_in(" > ".join([self.name, *passage.headings, passage.text])) + _NUMBER_LINE_TOKENS

    def for_prompt(self) -> str:
        warnings = warning_lines(self.content)
        if not self.sources:
            return quoted("attachment", f"{self.name}\n{cut_to(warnings + self.content.text, self.room)}")
        ending = CUT_MARK if self.room < self.tokens else ""
        return quoted("attachment", f"{self.name}\n{warnings}{present_passages(self.sources)}{ending}")


def fit_files(files: Sequence[AttachedFile], window: int, owner: str) -> list[AttachedFile]:
    """Share the room among the files, and make sources of what fits. They have no numbers yet."""
    rooms = shares([file.tokens for file in files], int(window * _WINDOW_SHARE))
    shown = [_passages_that_fit(file, room) for file, room in zip(files, rooms, strict=True)]
    counts = shares(list(map(len, shown)), _MAX_SOURCES)
    fitted = []
    for file, room, passages, count in zip(files, rooms, shown, counts, strict=True):
        pieces = enumerate(_joined_into(count, passages))
        sources = [_as_source(file, piece, position, owner) for position, piece in pieces]
        fitted.append(replace(file, sources=sources, room=room))
    return fitted


def sources_in(files: Iterable[AttachedFile]) -> list[Source]:
    return [source for file in files for source in file.sources]


def _passages_that_fit(file: AttachedFile, room: int) -> list[Passage]:
    """Return the first passages. Only if not even one fits is it cut, so that each file shows its start."""
    room -= tokens_in(warning_lines(file.content))
    kept: list[Passage] = []
    for passage in file.passages:
        room -= file.tokens_of(passage)
        if room >= 0:
            kept.append(passage)
            continue
        if not kept and (start := start_of(passage.text, tokens_in(passage.text) + room)):
            kept.append(_combined([passage], start))
        break
    return kept


def _joined_into(count: int, passages: Sequence[Passage]) -> list[Passage]:
    """Join neighbours, as far as is needed to get no more than this many."""
    if len(passages) <= count:
        return list(passages)
    size = math.ceil(len(passages) / count)
    groups = (passages[start : start + size] for start in range(0, len(passages), size))
    return [_combined(group, "\n\n".join(passage.text for passage in group)) for group in groups]


def _combined(passages: Sequence[Passage], text: str) -> Passage:
    """Return a passage with this text, and with the page and headings that the passages share."""
    first, last = passages[0], passages[-1]
    return Passage(
        text=text,
        page=first.page if first.HasField("page") and first.page == last.page else None,
        headings=first.headings if first.headings == last.headings else (),
    )


def _as_source(file: AttachedFile, passage: Passage, position: int, owner: str) -> Source:
    source = Source(
        kind=SOURCE_KIND_ATTACHMENT,
        attachment_id=file.id,
        origins=[owner],
        document=file.name,
        title=file.name,
        page=passage.page if passage.HasField("page") else None,
        headings=passage.headings,
        position=position,
        text=passage.text,
    )
    source.source_hash = hash_of(source)
    return source

"""`read_document`: a short document whole, and a long one by its outline, a page or a section at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from citewell.errors import InvalidArgument
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.prompt import joined
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.citing.snapshots import Snapshots, as_sources
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.selection import first_that_fit
from citewell_agent.tools.builtin.definition import Builtin, saying, text
from citewell_agent.tools.builtin.documents import budget_of, which_part
from citewell_agent.tools.parameters import Schema
from citewell_agent.whole.outline import (
    Passages,
    Section,
    describe_extent,
    describe_pages,
    find_sections,
    on_pages,
    parse_pages,
    present_outline,
    sections_of,
)
from citewell_agent.whole.reader import DocumentReader, count_that_may_fit
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.calls_pb2 import CallContext, MakeCallResponse
from citewell_common.internal.v1.retrieval_pb2 import Outline
from citewell_common.rpc.stubs import RetrievalStub

_PASSAGES_A_PART = 10
_OUTLINE_TOKENS = 3000  # about 130 lines
_OUTLINE_SHARE = 0.5  # of the room for the result
_ADVICE_TOKENS = 80  # for saying how to go on
_MAX_NAMESAKES = 10

_NUMBER = {"type": "integer", "minimum": 1, "maximum": 1_000_000}
_NUMBER_OR_TEXT = {"anyOf": [{"type": "string", "maxLength": 300}, {"type": "integer"}]}
_OPTIONS: dict[str, Schema] = {
    "section": _NUMBER_OR_TEXT | {"description": "Its title, or its number in the outline, as in #12."},
    "page": _NUMBER_OR_TEXT | {"description": "A page or a range, as in 7 or 7-9."},
    "start": _NUMBER | {"description": "Where to go on, as the last result said."},
    "part": _NUMBER | {"description": f"Only the Nth {_PASSAGES_A_PART} passages."},
    "collection": text("Needed only if several have this path."),
}


class _NoSuchPlace(Exception):
    """The document has no such page or section."""


@dataclass(frozen=True)
class _Selection:
    """What a call asks for."""

    passages: Passages
    description: str
    sections: Sequence[Section] = field(default_factory=list)  # to list, if the passages don't all fit
    is_browsing: bool = False  # no place is asked for, so a long document's first part will do


@dataclass(frozen=True)
class ReadDocument:
    retrieval: RetrievalStub
    snapshots: Snapshots

    def builtin(self) -> Builtin:
        return Builtin(
            "read_document",
            "Read a document in order. A short one comes whole. A long one gives its outline, "
            "from which you open a section or pages. Gives numbered passages to cite.",
            {"path": text("As search or list_files gave it.", minLength=1, maxLength=1024)},
            _OPTIONS,
            self._call,
        )

    async def _call(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        reader = DocumentReader(self.retrieval, caller, _collections(context, arguments), context.filters)
        outline = await reader.outline(arguments["path"])
        budget = budget_of(context)
        # The text may quote headings, so it has to go when the document is deleted.
        origins = [outline.document_id]
        try:
            selection = _select(outline, arguments)
        except _NoSuchPlace as error:
            listing = present_outline(sections_of(outline.passages), _outline_room(budget))
            return saying(joined([str(error), listing]), failed=True, origins=origins)
        result, sources = await _read(reader, outline, selection, budget)
        await self.snapshots.keep(caller, sources)
        return saying(result, sources=sources, origins=origins, nothing_new=not sources)


def _collections(context: CallContext, arguments: dict[str, Any]) -> list[str]:
    wanted = arguments.get("collection", "").casefold()
    collections = [name for name in context.collections if wanted in ("", name.casefold())]
    if not collections:
        raise InvalidArgument(f"collection must be one of {', '.join(context.collections)}")
    return collections


def _select(outline: Outline, arguments: dict[str, Any]) -> _Selection:
    section = str(arguments.get("section", "")).strip()
    page = str(arguments.get("page", "")).strip()
    start = int(arguments.get("start", 1))
    if not outline.passages:
        return _Selection([], "The document has no text that can be read now.")
    if section:
        selection = _select_section(outline, section, page)
    elif page:
        selection = _select_pages(outline, page)
    elif "part" in arguments and start == 1:
        return _select_part(outline, int(arguments["part"]))
    else:
        description = f"The document has {describe_extent(outline.passages)}."
        selection = _Selection(outline.passages, description, sections_of(outline.passages), is_browsing=True)
    if start == 1:
        return selection
    rest = [passage for passage in selection.passages if passage.position + 1 >= start]
    return _Selection(rest, selection.description if rest else "There is nothing after that start.")


def _select_section(outline: Outline, typed: str, page: str) -> _Selection:
    """A page chooses among sections that have the same title."""
    sections = sections_of(outline.passages)
    if not (found := find_sections(sections, typed)):
        raise _NoSuchPlace("the document has no such section.")
    if pages := parse_pages(page):
        found.sort(key=lambda section: not on_pages(section.passages, pages))
    section, *others = found
    description = f"Section #{section.number}, {section.title}, has {describe_extent(section.passages)}."
    if others:
        description += f" Also matching: {', '.join(f'#{each.number}' for each in others[:_MAX_NAMESAKES])}."
    within = range(section.passages[0].position, section.passages[-1].position + 1)
    subsections = [each for each in sections[section.number :] if each.passages[0].position in within]
    return _Selection(section.passages, description, subsections)


def _select_pages(outline: Outline, typed: str) -> _Selection:
    if not (all_pages := describe_pages(outline.passages)):
        raise _NoSuchPlace("the document has no pages; open a section.")
    if not (pages := parse_pages(typed)):
        raise _NoSuchPlace("page must be a number or one range, as in 7 or 7-9.")
    if not (passages := on_pages(outline.passages, pages)):
        raise _NoSuchPlace(f"there is no text there; the document has {all_pages}.")
    return _Selection(passages, f"You opened {describe_extent(passages)}.")


def _select_part(outline: Outline, part: int) -> _Selection:
    passages = [each for each in outline.passages if each.position // _PASSAGES_A_PART == part - 1]
    return _Selection(passages, which_part(part, outline.passage_count, _PASSAGES_A_PART))


async def _read(
    reader: DocumentReader, outline: Outline, selection: _Selection, budget: ContextBudget
) -> tuple[str, list[Source]]:
    """Return the result's text, and as many of the selected passages as fit beside it."""
    passages = selection.passages
    budget = _without(budget, tokens_in(selection.description) + _ADVICE_TOKENS)
    hits = await reader.read_outlined(outline, passages[: max(1, count_that_may_fit(passages, budget))])
    sources = first_that_fit(as_sources(hits), budget)
    if not sources or sources[-1].position >= passages[-1].position:
        return joined([selection.description, "This is all of it." if selection.is_browsing else ""]), sources

    listing = present_outline(selection.sections, _outline_room(budget))
    sources = first_that_fit(sources, _without(budget, tokens_in(listing)))
    if selection.is_browsing:
        sources = sources[:_PASSAGES_A_PART]
    rest = [passage for passage in passages if passage.position > sources[-1].position]
    advice = (
        f"Still to come: {describe_extent(rest)}. To go on, repeat the call with start={rest[0].position + 1}"
        f"{', or open a section or page' if listing else ''}."
    )
    return joined([selection.description, listing, advice]), sources


def _outline_room(budget: ContextBudget) -> int:
    return int(min(_OUTLINE_TOKENS, math.inf if budget.room is None else _OUTLINE_SHARE * budget.room))


def _without(budget: ContextBudget, tokens: int) -> ContextBudget:
    return replace(
        budget,
        tokens=None if budget.tokens is None else budget.tokens - tokens,
        room=None if budget.room is None else budget.room - tokens,
    )

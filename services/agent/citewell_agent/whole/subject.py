"""Finds the documents that a summary or comparison is about, and reads them if they fit."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from citewell.errors import NotFound
from citewell.v1.documents_pb2 import Document
from citewell.v1.search_pb2 import Hit
from citewell_agent.citing.snapshots import as_sources
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.presentation import present_sources
from citewell_agent.whole.naming import Naming, Request, find_naming
from citewell_agent.whole.outline import Passages, on_pages, parse_pages, sections_of, sections_titled
from citewell_agent.whole.reader import DocumentReader, count_that_may_fit
from citewell_agent.whole.wording import Role
from citewell_common.internal.v1.retrieval_pb2 import Outline, PassageSummary

_CANDIDATES = 200
_MAX_DOCUMENTS = 20

# Gives the documents that the conversation has been about.
EarlierNaming = Callable[[], Awaitable[Naming | None]]


@dataclass(frozen=True)
class Extract:
    """A whole document, or the section or pages of it that were asked for."""

    outline: Outline
    passages: Passages


@dataclass(frozen=True)
class Reading:
    """The passages that go into a prompt before any that a search finds."""

    hits: Sequence[Hit] = ()
    is_exclusive: bool = False

    @property
    def needs_search(self) -> bool:
        return not (self.hits and self.is_exclusive)


NOTHING_READ = Reading()


@dataclass(frozen=True)
class Subject:
    extracts: list[Extract]
    is_exclusive: bool  # the request is about nothing else, so no search is needed
    is_worth_long_read: bool  # if not, it is read only if it fits the usual budget

    async def read(self, reader: DocumentReader, budget: ContextBudget) -> Reading:
        """Return all of its passages in order, or none if they don't fit."""
        passages = [passage for extract in self.extracts for passage in extract.passages]
        if count_that_may_fit(passages, budget) < len(passages):
            return NOTHING_READ
        hits: list[Hit] = []
        for extract in self.extracts:
            hits += await reader.read_outlined(extract.outline, extract.passages)
        fits = budget.fits(present_sources(as_sources(hits)))
        return Reading(hits, self.is_exclusive) if fits else NOTHING_READ


async def find_subject(
    reader: DocumentReader, request: Request, earlier: EarlierNaming | None = None
) -> Subject | None:
    """Return what the request wants read in order, if it is a summary or comparison of documents."""
    if not request.asks_for_whole:
        return None
    if not (naming := await _named_or_meant(reader, request, earlier)):
        return None
    if not (outlines := await _outlines(reader, naming.documents)):
        return None

    places = [_place_in(outline, request, naming.focus) for outline in outlines]
    is_placed = all(places)
    wants_a_part = bool(naming.focus or request.having(Role.PAGES, Role.SECTION))
    extracts = [
        Extract(outline, place if is_placed else outline.passages)
        for outline, place in zip(outlines, places, strict=True)
    ]
    lacks_other_side = request.is_comparison and len(outlines) == 1
    is_certain = (is_placed or not wants_a_part) and not (naming.is_ambiguous or lacks_other_side)
    return Subject(
        extracts,
        is_exclusive=not (naming.focus or naming.has_other_words or lacks_other_side),
        # SQL sums up a large spreadsheet better than notes on its rows do.
        is_worth_long_read=is_certain and not any(outline.is_spreadsheet for outline in outlines),
    )


async def named_in(reader: DocumentReader, request: Request) -> Naming | None:
    if not request.lookup_words:
        return None
    listed = await reader.list_documents(_CANDIDATES, request.lookup_words)
    return find_naming(request, listed.documents)


async def _named_or_meant(
    reader: DocumentReader, request: Request, earlier: EarlierNaming | None
) -> Naming | None:
    naming = await named_in(reader, request)
    if naming:
        is_one_side = request.is_comparison and len(naming.documents) == 1 and request.having(Role.POINTER)
        if is_one_side and earlier and (other := await earlier()):  # "compare it with b.docx"
            return replace(naming, documents=[*other.documents, *naming.documents])
        return naming
    if not request.points_back:
        return await named_in(reader, Request(await reader.correct_typos(request.text)))
    in_scope = await _in_scope(reader, request)
    if in_scope and (len(in_scope.documents) == 1 or request.having(Role.EVERYTHING)):
        return in_scope
    return (await earlier() if earlier else None) or in_scope


async def _in_scope(reader: DocumentReader, request: Request) -> Naming | None:
    """Return the documents that the chat is limited to, if they are few."""
    needed = 2 if request.is_comparison else 1
    limit = _MAX_DOCUMENTS if reader.filters else needed
    listed = await reader.list_documents(limit)
    return Naming(list(listed.documents)) if 0 < listed.total <= limit else None


async def _outlines(reader: DocumentReader, documents: Sequence[Document]) -> list[Outline]:
    outlines = []
    for collection, path in dict.fromkeys((each.collection, each.path) for each in documents):
        with suppress(NotFound):  # what an earlier answer cited may be gone, or out of scope
            outlines.append(await reader.outline(path, collection))
    return [outline for outline in outlines if outline.passages]


def _place_in(outline: Outline, request: Request, focus: str) -> Passages:
    """Return the pages or the section that the request asks for, if the document has them."""
    chosen: list[PassageSummary] = []
    for word in request.having(Role.PAGES):
        chosen += on_pages(outline.passages, parse_pages(word.text) or range(0))
    titles = [word.text for word in request.having(Role.SECTION)]
    if focus and not (chosen or titles or request.is_question):
        titles = [focus]
    for title in titles:
        for section in sections_titled(sections_of(outline.passages), title)[:1]:
            chosen += section.passages
    positions = {passage.position for passage in chosen}
    return [passage for passage in outline.passages if passage.position in positions]

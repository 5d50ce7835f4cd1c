"""The parts of an answer that are checked, each with the sources that it may rest on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.markers import Markers
from citewell_agent.evidence.remark_patterns import ANNOUNCEMENT
from citewell_agent.evidence.remarks import read_sentence
from citewell_agent.evidence.splitting import Segment, SegmentKind, split_markdown

_MAX_TITLE_WORDS = 8  # a longer heading is a sentence
_TITLES = (SegmentKind.HEADING, SegmentKind.HEADER_ROW, SegmentKind.LEAD_IN)
_BARE_REPLY = re.compile(
    r"""(?ix) [\W_]* (?:yes|no|correct|true|false|ja|nein|oui|non|sí|是的?|不是?|可以|不可以)
    (?:,[ ](?:you|it|they|we|there|that)(?:[ ]\w+(?:'t)?|'\w+)(?:[ ]not)?)? [\W_]*"""
)


@dataclass(frozen=True)
class Claim:
    """A sentence, list item or table row of an answer."""

    start: int
    end: int
    text: str  # as long as the span, with `\0` in place of code, markers, remarks and fixed text
    context: str  # what it is read with: its heading, its lead-in and its table's header row, a line each
    cited: tuple[Source, ...]  # by its sentence; with none, by its paragraph; with none, by the answer
    scope: tuple[Source, ...]  # those, and then the others that may support it
    lead_in: str = ""  # such as "Staff may not:", if the claim only completes it
    is_title: bool = False  # it names or announces what follows, so only its numbers and dates are checked


@dataclass(frozen=True)
class Claims:
    claims: list[Claim]
    is_not_covered: bool  # the answer says that the sources don't cover the question


def find_claims(prose: str, markers: Markers, quotations: Sequence[tuple[int, int]]) -> Claims:
    """`prose` is the answer with its code and markers blanked. A quoted sentence is never a mere remark."""
    quoted = {place for start, end in quotations for place in range(start, end)}
    segments = _with_quotations_whole(split_markdown(markers.masked(prose)), quoted)
    claims: list[Claim] = []
    is_not_covered = False
    for segment in segments:
        text = prose[segment.start : segment.end]
        if not _is_quotation(segment, prose, quoted) and segment.kind != SegmentKind.ROW:
            reading = read_sentence(text, follows_refusal=is_not_covered)
            is_not_covered = is_not_covered or reading.is_not_covered
            text = reading.stated
        if any(map(str.isalnum, text)):
            claims.append(_claim(segment, text, markers))
    if all(claim.is_title and not ANNOUNCEMENT.search(claim.text) for claim in claims):  # they head nothing
        claims = [replace(claim, is_title=False) for claim in claims]
    return Claims(list(_with_replies_joined(claims, prose)), is_not_covered)


def _with_quotations_whole(segments: Sequence[Segment], quoted: set[int]) -> list[Segment]:
    joined: list[Segment] = []
    for segment in segments:
        if joined and quoted.issuperset(range(joined[-1].end, segment.start + 1)):
            joined[-1] = replace(joined[-1], end=segment.end, kind=SegmentKind.SENTENCE)
        else:
            joined.append(segment)
    return joined


def _is_quotation(segment: Segment, prose: str, quoted: set[int]) -> bool:
    return all(place in quoted for place in range(segment.start, segment.end) if prose[place].isalnum())


def _claim(segment: Segment, text: str, markers: Markers) -> Claim:
    is_announcement = segment.kind == SegmentKind.LEAD_IN and bool(ANNOUNCEMENT.search(text))
    is_short = segment.kind == SegmentKind.HEADER_ROW or len(text.split()) <= _MAX_TITLE_WORDS
    cited = markers.cited_at(segment.start, segment.end)
    return Claim(
        segment.start,
        segment.end,
        text,
        segment.context,
        cited,
        markers.scope_at(segment.start, segment.end),
        lead_in=segment.lead_in if segment.is_fragment(text) else "",
        is_title=is_announcement or (segment.kind in _TITLES and is_short),
    )


def _with_replies_joined(claims: Sequence[Claim], prose: str) -> Iterator[Claim]:
    """Join a bare "Yes." to the sentence that gives its reason, since it can't be checked alone."""
    reply: Claim | None = None
    for claim in claims:
        if reply and not prose[reply.end : claim.start].strip():
            yield replace(claim, start=reply.start, text="\0" * (claim.start - reply.start) + claim.text)
            reply = None
            continue
        if reply:
            yield reply
        reply = claim if _BARE_REPLY.fullmatch(claim.text) else None
        if not reply:
            yield claim
    if reply:
        yield reply

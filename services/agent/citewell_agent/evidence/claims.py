"""The parts of an answer that are checked, each with the sources that it may rest on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import takewhile

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.markers import Markers
from citewell_agent.evidence.remarks.framing import ANNOUNCEMENT
from citewell_agent.evidence.remarks.reading import read_sentence
from citewell_agent.evidence.splitting import Segment, SegmentKind, split_markdown

_MAX_TITLE_WORDS = 8  # a longer heading is a sentence
_ROWS = (SegmentKind.HEADER_ROW, SegmentKind.ROW)
# "Parking is free" states something. "What is allowed" and "Parking" don't.
_STATING_TITLE = re.compile(
    r"""(?ix) (?!\W*(?:what|how|who|when|where|why|which|if|things|here)\b)
    .*\w,?[ ](?:is|are|was|were|may|can|cannot|must|has|have|will)(?:'t|n't)?
    [ ](?!not\W*$)(?!\w+[ ]to\W*$)\w"""
)
_LABEL_ROW = re.compile(r"\|[^|\d]{0,40}(?:\|[ —–-]*){2,}")  # its other cells are empty
# "All amounts are in $ millions." It belongs to the table beside it.
_SCALE_NOTE = re.compile(
    r"""(?ix) [\W_]* (?:note:\W*)? (?:all[ ])? (?:(?:amounts|figures|values|numbers|dollars)[ ])? (?:are[ ])?
    (?:shown[ ])? \W? in[ ] (?:\S{1,4}[ ])? (?:thousand|million|billion)s? (?:[ ](?:of[ ])?[\w .]{1,14})?
    (?:,[ ]except[\w -]{1,40})? [\W_]*"""
)
_YES = r"yes|correct|true|absolutely|definitely|indeed|ja|oui|sí|是的?|可以"
_NO = r"no|false|not(?:[ ]quite|[ ]really|[ ]exactly)?|nein|non|不是?|不可以"
_BARE_REPLY = re.compile(
    rf"""(?ix) [\W_]* (?: (?:unfortunately|sadly|I'm[ ]afraid|absolutely)[ ](?=not) )?
    (?: (?P<yes>{_YES}) | (?P<no>{_NO}) | (?:it|that)[ ]depends(?:[ ]on(?:[ ]\w+){{1,6}})? )
    (?:,[ ](?:you|it|they|we|there|that)(?:[ ]\w+(?:'t)?|'\w+)(?:[ ]not)?)? [\W_]*"""
)


class ClaimKind(Enum):
    STATEMENT = auto()
    TITLE = auto()  # it names or announces what follows, so it needs no support
    # Bare replies, which mean something only with the question:
    YES = auto()
    NO = auto()
    IT_DEPENDS = auto()


@dataclass(frozen=True)
class Claim:
    """A sentence, list item, heading or table row of an answer. Checking it gives a `Statement`."""

    start: int
    end: int
    text: str  # as long as the span, with `\0` in place of code, markers, remarks and fixed text
    context: str  # what it is read with: its heading, its lead-in and its table's header row, a line each
    cited: tuple[Source, ...]  # by its sentence; with none, by its paragraph; with none, by the answer
    scope: tuple[Source, ...]  # those, and then the others that may support it
    lead_in: str = ""  # such as "Staff may not:", if the claim only completes it
    kind: ClaimKind = ClaimKind.STATEMENT


@dataclass(frozen=True)
class Claims:
    claims: list[Claim]
    is_not_covered: bool  # the answer says that the sources don't cover the question


def find_claims(prose: str, markers: Markers, quotations: Sequence[tuple[int, int]]) -> Claims:
    """`prose` is the answer with its code and markers blanked. A quoted sentence is never a mere remark."""
    quoted = {place for start, end in quotations for place in range(start, end)}
    segments = _with_quotations_whole(split_markdown(markers.masked(prose)), quoted)
    segments = _with_scale_notes_as_captions(segments, prose)
    claims: list[Claim] = []
    is_not_covered = False
    has_refused = False
    for segment in segments:
        text = prose[segment.start : segment.end]
        if not _is_quotation(segment, prose, quoted) and segment.kind != SegmentKind.ROW:
            reading = read_sentence(text, follows_refusal=has_refused)
            is_not_covered = is_not_covered or reading.is_not_covered
            has_refused = has_refused or reading.is_refusal
            text = reading.stated
        if any(map(str.isalnum, text)):
            claims.append(_claim(segment, text, markers))
    heads_nothing = all(
        each.kind == ClaimKind.TITLE and not ANNOUNCEMENT.search(each.text) for each in claims
    )
    if heads_nothing:
        claims = [replace(claim, kind=ClaimKind.STATEMENT) for claim in claims]
    return Claims(claims, is_not_covered)


def _with_quotations_whole(segments: Sequence[Segment], quoted: set[int]) -> list[Segment]:
    joined: list[Segment] = []
    for segment in segments:
        if joined and quoted.issuperset(range(joined[-1].end, segment.start + 1)):
            joined[-1] = replace(joined[-1], end=segment.end, kind=SegmentKind.SENTENCE)
        else:
            joined.append(segment)
    return joined


def _with_scale_notes_as_captions(segments: Sequence[Segment], prose: str) -> list[Segment]:
    """Add each note to the heading of the rows right above or below it, and leave out the note itself."""
    captioned = list(segments)
    notes = set()
    for place, note in enumerate(segments):
        text = prose[note.start : note.end]
        if note.kind in _ROWS or not _SCALE_NOTE.fullmatch(text):
            continue
        for places in (range(place - 1, -1, -1), range(place + 1, len(segments))):
            for row in takewhile(lambda each: segments[each].kind in _ROWS, places):
                captioned[row] = replace(segments[row], heading=f"{segments[row].heading} {text}")
                notes.add(place)
    return [segment for place, segment in enumerate(captioned) if place not in notes]


def _is_quotation(segment: Segment, prose: str, quoted: set[int]) -> bool:
    return all(place in quoted for place in range(segment.start, segment.end) if prose[place].isalnum())


def _claim(segment: Segment, text: str, markers: Markers) -> Claim:
    return Claim(
        segment.start,
        segment.end,
        text,
        segment.context,
        markers.cited_at(segment.start, segment.end),
        markers.scope_at(segment.start, segment.end),
        lead_in=segment.lead_in if segment.is_fragment(text) else "",
        kind=_kind_of(segment, text),
    )


def _kind_of(segment: Segment, text: str) -> ClaimKind:
    if reply := _BARE_REPLY.fullmatch(text):
        return {"yes": ClaimKind.YES, "no": ClaimKind.NO}.get(reply.lastgroup or "", ClaimKind.IT_DEPENDS)
    if segment.kind == SegmentKind.HEADER_ROW or _LABEL_ROW.fullmatch(text):
        return ClaimKind.TITLE
    if segment.kind == SegmentKind.LEAD_IN:
        is_title = bool(ANNOUNCEMENT.search(text)) or len(text.split()) <= _MAX_TITLE_WORDS
    else:
        is_short_heading = segment.kind == SegmentKind.HEADING and len(text.split()) <= _MAX_TITLE_WORDS
        is_title = is_short_heading and not _STATING_TITLE.match(text)
    return ClaimKind.TITLE if is_title else ClaimKind.STATEMENT

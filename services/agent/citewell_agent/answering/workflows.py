"""Checks a workflow's output.

Fixed text states nothing. A checked report or reply keeps its evidence. The rest is checked here.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from citewell.v1.evidence_pb2 import VERDICT_WITHHELD, Evidence, EvidenceFinding
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.prompt import todays_date
from citewell_agent.evidence.checker import Checker
from citewell_agent.evidence.judge import reject
from citewell_agent.evidence.merging import add_evidence, blanked
from citewell_agent.evidence.structured import is_label
from citewell_agent.evidence.verdict import conclude
from citewell_common.auth.caller import Caller
from citewell_common.evidence import BETWEEN_PIECES
from citewell_common.internal.v1.steps_pb2 import ConcludeTaskRequest, Piece
from citewell_common.markers import Marker, markers_in, without_markers
from citewell_common.text import cut

_ABOUT_STATEMENTS = ("unchecked_statement", "unsupported_statement")
# Where the author ends a sentence or a line, a value's statement ends too.
_ALL_BUT_SENTENCE_ENDS = re.compile(r"(?![.!?]\s|[。！？]).")


async def evidence_for(
    checker: Checker, caller: Caller, request: ConcludeTaskRequest, sources: Sequence[Source]
) -> Evidence:
    output = BETWEEN_PIECES.join(piece.text for piece in request.pieces)
    unchecked = BETWEEN_PIECES.join(map(_unchecked_text, request.pieces))
    given = "\n".join([request.task.question, request.given, todays_date(request.task)])
    evidence = await checker.check(caller, unchecked, sources, given, shown=output)
    parts = list(_checked_parts(request.pieces))

    if any(part.statements or part.supports for _, part in parts):
        _remove_findings(evidence, ["nothing_cited"])  # the output as a whole cites
    elif not sources:
        # A translation or a draft had nothing to be compared with, and "cites no source" says it all.
        _remove_findings(evidence, _ABOUT_STATEMENTS)
        evidence.ClearField("statements")
        evidence.ClearField("unlisted_statements")
    _carry_over_rejections(evidence, output, request.findings)
    for offset, part in parts:
        add_evidence(evidence, part, offset)
    known = {(finding.code, finding.message) for finding in evidence.findings}
    evidence.findings.extend(
        each for each in request.findings if not each.text and (each.code, each.message) not in known
    )

    conclude(evidence)
    if any(part.verdict == VERDICT_WITHHELD for _, part in parts):
        evidence.verdict = VERDICT_WITHHELD
    return evidence


def _checked_parts(pieces: Sequence[Piece]) -> Iterator[tuple[int, Evidence]]:
    """Yield the evidence that exists already, and where in the output its text starts."""
    offset = 0
    for piece in pieces:
        if piece.HasField("evidence"):
            yield offset, piece.evidence
        for value in piece.template.values:
            if value.HasField("evidence"):
                yield offset + value.start, value.evidence
        offset += len(piece.text) + len(BETWEEN_PIECES)


def _unchecked_text(piece: Piece) -> str:
    """Return the piece with all blanked out that needs no check.

    Of a template, there remain what a model wrote, the markers, and the values in a line that cites a source.
    """
    if piece.HasField("evidence"):
        return blanked(piece.text)
    if not piece.HasField("template"):
        return piece.text
    kept = list(_ALL_BUT_SENTENCE_ENDS.sub(" ", piece.text))
    markers = _own_markers(piece)
    for marker in markers:
        kept[marker.start : marker.end] = marker.text
    line_ends = [match.start() for match in re.finditer("\n", piece.text)]
    citing_lines = {bisect_left(line_ends, marker.start) for marker in markers}
    for value in piece.template.values:
        text = piece.text[value.start : value.end]
        is_cited = bisect_left(line_ends, value.end) in citing_lines
        if (value.from_model or is_cited) and not (value.HasField("evidence") or is_label(text)):
            kept[value.start : value.end] = text
    return "".join(kept)


def _own_markers(piece: Piece) -> list[Marker]:
    """Return the markers that the template's author wrote. A list in a tool's result only looks like one."""
    in_values = {place for value in piece.template.values for place in range(value.start, value.end)}
    return [marker for marker in markers_in(piece.text) if marker.start not in in_values]


def _carry_over_rejections(evidence: Evidence, output: str, findings: Sequence[EvidenceFinding]) -> None:
    """Reject the sentences that a node's judge rejected, where only a part of its reply is in the output."""
    rejected = {_words_of(finding.text) for finding in findings if finding.text}
    for statement in evidence.statements if rejected else ():
        if _words_of(cut(output[statement.start : statement.end], 200)) in rejected:
            reject(evidence, output, statement)


def _words_of(sentence: str) -> str:
    return " ".join(re.findall(r"\w+", without_markers(sentence).casefold()))


def _remove_findings(evidence: Evidence, codes: Sequence[str]) -> None:
    kept = [finding for finding in evidence.findings if finding.code not in codes]
    del evidence.findings[:]
    evidence.findings.extend(kept)

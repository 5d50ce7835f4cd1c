"""Shows what the check found in an answer."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial

import typer

from citewell import Client
from citewell.codec import enum_name
from citewell.errors import NotFound, PermissionDenied
from citewell.evidence import Doubt, doubts_in, standing_of, summary_of, words_behind
from citewell.v1.evidence_pb2 import STATEMENT_STATUS_SUPPORTED, VERDICT_NOT_APPLICABLE, Statement, Verdict
from citewell.v1.runs_pb2 import Run
from citewell.v1.sources_pb2 import GetSourceRequest, Source
from citewell_cli.output import brief, for_terminal, show, tell

_MAX_LISTED = 10  # unless every statement is asked for
_STATEMENT_CHARACTERS = 160
_SOURCE_CHARACTERS = 400

OpenSource = Callable[[str], Source | None]


def show_marked_output(run: Run) -> None:
    """At a terminal, underline the statements that aren't supported."""
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        show(run.output)
        return
    pieces = []
    position = 0
    for statement in run.evidence.statements:
        if statement.status != STATEMENT_STATUS_SUPPORTED and statement.start >= position:
            pieces.append(for_terminal(run.output[position : statement.start]))
            pieces.append(typer.style(for_terminal(_text_of(statement, run)), underline=True))
            position = statement.end
    print(*pieces, for_terminal(run.output[position:]), sep="", flush=True)


def show_evidence(client: Client, run: Run, *, every_statement: bool = False) -> None:
    evidence = run.evidence
    if not run.HasField("evidence") or (evidence.verdict == VERDICT_NOT_APPLICABLE and not every_statement):
        return
    heading = f"Evidence: {enum_name(Verdict, evidence.verdict)}"
    if evidence.statements:
        heading += f" ({summary_of(evidence)})"
        lines = list(_statement_lines(run, cache(partial(_open_source, client)), every_statement))
    else:
        lines = [finding.message for finding in evidence.findings[:_MAX_LISTED]]
        lines += (
            f"The judge doubts “{brief(each.text, 80)}”: {each.message}".removesuffix(": ")
            for each in evidence.judgement.findings
        )
    lines += (f"Calculated: {calculation.expression}" for calculation in evidence.calculations)
    if evidence.judgement.error:
        lines.append(evidence.judgement.error)
    tell("\n  ".join([heading, *lines]))


def _statement_lines(run: Run, open_source: OpenSource, every_statement: bool) -> Iterator[str]:
    doubts, others = doubts_in(run.evidence)
    if every_statement:
        by_start = {doubt.statement.start: doubt for doubt in doubts}
        listed = [
            by_start.get(each.start, Doubt(each, [standing_of(each)])) for each in run.evidence.statements
        ]
    else:
        listed = doubts[:_MAX_LISTED]
    for doubt in listed:
        statement = doubt.statement
        yield f"“{brief(_text_of(statement, run), _STATEMENT_CHARACTERS)}”"
        yield from (f"  {brief(reason, _SOURCE_CHARACTERS)}" for reason in doubt.reasons)
        source = open_source(statement.source_hash) if statement.source_hash else None
        if source and (words := words_behind(statement, source)):
            yield f"  [{statement.source}] {source.document} says: “{brief(words, _SOURCE_CHARACTERS)}”"
    if len(listed) < len(doubts):
        yield f"And {len(doubts) - len(listed)} more: citewell runs show {run.id} --statements"
    yield from others if every_statement else others[:_MAX_LISTED]


def _text_of(statement: Statement, run: Run) -> str:
    return run.output[statement.start : statement.end]


def _open_source(client: Client, source_hash: str) -> Source | None:
    try:
        return client.sources.GetSource(GetSourceRequest(source_hash=source_hash))
    except (NotFound, PermissionDenied):  # the key may only ask, or the document is deleted or closed
        return None

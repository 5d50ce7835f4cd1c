"""The part of an export that says what the check found, as Markdown."""

from collections.abc import Iterator, Mapping

from citewell.codec import enum_name
from citewell.evidence import Doubt, doubts_in, summary_of, words_behind
from citewell.v1.evidence_pb2 import VERDICT_NOT_APPLICABLE, Verdict
from citewell.v1.runs_pb2 import Run
from citewell.v1.sources_pb2 import Source
from citewell_common.text import markdown_text


def evidence_paragraphs(run: Run, sources: Mapping[str, Source]) -> Iterator[str]:
    """`sources` are those that the reader may open, by hash."""
    evidence = run.evidence
    if not run.HasField("evidence") or evidence.verdict == VERDICT_NOT_APPLICABLE:
        return
    yield "## Evidence"
    verdict = f"The check's verdict is **{enum_name(Verdict, evidence.verdict)}**, for run {run.id}."
    yield f"{verdict} {summary_of(evidence)}." if evidence.statements else verdict
    doubts, others = doubts_in(evidence)
    items = [
        *(_about(doubt, run, sources) for doubt in doubts),
        *others,
        *(f"Calculated: {calculation.expression}" for calculation in evidence.calculations),
    ]
    yield "\n".join(f"- {markdown_text(item)}" for item in items)


def _about(doubt: Doubt, run: Run, sources: Mapping[str, Source]) -> str:
    statement = doubt.statement
    sentences = [f"“{run.output[statement.start : statement.end]}”", *doubt.reasons]
    source = sources.get(statement.source_hash)
    if source and (words := words_behind(statement, source)):
        sentences.append(f"[{statement.source}] {source.document} says: “{words}”")
    return " ".join(sentences)

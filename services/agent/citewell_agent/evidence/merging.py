"""Joins the evidence for parts of a text."""

import re
from copy import deepcopy

from citewell.v1.evidence_pb2 import Evidence


def blanked(text: str) -> str:
    """Return what stands in for a text that is not to be checked. It has the same length and lines."""
    return re.sub(r"[^\n]", "\0", text)


def add_evidence(whole: Evidence, part: Evidence, offset: int) -> None:
    """Add the evidence for a text that starts at `offset`. The whole must then be concluded again."""
    moved = deepcopy(part)
    calculations = moved.calculations
    operands = [operand for calculation in calculations for operand in calculation.operands]
    for spans in (
        moved.findings,
        moved.supports,
        moved.statements,
        calculations,
        operands,
        moved.judgement.findings,
    ):
        for span in spans:
            if span.end:  # otherwise it has no place
                span.start += offset
                span.end += offset
    # Merging replaces a number, so the counts are added up first.
    if part.HasField("judgement"):
        moved.judgement.sentences += whole.judgement.sentences
    if part.HasField("unlisted_statements"):
        moved.unlisted_statements.supported += whole.unlisted_statements.supported
        moved.unlisted_statements.doubtful += whole.unlisted_statements.doubtful
        moved.unlisted_statements.unchecked += whole.unlisted_statements.unchecked
    whole.MergeFrom(moved)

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
    judged_before = whole.judgement.sentences
    whole.MergeFrom(moved)
    if part.HasField("judgement"):
        whole.judgement.sentences = judged_before + part.judgement.sentences

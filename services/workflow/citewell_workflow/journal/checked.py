"""Keeps the evidence for each checked text of a run, for the templates that repeat it."""

import hashlib
from collections.abc import Collection

from citewell.v1.evidence_pb2 import Evidence
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import CHECKED, Entry
from citewell_workflow.journal.step import Step


def keep_evidence(change: Change, step: Step, text: str, evidence: Evidence) -> None:
    change.entries.put(Entry(CHECKED, _name_of(text), step.number, 0, evidence.SerializeToString()))


async def evidence_of(change: Change, texts: Collection[str]) -> dict[str, Evidence]:
    """Return the latest evidence for those of the texts that have been checked."""
    by_name = {_name_of(text): text for text in texts}
    found = await change.entries.get([CHECKED], by_name)
    return {by_name[name]: Evidence.FromString(value) for name, value in found.items()}


def _name_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

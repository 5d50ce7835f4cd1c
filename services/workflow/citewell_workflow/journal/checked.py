"""Keeps what is known of a text that a step gave, for the templates that repeat the whole of it.

That is a reply's or a report's evidence, or which parts of a child workflow's output are fixed text.
"""

import hashlib
from collections.abc import Collection

from citewell.v1.evidence_pb2 import Evidence
from citewell_common.internal.v1.steps_pb2 import RenderedTemplate, TemplateValue
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import CHECKED, Entry
from citewell_workflow.journal.step import Step


def keep_evidence(change: Change, step: Step, text: str, evidence: Evidence) -> None:
    whole = TemplateValue(end=len(text), from_model=True, evidence=evidence)
    keep_values(change, step, text, RenderedTemplate(values=[whole]))


def keep_values(change: Change, step: Step, text: str, values: RenderedTemplate) -> None:
    change.entries.put(Entry(CHECKED, _name_of(text), step.number, 0, values.SerializeToString()))


async def values_in(change: Change, texts: Collection[str]) -> dict[str, RenderedTemplate]:
    """Return what was kept for each of the texts that has been given before."""
    by_name = {_name_of(text): text for text in texts}
    found = await change.entries.get([CHECKED], by_name)
    return {by_name[name]: RenderedTemplate.FromString(value) for name, value in found.items()}


def _name_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

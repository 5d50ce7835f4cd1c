"""What the agent and workflow services both need to know of evidence."""

from collections.abc import Container, Iterable

from citewell.source_hashes import hash_of
from citewell.v1.evidence_pb2 import VERDICT_WITHHELD, Evidence, EvidenceFinding
from citewell.v1.sources_pb2 import SOURCE_KIND_TOOL, Source

BETWEEN_PIECES = "\n\n"  # of a workflow's output
NO_TABLE = "(no table)"  # stands for the document of a query that read none, and so bears out nothing
MOST_THAT_A_MODEL_GETS = 40_000  # characters of a result. The agent cuts it further, by tokens.

_WHY = {
    "check_failed": "it could not be checked",
    "contradicted_statement": "a source contradicts a statement",
    "judge_failed": "the judge gave no opinion",
    "missing_value": "a required value is missing",
    "nothing_cited": "it cited no source",
    "unknown_source": "it cited a source that was not retrieved",
    "unchecked_statement": "a statement could not be compared with the sources",
    "unsupported_date": "a date is in no cited source",
    "unsupported_sentence": "the judge found a statement that doesn't follow from the sources",
    "unsupported_statement": "no source supports a statement",
    "unsupported_number": "a number is in no cited source",
    "unsupported_quote": "a quotation is not in its source",
    "typed_value": "the model typed a value in place of its reference",
    "unknown_reference": "the model referred to something that isn't there",
}


def withheld(faults: Iterable[EvidenceFinding]) -> tuple[str, Evidence]:
    """The notice that stands in for an answer. It repeats nothing of the draft."""
    causes = dict.fromkeys(
        (each.code, each.message if each.code == "missing_value" else f"{_why(each.code).capitalize()}.")
        for each in faults
    )
    findings = [EvidenceFinding(code=code, message=message) for code, message in causes]
    notice = f"The answer was withheld, because {_why(findings[0].code)}."
    return notice, Evidence(verdict=VERDICT_WITHHELD, findings=findings)


def _why(code: str) -> str:
    return _WHY.get(code, "the sources don't support it")


def operand_hashes(evidence: Evidence) -> set[str]:
    """Return the hashes of the sources whose numbers the calculations repeat."""
    operands = (operand for calculation in evidence.calculations for operand in calculation.operands)
    return {operand.source_hash for operand in operands if operand.source_hash}


def remove_calculations(evidence: Evidence, lost_hashes: Container[str]) -> None:
    """Remove the calculations that repeat numbers of sources which are deleted, or closed to the reader."""
    for index in reversed(range(len(evidence.calculations))):
        if any(operand.source_hash in lost_hashes for operand in evidence.calculations[index].operands):
            del evidence.calculations[index]


def remove_judges_words(evidence: Evidence) -> None:
    """Keep only which statements the judge rejected. Its reasons and errors may repeat any source."""
    for finding in evidence.judgement.findings:
        finding.ClearField("message")
    if evidence.judgement.HasField("error"):
        evidence.judgement.error = _WHY["judge_failed"]


def tool_source(tool: str, result: str, owner: object) -> Source:
    source = Source(
        kind=SOURCE_KIND_TOOL,
        document=tool,
        title=tool,
        text=result[:MOST_THAT_A_MODEL_GETS],
        origins=[str(owner)],
    )
    source.source_hash = hash_of(source)
    return source

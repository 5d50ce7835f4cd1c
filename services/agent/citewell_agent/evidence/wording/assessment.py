"""What a comparison of a claim's words with its sources can come to."""

from dataclasses import dataclass

from citewell.v1.evidence_pb2 import (
    CHECK_METHOD_NONE,
    CHECK_METHOD_OVERLAP,
    STATEMENT_STATUS_CONTRADICTED,
    STATEMENT_STATUS_SUPPORTED,
    STATEMENT_STATUS_UNSUPPORTED,
    CheckMethod,
    StatementStatus,
)
from citewell_agent.evidence.wording.excerpts import Excerpt
from citewell_common.text import cut

_NAME_CHARACTERS = 100


@dataclass(frozen=True)
class Assessment:
    status: "StatementStatus.ValueType"
    method: "CheckMethod.ValueType"
    excerpt: Excerpt | None  # that supports or contradicts the claim, or else comes closest
    reason: str = ""


def supported(excerpt: Excerpt | None, method: "CheckMethod.ValueType") -> Assessment:
    return Assessment(STATEMENT_STATUS_SUPPORTED, method, excerpt)


def unsupported(closest: Excerpt | None, method: "CheckMethod.ValueType") -> Assessment:
    return Assessment(STATEMENT_STATUS_UNSUPPORTED, method, closest, "No source was found to say this.")


def unknown_name(closest: Excerpt | None, name: str) -> Assessment:
    reason = f"No cited source names “{cut(name, _NAME_CHARACTERS)}”."
    return Assessment(STATEMENT_STATUS_UNSUPPORTED, CHECK_METHOD_OVERLAP, closest, reason)


def overstated(excerpt: Excerpt) -> Assessment:
    reason = f"Source {excerpt.source.number} says this with other conditions."
    return Assessment(STATEMENT_STATUS_UNSUPPORTED, CHECK_METHOD_OVERLAP, excerpt, reason)


def unchecked(closest: Excerpt | None, reason: str) -> Assessment:
    return Assessment(STATEMENT_STATUS_UNSUPPORTED, CHECK_METHOD_NONE, closest, reason)


def contradicted(excerpt: Excerpt, method: "CheckMethod.ValueType") -> Assessment:
    reason = f"Source {excerpt.source.number} says otherwise."
    return Assessment(STATEMENT_STATUS_CONTRADICTED, method, excerpt, reason)

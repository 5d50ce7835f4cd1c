"""Finds where a claim goes further than its source, by a word such as "all" or "must"."""

import re
from collections.abc import Sequence

from citewell_agent.evidence.wording.excerpts import Excerpt

_UNIVERSAL = re.compile(
    r"(?i)\b(?:all|every(?:one|body|where)?|any(?:one|body)|always"
    r"|regardless|whether or not|even (?:if|when))\b"
)
_RESTRICTION = re.compile(
    r"(?i)\b(?:(?<!not )only|some|most|usually|if|unless|except|provided|until|without|after|more than)\b"
)
_ONLY_SUBJECT = re.compile(r"(?i)\W*only\s+(?:the\s+)?(?P<stem>\w{2,5})")
_SOME_SUBJECT = re.compile(r"(?i)\W*(?:some|a few)\s")
_EXCEPTION = re.compile(r"(?i)\b(?:(?<!not )only|unless|except)\b")
_OBLIGATION = re.compile(
    r"(?i)\b(?:must|(?:have|has|need|needs) to|required?|requires|mandatory|shall)\b(?! not| never|n't)"
)
_OPTION = re.compile(r"(?i)\b(?:may|can|should|optional|recommend\w*|encouraged?)\b(?! ?not|'t)")
_PERMISSION = re.compile(r"\bmay\b(?! not)")


def qualifiers_differ(claim: str, excerpts: Sequence[Excerpt]) -> bool:
    """The first excerpt is the closest."""
    closest = excerpts[0].text
    theirs = " ".join(excerpt.text for excerpt in excerpts)
    drops_restriction = _restricts_subject(closest, claim) and not _RESTRICTION.search(claim)
    generalizes = _adds(_UNIVERSAL, claim, theirs) and bool(_RESTRICTION.search(closest))
    adds_exception = _EXCEPTION.search(claim) and not _RESTRICTION.search(theirs)
    makes_a_duty = _adds(_OBLIGATION, claim, theirs) and _adds(_OPTION, closest, claim)
    makes_an_option = _adds(_OBLIGATION, closest, claim) and _adds(_PERMISSION, claim, theirs)
    return bool(drops_restriction or generalizes or adds_exception or makes_a_duty or makes_an_option)


def is_restricted(excerpt: Excerpt) -> bool:
    """Say whether it holds only for some cases, or up to some amount."""
    return bool(_RESTRICTION.search(excerpt.text)) or any(map(str.isdigit, excerpt.text))


def _restricts_subject(excerpt: str, claim: str) -> bool:
    """It does no harm to drop the "only" of "Only managers may…", as long as the claim is about managers."""
    if only := _ONLY_SUBJECT.match(excerpt):
        return only["stem"].lower() not in claim.lower()
    return bool(_SOME_SUBJECT.match(excerpt))


def _adds(pattern: re.Pattern[str], text: str, other: str) -> bool:
    return bool(pattern.search(text)) and not pattern.search(other)

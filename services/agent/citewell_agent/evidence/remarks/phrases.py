"""Building blocks of the patterns for remarks."""

import re

_GIVEN = (
    r"(?:given|provided|available|retrieved|supplied|cited|attached|uploaded|above|first|second|third|last"
    r"|other|current|company|internal|source|HR|policy)"
)
_AT_HAND = r"(?:provided|given|available|(?:that )?(?:I|you) (?:have|found|can see|provided|shared|gave me))"

# These name an answer's sources, whatever stands before them.
SOURCES = (
    r"(?:sources?|passages?|documentation|context|excerpts?|handbook|manual|knowledge base|search results?)"
)
# These may also be what an answer is about, as in "the backup files".
MATERIAL = (
    rf"(?:{SOURCES}|documents?|texts?|materials?|information|data|files?|attachments?|articles?|e-?mail)"
)
# "the provided documents", "passage 2", "the information I have"
THE_MATERIAL = (
    rf"(?:(?:the|this|these|those|your|our|my|both) )?(?:{_GIVEN} ){{0,2}}{MATERIAL}"
    rf"(?: \d\d?)?(?: {_AT_HAND})?"
)


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)

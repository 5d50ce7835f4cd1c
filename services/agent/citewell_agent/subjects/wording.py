"""What a message's wording says of its place in a conversation.

These lists only add to the evidence from the search, which is all there is for a language that they lack.
"""

import re
from enum import Enum, auto

from citewell_agent.citing.quotes import terms

_SMALL_TALK = re.compile(
    r"""\b(?:
      hello|hi|hey|thanks?|thx|cheers|please|ok|okay|great|good|cool|nice|perfect|fine|yes|no|sure|really|hm+
    | tell|explain|elaborate|more|details?|again|continue|go[ ]on|then|about|also|too|so|but|not|there
    | could|would|should|they|them|those|these
    | hallo|danke|vielen[ ]dank|bitte|bonjour|merci|hola|gracias|grazie|obrigad[oa]|bedankt|спасибо
    )\b | 谢谢|你好|好的|ありがとう""",
    re.VERBOSE | re.IGNORECASE,
)
# What can be asked of any subject: its time, amount, procedure and conditions.
_ASPECTS = frozenset(
    terms(
        """long often soon far early late date deadline due expire last take need must
        amount cost price fee limit maximum minimum max min
        apply ask submit send form process procedure step happen find contact
        approve approval decide responsible eligible qualify entitled allowed required mandatory
        rule condition exception example mean else other any anything am will"""
    )
)
_CONJUNCTION = r"(?:and|but|or|also|(?:what|how)[ ]about|what[ ]if|und|aber|et|mais|y|pero|e|en|och|og|а|и)"
_PREPOSITION = r"(?:for|in|at|on|with|during|after|if|für|bei|mit|pour|avec|para|con|voor|för|для)"
_LEAD_IN = r"^\W*(?:(?:ok|okay|thanks|so)\W+)*"
_CONTINUES = re.compile(
    rf"{_LEAD_IN}(?:(?:{_CONJUNCTION}|{_PREPOSITION}|still)[\s,]|那|还有)|呢\W*$", re.IGNORECASE
)
_HOW_MUCH = r"how[ ](?:long|much|many|often)"
_IS_FRAGMENT = re.compile(
    rf"{_LEAD_IN}(?:(?:{_CONJUNCTION}|{_HOW_MUCH})[\s,]+)+{_PREPOSITION}\s", re.IGNORECASE
)
_HAS_PRONOUN = re.compile(r"\b(?:[Ii]ts?|[Tt]h(?:at|ey|em|eir|ose|ese)|[Ss]ame)\b")  # "IT" is a department
_MOST_TERMS_WITH_PRONOUN = 2  # a longer question usually names what its pronoun stands for
_NAME = re.compile(r"(?<=[\w,] )(?:[A-Z][a-z]+(?:['’]s)?|U[KS]|EU)\b")  # not a sentence's first word
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


class Form(Enum):
    PLAIN = auto()
    CONTINUING = auto()  # "What about parking?" may or may not change the subject
    REFERRING = auto()  # "Is it paid?" seldom does
    FRAGMENT = auto()  # "and for interns?" and "Who decides?" never do


def topic_terms(message: str, language: str) -> frozenset[str]:
    """Return the stems that could name a subject."""
    return frozenset(terms(_SMALL_TALK.sub(" ", message), language))


def form_of(message: str) -> Form:
    named = topic_terms(message, "en")
    if _IS_FRAGMENT.search(message) or named <= _ASPECTS:
        return Form.FRAGMENT
    if len(named) <= _MOST_TERMS_WITH_PRONOUN and _HAS_PRONOUN.search(message):
        return Form.REFERRING
    return Form.CONTINUING if _CONTINUES.search(message) else Form.PLAIN


def without_replaced(subject: str, follow_up: str) -> str:
    """Leave out the names and years that a follow-up replaces, as "and in Leeds?" replaces "Denver"."""
    if form_of(follow_up) not in (Form.CONTINUING, Form.FRAGMENT):
        return subject
    remainder = subject
    for kind in (_NAME, _YEAR):
        if kind.search(follow_up):
            remainder = kind.sub("", remainder)
    return " ".join(remainder.split()) if topic_terms(remainder, "en") - _ASPECTS else subject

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
_CONJUNCTION = r"(?:and|but|or|also|(?:what|how)[ ]about|what[ ]if|und|aber|et|mais|y|pero|e|en|och|og|а|и)"
_PREPOSITION = r"(?:for|in|at|on|with|during|after|if|für|bei|mit|pour|avec|para|con|voor|för|для)"
_LEAD_IN = r"^\W*(?:(?:ok|okay|thanks|so)\W+)*"
_CONTINUES = re.compile(
    rf"{_LEAD_IN}(?:(?:{_CONJUNCTION}|{_PREPOSITION}|still)[\s,]|那|还有)|呢\W*$", re.IGNORECASE
)
_IS_FRAGMENT = re.compile(rf"{_LEAD_IN}(?:{_CONJUNCTION}[\s,]+)+{_PREPOSITION}\s", re.IGNORECASE)
_HAS_PRONOUN = re.compile(r"\b(?:[Ii]ts?|[Tt]h(?:at|ey|em|eir|ose|ese)|[Ss]ame)\b")  # "IT" is a department
_MOST_TERMS_WITH_PRONOUN = 2  # a longer question usually names what its pronoun stands for


class Form(Enum):
    PLAIN = auto()
    CONTINUING = auto()  # "What about parking?" may or may not change the subject
    REFERRING = auto()  # "Is it paid?" seldom does
    FRAGMENT = auto()  # "and for interns?" never does


def topic_terms(message: str, language: str) -> frozenset[str]:
    """Return the stems that could name a subject."""
    return frozenset(terms(_SMALL_TALK.sub(" ", message), language))


def form_of(message: str) -> Form:
    if _IS_FRAGMENT.search(message):
        return Form.FRAGMENT
    is_short = len(topic_terms(message, "en")) <= _MOST_TERMS_WITH_PRONOUN
    if is_short and _HAS_PRONOUN.search(message):
        return Form.REFERRING
    return Form.CONTINUING if _CONTINUES.search(message) else Form.PLAIN

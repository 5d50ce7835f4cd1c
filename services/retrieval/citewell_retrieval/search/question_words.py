"""Takes the words that only phrase an English question out of a keyword query.

Documents seldom say "I", "what" or "how", so BM25 would take them for rare and telling words, and in a long
question they would outweigh its subject. OpenSearch's stop words for other languages already include them.
"""

import re

_ASKING = "what which who whom whose when where why how whether please"
_PRONOUNS = (
    "i me my we us our you your he him his she her it its they them their anyone this that these those"
)
_AUXILIARIES = (
    "am is are was were be been have has had do does did can could will would shall should must might"
)
_LINKING = "a an the any some such and or but if then there so as at by for from in into of on to with about"
_QUESTION_WORDS = frozenset(f"{_ASKING} {_PRONOUNS} {_AUXILIARIES} {_LINKING}".split())

_QUOTATION_OR_WORD = re.compile(r'"[^"]*"|“[^”]*”|\S+')
# A whole word, with any contraction and punctuation, so not a part of "on-call" or "do_work".
_PLAIN_WORD = re.compile(r"\(?([A-Za-z]+)(?:['’](?:s|m|d|re|ve|ll))?[.,;:!?)]*")
_SENTENCE_ENDS = (".", "?", "!", ":")


def drop_question_words(query: str) -> str:
    """Return the query without them, or whole if it has nothing else."""
    kept = []
    starts_sentence = True
    follows_dropped = False
    for token in _QUOTATION_OR_WORD.findall(query):
        match = _PLAIN_WORD.fullmatch(token)
        word = match[1] if match else ""
        # Elsewhere a capital marks a name, as in "the WHO", "vitamin A" and "Schedule I".
        is_ordinary = (
            word.islower() or (starts_sentence and word.istitle()) or (follows_dropped and word == "I")
        )
        follows_dropped = is_ordinary and word.lower() in _QUESTION_WORDS
        if not follows_dropped:
            kept.append(token)
        starts_sentence = token.endswith(_SENTENCE_ENDS)
    rest = " ".join(kept)
    return rest if any(map(str.isalnum, rest)) else query

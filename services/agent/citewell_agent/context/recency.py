"""Questions about what has changed lately. No word of theirs is in the documents that answer them."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from citewell.v1.search_pb2 import Hit
from citewell_agent.citing.quotes import terms

NEWEST_DOCUMENTS = 5

# In English, German, French, Spanish, Italian, Portuguese, Dutch, Russian, Chinese and Japanese.
# Past forms and nouns only, so that "How do I change it?" is no match. A false alarm costs a few passages.
_CHANGE = re.compile(
    r"\b(?:change[ds]|update[ds]|modifi(?:ed|é|ca[dt]|cac)|edit(?:s|ed)\b|revis(?:ed|ion)|added\b|uploaded"
    r"|(?:ge|ver)ändert|änderung|aktualisiert|bearbeitet|changé|mise?s? à jour|cambi(?:ó|ad|at|os)|actualizad"
    r"|aggiorna[tm]|alter(?:ad|aç|ou)|atualizad|mud(?:ou|an)|gewijzigd|wijziging|bijgewerkt|измен|обнов"
    r"|(?:last|latest|recent) (?:change|update|edit)\b|(?:change|update|edit)(?= (?:last|recently)\W*$))"
    r"|更新|修改|变更|變更|变化|改动|変更",
    re.IGNORECASE,
)
_DOCUMENT = re.compile(
    r"\b(?:documents?|docs?|files?|pages?|polic(?:y|ies)|dokumente?|datei(?:en)?|fichiers?|documentos?"
    r"|archivos?|document[io]|документ\w*)\b|文档|文件|文書",
    re.IGNORECASE,
)
_NEWEST = re.compile(
    r"\b(?:latest|newest|newly|recent|neue?ste|récent|recien|последн|недавн)|最近|最新", re.IGNORECASE
)
_LATELY = re.compile(
    r"\b(?:last(?! name)|lately|past\b|ago\b|since|today|yesterday|this (?:week|month|year)|zuletzt|letzte"
    r"|kürzlich|seit|derni|récemm|depuis|[uú]ltim|desde|laatst|onlangs)|最后|最後",
    re.IGNORECASE,
)
_WHAT_IS_NEW = re.compile(
    r"\b(?:what(?:['’]?s| is| has| was)?|anything) (?:been )?(?:new|changed|updated)\b"
    r"|\bnew (?:documents|docs|files|pages|policies)\b"
    r"|was (?:ist|gibt.{1,3}s) neu|quoi de neuf|novedades|novità|novidades|что нового",
    re.IGNORECASE,
)
_VAGUE = re.compile(
    r"\b(?:whats|any|anything|been|there|most|one|things?|show|list|tell|days?|weeks?|months?|\d\d?)\b",
    re.IGNORECASE,
)
_NO_SUBJECT = re.compile(
    "|".join(
        rf"(?:{each.pattern})[a-zà-ÿа-я]*"
        for each in (_WHAT_IS_NEW, _CHANGE, _DOCUMENT, _NEWEST, _LATELY, _VAGUE)
    ),
    re.IGNORECASE,
)


def asks_what_changed(queries: Iterable[str]) -> bool:
    return any(map(_asks_what_changed, queries))


def _asks_what_changed(query: str) -> bool:
    if _CHANGE.search(query) and (_NEWEST.search(query) or _LATELY.search(query)):
        return True
    return bool(_WHAT_IS_NEW.search(query) or (_NEWEST.search(query) and _DOCUMENT.search(query)))


def has_subject(query: str) -> bool:
    """Say whether it is about more than changes, as "When was the travel policy last updated?" is."""
    return bool(terms(_NO_SUBJECT.sub(" ", query)))


def interleave(first: Sequence[Hit], second: Sequence[Hit]) -> list[Hit]:
    """Take from each in turn, so that a small budget has room for both."""
    merged: dict[str, Hit] = {}
    for hit in chain.from_iterable(zip_longest(first, second)):
        if hit is not None:
            merged.setdefault(hit.passage_id, hit)
    return list(merged.values())

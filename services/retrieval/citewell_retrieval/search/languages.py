"""Which languages the readable documents are in, and whether a question is in another."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from citewell.errors import Unavailable
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.internal.v1.languages_pb2 import CompareLanguagesRequest, Languages
from citewell_retrieval.models.spaces import Spaces
from citewell_retrieval.parsing.languages import language_probabilities
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search.scope import Scope, readable_collections

_MAIN_SHARE = 0.15  # of a collection's passages; a rarer language is mostly quotations and misdetections
_MAX_LANGUAGES = 3  # each may add a query to a search

# A few words seldom identify a language, so a question is taken to be in the documents' unless these say no.
_LIKELY = 0.5
_UNLIKELY = 0.05
_RULED_OUT = 0.001
_NAME_PARTICLES = frozenset({"da", "de", "del", "der", "di", "du", "la", "le", "van", "von"})

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LanguageService:
    database: Database
    keywords: KeywordIndex
    spaces: Spaces

    async def compare_languages(self, caller: Caller, request: CompareLanguagesRequest) -> Languages:
        collections = await readable_collections(
            self.database, caller, request.collections, skip_unreadable=True
        )
        scope = Scope(caller, collections, request.filters)
        try:
            languages = main_languages(await self.keywords.count_languages(scope))
        except Unavailable as error:  # the search goes on without the index, and says so
            log.warning("the documents' languages are unknown: %s", error)
            return Languages()
        if not languages:
            return Languages()
        embedders = [(await self.spaces.get(space)).model for space in scope.spaces]
        return Languages(
            of_documents=languages,
            # The first call loads the detector, which takes about a second.
            foreign_to_question=await asyncio.to_thread(foreign_languages, request.question, languages),
            known_to_embedders=all(
                not each.languages or languages[0] in each.languages for each in embedders
            ),
        )


def main_languages(counts_by_collection: Iterable[Counter[str]]) -> list[str]:
    """Return the languages that make up a fair share of some collection, the commonest first."""
    totals: Counter[str] = Counter()
    for counts in counts_by_collection:
        fewest = _MAIN_SHARE * counts.total()
        totals.update({language: count for language, count in counts.items() if count >= fewest})
    return [language for language, _ in totals.most_common(_MAX_LANGUAGES)]


def foreign_languages(question: str, languages: Sequence[str]) -> list[str]:
    """Return those of the languages that the question is clearly not in."""
    words = [word for word in question.split() if not _is_identifier(word)]
    # "Who is Jürgen Müller?" is English, so the words that can't be names have to agree.
    common_words = [word for word in words if not _may_be_name(word)]
    if not common_words:
        return []
    if words[1:2] == common_words[:1]:  # the first word's capital may only be the sentence's
        common_words.insert(0, words[0].lower())
    whole = language_probabilities(" ".join(words).lower())
    without_names = language_probabilities(" ".join(common_words))
    limit = _UNLIKELY if max(whole.values()) >= _LIKELY else _RULED_OUT
    return [each for each in languages if whole[each] < limit and without_names[each] < _UNLIKELY]


def _is_identifier(word: str) -> bool:
    return word.isascii() and any(character.isdigit() or character in "_/@" for character in word)


def _may_be_name(word: str) -> bool:
    """Say whether it starts with a capital, has no letter, or joins the parts of a name."""
    first_letter = next((character for character in word if character.isalpha()), "")
    return not first_letter or first_letter.isupper() or word in _NAME_PARTICLES

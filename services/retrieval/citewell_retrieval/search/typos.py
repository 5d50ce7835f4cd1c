"""Corrects a query's typos, with the words of documents that the caller may read.

The keyword index holds every workspace's words, so its own suggestions would disclose them. It only finds
passages here. The corrections come from those passages' text, loaded with the caller's rights.
"""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from rapidfuzz import process
from rapidfuzz.distance import OSA

from citewell.errors import InvalidArgument, Unavailable
from citewell_common.database.connection import Database
from citewell_retrieval.parsing.languages import language_of
from citewell_retrieval.search.hits import cited_text, passages_by_id
from citewell_retrieval.search.index_definition import ANALYZERS
from citewell_retrieval.search.keyword import Clause, KeywordIndex, constant_score
from citewell_retrieval.search.languages import foreign_languages
from citewell_retrieval.search.lexicon import Lexicon, fold, load_lexicon
from citewell_retrieval.search.row_blocks import load_row_blocks
from citewell_retrieval.search.scope import Scope

# Thai, Chinese, Japanese and Korean may adjoin a Latin word without a space.
_UNSPACED = r"\u0e00-\u0e4f\u3000-\u9fff\uac00-\ud7af，？！：；（）"
_LETTERS = rf"[^\W\d_{_UNSPACED}]+"
_AFTER_SPACE = rf"(?<![^\s(¿¡{_UNSPACED}])"
_AFTER_ELISION = r"(?<=\b[dlDL]['’])"  # as in l'entreprise
_BEFORE_SPACE = rf"(?=(?:['’]s)?[.,;:!?)]*(?:[\s{_UNSPACED}]|$))"
# Letters that stand alone, so not a part of KLM-4137, ERR_TIMEOUT, an address or a quotation.
_PLAIN_WORD = re.compile(f"(?:{_AFTER_SPACE}|{_AFTER_ELISION}){_LETTERS}{_BEFORE_SPACE}")
_ANY_WORD = re.compile(rf"[^\W{_UNSPACED}]+")

_MIN_LETTERS = 4  # a shorter word is one edit away from too many others
_MAX_LETTERS = 40
_MIN_LETTERS_FOR_TWO_EDITS = 8
_MIN_LETTERS_OF_A_PART = 3  # of a compound
_MAX_LOOKED_UP = 30  # words that no dictionary has
_MAX_TYPOS = 8  # each takes a scan of the index's words
_MAX_CONTEXT_WORDS = 20
_SAMPLE_SIZE = 10  # passages, from which a word's correction is chosen
_ONE_EDIT_BOOST = 100  # outweighs all context

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Text:
    language: str
    words: Counter[str]


@dataclass(frozen=True)
class _Correction:
    word: str
    language: str  # of the text that has the word
    may_be_code: bool  # the text has it in capitals, and no dictionary has it


@dataclass(frozen=True)
class TypoCorrector:
    lookups: Database
    keywords: KeywordIndex

    async def correct(self, scope: Scope, queries: Sequence[str]) -> list[str]:
        """Return the queries with their typos corrected. Most need no look at the index."""
        english = await load_lexicon("en")
        words = dict.fromkeys(word for query in queries for word in _correctable_words(query))
        suspects = [word for word in words if word not in english][:_MAX_LOOKED_UP]
        if not suspects:
            return list(queries)
        context = [word for word in words if english.rarity(word)][:_MAX_CONTEXT_WORDS]
        try:
            missing = await self._find_missing(scope, suspects)
            corrections = await self._find_corrections(scope, missing[:_MAX_TYPOS], context, english)
        except (InvalidArgument, Unavailable) as error:  # the search itself reports an outage
            log.warning("a search goes on without correcting typos: %s (%r)", error, error.__cause__)
            return list(queries)
        return [apply_corrections(query, await _select(query, corrections, missing)) for query in queries]

    async def _find_missing(self, scope: Scope, words: Sequence[str]) -> list[str]:
        """Return the words that no readable document has in any form, whatever the search's filters are."""
        stems = sorted({f"stems.{ANALYZERS[language]}" for language in scope.languages})
        clauses = [_any_form(word, stems) for word in words]
        samples = await self._sample(Scope(scope.caller, scope.collections), clauses, size=2)
        return [word for word, texts in zip(words, samples, strict=True) if not texts]

    async def _find_corrections(
        self, scope: Scope, typos: Sequence[str], context: Sequence[str], english: Lexicon
    ) -> dict[str, _Correction]:
        edits = {typo: _allowed_edits(typo, english) for typo in typos}
        others = [
            *(_near_spellings(typo, 1) for typo in typos),
            *({"match": {"words": word}} for word in context),
        ]
        clauses = [_near_spellings_in_context(typo, edits[typo], others) for typo in typos]
        corrections = {}
        for typo, texts in zip(typos, await self._sample(scope, clauses, _SAMPLE_SIZE), strict=True):
            if not texts or typo in await load_lexicon(texts[0].language):
                continue
            if correction := _nearest_word(typo, edits[typo], texts, english):
                corrections[typo] = correction
        return corrections

    async def _sample(self, scope: Scope, clauses: Sequence[Clause], size: int) -> list[list[_Text]]:
        """Return each clause's best texts. Postgres has the last word on who may read them."""
        rankings = await self.keywords.search_each(scope, clauses, size)
        texts: dict[str, _Text] = {}
        if ids := set(chain.from_iterable(rankings)):
            for row in await self.lookups.all(passages_by_id(scope.form), scope.values | {"ids": list(ids)}):
                parts = [row.title, *row.passage.headings, cited_text(row.passage), *row.passage.questions]
                texts[row.passage.id] = _Text(row.passage.language, _count_words(parts))
        for stored in await load_row_blocks(self.lookups, scope, ids - texts.keys()):
            texts[stored.id] = _Text("en", _count_words(stored.block.lines()))
        return [[texts[key] for key in ranking if key in texts] for ranking in rankings]


async def _select(
    query: str, corrections: Mapping[str, _Correction], missing: Sequence[str]
) -> dict[str, str]:
    """Return the corrections that suit this query. `missing` are the words that no document has."""
    words = _correctable_words(query)
    own = {word: corrections[word] for word in words if word in corrections}
    if not own:
        return {}
    # The first call loads the detector, which takes about a second.
    language = await asyncio.to_thread(language_of, query.lower(), otherwise="en", confidence=0)
    lexicon = await load_lexicon(language)
    unknown = [word for word in words if word in missing and word not in own and word not in lexicon]
    if 2 * len(unknown) > len(words):  # it is in a language that has no word list
        return {}
    return {typo: each.word for typo, each in own.items() if await _suits(query, lexicon, typo, each)}


async def _suits(query: str, lexicon: Lexicon, typo: str, correction: _Correction) -> bool:
    """`lexicon` is that of the query's language."""
    if correction.may_be_code and typo.capitalize() not in query:
        return False  # "qxzpry" is another code than QXZPRT, whereas "Kowalczik" is a name
    if not foreign_languages(query, [correction.language]):
        return True
    # German "lange" must not become "large", but a name, or a word that both languages have, is corrected.
    is_name = correction.word not in await load_lexicon(correction.language)
    return typo not in lexicon and (is_name or correction.word in lexicon)


def apply_corrections(query: str, corrections: Mapping[str, str]) -> str:
    def replace(match: re.Match[str]) -> str:
        word = match[0]
        if not (_is_correctable(word) and (correction := corrections.get(word.lower()))):
            return word
        return correction.capitalize() if word.istitle() else correction

    return _PLAIN_WORD.sub(replace, query)


def _correctable_words(query: str) -> list[str]:
    return [word.lower() for word in _PLAIN_WORD.findall(query) if _is_correctable(word)]


def _is_correctable(word: str) -> bool:
    """Rule out acronyms, names such as getUserName, and scripts that have no case."""
    return _MIN_LETTERS <= len(word) <= _MAX_LETTERS and (word.islower() or word.istitle())


def _allowed_edits(word: str, lexicon: Lexicon) -> int:
    """A compound such as "offboarding" is probably meant, so it must not become "onboarding"."""
    cuts = range(_MIN_LETTERS_OF_A_PART, len(word) - _MIN_LETTERS_OF_A_PART + 1)
    is_compound = any(word[:cut] in lexicon and word[cut:] in lexicon for cut in cuts)
    return 2 if len(word) >= _MIN_LETTERS_FOR_TWO_EDITS and not is_compound else 1


def _any_form(word: str, stem_fields: Sequence[str]) -> Clause:
    """Match its inflections, and its spellings with a hyphen: "wifi" is no typo beside "Wi-Fi"."""
    inflected = {"multi_match": {"query": word, "fields": ["words", "cells", *stem_fields]}}
    hyphenated = {"terms": {"identifiers": [f"{word[:cut]}-{word[cut:]}" for cut in range(1, len(word))]}}
    return constant_score({"bool": {"should": [inflected, hyphenated]}})


def _near_spellings_in_context(typo: str, edits: int, context: Sequence[Clause]) -> Clause:
    """Prefer passages with a nearer spelling, and then those with more of the query's other words."""
    spellings = [constant_score(_near_spellings(typo, 1), _ONE_EDIT_BOOST)]
    if edits > 1:
        spellings.append(constant_score(_near_spellings(typo, edits)))
    return {"bool": {"must": {"bool": {"should": spellings}}, "should": list(map(constant_score, context))}}


def _near_spellings(word: str, edits: int) -> Clause:
    return {
        "multi_match": {
            "query": word,
            "fields": ["words", "cells"],
            "fuzziness": edits,
            "prefix_length": edits - 1,
            # By default only the index's 50 nearest words count, and other people's would crowd ours out.
            "fuzzy_rewrite": "constant_score",
        }
    }


def _count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(_ANY_WORD.findall("\n".join(texts)))


def _nearest_word(typo: str, edits: int, texts: Sequence[_Text], english: Lexicon) -> _Correction | None:
    """Of equally near words, choose one with the typo's first letter, and then one from a better text."""
    candidates = []
    for rank, text in enumerate(texts):
        near = process.extract(
            typo, list(text.words), scorer=OSA.distance, processor=fold, score_cutoff=edits, limit=None
        )
        candidates += [
            (distance, word[0].lower() != typo[0], rank, -text.words[word], word, text.language)
            for word, distance, _ in near
            if word.isalpha()
        ]
    if not candidates:
        return None
    *_, word, language = min(candidates)
    return _Correction(word.lower(), language, may_be_code=word.isupper() and word not in english)

"""Finds single rows of large sheets by their words, and ranks them among a search's other hits.

The keyword index finds blocks of rows. Its scores say nothing about one row, so rows and passages are
compared by their coverage: how much of the query they have, with rare words counting for more.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from citewell.v1.search_pb2 import Hit
from citewell_common.database.connection import Database
from citewell_retrieval.parsing.row_blocks import CELL_SEPARATOR
from citewell_retrieval.search.hits import hit_for
from citewell_retrieval.search.keyword import Clause, KeywordIndex, constant_score
from citewell_retrieval.search.lexicon import Lexicon, fold, load_lexicon
from citewell_retrieval.search.row_blocks import StoredBlock, load_row_blocks
from citewell_retrieval.search.scope import Scope

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u9fff"
_WORD = rf"[^\W{_UNSPACED}]+"
_JOINER = r"[-./:@]|,(?=\d{3}\b)|'(?=\w{3})"  # as in KLM-4137, 1,250 and O'Brien, but not in Omar's
# Two characters of a script without spaces, or a word with the punctuation within it.
_TERM = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|({_WORD}(?:(?:{_JOINER}){_WORD})*)")
_SHORT_NUMBER = re.compile(r"\d{1,4}")

_MAX_TERMS = 12
_MAX_TERM_CHARACTERS = 200
_MAX_PAIRED_TERMS = 6
_WORDS_APART_IN_A_ROW = 90  # the index puts 100 positions between two rows
_BLOCKS = 12
_MAX_ROWS = 5  # more would crowd out the passages, and `query` can list them all
_SHORT_NUMBER_WEIGHT = 1.0  # it is as likely a year or an amount as an id
_COMMON_SHARE = 0.1  # of rows; a value that more of them have picks out none
_COMMON_WEIGHT = 0.3
_MIN_RELATIVE_COVERAGE = 0.5  # against the best passage's


@dataclass(frozen=True)
class _Term:
    text: str
    weight: float

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        literal = re.escape(fold(self.text))
        if re.match(f"[{_UNSPACED}]", self.text):
            return re.compile(literal)
        return re.compile(rf"(?<![^\W{_UNSPACED}])(?<!\d[.,]){literal}(?![^\W{_UNSPACED}]|[.,]\d)")

    def is_in(self, folded_text: str) -> bool:
        return fold(self.text) in folded_text and bool(self._pattern.search(folded_text))


@dataclass(frozen=True)
class _MatchingRow:
    stored: StoredBlock
    number: int
    line: str
    terms: frozenset[_Term]  # in its cells


@dataclass(frozen=True)
class RowSearch:
    lookups: Database
    keywords: KeywordIndex
    explain: bool

    async def add_rows(
        self, scope: Scope, queries: Sequence[str], hits: list[Hit], languages: Iterable[str]
    ) -> list[Hit]:
        """Return the hits with the best rows among them. `languages` are those of the hits."""
        lexicons = [await load_lexicon(language) for language in {"en", *languages}]
        rows: dict[str, Hit] = {}
        for query in queries:
            if terms := _terms_of(query, lexicons):
                [ids] = await self.keywords.search_each(scope, [_blocks_with(terms)], _BLOCKS)
                blocks = await load_row_blocks(self.lookups, scope, ids)
                for rank, hit in enumerate(_rank_rows(scope, blocks, terms, hits), 1):
                    if self.explain:
                        hit.explanation.add(ranking="keyword", query=query, rank=rank, score=hit.score)
                    rows.setdefault(hit.passage_id, hit)
        merged = sorted([*hits, *rows.values()], key=lambda hit: -hit.score)
        for hit in merged:
            hit.score = min(hit.score, 1)
        return merged


def _terms_of(query: str, lexicons: Sequence[Lexicon]) -> list[_Term]:
    """Return the query's rarest terms, without its stop words."""
    terms = []
    for text in dict.fromkeys(_split_terms(query)):
        if _SHORT_NUMBER.fullmatch(text):
            terms.append(_Term(text, _SHORT_NUMBER_WEIGHT))
        elif 1 < len(text) <= _MAX_TERM_CHARACTERS:
            terms.append(_Term(text, min(lexicon.rarity(text) for lexicon in lexicons)))
    # Of equally rare terms, an id matters more than the many pairs of characters in a Chinese question.
    terms.sort(key=lambda term: (-term.weight, -len(term.text)))
    return [term for term in terms if term.weight][:_MAX_TERMS]


def _split_terms(query: str) -> Iterator[str]:
    for pair, word in _TERM.findall(query.lower().replace("’", "'")):
        yield pair or word
        if "'" in word:  # it may be an elision, as in "la commande d'Omar"
            yield word.partition("'")[2]


def _blocks_with(terms: Sequence[_Term]) -> Clause:
    """Prefer blocks that have two terms in one row: most blocks may have a Maria, and some Garcia."""
    singles = [constant_score({"match_phrase": {"cells": term.text}}, term.weight) for term in terms]
    pairs = [
        constant_score(
            {"match_phrase": {"cells": {"query": f"{one.text} {other.text}", "slop": _WORDS_APART_IN_A_ROW}}},
            min(one.weight, other.weight),
        )
        for one, other in combinations(terms[:_MAX_PAIRED_TERMS], 2)
    ]
    return {"bool": {"should": [*singles, *pairs]}}


def _rank_rows(
    scope: Scope, blocks: Sequence[StoredBlock], terms: Sequence[_Term], passages: Sequence[Hit]
) -> Iterator[Hit]:
    """Yield the best rows. One that covers more of the query than any passage does scores over 1."""
    rows = [row for stored in blocks for row in _matching_rows(stored, terms)]
    row_count = sum(len(stored.block.numbers) for stored in blocks)
    counts = Counter(term for row in rows for term in row.terms)
    common = {term for term, count in counts.items() if count > max(_COMMON_SHARE * row_count, _MAX_ROWS)}
    weights = {term: min(term.weight, _COMMON_WEIGHT) if term in common else term.weight for term in terms}

    rival = max(passages, key=lambda hit: _coverage(hit, weights), default=Hit())
    to_beat = _coverage(rival, weights)
    for row in _choose_rows(rows, weights):
        hit = _as_hit(scope, row, terms)
        coverage = _coverage(hit, weights)
        if coverage > to_beat:
            hit.score = 1 + coverage
            yield hit
        elif coverage and coverage >= _MIN_RELATIVE_COVERAGE * to_beat and row.terms - common:
            hit.score = rival.score * (coverage / to_beat) ** 2
            yield hit


def _matching_rows(stored: StoredBlock, terms: Sequence[_Term]) -> Iterator[_MatchingRow]:
    lines = stored.block.lines()
    folded = fold("\n".join(lines))
    present = [term for term in terms if term.is_in(folded)]
    for number, line, folded_line in zip(stored.block.numbers, lines, folded.split("\n"), strict=True):
        if found := frozenset(term for term in present if term.is_in(folded_line)):
            yield _MatchingRow(stored, number, line, found)


def _choose_rows(rows: Sequence[_MatchingRow], weights: dict[_Term, float]) -> list[_MatchingRow]:
    """Leave out rows that have only some of another's terms. Rows with different terms take turns."""
    groups: dict[frozenset[_Term], list[_MatchingRow]] = {}
    for row in rows:
        groups.setdefault(row.terms, []).append(row)
    ranked = [
        (turn, -sum(weights[term] for term in terms), row)
        for terms, group in groups.items()
        if not any(terms < others for others in groups)
        for turn, row in enumerate(group[:_MAX_ROWS])
    ]
    return [row for *_, row in sorted(ranked, key=lambda each: each[:2])[:_MAX_ROWS]]


def _as_hit(scope: Scope, row: _MatchingRow, terms: Sequence[_Term]) -> Hit:
    wanted_columns = {
        column
        for texts in (row.stored.block.header, row.line.split(CELL_SEPARATOR))
        for column, text in enumerate(map(fold, texts))
        if any(term.is_in(text) for term in terms)
    }
    passage = row.stored.passage_for(row.number, row.line, wanted_columns)
    return hit_for(passage, row.stored.row, 0, scope.names)


def _coverage(hit: Hit, weights: dict[_Term, float]) -> float:
    """Sum the weights of the terms that a hit has. Of a table, only the header and one row count."""
    lines = fold(hit.text).split("\n")
    header, *rows = [line for line in lines if line.startswith("|")] or [""]
    prose = [line for line in lines if not line.startswith("|")]
    shared = "\n".join([fold(hit.title), *map(fold, hit.headings), *prose, header])
    return max(
        sum(weight for term, weight in weights.items() if term.is_in(shared) or term.is_in(row))
        for row in rows or [""]
    )

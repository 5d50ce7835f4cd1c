"""Decides whether a claim gives one company's figure to another, whether or not it cites the other's report.

The same goes for products, countries and whatever else has a name and a document or section of its own.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from citewell_agent.evidence.figures.claimed import ClaimedFigures
from citewell_agent.evidence.figures.facts import Fact
from citewell_agent.evidence.figures.index import SourceIndex, index_of
from citewell_agent.evidence.figures.labels import Mention, Terms, coverage
from citewell_agent.evidence.figures.names import capitalised_in, lower_case_in, names_in, owners_in

_RELATED_COMPANY = re.compile(r"(?i)\b(?:rival|competitor|peer|parent|subsidiar|partner|supplier|owner)")


@dataclass
class Ownership:
    """Judges the facts that have the value of one mention."""

    mention: Mention
    claim: ClaimedFigures
    retrieved: Sequence[SourceIndex]  # all of the run's sources

    def is_of_another(self, fact: Fact) -> bool:
        if _RELATED_COMPANY.search(self.mention.before):  # `Birch's rival` is not Birch
            return False
        own = index_of(fact, self.retrieved)
        others = (other for other in self.retrieved if other is not own)
        return self._has_another_owner(fact, own) or any(self._is_meant(each, fact, own) for each in others)

    def _has_another_owner(self, fact: Fact, own: SourceIndex) -> bool:
        """Tell whether the source says `Alder's revenue`, and the claim `Birch's revenue`."""
        stated = (own.owners & fact.label.own) - own.common_words
        claimed = owners_in(self.mention.before) - own.all_terms - self._common_words
        if not stated or not claimed or stated & self._in_claim:
            return False
        # A name that no other document has may be another name for the same company.
        return any(claimed & other.names for other in self.retrieved if not other.shares_document_with(own))

    def _is_meant(self, other: SourceIndex, fact: Fact, own: SourceIndex) -> bool:
        """Tell whether the claim is about another source's subject, and not about that of the fact's."""
        names = other.heading_names if other.shares_document_with(own) else other.names
        candidates = names & (self._in_clause | self._asked_about)
        if not candidates:
            return False
        common_words = own.common_words | other.common_words | self._common_words
        named = candidates - own.all_terms - common_words
        its_own = own.names - other.names - common_words
        # A name after the figure may be a comparison, as in `Alder had 5 and then 8, well above Birch`.
        said = self._in_clause if named & self._before_figure else self._in_claim | self._asked_about
        if not named or not its_own or its_own & said:
            return False
        is_similar = bool(own.title_words & other.title_words) and not other.shares_document_with(own)
        if is_similar and named & owners_in(self.mention.before):
            return True
        return self._has_the_same_thing(other, fact, named | its_own)

    def _has_the_same_thing(self, other: SourceIndex, fact: Fact, names: Terms) -> bool:
        """Tell whether another source has a value of its own for what the fact is of."""
        thing = fact.label.near - names
        alike = [
            rival
            for rival in other.labelled_with(thing & self.mention.label.near)
            if rival.figure.kind == fact.figure.kind or (rival.cell and not rival.figure.kind)
            if coverage(min(thing, rival.label.near - names, key=len), thing & rival.label.near) > 0.5
        ]
        return bool(alike) and all(rival.value != fact.value for rival in alike)

    @cached_property
    def _before_figure(self) -> Terms:
        return capitalised_in(f"{self.claim.context} {self.mention.before}")

    @cached_property
    def _in_clause(self) -> Terms:
        return self._before_figure | capitalised_in(self.mention.after)

    @cached_property
    def _in_claim(self) -> Terms:
        return self._in_clause | self.claim.capitalised | self.mention.label.implied

    @cached_property
    def _asked_about(self) -> Terms:
        """The question's names, which hold for a claim that has none."""
        question = self.claim.question
        return capitalised_in(question) if names_in(question) and not self.claim.names else frozenset()

    @cached_property
    def _common_words(self) -> Terms:
        return lower_case_in(f"{self.mention.before} {self.mention.after} {self.claim.question}")

"""Which words a language has, and how common they are. It knows nothing of anyone's documents."""

import asyncio
import math
import unicodedata
from dataclasses import dataclass

import numpy as np
import regex
from async_lru import alru_cache
from numpy.typing import NDArray
from spellchecker import SpellChecker

MAX_RARITY = 4.0
_FREQUENCY_OF_STOP_WORDS = 1e-3  # and of more common ones
_ACCENT = regex.compile(r"[\u0300-\u036f]")


@dataclass(frozen=True)
class Lexicon:
    """Holds hashes, which take a twentieth of the memory that the words would."""

    hashes: NDArray[np.int64]  # sorted
    frequencies: NDArray[np.float32]

    def __contains__(self, word: str) -> bool:
        return self.frequency(word) > 0

    def frequency(self, word: str) -> float:
        """Return the word's share of running text, or 0 if it is no word."""
        wanted = hash(word.lower())
        index = int(self.hashes.searchsorted(wanted))
        is_known = index < len(self.hashes) and self.hashes[index] == wanted
        return float(self.frequencies[index]) if is_known else 0

    def rarity(self, word: str) -> float:
        """Return 0 for a word such as "the", and `MAX_RARITY` for one that the language doesn't have."""
        if not (frequency := self.frequency(word)):
            return MAX_RARITY
        return min(max(math.log10(_FREQUENCY_OF_STOP_WORDS / frequency), 0), MAX_RARITY)


@alru_cache(maxsize=None)
async def load_lexicon(language: str) -> Lexicon:
    """Return an empty lexicon for a language that has no word list."""
    return await asyncio.to_thread(_read_lexicon, language)


def _read_lexicon(language: str) -> Lexicon:
    counts: dict[str, int] = {}
    if language in SpellChecker.languages():
        counts = SpellChecker(language=language).word_frequency.dictionary
    hashes = np.fromiter(map(hash, counts), np.int64)
    frequencies = np.fromiter(counts.values(), np.float32)
    frequencies /= max(frequencies.sum(), 1)
    order = hashes.argsort()
    return Lexicon(hashes[order], frequencies[order])


def fold(text: str) -> str:
    """Drop case and accents, much as the keyword index does."""
    if text.isascii():
        return text.lower()
    without_accents = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", without_accents).replace("’", "'")

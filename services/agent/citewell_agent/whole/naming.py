"""Says whether a request is for a summary or a comparison, and which documents it names."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

from citewell.v1.documents_pb2 import Document
from citewell_agent.whole.wording import Role, Word, words_in

MAX_NAMESAKES = 5  # a name that fits more documents names none
_MAX_CHARACTERS = 2000  # anything longer is mostly pasted text
_MAX_LOOKUP_WORDS = 24
_MAX_WORDS_AFTER_POINTER = 6  # as in "summarize it for a new sales manager"

_KINDS = (Role.DOCUMENT, Role.GENRE)
_PURPOSES = (Role.SUMMARY, Role.COMPARISON)


class Request:
    """A message of the user's, as words with roles."""

    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", " ".join(text.split())[:_MAX_CHARACTERS])
        self.words = words_in(self.text)

    def having(self, *roles: Role) -> list[Word]:
        return [word for word in self.words if word.role in roles]

    @property
    def is_comparison(self) -> bool:
        """Whether it says so, or sets files side by side, as "Does a.docx contradict b.docx?" does."""
        has_versus = any(word.text.lower() in ("vs", "versus") for word in self.having(Role.AND))
        has_two_files = len(self.having(Role.FILE)) > 1 and not self.having(Role.SUMMARY)
        return has_versus or has_two_files or bool(self.having(Role.COMPARISON))

    @property
    def asks_for_whole(self) -> bool:
        """Whether it asks for a summary or a comparison. A file's name by itself asks for its content."""
        is_only_a_file = bool(self.having(Role.FILE)) and not self.having(Role.NAME)
        return self.is_comparison or bool(self.having(Role.SUMMARY)) or is_only_a_file

    @cached_property
    def name_words(self) -> list[Word]:
        """Those that may belong to a document's name. "The handbook" is a name if there is no other."""
        return self.having(Role.FILE, Role.NAME) or self.having(Role.GENRE)

    @property
    def lookup_words(self) -> list[str]:
        files = [word.text.rpartition("/")[2] for word in self.having(Role.FILE)]
        stems = [word.stem for word in self.name_words if word.role != Role.FILE]
        return list(dict.fromkeys([*files, *stems]))[:_MAX_LOOKUP_WORDS]

    @property
    def points_back(self) -> bool:
        """Whether its subject is left to the chat, as in "tl;dr" or "summarize it for my manager"."""
        if not (names := self.having(Role.FILE, Role.NAME)):
            return not self.having(Role.GENRE) or bool(self.having(Role.POINTER))
        if len(names) > _MAX_WORDS_AFTER_POINTER or ":" in self.text or self.having(Role.TOPIC, Role.FILE):
            return False
        before = [word.role for word in self.words if word.start < names[0].start]
        return Role.POINTER in before and before[-1] in (Role.FILLER, Role.AGAINST, Role.MANNER)

    @property
    def is_question(self) -> bool:
        """Whether a word such as "what" or "how" comes before it asks for a summary or comparison."""
        return next((word.role for word in self.having(Role.QUESTION, *_PURPOSES)), None) == Role.QUESTION


@dataclass(frozen=True)
class Naming:
    """The documents that a request names, and what else it says."""

    documents: list[Document]
    focus: str = ""  # what it wants from them, as in "the risks in report.pdf"
    has_other_words: bool = False  # which may be about other documents
    is_ambiguous: bool = False


@dataclass(frozen=True)
class _Mention:
    documents: list[Document]
    words: list[Word]


def find_naming(request: Request, candidates: Sequence[Document]) -> Naming | None:
    files = _file_mentions(request, candidates)
    says_document = bool(request.having(*_KINDS))
    titles = _title_mentions(request, candidates, files) if says_document or not files else []
    mentions = sorted([*files, *titles], key=lambda mention: mention.words[0].start)
    named = {(each.collection, each.path): each for mention in mentions for each in mention.documents}
    used = [word for mention in mentions for word in mention.words]
    others = [word for word in request.name_words if word not in used]
    if not named:
        return None
    # Words that merely occur in titles, as in "compare vacation days for interns", are a topic.
    if not (files or says_document) and (others or (request.is_comparison and len(named) == 1)):
        return None
    return Naming(
        list(named.values()),
        focus=" ".join(word.text for word in _focus_words(request, used, others)),
        has_other_words=bool(others) and (not files or any(word.role == Role.FILE for word in others)),
        is_ambiguous=not request.is_comparison and any(len(each.documents) > 1 for each in mentions),
    )


def _focus_words(request: Request, used: Sequence[Word], others: Sequence[Word]) -> list[Word]:
    """Return the words that narrow the request. The rest say who asks, or how to write."""
    if request.is_question or not request.having(*_PURPOSES):
        return list(others)
    # Whatever comes before "summarize" is small talk, but "differ" may come at the end of a question.
    first = (
        0 if request.is_comparison else min((each.start for each in request.having(Role.SUMMARY)), default=0)
    )
    last = _end_of_phrase(request, max(used, key=lambda word: word.start))
    topics = (word.start for word in request.having(Role.TOPIC) if word.start > first)
    topic = min(topics, default=len(request.text))
    return [word for word in others if first <= word.start <= last or word.start > topic]


def _end_of_phrase(request: Request, name: Word) -> int:
    """Return where the last word that hangs on a name starts, as in "the Acme report's risk factors"."""
    last = name
    for word in [] if name.role == Role.FILE else request.words[request.words.index(name) + 1 :]:
        is_noun = word.role in (Role.NAME, *_KINDS) and not word.text.endswith("ly")
        if not (is_noun or word.text == "s"):
            break
        last = word
    return last.start


def _file_mentions(request: Request, candidates: Sequence[Document]) -> list[_Mention]:
    """Find the paths, or their ends, that the request spells out. They may have spaces."""
    by_span: dict[tuple[int, int], list[Document]] = {}
    for document in candidates:
        folders = document.path.split("/")
        if "." not in folders[-1]:
            continue
        endings = "|".join(re.escape("/".join(folders[index:])) for index in range(len(folders)))
        pattern = rf"(?<![a-z0-9_./-])(?:\.?/)?(?:{endings})(?![a-z0-9_])"
        for match in re.finditer(pattern, request.text, re.IGNORECASE):
            by_span.setdefault(match.span(), []).append(document)

    mentions = []
    for (start, end), documents in by_span.items():
        is_part_of_longer = any(
            other_end == end and other_start < start for other_start, other_end in by_span
        )
        exact = [each for each in documents if each.path.lower() == request.text[start:end].lower()]
        words = [word for word in request.words if start <= word.start < end]
        if words and not is_part_of_longer and len(exact or documents) <= MAX_NAMESAKES:
            mentions.append(_Mention(exact or documents, words))
    return mentions


class _Name:
    """The words by which a document may be called."""

    def __init__(self, document: Document, compounds: Mapping[str, Sequence[Word]]) -> None:
        """`compounds` has the pairs of words that a name may run together, as BESTBUY does."""
        self.document = document
        path = PurePosixPath(document.path)
        title = "" if document.title == path.name else document.title
        self._forms = [
            [part for word in words_in(text.replace(".", " ")) for part in compounds.get(word.key, [word])]
            for text in (title, path.stem)
        ]
        self.keys = _keys([*self._forms[0], *self._forms[1], *words_in(" ".join(path.parent.parts))])

    def coverage(self, keys: set[str]) -> float:
        """Return how much of its title, or of its file's name, these words give."""
        distinctive = (
            _keys(word for word in form if word.role == Role.NAME or word.key in keys) for form in self._forms
        )
        return max((len(own & keys) / len(own) for own in distinctive if own), default=0)

    def is_called(self, keys: set[str]) -> bool:
        """Say whether the words give enough of it. A year alone doesn't, beside another name."""
        own = _keys(word for form in self._forms for word in form if word.role == Role.NAME)
        if _are_numbers(self.keys & keys) and not (_are_numbers(keys) or _are_numbers(own)):
            return False
        coverage = self.coverage(keys)
        return coverage >= 0.5 or (coverage > 0 and len(self.keys & keys) > 1)


def _title_mentions(
    request: Request, candidates: Sequence[Document], files: list[_Mention]
) -> list[_Mention]:
    """Find the best document for each item of a list, as in "the 2025 and 2026 travel policies"."""
    in_files = [word for mention in files for word in mention.words]
    words = [word for word in request.name_words if word not in in_files]
    keys = _keys(words)
    compounds = {replace(a, text=a.text + b.text).key: (a, b) for a, b in pairwise(words)}
    names = [name for each in candidates if (name := _Name(each, compounds)).is_called(keys)]
    items = [item for item in _list_items(request) if any(word in words for word in item)]
    mentions = []
    for item in items:
        first = next(
            (word for word in item if word in words and any(word.key in n.keys for n in names)), None
        )
        if not first or any(word in in_files for word in item):
            continue
        # "Compare the travel policies" means all of them, and not the one with the shortest name.
        wants_all = request.is_comparison and len(items) == 1 and not files
        ranks = {
            name: (
                len(name.keys & keys),
                len(name.keys & keys & _keys(item)),
                len(name.keys & _keys(request.having(*_KINDS))),
                0 if wants_all else name.coverage(keys),
            )
            for name in names
            if first.key in name.keys
        }
        best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
        if len(best) <= MAX_NAMESAKES:
            its_words = [word for word in item if word in words and word.key in best[0].keys]
            mentions.append(_Mention([name.document for name in best], its_words))
    return mentions


def _list_items(request: Request) -> list[list[Word]]:
    separators = (Role.AND, Role.AGAINST, Role.COMPARISON) if request.is_comparison else (Role.AND,)
    items: list[list[Word]] = [[]]
    for word in request.words:
        if word.role in separators:
            items.append([])
        else:
            items[-1].append(word)
    return items


def _are_numbers(keys: set[str]) -> bool:
    return all(key.isdecimal() for key in keys)


def _keys(words: Iterable[Word]) -> set[str]:
    return {word.key for word in words}

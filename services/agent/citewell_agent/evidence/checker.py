"""Runs the check off the event loop, with the models of the retrieval service."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from anyio import CapacityLimiter, from_thread, to_thread

from citewell.errors import CitewellError
from citewell.v1.evidence_pb2 import Evidence
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check
from citewell_agent.evidence.models import Inference, ModelsUnavailable
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.entailment_pb2 import DetectLanguagesRequest, InferRequest, TextPair
from citewell_common.rpc.stubs import EntailmentStub

T = TypeVar("T")

_CHECKS_AT_ONCE = 16  # each holds a thread, and the others wait their turn without one
_MODEL_SECONDS = 120  # for one answer, with the wait for its turn; enough for a long report under load

# The limits of entailment.proto.
_TEXTS_PER_CALL = 200
_SAMPLE_CHARACTERS = 3000
_PAIRS_PER_CALL = 32
_PAIR_TEXT_CHARACTERS = 8000

log = logging.getLogger(__name__)


class Checker:
    def __init__(self, entailment: EntailmentStub) -> None:
        self._entailment = entailment
        self._threads = CapacityLimiter(_CHECKS_AT_ONCE)

    async def check(
        self, caller: Caller, answer: str, sources: Iterable[Source], given: str, *, shown: str | None = None
    ) -> Evidence:
        with closing(RemoteModels(self._entailment, caller)) as models:
            work = partial(check, answer, list(sources), given, shown=shown, models=models)
            return await to_thread.run_sync(work, limiter=self._threads)


class RemoteModels:
    """The `LanguageModels` of one check. It is made and closed on the event loop, and used in a thread."""

    def __init__(self, stub: EntailmentStub, caller: Caller) -> None:
        self._stub = stub
        self._caller = caller
        self._deadline = asyncio.get_running_loop().time() + _MODEL_SECONDS
        self._timeout: asyncio.Timeout | None = None  # while a call is under way
        self._failure = ""  # once there is one, the check's other calls don't wait to fail too

    def detect_languages(self, texts: Sequence[str]) -> list[Mapping[str, float]]:
        languages: list[Mapping[str, float]] = []
        for batch in _split(texts, _TEXTS_PER_CALL):
            request = DetectLanguagesRequest(texts=[text[:_SAMPLE_CHARACTERS] for text in batch])
            response = from_thread.run(self._call, self._stub.DetectLanguages, request)
            languages += (dict(each.probabilities) for each in response.texts)
        return languages

    def infer(self, pairs: Sequence[tuple[str, str]], language: str) -> list[Inference] | None:
        fitting = {
            index: TextPair(premise=premise[:_PAIR_TEXT_CHARACTERS], hypothesis=hypothesis)
            for index, (premise, hypothesis) in enumerate(pairs)
            if len(hypothesis) <= _PAIR_TEXT_CHARACTERS
        }
        inferences = [Inference(entailment=0, contradiction=0)] * len(pairs)
        # With no pairs there is still a call, which tells whether the model knows the language.
        for indexes in _split(list(fitting), _PAIRS_PER_CALL) or [[]]:
            request = InferRequest(pairs=[fitting[index] for index in indexes], language=language)
            response = from_thread.run(self._call, self._stub.Infer, request)
            if not response.knows_language:
                return None
            for index, each in zip(indexes, response.pairs, strict=True):
                inferences[index] = Inference(each.entailment, each.contradiction)
        return inferences

    def close(self) -> None:
        """Cancel the call under way and refuse later ones, so that a cancelled check's thread soon ends."""
        self._failure = "the check was cancelled"
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(0)

    async def _call(self, rpc: Callable[..., Awaitable[T]], request: object) -> T:
        if self._failure:
            raise ModelsUnavailable(self._failure)
        try:
            async with asyncio.timeout_at(self._deadline) as self._timeout:
                return await rpc(request, metadata=self._caller.credentials, timeout=_MODEL_SECONDS)
        except TimeoutError:
            self._failure = self._failure or f"the models took over {_MODEL_SECONDS} s"
        except CitewellError as error:
            self._failure = str(error)
        finally:
            self._timeout = None
        log.warning("statements are left unchecked: %s", self._failure)
        raise ModelsUnavailable(self._failure)


def _split(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]

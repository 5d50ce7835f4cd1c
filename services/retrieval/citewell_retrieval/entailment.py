"""Serves the local models with which the agent service checks an answer's statements."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from citewell.errors import FailedPrecondition
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.entailment_pb2 import (
    CheckEntailmentModelRequest,
    CheckEntailmentModelResponse,
    DetectLanguagesRequest,
    DetectLanguagesResponse,
    InferRequest,
    InferResponse,
    LikelyLanguages,
)
from citewell_common.onnx_files import BUILT_IN_ENTAILMENT_MODEL
from citewell_common.settings import EntailmentSettings
from citewell_retrieval.models.local.entailment import EntailmentModel, Inference
from citewell_retrieval.models.local.files import describe_failure
from citewell_retrieval.parsing.languages import language_probabilities
from citewell_retrieval.search_priority import HALF_THE_CORES, SEARCH_PRIORITY

_LEAST_PROBABILITY = 0.001  # of a language that is worth sending

log = logging.getLogger(__name__)


class EntailmentService:
    def __init__(self, settings: EntailmentSettings) -> None:
        self._source = settings.entailment_model or BUILT_IN_ENTAILMENT_MODEL
        self._languages = settings.entailment_languages.split(",")
        # However many answers are being checked, searches keep the other half of the cores.
        self._threads = ThreadPoolExecutor(HALF_THE_CORES, "entailment")
        self._loading: asyncio.Future[EntailmentModel] | None = None

    async def detect_languages(
        self, caller: Caller, request: DetectLanguagesRequest
    ) -> DetectLanguagesResponse:
        return DetectLanguagesResponse(texts=await asyncio.to_thread(_likely_languages, request.texts))

    async def infer(self, caller: Caller, request: InferRequest) -> InferResponse:
        if request.language not in self._languages:
            return InferResponse(knows_language=False)
        response = InferResponse(knows_language=True)
        # One pair at a time, so that answers take turns and a cancelled call leaves no work behind.
        for pair in request.pairs:
            inference = await self._compare(pair.premise, pair.hypothesis)
            response.pairs.add(entailment=inference.entailment, contradiction=inference.contradiction)
        return response

    async def check_entailment_model(
        self, caller: None, request: CheckEntailmentModelRequest
    ) -> CheckEntailmentModelResponse:
        await self._compare("The model is loaded.", "It runs.")
        return CheckEntailmentModelResponse(model=self._source, languages=self._languages)

    async def preload(self) -> None:
        """Download and load the model before an answer needs it. A failure is only logged."""
        with suppress(FailedPrecondition), self._reporting_failures():
            await self._load()

    async def _compare(self, premise: str, hypothesis: str) -> Inference:
        with self._reporting_failures():
            model = await self._load()
            SEARCH_PRIORITY.claim()
            return await asyncio.wrap_future(self._threads.submit(model.compare, premise, hypothesis))

    async def _load(self) -> EntailmentModel:
        """Callers share one attempt, which outlasts those who give up. After a failure there is another."""
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = asyncio.wrap_future(self._threads.submit(EntailmentModel, self._source))
        return await asyncio.shield(self._loading)

    @contextmanager
    def _reporting_failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # neither ONNX Runtime's errors nor the tokenizer's share a base class
            problem = f"the entailment model {self._source} can't be run: {describe_failure(error)}"
            log.warning("%s", problem)
            raise FailedPrecondition(problem) from error


def _likely_languages(texts: Sequence[str]) -> list[LikelyLanguages]:
    detected = []
    for text in texts:
        probabilities = language_probabilities(text)
        likely = {code: share for code, share in probabilities.items() if share >= _LEAST_PROBABILITY}
        detected.append(LikelyLanguages(probabilities=likely))
    return detected

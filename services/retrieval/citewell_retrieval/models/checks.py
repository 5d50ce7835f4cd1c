import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from citewell.errors import CitewellError, NotFound
from citewell.v1.model_checks_pb2 import CheckModelRequest, CheckModelResponse
from citewell.v1.models_pb2 import PURPOSE_EMBEDDING, PURPOSE_RERANKING, Model
from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity
from citewell_common.models.failures import ModelFailure
from citewell_common.text import cut, printable
from citewell_retrieval.models.embedding import embed_queries
from citewell_retrieval.models.local.settings import with_own_settings
from citewell_retrieval.models.reranking import relevance
from citewell_retrieval.models.writing import written_by

_SECONDS = 90  # a local server may first have to load the model
_PROMPT = "Say hello in one short sentence."


@dataclass(frozen=True)
class ModelChecks:
    identity: Identity

    async def check_model(self, caller: Caller, request: CheckModelRequest) -> CheckModelResponse:
        model, started = request.model, time.monotonic()
        if not model.HasField("api_key"):
            with suppress(NotFound):
                model.api_key = (await self.identity.named_model(caller.workspace, model.name)).api_key
        model.api_key = model.api_key.strip()
        try:
            result = await asyncio.wait_for(_tried(model), _SECONDS)
        except TimeoutError:
            result = CheckModelResponse(error=f"it gave no answer in {_SECONDS} s")
        except (CitewellError, ModelFailure) as error:
            result = CheckModelResponse(error=str(error))
        result.seconds = round(time.monotonic() - started, 3)
        return result


async def _tried(model: Model) -> CheckModelResponse:
    if model.purpose == PURPOSE_EMBEDDING:
        [vector] = await embed_queries(await with_own_settings(model), [_PROMPT])
        return CheckModelResponse(dimensions=len(vector))
    if model.purpose == PURPOSE_RERANKING:
        await relevance(model, _PROMPT, ["Hello."])
        return CheckModelResponse()
    return CheckModelResponse(reply=cut(printable(await written_by(model, "", _PROMPT)), 500))

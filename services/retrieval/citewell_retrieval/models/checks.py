"""Trying a Model before it is relied on, and listing the models at its server."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from urllib.parse import urlsplit

from citewell.errors import CitewellError, NotFound
from citewell.v1.model_checks_pb2 import (
    CheckModelRequest,
    CheckModelResponse,
    DiscoverModelsRequest,
    DiscoverModelsResponse,
)
from citewell.v1.models_pb2 import PURPOSE_EMBEDDING, PURPOSE_RERANKING, Model
from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity
from citewell_common.models.failures import ModelFailure
from citewell_common.models.headers import headers_with_values, normalise_secrets
from citewell_common.models.providers import list_models
from citewell_common.rpc.validation import validate
from citewell_common.text import cut, printable
from citewell_retrieval.models.embedding import embed_queries
from citewell_retrieval.models.local.settings import with_own_settings
from citewell_retrieval.models.reranking import relevance
from citewell_retrieval.models.writing import written_by

_FIRST_CALL_SECONDS = 90  # a local server may first have to load the model
_ALL_CALLS_SECONDS = 110  # the SDK waits for 120
_LISTING_SECONDS = 30
_PROMPT = "Say hello in one short sentence."
_SECRETS_WITHHELD = (
    "; its stored key and headers were not sent, since the server has changed, so enter them again"
)


@dataclass(frozen=True)
class ModelChecks:
    identity: Identity

    async def check_model(self, caller: Caller, request: CheckModelRequest) -> CheckModelResponse:
        model = request.model
        remark = await self._complete_secrets(caller, model, may_be_stored=True)
        started = time.monotonic()
        try:
            result = await asyncio.wait_for(_call_once(model), _FIRST_CALL_SECONDS)
        except TimeoutError:
            result = CheckModelResponse(error=f"it gave no answer in {_FIRST_CALL_SECONDS} s")
        except (CitewellError, ModelFailure) as error:
            result = CheckModelResponse(error=f"{error}{remark}")
        result.seconds = round(time.monotonic() - started, 3)
        if not result.error and model.purpose not in (PURPOSE_EMBEDDING, PURPOSE_RERANKING):
            # It is imported only now, since it loads the SDKs.
            trials = await asyncio.to_thread(import_module, "citewell_common.models.trials")
            limitations = await trials.find_limitations(model, _ALL_CALLS_SECONDS - result.seconds)
            result.limitations.extend(map(printable, limitations))
        return result

    async def discover_models(self, caller: Caller, request: DiscoverModelsRequest) -> DiscoverModelsResponse:
        model = request.model
        is_named = bool(model.name)
        model.name = model.name or "new"
        model.model = model.model or "any"
        validate(model)
        remark = await self._complete_secrets(caller, model, may_be_stored=is_named)
        try:
            names = await asyncio.wait_for(list_models(model), _LISTING_SECONDS)
        except TimeoutError:
            return DiscoverModelsResponse(error=f"it gave no answer in {_LISTING_SECONDS} s")
        except ModelFailure as error:
            return DiscoverModelsResponse(error=f"{error}{remark}")
        return DiscoverModelsResponse(models=sorted({printable(str(name)) for name in names}))

    async def _complete_secrets(self, caller: Caller, model: Model, *, may_be_stored: bool) -> str:
        """Give the Model the stored secrets that it lacks. Return a remark to add to its error, if any."""
        normalise_secrets(model)
        stored = Model()
        if may_be_stored:
            with suppress(NotFound):
                stored = await self.identity.named_model(caller.workspace, model.name)
        remark = ""
        if _server_of(model) != _server_of(stored):  # picking another preset must not send it the old key
            if (stored.api_key and not model.HasField("api_key")) or (stored.headers and not model.headers):
                remark = _SECRETS_WITHHELD
            stored = Model()
        if not model.HasField("api_key"):
            model.api_key = stored.api_key
        headers = headers_with_values(model if model.headers else stored)
        model.ClearField("headers")
        model.headers.update(headers)
        return remark


def _server_of(model: Model) -> tuple[int, str, str]:
    address = urlsplit(model.base_url)
    return model.provider, address.scheme, address.netloc.lower()


async def _call_once(model: Model) -> CheckModelResponse:
    if model.purpose == PURPOSE_EMBEDDING:
        [vector] = await embed_queries(await with_own_settings(model), [_PROMPT])
        return CheckModelResponse(dimensions=len(vector))
    if model.purpose == PURPOSE_RERANKING:
        await relevance(model, _PROMPT, ["Hello."])
        return CheckModelResponse()
    return CheckModelResponse(reply=cut(printable(await written_by(model, "", _PROMPT)), 500))

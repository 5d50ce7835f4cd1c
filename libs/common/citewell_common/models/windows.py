"""How many tokens a chat model takes in: as its Model or its server says, or as a failed call showed."""

import asyncio

from async_lru import alru_cache
from cachetools import TTLCache

from citewell.v1.models_pb2 import SERVER_PROFILE_OLLAMA, SERVER_PROFILE_VLLM, Model
from citewell_common.models.endpoints import endpoint_of, profile_of
from citewell_common.models.failures import ModelFailure
from citewell_common.models.json_requests import get_json
from citewell_common.models.providers import cache_key, chat_client

_DEFAULT_WINDOW = 32_000
_ASKING_SECONDS = 2  # a question waits for it
_REPORT_LIFETIME_SECONDS = 60

# An entry lapses, since the server may be given a larger window. Editing the Model drops it at once.
_learned_windows: TTLCache[bytes, int] = TTLCache(1024, ttl=15 * 60)


async def context_tokens(model: Model) -> int:
    """Return the window, or else a guess."""
    if window := await known_window(model):
        return window
    if model.base_url:  # another server may give a known model a smaller window
        return _DEFAULT_WINDOW
    return (await chat_client(model)).context_window or _DEFAULT_WINDOW


async def known_window(model: Model) -> int | None:
    key = cache_key(model)
    stated = model.context_tokens or await _reported_window(key)
    return min(filter(None, [stated, _learned_windows.get(key)]), default=None)


def remember_window(model: Model, tokens: int) -> None:
    """Spare later questions the call that found this window."""
    _learned_windows[cache_key(model)] = tokens


@alru_cache(maxsize=256, ttl=_REPORT_LIFETIME_SECONDS)
async def _reported_window(key: bytes) -> int | None:
    model = Model.FromString(key)
    ask = _ASK_BY_PROFILE.get(profile_of(model))
    if ask is None:
        return None
    try:
        return int(await asyncio.wait_for(ask(model), _ASKING_SECONDS))
    except (ModelFailure, TimeoutError, LookupError, TypeError, ValueError):
        return None  # a prompt that is too long will show it


async def _ask_ollama(model: Model) -> int:
    """Ollama tells only while the model is loaded."""
    reply = await get_json(model, f"{endpoint_of(model).url.removesuffix('/v1')}/api/ps")
    windows: dict[str, int] = {each["name"]: each["context_length"] for each in reply["models"]}
    return windows.get(model.model) or windows[f"{model.model}:latest"]


async def _ask_vllm(model: Model) -> int:
    reply = await get_json(model, f"{endpoint_of(model).url}/models")
    windows: dict[str, int] = {each["id"]: each["max_model_len"] for each in reply["data"]}
    return windows[model.model]


_ASK_BY_PROFILE = {SERVER_PROFILE_OLLAMA: _ask_ollama, SERVER_PROFILE_VLLM: _ask_vllm}

"""Requests with no SDK to a server that has OpenAI's protocol: for lists, vectors and rankings."""

from collections.abc import Mapping
from typing import Any

import httpx2

from citewell.v1.models_pb2 import Model
from citewell_common.models.endpoints import endpoint_of, request_headers
from citewell_common.models.failures import ModelFailure, without_secrets
from citewell_common.models.http import shared_http

_LISTING_SECONDS = 20
_MAX_DETAIL_CHARACTERS = 300


async def get_json(model: Model, url: str, query: Mapping[str, str] | None = None) -> Any:
    return await _request(model, "GET", url, query or {}, timeout=_LISTING_SECONDS)


async def post_json(model: Model, path: str, body: Mapping[str, Any], timeout: float) -> Any:
    return await _request(model, "POST", f"{endpoint_of(model).url}/{path}", {}, json=body, timeout=timeout)


async def _request(model: Model, method: str, url: str, query: Mapping[str, str], **options: Any) -> Any:
    parameters = {**endpoint_of(model).query, **query}
    headers = await request_headers(model)
    try:
        response = await shared_http().request(method, url, params=parameters, headers=headers, **options)
    except httpx2.HTTPError as error:
        raise ModelFailure(model, f"could not be reached ({error!r})", retryable=True) from error
    if not response.is_success:
        detail = without_secrets(model, response.text)[:_MAX_DETAIL_CHARACTERS]
        pause = response.headers.get("Retry-After", "")
        raise ModelFailure(
            model,
            f"answered HTTP {response.status_code} ({detail})",
            retryable=response.status_code in (408, 429) or response.is_server_error,
            retry_after=int(pause) if pause.isdecimal() else None,
        )
    try:
        return response.json()
    except ValueError as error:
        raise ModelFailure(model, f"sent a reply that can't be read ({error!r})", retryable=False) from error

"""Requests with no SDK to a server that has OpenAI's protocol: for lists, vectors and rankings."""

from collections.abc import Mapping
from typing import Any

import httpx2

from citewell.v1.models_pb2 import Model
from citewell_common.models.endpoints import endpoint_of, request_headers
from citewell_common.models.failures import ModelFailure, without_secrets
from citewell_common.models.http import shared_http
from citewell_common.transient import is_tls_refusal, is_transient_status, retry_after_in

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
        cause = f"could not be reached ({error!r})"
        raise ModelFailure(model, cause, retryable=not is_tls_refusal(error)) from error
    if not response.is_success:
        detail = without_secrets(model, response.text)[:_MAX_DETAIL_CHARACTERS]
        is_out_of_credit = "insufficient_quota" in response.text  # OpenAI sends that with 429 too
        raise ModelFailure(
            model,
            f"answered HTTP {response.status_code} ({detail or response.reason_phrase})",
            retryable=is_transient_status(response.status_code) and not is_out_of_credit,
            retry_after=retry_after_in(response.headers),
        )
    try:
        return response.json()
    except ValueError as error:
        raise ModelFailure(model, f"sent a reply that can't be read ({error!r})", retryable=False) from error

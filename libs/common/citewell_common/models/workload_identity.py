"""The deployment's own identity in its cloud, which a Model with no key uses.

It belongs to the operator, and a Model's address is chosen by a workspace's administrator. So it is used only
for the addresses that the operator has listed.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import cache

from citewell.v1.models_pb2 import Model
from citewell_common.models.failures import ModelFailure
from citewell_common.settings import Environment

_log = logging.getLogger(__name__)

_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"


class WorkloadIdentitySettings(Environment):
    workload_identity_urls: str = ""  # separated by commas


class NoCredentials(ModelFailure):
    """The cloud gave no token. Its error is only logged, since it describes the operator's set-up."""

    def __init__(self, model: Model, error: Exception) -> None:
        _log.warning("The workload identity gave no credentials: %s", error)
        cause = "has no api_key, and the workload identity gave no credentials; the service's log says why"
        super().__init__(model, cause, retryable=True)


def require_workload_identity(model: Model, url: str) -> None:
    """Raise `ModelFailure` unless the identity may be used at exactly this address."""
    listed = WorkloadIdentitySettings.from_environment().workload_identity_urls.split(",")
    if url.rstrip("/") not in {each.strip().rstrip("/") for each in listed}:
        cause = (
            "has no api_key; set one, or to use the deployment's workload identity, "
            f"have an operator list {url} in CITEWELL_WORKLOAD_IDENTITY_URLS"
        )
        raise ModelFailure(model, cause, retryable=False)


async def fetch_azure_token(model: Model) -> str:
    def fetch() -> str:
        from azure.core.exceptions import AzureError

        try:
            return _azure_token_provider()()
        except AzureError as error:
            raise NoCredentials(model, error) from error

    return await asyncio.to_thread(fetch)


@cache
def _azure_token_provider() -> Callable[[], str]:
    """Return a function that keeps a token until it nearly expires."""
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    return get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPE)

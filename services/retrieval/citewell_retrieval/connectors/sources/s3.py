"""The objects of a bucket. obstore follows the listing's pages, and backs off when it is told to."""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from citewell.v1.connectors_pb2 import S3Source
from citewell_retrieval.connectors.protocol import Context, Item, SourceError


async def items(source: S3Source, context: Context) -> AsyncGenerator[Item, None]:
    prefix = source.prefix.strip("/")
    with _reading(source):
        store = _store(source, context.secret)
        async for page in store.list_async(prefix or None):
            for each in page:
                yield Item(
                    each["path"].removeprefix(prefix).lstrip("/"),
                    f"{each['e_tag'] or each['last_modified']}:{each['size']}",
                    partial(_content, source, store, each["path"]),
                    f"s3://{source.bucket}/{each['path']}",
                    each["size"],
                    version_is_digest=bool(each["e_tag"]),
                    modified_time=each["last_modified"],
                )


def _store(source: S3Source, secret: str) -> S3Store:
    """All is spelt out, or obstore would fill in the endpoint and credentials of Citewell's own store."""
    region = source.region or "us-east-1"

    def credentials() -> Any:
        return {"access_key_id": source.access_key_id, "secret_access_key": secret, "expires_at": None}

    return S3Store(
        source.bucket,
        region=region,
        endpoint=source.endpoint.rstrip("/") or f"https://s3.{region}.amazonaws.com",
        virtual_hosted_style_request=False,
        skip_signature=not source.access_key_id,
        credential_provider=credentials,
        client_options={"allow_http": True, "timeout": timedelta(minutes=30)},
        retry_config={"max_retries": 8, "retry_timeout": timedelta(minutes=3)},
    )


async def _content(source: S3Source, store: S3Store, path: str) -> AsyncIterator[bytes]:
    with _reading(source):
        async for piece in (await store.get_async(path)).stream(2**20):
            yield bytes(piece)


@contextmanager
def _reading(source: S3Source) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        cause = " ".join(str(error).partition("\n\nDebug source")[0].split())
        refusal = re.search(r"status code: (40[34])\b", cause)  # a listing's error has it only in its text
        status = int(refusal[1]) if refusal else None
        raise SourceError(f"bucket {source.bucket!r} could not be read: {cause}", status) from None

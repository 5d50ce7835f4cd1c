"""What a step's code is given: attachments as files, and the state."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePosixPath

from citewell.errors import NotFound, OutOfRange
from citewell.v1.attachments_pb2 import DownloadAttachmentRequest, GetAttachmentRequest
from citewell.v1.runs_pb2 import Notice, RunEvent
from citewell_common.internal.v1.sandbox_pb2 import StoredFile, StoreFileRequest
from citewell_common.rpc.stubs import AttachmentStub, SandboxStub
from citewell_workflow.engine.core.attempt import Attempt
from citewell_workflow.journal.entries import PLACED
from citewell_workflow.journal.state import as_object

_MAX_STATE_BYTES = 60 * 2**20  # below what gRPC takes
_TRANSFER_SECONDS = 600
_ID = re.compile(r'"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"')


@dataclass
class Inputs:
    state: bytes = b""
    files: dict[str, StoredFile] = field(default_factory=dict)  # by name
    placed: dict[str, str] = field(default_factory=dict)  # those files' names, by attachment


async def inputs_for(attempt: Attempt, attachments: AttachmentStub, broker: SandboxStub) -> Inputs:
    """An attachment is brought once in a run, so code may change or delete it."""
    code, entries, inputs = attempt.step.record.code, attempt.seen.entries, Inputs()
    names = {each: name.decode() for each, name in (await entries.get([PLACED], code.attachments)).items()}
    for each in (each for each in code.attachments if each not in names):
        try:
            name, file = await _brought(attempt, each, inputs, attachments, broker)
        except NotFound:
            notice = Notice(
                code="attachment_missing", message=f"The code goes without the attachment {each}."
            )
            await attempt.record(RunEvent(notice=notice))
        else:
            names[each], inputs.placed[each], inputs.files[name] = name, name, file
    if code.scopes:
        state = as_object(await entries.as_of(code.state_tick).get(code.scopes, None))
        if names:
            state = _ID.sub(lambda found: json.dumps(names.get(found[1], found[1])), state)
        inputs.state = state.encode()
    if len(inputs.state) > _MAX_STATE_BYTES:
        raise OutOfRange(f"the state is larger than the limit of {_MAX_STATE_BYTES // 2**20} MB for code")
    return inputs


async def _brought(
    attempt: Attempt, attachment_id: str, inputs: Inputs, attachments: AttachmentStub, broker: SandboxStub
) -> tuple[str, StoredFile]:
    async def pieces() -> AsyncIterator[StoreFileRequest]:
        yield StoreFileRequest(store=attempt.seen.state.sandbox.store)
        request = DownloadAttachmentRequest(id=attachment_id)
        async for piece in attachments.DownloadAttachment(
            request, metadata=caller, timeout=_TRANSFER_SECONDS
        ):
            yield StoreFileRequest(content=piece.content)

    caller = (await attempt.owner()).credentials
    attachment = await attachments.GetAttachment(GetAttachmentRequest(id=attachment_id), metadata=caller)
    name = await _free_name(attempt, attachment.name, inputs)
    return name, await broker.StoreFile(pieces(), metadata=caller, timeout=_TRANSFER_SECONDS)


async def _free_name(attempt: Attempt, given: str, inputs: Inputs) -> str:
    plain = "".join(each if each.isprintable() else "_" for each in re.split(r"[/\\]", given)[-1])
    path = PurePosixPath(plain.lstrip(".") or "file")
    stem, suffix = path.stem.encode()[:180].decode(errors="ignore"), path.suffix[:16]
    for number in count(1):
        name = f"{stem}{f'-{number}' * (number > 1)}{suffix}"
        if name not in ("state.json", *inputs.files) and not await attempt.seen.entries.get(
            [PLACED], [f"/{name}"]
        ):
            break
    return name

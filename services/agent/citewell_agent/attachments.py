"""Files that go with questions. Each is read once, when it is uploaded."""

import hashlib
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID, uuid5

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Text, delete, func, update
from sqlalchemy.dialects.postgresql import insert

from citewell.errors import InvalidArgument, NotFound, OutOfRange
from citewell.v1.attachments_pb2 import (
    Attachment,
    DeleteAttachmentRequest,
    DownloadAttachmentRequest,
    GetAttachmentRequest,
    UploadAttachmentRequest,
)
from citewell.v1.files_pb2 import FilePiece
from citewell_agent.tables import attachments
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database
from citewell_common.database.owned import owned_row
from citewell_common.deletions import report_deletion
from citewell_common.internal.v1.identity_pb2 import Deletion
from citewell_common.internal.v1.retrieval_pb2 import ExtractRequest, ExtractResponse
from citewell_common.rpc.stubs import RetrievalStub
from citewell_common.text import printable

_MAX_BYTES = 50 * 2**20
_READING_SECONDS = 240


def warning_lines(read: ExtractResponse) -> str:
    """Return lines that tell a model what is missing from a file's text. They go before that text."""
    return "".join(f"Warning about this file: {warning}\n" for warning in read.warnings)


@dataclass(frozen=True)
class Attachments:
    database: Database
    blobs: Blobs
    retrieval: RetrievalStub

    async def upload_attachment(
        self, caller: Caller, pieces: AsyncIterator[UploadAttachmentRequest]
    ) -> Attachment:
        name, url, content = "", "", bytearray()
        async for piece in pieces:
            name = name or " ".join(printable(piece.name).split())
            url = url or piece.url
            content += piece.content
            if len(content) > _MAX_BYTES:
                raise OutOfRange(
                    f"the file is larger than the limit of {_MAX_BYTES // 2**20} MB for an attachment"
                )
        if not name:
            raise InvalidArgument("name is required")
        if url and content:
            raise InvalidArgument("give either content or url")
        read = await self._read(caller, ExtractRequest(url=url)) if url else None
        file = read.picture or read.text.encode() if read else bytes(content)
        # Clients of OpenAI's protocol send each picture again with every later message.
        attachment_id = str(uuid5(caller.id, f"{name} {hashlib.sha256(file).hexdigest()}"))
        with suppress(NotFound):
            await self.note_use(caller, [attachment_id])
            return await self.find(caller, attachment_id)
        read = read or await self._read(caller, ExtractRequest(name=name, content=file))
        attachment = Attachment(
            id=attachment_id,
            name=name,
            size_bytes=len(file),
            is_picture=bool(read.picture),
            warnings=read.warnings,
        )
        attachment.create_time.GetCurrentTime()
        await self.blobs.put(f"attachments/{attachment.id}/file", file)
        await self.blobs.put(f"attachments/{attachment.id}/read", read.SerializeToString())
        row = {
            "id": attachment.id,
            "workspace_id": caller.workspace,
            "owner_id": caller.id,
            "attachment": attachment,
        }
        await self.database.execute(insert(attachments).values(row).on_conflict_do_nothing())
        return attachment

    async def get_attachment(self, caller: Caller, request: GetAttachmentRequest) -> Attachment:
        return await self.find(caller, request.id)

    async def download_attachment(
        self, caller: Caller, request: DownloadAttachmentRequest
    ) -> AsyncIterator[FilePiece]:
        attachment = await self.find(caller, request.id)
        yield FilePiece(name=attachment.name, size_bytes=attachment.size_bytes)
        async for piece in self.blobs.stream(f"attachments/{attachment.id}/file"):
            yield FilePiece(content=piece)

    async def delete_attachment(self, caller: Caller, request: DeleteAttachmentRequest) -> Empty:
        attachment = await self.find(caller, request.id)
        # Code that was given the file has a copy of it, which is stored under its hash.
        with suppress(FileNotFoundError):  # an earlier attempt has reported it
            content = await self.blobs.get(f"attachments/{attachment.id}/file")
            deletion = Deletion(attachments={attachment.id: hashlib.sha256(content).hexdigest()})
            async with self.database.transaction() as transaction:
                await report_deletion(transaction, caller.workspace, deletion)
        await self.remove(UUID(attachment.id))
        return Empty()

    async def remove(self, attachment_id: UUID) -> None:
        """Delete the file and its row, which takes the stored sources that were made of it along."""
        await self.blobs.delete_all(f"attachments/{attachment_id}/")
        await self.database.execute(delete(attachments).where(attachments.c.id == attachment_id))

    async def note_use(self, caller: Caller, ids: Iterable[str]) -> None:
        """They expire no sooner than the conversation that has them."""
        used = attachments.c.id.cast(Text).in_(set(ids)), attachments.c.owner_id == caller.id
        await self.database.execute(update(attachments).where(*used).values(use_time=func.now()))

    async def find(self, caller: Caller, attachment_id: str) -> Attachment:
        attachment: Attachment = (
            await owned_row(self.database, attachments, caller, "attachment", attachment_id)
        ).attachment
        return attachment

    async def content(self, caller: Caller, attachment: Attachment) -> ExtractResponse:
        read = ExtractResponse.FromString(await self.blobs.get(f"attachments/{attachment.id}/read"))
        if not (read.passages or read.picture):  # release 0.1.0 stored only the text, which is Markdown
            with suppress(InvalidArgument):  # the model then gets that text, with nothing to cite
                again = await self._read(caller, ExtractRequest(name="text.md", content=read.text.encode()))
                read.passages.extend(again.passages)
        return read

    async def _read(self, caller: Caller, request: ExtractRequest) -> ExtractResponse:
        request.with_passages = True
        return await self.retrieval.Extract(request, metadata=caller.credentials, timeout=_READING_SECONDS)

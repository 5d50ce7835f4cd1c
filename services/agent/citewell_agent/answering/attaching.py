"""Opens a step's attachments before its mode begins, and finds the numbers that their sources have."""

from dataclasses import dataclass

from citewell.errors import NotFound
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.attached import AttachedFile, fit_files, sources_in
from citewell_agent.answering.history import earlier_messages
from citewell_agent.answering.step import Step
from citewell_agent.attachments import Attachments
from citewell_agent.citing.snapshots import Snapshots
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.retrieval_pb2 import ExtractResponse

_MAX_ATTACHMENTS = 20  # the latest


@dataclass(frozen=True)
class AttachmentOpener:
    attachments: Attachments
    snapshots: Snapshots

    async def open(self, step: Step) -> list[Source]:
        """Give the step its files. Store and return those of their sources that the run has yet to number."""
        ids = _latest_attachments(step)
        if not (ids and (await step.model).provider):
            return []
        files = [await self._read(step.caller, each) for each in ids]
        step.files = fit_files(files, await step.window(), str(step.caller.id))

        numbers = {source.source_hash: source.number for source in step.task.attached}
        for source in sources_in(step.files):
            source.number = numbers.get(source.source_hash, 0)
        unnumbered = [source for source in sources_in(step.files) if not source.number]
        await self.snapshots.keep(step.caller, unnumbered)
        return unnumbered

    async def _read(self, caller: Caller, attachment_id: str) -> AttachedFile:
        try:
            attachment = await self.attachments.find(caller, attachment_id)
            content = await self.attachments.content(caller, attachment)
        except (NotFound, FileNotFoundError):
            return AttachedFile(attachment_id, "A file", ExtractResponse(text="It has been deleted."))
        return AttachedFile(attachment_id, attachment.name, content)


def _latest_attachments(step: Step) -> list[str]:
    """Return the oldest first, so that a file keeps its numbers from turn to turn."""
    ids = [*(each for said in earlier_messages(step) for each in said.attachments), *step.task.attachments]
    latest = list(dict.fromkeys(reversed(ids)))[:_MAX_ATTACHMENTS]
    return latest[::-1]

"""Notifications as e-mail."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from email.message import EmailMessage
from email.utils import format_datetime
from urllib.parse import unquote, urlsplit
from uuid import UUID

import aiosmtplib

from citewell.codec import enum_name
from citewell.errors import FailedPrecondition
from citewell.pauses import how_to_reassign, what_to_do
from citewell.v1.runs_pb2 import RunStatus
from citewell_common.internal.v1.journal_pb2 import Notification
from citewell_common.text import cut, printable

_SUBJECTS = {
    "approval.requested": "Waiting for you",
    "approval.reminder": "Still waiting for you",
    "approval.escalated": "Escalated",
    "approval.reassigned": "Reassigned",
}


@dataclass(frozen=True)
class Mailer:
    url: str
    sender: str

    async def send(self, notification_id: UUID, notification: Notification, addresses: Sequence[str]) -> None:
        """With `smtp://`, STARTTLS is used if the server offers it, and insisted on for a password."""
        subject, text = _worded(notification)
        message, server = EmailMessage(), urlsplit(self.url)
        message["From"], message["To"] = self.sender, ", ".join(addresses)
        message["Subject"] = cut(" ".join(printable(subject).split()), 150)
        message["Date"] = format_datetime(notification.create_time.ToDatetime(UTC))
        message["Message-ID"] = f"<{notification_id}@citewell>"
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(printable(text), cte="quoted-printable")
        try:
            await aiosmtplib.send(
                message,
                hostname=server.hostname,
                port=server.port,
                username=server.username and unquote(server.username),
                password=server.password and unquote(server.password),
                use_tls=server.scheme == "smtps",
                start_tls=True if server.password and server.scheme == "smtp" else None,
            )
        except (aiosmtplib.SMTPException, OSError, ValueError) as error:
            raise FailedPrecondition(f"the mail server failed: {error}") from None


def _worded(notification: Notification) -> tuple[str, str]:
    if notification.type == "approval.stranded":
        return f"A run of {notification.approval.workflow} needs another approver", how_to_reassign(
            notification.approval
        )
    if notification.HasField("approval"):
        request = notification.approval
        origin = f"Asked by {request.requester}" + f", through the workflow {request.workflow}" * bool(
            request.workflow
        )
        return f"{_SUBJECTS[notification.type]}: {request.prompt}", f"{what_to_do(request)}\n\n{origin}."
    run = notification.run
    more = f"\n\nFor more: citewell runs show {run.id}" * bool(run.id)
    return f"{run.trigger or run.workflow or run.agent} {enum_name(RunStatus, run.status)}", (
        run.error or run.output
    ) + more

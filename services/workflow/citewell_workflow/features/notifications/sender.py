"""Delivers the notifications that changes to runs have stored, at least once each."""

import asyncio
import json
import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

import httpx2
from sqlalchemy import delete, func, insert, select, update
from temporalio import activity

from citewell.codec import to_json
from citewell.errors import CitewellError
from citewell.v1.audit_pb2 import AuditEntry
from citewell.values import timestamp
from citewell_common.activities import INTERNAL_ERROR, setting_aside
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import GetAddressesRequest, Record
from citewell_common.outbox import outbox
from citewell_common.resources.table import named
from citewell_common.text import cut, printable
from citewell_common.web import Web
from citewell_workflow.features.notifications.channels import Channels
from citewell_workflow.features.notifications.mail import Mailer
from citewell_workflow.tables import notifications

_SECONDS = 20
_TRIES = 10  # with pauses of 2 s, 6 s, 18 s and so on, which take up about five hours

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sender:
    database: Database
    identity: Identity
    channels: Channels
    web: Web
    mailer: Mailer | None

    @activity.defn
    async def try_to_send(self, notification_id: str) -> int | None:
        """Return the seconds until the next try, if there is to be one."""
        async with setting_aside(self.database, "notification", notification_id):
            return await self._try(notification_id)

    async def _try(self, notification_id: str) -> int | None:
        this = notifications.c.id == notification_id
        row = await self.database.first(select(notifications).where(this))
        if row is None:
            return None
        if cause := await self._failure_to_deliver(row):
            log.warning("a notification to %s failed: %s", ", ".join(row.notification.recipients), cause)
            if row.tries + 1 < _TRIES:
                pause: int = 2 * 3**row.tries
                next_try = {"tries": row.tries + 1, "due_time": func.now() + timedelta(seconds=pause)}
                await self.database.execute(update(notifications).where(this).values(next_try))
                return pause
            await self._note_loss(row, cause)
        await self.database.execute(delete(notifications).where(this))
        return None

    async def _failure_to_deliver(self, row: Row) -> str | None:
        try:
            async with asyncio.timeout(_SECONDS):
                await self._deliver(row)
        except (CitewellError, TimeoutError) as error:
            return cut(printable(str(error)), 200) or "no answer"
        except Exception:
            log.exception("a notification failed unexpectedly")
            return INTERNAL_ERROR
        return None

    async def _deliver(self, row: Row) -> None:
        first, *_ = recipients = row.notification.recipients
        if ":" in first:
            if self.mailer:  # without one, approvers find their requests in their list
                request = GetAddressesRequest(workspace_id=str(row.workspace_id), subjects=recipients)
                found = await self.identity.stub.GetAddresses(
                    request, metadata=self.identity.service_credentials
                )
                if found.addresses:
                    await self.mailer.send(row.id, row.notification, found.addresses)
            return
        if not (stored := await self.database.first(named(Channels.kind, row.workspace_id, [first]))):
            raise not_found("channel", first)
        channel = self.channels.spec_of(stored)
        if channel.url:
            await self._post(row, stored.id, channel.url)
        elif self.mailer:
            await self.mailer.send(row.id, row.notification, channel.emails)
        else:
            raise CitewellError("CITEWELL_SMTP_URL is not set")

    async def _post(self, row: Row, channel_id: UUID, url: str) -> None:
        notification, now = row.notification, datetime.now(UTC)
        about = to_json(getattr(notification, notification.WhichOneof("about")))
        body = json.dumps(
            {"type": notification.type, "timestamp": notification.create_time.ToJsonString(), "data": about}
        )
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "Citewell",
            "webhook-id": str(row.id),
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": (await self.channels.secrets.signer(channel_id)).sign(
                str(row.id), now, body
            ),
        }
        await self.web.send(
            httpx2.Request("POST", url, headers=headers, content=body), None, 200, redirects=0
        )

    async def _note_loss(self, row: Row, cause: str) -> None:
        notification = row.notification
        details = {
            "type": notification.type,
            "run": notification.run.id or notification.approval.run_id,
            "error": cause,
        }
        entry = AuditEntry(
            id=str(row.id),
            actor="citewell",
            action="notification.fail",
            target=", ".join(notification.recipients),
            details=details,
            create_time=timestamp(datetime.now(UTC)),
        )
        await self.database.execute(
            insert(outbox).values(record=Record(id=entry.id, workspace_id=str(row.workspace_id), audit=entry))
        )

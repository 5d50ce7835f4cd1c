"""Delivers one notification, and waits between its tries."""

from temporalio import workflow

from citewell_common.temporal import UNTIL_DONE

NOTIFICATION_QUEUE = "notifications"  # of their own, since a channel that hangs holds each place for a while


@workflow.defn
class SendNotification:
    @workflow.run
    async def run(self, notification_id: str) -> None:
        while pause := await workflow.execute_activity("try_to_send", notification_id, **UNTIL_DONE):
            await workflow.sleep(pause)

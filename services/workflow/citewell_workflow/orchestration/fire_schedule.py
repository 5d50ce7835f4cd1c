"""What Temporal starts at each of a Schedule's times."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from citewell_common.clock import CATCH_UP


@workflow.defn
class FireSchedule:
    @workflow.run
    async def run(self, schedule_id: str) -> None:
        await workflow.execute_activity(
            "fire_schedule",
            args=[schedule_id, workflow.info().workflow_id],  # which Temporal ends with the scheduled time
            start_to_close_timeout=timedelta(minutes=1),
            schedule_to_close_timeout=CATCH_UP,
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=10)),
        )

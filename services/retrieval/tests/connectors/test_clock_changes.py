from datetime import UTC, datetime, timedelta

from temporalio.client import ScheduleBackfill, ScheduleOverlapPolicy

from tests.support.sources.syncing import Synced
from tests.support.sources.website import Site, page
from tests.support.storage import sql
from tests.support.temporal import with_temporal
from tests.support.waiting import eventually


def test_a_sync_runs_once_in_the_hour_that_repeats(stack, admin, name):
    halloween = datetime(datetime.now(UTC).year + 1, 10, 31, tzinfo=UTC)
    last_sunday = halloween - timedelta(days=halloween.isoweekday() % 7)
    # In that night, Temporal fires a schedule for 1:30 in Berlin again an hour later.
    start = last_sunday - timedelta(hours=3)
    night = ScheduleBackfill(start, start + timedelta(hours=6), ScheduleOverlapPolicy.BUFFER_ALL)
    with Site() as site:
        site.pages = {"/docs/": page("Start")}
        synced = Synced(admin, name)
        synced.set_up(website={"url": f"{site.url}/docs/"}, cron="30 1 * * *", time_zone="Europe/Berlin")
        requests_a_sync = len(site.asked)
        [(key,)] = sql(
            stack, "retrieval", f"SELECT id FROM resources WHERE kind = 'Connector' AND name = '{name}'"
        )

        async def has_fired_twice(temporal):
            info = (await temporal.get_schedule_handle(f"schedule-{key}").describe()).info
            fired = [each for each in info.recent_actions if each.scheduled_at >= start]
            return len(fired) == 2 and not info.running_actions

        with_temporal(stack, lambda temporal: temporal.get_schedule_handle(f"schedule-{key}").backfill(night))
        eventually(lambda: with_temporal(stack, has_fired_twice))
        assert len(site.asked) == 2 * requests_a_sync > 0
    admin.delete("Connector", name)

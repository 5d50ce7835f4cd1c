"""The built-in tool `schedule`, with which an agent has itself asked again later."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from citewell.errors import AlreadyExists, InvalidArgument, PermissionDenied
from citewell.v1.schedules_pb2 import CreateScheduleRequest, Schedule
from citewell.values import timestamp, unpacked
from citewell_common.auth.caller import Caller
from citewell_common.clock import time_zone_named
from citewell_common.internal.v1.calls_pb2 import MakeCallRequest
from citewell_workflow.features.triggers.schedules import Schedules


@dataclass(frozen=True)
class SelfScheduling:
    schedules: Schedules
    can_mail: bool

    async def __call__(self, owner: Caller, request: MakeCallRequest) -> str:
        arguments, agent = unpacked(request.arguments), request.context.agent
        if owner.is_visitor:
            raise PermissionDenied("a widget's visitor can have nothing scheduled")
        if len(arguments.keys() & {"cron", "time", "in_minutes"}) != 1:
            raise InvalidArgument("give exactly one of cron, time and in_minutes")
        zone = time_zone_named(arguments.get("time_zone") or "UTC")
        schedule = Schedule(
            name=f"{agent[:50]}-{hashlib.sha256(request.idempotency_key.encode()).hexdigest()[:8]}",
            agent=agent,
            question=arguments["question"],
            cron=arguments.get("cron"),
            time=timestamp(_time(arguments, ZoneInfo(zone))),
            time_zone=zone,
            notify=[owner.name] * (self.can_mail and owner.name.startswith("user:")),
        )
        with suppress(AlreadyExists):  # by an earlier attempt at this call
            await self.schedules.create(owner, CreateScheduleRequest(schedule=schedule))
        return f"Scheduled as {schedule.name}. To stop it: citewell delete schedule {schedule.name}"


def _time(arguments: dict[str, Any], zone: ZoneInfo) -> datetime | None:
    now = datetime.now(UTC)
    if "time" not in arguments:
        return now + timedelta(minutes=arguments["in_minutes"]) if "in_minutes" in arguments else None
    with suppress(ValueError):
        time = datetime.fromisoformat(arguments["time"])
        if (time := time.replace(tzinfo=time.tzinfo or zone)) > now:
            return time
    raise InvalidArgument(
        f"time must be in the future, and written like the present one: {now.astimezone(zone):%FT%R}"
    )

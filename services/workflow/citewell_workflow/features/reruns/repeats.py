"""Finds the writes that a fork would make again, and takes from it the sign-offs that they have used up."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC

from citewell.errors import AlreadyExists
from citewell_common.database.connection import Database, Row
from citewell_common.internal.v1.journal_pb2 import Recording
from citewell_workflow.engine.core.writes import is_write
from citewell_workflow.features.runs.family import Family
from citewell_workflow.features.runs.past import Past, Place
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import SUCCEEDED

_MOST_NAMED = 5  # writes, in a refusal


@dataclass(frozen=True)
class Write:
    place: Place
    name: str
    run_id: str
    is_own: bool  # the forked run made it or reused it


@dataclass(frozen=True)
class Repeats:
    writes: list[Write]
    open_runs: list[str]  # of the family, which may yet make the same writes
    has_lost_runs: bool

    def refusal(self, *, names_step: bool, allowed: bool | None) -> AlreadyExists | None:
        """Return why the fork needs a confirmation that it lacks. `allowed` is its `repeat_writes`."""
        if allowed:
            return None
        writes = [each for each in self.writes if not (each.is_own and names_step and allowed is None)]
        if writes:
            made = list(dict.fromkeys(f"{each.name!r} in run {each.run_id}" for each in writes))
            rest = f" and {len(made) - _MOST_NAMED} more" if len(made) > _MOST_NAMED else ""
            cause = f"it would repeat what has already been done: {', '.join(made[:_MOST_NAMED])}{rest}"
        elif self.open_runs and not names_step:
            cause = f"run {self.open_runs[-1]} is already carrying on this work"
        elif self.has_lost_runs:
            cause = "a run of the same work has been deleted, and it may repeat that run's writes"
        else:
            return None
        return AlreadyExists(f"the fork needs a confirmation to repeat writes, because {cause}")

    def withdraw_from(self, past: Past, recordings: Mapping[int, Recording]) -> None:
        """Have the fork ask anew for the sign-offs of these writes, and send them under new keys."""
        places = past.places()
        written = {write.place for write in self.writes}
        is_unknown = bool(self.open_runs) or self.has_lost_runs
        for number, recording in recordings.items():
            place = places[number]
            if recording.record.node.kind == "approval":
                if is_unknown or not all(_are_other_items(place, each) for each in written):
                    recording.is_result = False
            elif _is_within(place, written):
                recording.ClearField("idempotency_key")


async def repeats_in(
    database: Database, family: Family, origin: Row, past: Past, recordings: Mapping[int, Recording]
) -> Repeats:
    """Return what a fork of `origin` with these recordings could do for a second time."""
    places = past.places()
    recorded = {places[number] for number in recordings}
    kept = {places[number] for number, recording in recordings.items() if recording.is_result}
    reused = {places[step.number] for step in past.walk(lambda _: True) if step.record.lineage.reused}
    own = reused | {place for place, step in _calls_in(past) if step.status == SUCCEEDED}
    writes = []
    for run in family.runs:
        relative = past if run.id == origin.id else await Past.outline(database, run)
        for place, step in _calls_in(relative):
            is_own = _is_within(place, own)
            if run.id == origin.id:
                # A step that has a recording asks by itself about its write in doubt.
                counts = step.status == SUCCEEDED or (step.record.effect.began and place not in recorded)
            else:
                # An older write was taken into account when the origin itself was forked.
                is_after_origin = step.is_open or step.record.end_time.ToDatetime(UTC) > origin.create_time
                counts = (is_own or is_after_origin) and (
                    step.status == SUCCEEDED or step.record.effect.began
                )
            if counts and not _is_within(place, kept):
                name = step.record.node.id or step.record.tool.call.function.offer.name
                writes.append(Write(place, name, str(run.id), is_own))
    open_runs = [str(run.id) for run in family.runs if not run.end_time]
    return Repeats(writes, open_runs, has_lost_runs=not family.is_whole)


def _calls_in(past: Past) -> Iterator[tuple[Place, Step]]:
    """Yield the writes that the run itself attempted. A `tool` node's call has the node's place."""
    places = past.places()
    for step in past.walk(lambda _: True):
        if is_write(step) and not step.record.lineage.reused:
            is_of_node = past.steps[step.parent].kind == "node"
            yield places[step.parent if is_of_node else step.number], step


def _is_within(place: Place, others: Collection[Place]) -> bool:
    return any(place[:length] in others for length in range(1, len(place) + 1))


def _are_other_items(one: Place, other: Place) -> bool:
    """Say whether the two are in different items of a map, or different rounds of a loop."""
    parting = next((mine for mine, theirs in zip(one, other, strict=False) if mine != theirs), None)
    return parting is not None and parting.key.startswith("graph ")

"""What a change to a run means for the Temporal workflow that drives it."""

from dataclasses import dataclass

ROOT_STEP = 1  # the run ends when this step does


@dataclass(frozen=True)
class Due:
    """When to attempt a step, or to fire its timer."""

    step: int
    in_seconds: float | None = 0  # None if the step has ended, which calls off its timer and its attempt

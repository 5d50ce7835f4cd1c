from dataclasses import dataclass


@dataclass(frozen=True)
class Due:
    step: int
    in_seconds: float | None = 0  # none calls it off

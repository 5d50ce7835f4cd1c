"""What is read from a file."""

from dataclasses import dataclass, field


class UnreadableFile(Exception):
    """Its message tells the person who added the file what is wrong with it."""


@dataclass(frozen=True)
class Section:
    """Text that belongs together. No passage spans two sections."""

    text: str
    headings: tuple[str, ...] = ()
    page: int | None = None


@dataclass(frozen=True)
class Content:
    sections: list[Section] = field(default_factory=list)
    title: str = ""

"""How far one pass through a graph has come, and which nodes are next."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from citewell_workflow.graphs.layout import Door, Layout

Place = tuple[int, int]  # a link, and how many doors of its way it has passed


@dataclass
class Progress:
    layout: Layout
    marks: Counter[Place] = field(default_factory=Counter)  # links that have been taken
    running: set[int] = field(default_factory=set)

    @property
    def is_over(self) -> bool:
        return not self.running and not self.marks

    def leave(self, node: int, exit_name: str) -> bool:
        """Whether any edge leads on from there."""
        self.running.discard(node)
        links = self.layout.leaving.get((node, exit_name), ())
        self.marks.update((link, 0) for link in links)
        return bool(links)

    def next_nodes(self, has_room_for: Callable[[int], bool]) -> Iterator[int]:
        """Each is running from when it is given."""
        while True:
            waiting: dict[Door, list[Place]] = defaultdict(list)
            for link, depth in sorted(self.marks):
                waiting[self.layout.ways[link][depth]].append((link, depth))
            astir = reduce(or_, (self.layout.door_of[node].bit for node in self.running), 0)
            busy = reduce(or_, (door.bit for door in waiting), astir)
            due = [door for door, places in waiting.items() if _may_open(door, places, busy)]
            for door in due:
                if door.node is not None:
                    astir |= door.bit
                    if door.node not in self.running and has_room_for(door.node):
                        self._take(waiting[door])
                        self.running.add(door.node)
                        yield door.node
            # The last first, since it may be an offshoot of an earlier cycle.
            if not (of_cycles := [door for door in due if door.node is None and not astir & door.offshoots]):
                return
            last = max(of_cycles, key=lambda door: door.bit)
            self._pass(last, waiting[last])

    def _pass(self, door: Door, places: list[Place]) -> None:
        if door.begins_round:  # however many branches came back, there is one more round
            for place in places:
                del self.marks[place]
            places = places[:1]
        else:
            self._take(places)
        self.marks.update((link, depth + 1) for link, depth in places)

    def _take(self, places: list[Place]) -> None:
        for place in places:
            self.marks[place] -= 1
            if not self.marks[place]:
                del self.marks[place]


def _may_open(door: Door, places: list[Place], busy: int) -> bool:
    taken = {link for link, _ in places}
    return not busy & door.behind and all(link in taken or not busy & by for link, by in door.feeders.items())

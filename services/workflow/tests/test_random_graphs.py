"""Whatever the order in which branches finish, each node runs as often as the plain evaluator says."""

from collections import Counter
from random import Random

from citewell_workflow.graphs.layout import BEGIN, Layout, Link
from citewell_workflow.graphs.progress import Progress
from tests.support.graphs import graph, replay, sets, status_of, visits, when
from tests.support.random_graphs import expected_visits, random_graph


def test_in_any_order_of_finishing():
    with_joins_in_cycles = 0
    for seed in range(1500):
        drawn = random_graph(random := Random(seed))
        layout = Layout(drawn.size, [*(Link(*edge) for edge in drawn.edges), Link(BEGIN, "", 0)])
        progress, seen, limit = Progress(layout), Counter(), random.choice([1, 2, 10])
        progress.leave(BEGIN, "")
        while not progress.is_over:
            list(progress.next_nodes(lambda _, running=progress.running, limit=limit: len(running) < limit))
            node = random.choice(sorted(progress.running))
            progress.leave(node, drawn.exit_at(node, seen[node]))
            seen[node] += 1
        assert seen == expected_visits(drawn), (seed, drawn)
        with_joins_in_cycles += any(
            seen[node] > 1 and len(door.feeders) > 2 for node, door in layout.door_of.items()
        )
    assert with_joins_in_cycles > 200


def as_workflow(drawn, random):
    """A node that has exits counts its visits first. Others may wait, so branches finish in any order."""
    nodes, paths = {}, []
    names = ["start", *(f"n{node}" for node in range(1, drawn.size - 1)), "end"]
    for node, name in list(enumerate(names))[1:-1]:
        if node in drawn.first_exits:
            turns = [visit for visit, exit_name in enumerate(drawn.first_exits[node], 1) if exit_name == "a"]
            nodes[name] = sets(**{name: f"state.?{name}.orValue(0) + 1"})
            nodes[f"{name}-way"] = when(a=f"state.{name} in {[0, *turns]}")
            paths.append(f"{name} {name}-way")
        else:
            nodes[name] = {"wait": {"seconds": random.choice([0, 0, 0, 0.01, 0.05])}}
    for source, exit_name, target in drawn.edges:
        paths.append(f"{names[source]}{f'-way:{exit_name}' * bool(exit_name)} {names[target]}")
    return graph(*paths, **nodes), names


def test_on_the_real_servers(admin, workflow):
    compared = 0
    for seed in range(40):
        drawn = random_graph(random := Random(seed))
        written, names = as_workflow(drawn, random)
        run = admin.run(workflow(written, max_steps=1000))
        assert status_of(run) == "succeeded", (seed, run.error)
        seen = Counter(names.index(step.name) for step in visits(admin, run) if step.name in names)
        assert seen == expected_visits(drawn), (seed, drawn)
        compared += (report := replay(admin, run)).steps_compared
        assert report.identical, (seed, report)
    assert compared > 400

"""Random graphs with branches, joins and cycles, and a plain evaluator that says how often each node runs.

A graph is a list of edges `(source, exit, target)` over the nodes 0 to n - 1, of which 0 is the start. The
kth visit to a node takes the exit `exit_at(node, k)`, so nothing depends on timing.
"""

from collections import Counter
from dataclasses import dataclass


@dataclass
class RandomGraph:
    size: int
    edges: list
    first_exits: dict  # by node that has several: those of its first visits, after which it takes `else`

    def exit_at(self, node, visit):
        return [*self.first_exits[node], *["else"] * (visit + 1)][visit] if node in self.first_exits else ""


def random_graph(random):
    """Only a named exit leads back, so every run ends. The last node is the end."""
    size = random.randint(4, 11)
    first_exits = {
        node: random.choices(["a", "a", "else"], k=random.randint(1, 3))
        for node in range(1, size - 1)
        if random.random() < 0.45
    }
    edges = set()
    for node in range(size - 1):
        later = range(node + 1, size)
        usual = "else" if node in first_exits else ""
        edges |= {(node, usual, target) for target in random.choices(later, k=random.choice([1, 1, 2, 3]))}
        if node in first_exits:
            edges |= {
                (node, "a", target) for target in random.choices(range(1, size), k=random.choice([1, 1, 2]))
            }
    for node in range(1, size):
        if not any(source < target == node for source, _, target in edges):
            source = random.randrange(node)
            edges.add((source, "else" if source in first_exits else "", node))
    return RandomGraph(size, sorted(edges), first_exits)


def expected_visits(graph):
    """One thing at a time: each node or cycle, in order, uses up all that has come to it."""
    visits, distance = Counter(), _distances(0, graph.edges)

    def run(nodes, edges, taken):
        """`taken` counts by edge. What is left in it afterwards leads out of these nodes."""
        reach = {node: set(_distances(node, edges)) for node in nodes}
        blocks = {frozenset(other for other in reach[node] if node in reach[other]) for node in nodes}
        for block in sorted(blocks, key=lambda block: -len(reach[min(block)])):
            inner = [edge for edge in edges if edge[0] in block and edge[2] in block]
            while arrived := [
                edge for edge in +taken if edge[2] in block and edge not in leaving(nodes, edges, taken)
            ]:
                taken.subtract(arrived)
                taken.update(go_round(block, inner, arrived) if inner else visit(min(block)))

    def leaving(nodes, edges, taken):
        return [edge for edge in taken if edge[0] in nodes and edge not in edges]

    def visit(node):
        exit_name = graph.exit_at(node, visits[node])
        visits[node] += 1
        return [edge for edge in graph.edges if edge[:2] == (node, exit_name)]

    def go_round(block, inner, arrived):
        head, out = min(sorted(block), key=distance.get), Counter()
        while arrived:
            taken = Counter((None, edge, edge[2]) for edge in arrived)
            run(block, [edge for edge in inner if edge[2] != head], taken)
            arrived = [edge for edge in +taken if edge in inner][:1]
            out.update({edge: count for edge, count in (+taken).items() if edge not in inner})
        return out

    run(range(graph.size), graph.edges, Counter([(None, "", 0)]))
    return visits


def _distances(start, edges):
    distance = {start: 0}
    for node in (queue := [start]):
        for target in (target for source, _, target in edges if source == node and target not in distance):
            distance[target] = distance[node] + 1
            queue.append(target)
    return distance

from tests.support.chaos import Chaos, UnsteadyEmbedder


def test_nothing_is_lost_while_each_process_is_killed_or_frozen(stack, model, tool_server, name):
    frozen = "gateway", "agent", "postgres", "workflow"
    with UnsteadyEmbedder() as embedder:
        chaos = Chaos(stack, model, embedder, tool_server, name, seed=1, scanned_pages=2)
        chaos.run(jobs=20, frozen=frozen, freeze_seconds=(1, 2))

"""Apart from the other tests of recovery, which run while whole Citewells start and take both cores."""

import time

from tests.support.interruptions import assert_whole, in_mid_answer


def test_a_run_finishes_within_30_seconds_of_the_agent_being_killed(stack, admin, agent, model):
    start, rest, _ = in_mid_answer(admin, agent, model)
    stack.kill("agent")
    killed = time.monotonic()
    events = [*start, *rest]
    assert time.monotonic() - killed < 30
    assert_whole(events)
    assert "answer_reset" in [event.type for event in events]

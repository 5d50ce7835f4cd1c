import random

from citewell_cli.local.ports import Ports


def test_homes_that_start_together_get_different_ports():
    state = random.getstate()
    first = Ports()["agent"]
    random.setstate(state)  # so that the second home draws the same port, which nothing has bound yet
    assert Ports()["agent"] != first

import time


def eventually(condition, seconds=30):
    """Polls until the condition gives something true, and returns that."""
    started = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"still not true after {seconds} s"
        time.sleep(min(0.05 + waited / 20, 0.25))  # polling takes the cores from what it waits for
    return result

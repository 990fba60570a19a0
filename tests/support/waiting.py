import time


def wait_until(condition, timeout_s=60):
    """Returns the condition's first true value. The timeout only keeps a failure from hanging."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"gave up on {condition.__qualname__}"
        time.sleep(0.02)
    return value

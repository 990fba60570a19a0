"""A job for a pool's children, which import this module."""

import os
import signal

from common.process_pool import leave_to_parent


def act(item):
    """Returns the item and who did it. A child dies of `die PID`, with its parent's id."""
    if item == "large":
        leave_to_parent()
    if item == "fail":
        raise ValueError(item)
    if item == f"die {os.getppid()}":
        os.kill(os.getpid(), signal.SIGKILL)
    return item, os.getpid()

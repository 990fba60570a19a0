"""Forwarding events to other systems. A sink is one receiver: a `webhook`, or the `mqtt` broker.

`delivery` feeds one sink from its stream. `claims` explains how the hosts agree on where each sink
starts and when it ends.
"""

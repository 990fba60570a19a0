"""Each use case, once. Commands and routes call these, and only parse and print.

An action that changes or exports something takes the actor, checks its input, writes, and adds the
entry to the audit log.
"""

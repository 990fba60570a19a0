"""Step 4, running live cameras and sending their events to the outbox. Start at `loop`."""

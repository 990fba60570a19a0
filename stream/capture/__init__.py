"""Step 1, cameras to frames. It drops the frames that a worker has no time for."""

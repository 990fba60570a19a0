"""Step 1, cameras to frames. This is the only folder where frames are dropped.

- `sampling` drops most frames on purpose, and keeps 5 or 10 a second.
- `quiet` leaves video undecoded while a cheap sign shows that nothing moves.
- `decoder_thread` drops video up to the next keyframe when the decoder falls behind.
- `reader` drops a frame that the worker has not taken by the time the next one is ready.

The last two mean overload, and count in the metric `doorpost_frames_dropped_total`.
"""

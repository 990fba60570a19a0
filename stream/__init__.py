"""From cameras to events, in four steps with a folder each.

- `capture` turns cameras into frames, and is where frames are dropped.
- `vision` finds and tracks the faces in them.
- `decide` votes, and is where a name is decided.
- `worker` runs live cameras and sends their events; `offline` scans a recording instead.

`camera_analysis` joins `vision` to `decide` for one camera, and `pipeline` runs that for many.
"""

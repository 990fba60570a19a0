"""Step 3, matches to passages. This is the only folder where a name is decided.

- `voting` decides whether the views of one face earn a name: `TrackVotes.decide_name`.
- `liveness` judges whether a face that has earned one is a picture.
- `pacing` says when the next view of a face is due.
- `passages` gives the name, or decides on `unknown`, and makes one event of each passage.
- `outcomes` holds what it decides.
- `camera_gallery` says who may be recognised at a camera, and who has access.
- `impostor_scores` raises the threshold of a camera to which strangers look alike.
"""

# The cure for each is in docs/deployment.md.
groups:
- name: doorpost
  rules:
  - record: doorpost:unknown_share:15m
    expr: sum by (camera) (increase(doorpost_events_total{type="unknown"}[15m])) / sum by (camera)
      (increase(doorpost_events_total{type=~"unknown|recognized"}[15m]))
  - record: doorpost:unknown_share:1d
    expr: sum by (camera) (increase(doorpost_events_total{type="unknown"}[1d] offset 30m)) / sum
      by (camera) (increase(doorpost_events_total{type=~"unknown|recognized"}[1d] offset 30m))
  - alert: DoorpostDown
    expr: up{job="doorpost"} == 0 or doorpost_worker_up == 0
    for: 2m
    annotations:
      summary: Doorpost, or one of its workers, does not answer.
  - alert: CameraDown
    expr: max by (camera) (doorpost_camera_up) == 0
    for: 2m
    annotations:
      summary: The camera {{ $labels.camera }} is down.
  - alert: FramesTooOld
    expr: histogram_quantile(0.95, sum by (camera, le) (rate(doorpost_frame_age_seconds_bucket[2m])))
      > 0.5 or sum by (camera) (rate(doorpost_frames_dropped_total[2m])) > 1
    for: 5m
    annotations:
      summary: The frames of {{ $labels.camera }} are analysed late, or dropped.
  - alert: OutboxGrowing
    expr: doorpost_outbox_backlog > 0 and delta(doorpost_outbox_backlog[15m]) > 0
    for: 5m
    annotations:
      summary: Events are not reaching Redis.
  - alert: RecorderLagging
    expr: max by (group) (doorpost_group_lag_seconds) > 120
    for: 2m
    annotations:
      summary: The consumer group {{ $labels.group }} is behind.
  - alert: GalleryLagging
    expr: doorpost_gallery_lag_seconds > 30 or doorpost_gallery_valid == 0
    for: 2m
    annotations:
      summary: A worker's gallery is out of date, or has vanished.
  - alert: StreamCapped
    expr: max(doorpost_stream_capped) == 1
    for: 0m
    annotations:
      summary: The stream is at its cap, and a consumer has lost events.
  - alert: UnknownsJumped
    expr: doorpost:unknown_share:15m > doorpost:unknown_share:1d + 0.3 and sum by (camera) (increase(doorpost_events_total{type="unknown"}[15m]))
      >= 10
    for: 5m
    annotations:
      summary: Far more faces than usual are unknown at {{ $labels.camera }}.
  - alert: CpuFallback
    expr: doorpost_cpu_fallback == 1
    for: 2m
    annotations:
      summary: A GPU installation runs on the CPU.

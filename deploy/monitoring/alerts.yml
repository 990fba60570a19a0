# The cure for each is in docs/deployment.md.
groups:
  - name: doorpost
    rules:
      - record: doorpost:unknown_share:15m
        expr: |
          sum by (camera) (increase(doorpost_events_total{type="unknown"}[15m]))
          / sum by (camera) (increase(doorpost_events_total{type=~"unknown|recognized"}[15m]))

      # A week spans the weekend. A camera without a past counts as having had no unknowns.
      - record: doorpost:unknown_share:usual
        expr: |
          sum by (camera) (increase(doorpost_events_total{type="unknown"}[7d] offset 30m))
          / (sum by (camera) (increase(doorpost_events_total{type=~"unknown|recognized"}[7d] offset 30m)) > 0)
          or 0 * sum by (camera) (doorpost_events_total)

      - alert: DoorpostDown
        expr: up{job="doorpost"} == 0 or absent(up{job="doorpost"}) or doorpost_worker_up == 0
        for: 2m
        annotations: {summary: "Doorpost, or one of its workers, does not answer."}

      - alert: CameraDown
        expr: |
          (max by (camera) (doorpost_camera_up) or 0 * max by (camera) (doorpost_camera_expected)) == 0
        for: 2m
        annotations: {summary: "The camera {{ $labels.camera }} is down."}

      - alert: FramesTooOld
        expr: |
          histogram_quantile(0.95, sum by (camera, le) (rate(doorpost_frame_age_seconds_bucket[2m]))) > 0.5
          or sum by (camera) (rate(doorpost_frames_dropped_total[2m])) > 1
        for: 5m
        annotations: {summary: "The frames of {{ $labels.camera }} are analysed late, or dropped."}

      - alert: VideoDamaged
        expr: sum by (camera) (increase(doorpost_packets_damaged_total[5m])) > 0
        for: 15m
        annotations: {summary: "The video of {{ $labels.camera }} keeps arriving damaged."}

      - alert: OutboxGrowing
        expr: doorpost_outbox_backlog > 0
        for: 5m
        annotations: {summary: Events are not reaching Redis.}

      - alert: RecorderLagging
        expr: max by (group) (doorpost_group_lag_seconds) > 120
        for: 2m
        annotations: {summary: "The consumer group {{ $labels.group }} is behind."}

      - alert: GalleryLagging
        expr: doorpost_gallery_lag_seconds > 30
        for: 2m
        annotations: {summary: A worker's gallery is out of date.}

      - alert: GalleryMissing
        expr: |
          doorpost_gallery_valid == 0
          or (doorpost_gallery_valid unless ignoring (site) doorpost_gallery_templates > 0)
        for: 2m
        annotations: {summary: "A worker's gallery has vanished, or is empty."}

      - alert: DoorpostAlarm
        expr: max by (kind) (doorpost_alarm{kind!="backup"}) == 1
        for: 2m
        annotations: {summary: "Doorpost has an alarm of the kind {{ $labels.kind }}."}

      - alert: BackupMissing
        expr: max(doorpost_alarm{kind="backup"}) == 1
        for: 2m
        annotations: {summary: "The daily backup has failed, or is overdue."}

      - alert: StreamCapped
        expr: max(doorpost_stream_capped) == 1
        annotations: {summary: "The stream is at its cap, and a consumer has lost events."}

      - alert: UnknownsJumped
        expr: |
          doorpost:unknown_share:15m > doorpost:unknown_share:usual + 0.3
          and sum by (camera) (increase(doorpost_events_total{type="unknown"}[15m])) >= 10
        for: 5m
        annotations: {summary: "Far more faces than usual are unknown at {{ $labels.camera }}."}

      # The share keeps a busy camera quiet, where a few real people are refused now and then.
      - alert: ManyFacesRefused
        expr: |
          sum by (camera) (increase(doorpost_events_total{type="spoof"}[30m])) >= 5
          and sum by (camera) (increase(doorpost_events_total{type="spoof"}[30m]))
          > 0.1 * sum by (camera) (increase(doorpost_events_total{type=~"spoof|recognized"}[30m]))
        for: 5m
        annotations: {summary: "The camera {{ $labels.camera }} refuses many faces as pictures."}

      - alert: CpuFallback
        expr: doorpost_cpu_fallback == 1
        for: 2m
        annotations: {summary: A GPU installation runs on the CPU.}

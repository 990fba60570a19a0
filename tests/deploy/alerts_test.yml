# Each alert is quiet at first, and fires later.
rule_files: [../../deploy/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
- name: DoorpostDown
  interval: 1m
  input_series:
  - {series: 'up{job="doorpost"}', values: 1x5 0x10}
  alert_rule_test:
  - {alertname: DoorpostDown, eval_time: 6m}
  - alertname: DoorpostDown
    eval_time: 12m
    exp_alerts:
    - exp_labels: {job: doorpost}
      exp_annotations: {summary: 'Doorpost, or one of its workers, does not answer.'}
- name: CameraDown
  interval: 1m
  input_series:
  - {series: 'doorpost_camera_up{camera="a",worker="0"}', values: 1x5 0x10}
  - {series: 'doorpost_camera_expected{camera="b"}', values: 1x15}
  - {series: 'doorpost_camera_up{camera="b",worker="0"}', values: '0x15'}
  - {series: 'doorpost_camera_up{camera="b",worker="1"}', values: 1x15}
  alert_rule_test:
  - {alertname: CameraDown, eval_time: 6m}
  - alertname: CameraDown
    eval_time: 12m
    exp_alerts:
    - exp_labels: {camera: a}
      exp_annotations: {summary: The camera a is down.}
- name: FramesTooOld
  interval: 1m
  input_series:
  - {series: 'doorpost_frame_age_seconds_bucket{camera="a",le="0.5"}', values: 0+300x9 2700x20}
  - {series: 'doorpost_frame_age_seconds_bucket{camera="a",le="1.0"}', values: 0+300x30}
  - {series: 'doorpost_frame_age_seconds_bucket{camera="a",le="+Inf"}', values: 0+300x30}
  alert_rule_test:
  - {alertname: FramesTooOld, eval_time: 9m}
  - alertname: FramesTooOld
    eval_time: 20m
    exp_alerts:
    - exp_labels: {camera: a}
      exp_annotations: {summary: 'The frames of a are analysed late, or dropped.'}
- name: FramesTooOld
  interval: 1m
  input_series:
  - {series: 'doorpost_frames_dropped_total{camera="a"}', values: 0+5x9 50+200x20}
  alert_rule_test:
  - {alertname: FramesTooOld, eval_time: 9m}
  - alertname: FramesTooOld
    eval_time: 20m
    exp_alerts:
    - exp_labels: {camera: a}
      exp_annotations: {summary: 'The frames of a are analysed late, or dropped.'}
- name: VideoDamaged
  interval: 1m
  input_series:
  - {series: 'doorpost_packets_damaged_total{camera="a"}', values: 0 50x29 51+1x30}
  alert_rule_test:
  - {alertname: VideoDamaged, eval_time: 20m}
  - alertname: VideoDamaged
    eval_time: 50m
    exp_alerts:
    - exp_labels: {camera: a}
      exp_annotations: {summary: The video of a keeps arriving damaged.}
- name: OutboxGrowing
  interval: 1m
  input_series:
  - {series: 'doorpost_outbox_backlog{worker="0"}', values: 0 1 0x7 1+2x5 11x40}
  alert_rule_test:
  - {alertname: OutboxGrowing, eval_time: 9m}
  - alertname: OutboxGrowing
    eval_time: 50m
    exp_alerts:
    - exp_labels: {worker: '0'}
      exp_annotations: {summary: Events are not reaching Redis.}
- name: RecorderLagging
  interval: 1m
  input_series:
  - {series: 'doorpost_group_lag_seconds{group="doorpost-recorder"}', values: 0x5 60+60x10}
  alert_rule_test:
  - {alertname: RecorderLagging, eval_time: 6m}
  - alertname: RecorderLagging
    eval_time: 12m
    exp_alerts:
    - exp_labels: {group: doorpost-recorder}
      exp_annotations: {summary: The consumer group doorpost-recorder is behind.}
- name: GalleryLagging
  interval: 1m
  input_series:
  - {series: 'doorpost_gallery_lag_seconds{worker="0"}', values: 0x5 60+60x10}
  alert_rule_test:
  - {alertname: GalleryLagging, eval_time: 6m}
  - alertname: GalleryLagging
    eval_time: 12m
    exp_alerts:
    - exp_labels: {worker: '0'}
      exp_annotations: {summary: A worker's gallery is out of date.}
- name: DoorpostAlarm
  interval: 1m
  input_series:
  - {series: 'doorpost_alarm{kind="clock"}', values: 0x5 1x10}
  - {series: 'doorpost_alarm{kind="disk"}', values: 0x15}
  alert_rule_test:
  - {alertname: DoorpostAlarm, eval_time: 7m}
  - alertname: DoorpostAlarm
    eval_time: 10m
    exp_alerts:
    - exp_labels: {kind: clock}
      exp_annotations: {summary: Doorpost has an alarm of the kind clock.}
- name: BackupMissing
  interval: 1m
  input_series:
  - {series: 'doorpost_alarm{kind="backup"}', values: 0x5 1x10}
  alert_rule_test:
  - {alertname: BackupMissing, eval_time: 7m}
  - {alertname: DoorpostAlarm, eval_time: 10m}
  - alertname: BackupMissing
    eval_time: 10m
    exp_alerts:
    - exp_annotations: {summary: 'The daily backup has failed, or is overdue.'}
- name: StreamCapped
  interval: 1m
  input_series:
  - {series: doorpost_stream_capped, values: 0x5 1x10}
  alert_rule_test:
  - {alertname: StreamCapped, eval_time: 4m}
  - alertname: StreamCapped
    eval_time: 8m
    exp_alerts:
    - exp_labels: {}
      exp_annotations: {summary: 'The stream is at its cap, and a consumer has lost events.'}
- name: UnknownsJumped
  interval: 1m
  input_series:
  - {series: 'doorpost_events_total{camera="a",type="unknown"}', values: 0+1x90 92+5x30}
  - {series: 'doorpost_events_total{camera="a",type="recognized"}', values: 0+5x90 450x30}
  alert_rule_test:
  - {alertname: UnknownsJumped, eval_time: 85m}
  - alertname: UnknownsJumped
    eval_time: 110m
    exp_alerts:
    - exp_labels: {camera: a}
      exp_annotations: {summary: Far more faces than usual are unknown at a.}
- name: ManyFacesRefused
  interval: 1m
  input_series:
  - {series: 'doorpost_events_total{camera="a",type="spoof"}', values: 0x40 1+1x20}
  - {series: 'doorpost_events_total{camera="a",type="recognized"}', values: 0+2x60}
  - {series: 'doorpost_events_total{camera="busy",type="spoof"}', values: 0+1x60}
  - {series: 'doorpost_events_total{camera="busy",type="recognized"}', values: 0+20x60}
  - {series: 'doorpost_events_total{camera="quiet",type="spoof"}', values: 0x40 2x20}
  - {series: 'doorpost_events_total{camera="quiet",type="recognized"}', values: 0x60}
  alert_rule_test:
  - {alertname: ManyFacesRefused, eval_time: 45m}
  - alertname: ManyFacesRefused
    eval_time: 58m
    exp_alerts:
    - exp_labels: {camera: a}
      exp_annotations: {summary: The camera a refuses many faces as pictures.}
- name: CpuFallback
  interval: 1m
  input_series:
  - {series: 'doorpost_cpu_fallback{worker="0"}', values: 0x5 1x10}
  alert_rule_test:
  - {alertname: CpuFallback, eval_time: 6m}
  - alertname: CpuFallback
    eval_time: 12m
    exp_alerts:
    - exp_labels: {worker: '0'}
      exp_annotations: {summary: A GPU installation runs on the CPU.}
- name: GalleryMissing
  interval: 1m
  input_series:
  - {series: 'doorpost_gallery_valid{worker="0"}', values: 0 1x5 0x10}
  - {series: 'doorpost_gallery_templates{worker="0",site="a"}', values: 9x15}
  alert_rule_test:
  - {alertname: GalleryMissing, eval_time: 6m}
  - alertname: GalleryMissing
    eval_time: 12m
    exp_alerts:
    - exp_labels: {worker: '0'}
      exp_annotations: {summary: "A worker's gallery has vanished, or is empty."}
- name: GalleryMissing
  interval: 1m
  input_series:
  - {series: 'doorpost_gallery_valid{worker="0"}', values: 1x15}
  - {series: 'doorpost_gallery_templates{worker="0",site="a"}', values: 9x5 0x10}
  alert_rule_test:
  - {alertname: GalleryMissing, eval_time: 6m}
  - alertname: GalleryMissing
    eval_time: 12m
    exp_alerts:
    - exp_labels: {worker: '0'}
      exp_annotations: {summary: "A worker's gallery has vanished, or is empty."}
- name: DoorpostDown
  interval: 1m
  input_series:
  - {series: 'up{job="doorpost"}', values: 1x5 stale}
  alert_rule_test:
  - {alertname: DoorpostDown, eval_time: 6m}
  - alertname: DoorpostDown
    eval_time: 12m
    exp_alerts:
    - exp_labels: {job: doorpost}
      exp_annotations: {summary: "Doorpost, or one of its workers, does not answer."}
- name: CameraDown
  interval: 1m
  input_series:
  - {series: 'doorpost_camera_expected{camera="a"}', values: 1x15}
  - {series: 'doorpost_camera_up{camera="a",worker="0"}', values: 1x5 stale}
  alert_rule_test:
  - {alertname: CameraDown, eval_time: 6m}
  - alertname: CameraDown
    eval_time: 12m
    exp_alerts:
    - exp_labels: {camera: a}
      exp_annotations: {summary: "The camera a is down."}
- name: UnknownsJumped
  interval: 1m
  input_series:
  - {series: 'doorpost_events_total{camera="a",type="unknown"}', values: 0x90 5+5x30}
  - {series: 'doorpost_events_total{camera="a",type="recognized"}', values: 0x120}
  alert_rule_test:
  - {alertname: UnknownsJumped, eval_time: 85m}
  - alertname: UnknownsJumped
    eval_time: 110m
    exp_alerts:
    - exp_labels: {camera: a}
      exp_annotations: {summary: "Far more faces than usual are unknown at a."}

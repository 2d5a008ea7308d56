# Alerts for both Millrace jobs. docs/runbook.md has the fix for each.
groups:
  - name: millrace
    rules:
      # One series for each Millrace job, so that the cluster's other jobs raise no alert here.
      - record: millrace:stuck
        expr: max by (job_name) ({__name__=~"flink_.+_millrace_isStuck"})

      - alert: MillraceJobDown
        expr: max_over_time(millrace:stuck[1d]) unless millrace:stuck
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has stopped reporting."

      - alert: MillraceStuck
        expr: millrace:stuck == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} is stuck. `millrace status` says why."

      - alert: MillraceHeld
        expr: >
          max by (job_name, table, collection)
          ({__name__=~"flink_.+_millrace_(table|collection)_isHeld"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.table }}{{ $labels.collection }} is held, and falls behind.
            `millrace status` gives the cause and the fix.

      - alert: MillraceRestarting
        expr: >
          sum by (job_name) (increase(flink_jobmanager_job_numRestarts[15m])) > 5
          and max_over_time(millrace:stuck[1d])
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} keeps restarting."

      - alert: MillraceCaptureBehind
        expr: >
          max by (job_name, collection)
          (flink_taskmanager_job_task_operator_millrace_collection_captureLagMillis) > 60000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Capture is over a minute behind {{ $labels.collection }}."

      - alert: MillraceLoadBehind
        expr: >
          max by (job_name, collection)
          (flink_jobmanager_job_operator_coordinator_enumerator_millrace_collection_loadLagMillis)
          > 60000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Load is over a minute behind the topic of {{ $labels.collection }}."

      - alert: MillraceOplogHeadroomLow
        expr: >
          min by (job_name) (flink_taskmanager_job_task_operator_millrace_oplogHeadroomSeconds)
          < 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} is within an hour of the oplog's oldest entry."

      # increase() misses what a count held when it was first scraped, hence each second clause.
      - alert: MillraceDeadLetters
        expr: >
          sum by (job_name, collection) (
          increase(flink_taskmanager_job_task_operator_millrace_collection_numDeadLetters[15m]) > 0
          or (flink_taskmanager_job_task_operator_millrace_collection_numDeadLetters > 0
          unless flink_taskmanager_job_task_operator_millrace_collection_numDeadLetters offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "The topic of {{ $labels.collection }} has records that are not Millrace's."

      - alert: MillraceMissingImages
        expr: >
          sum by (job_name, collection) (
          increase(flink_taskmanager_job_task_operator_millrace_collection_numMissingImages[15m]) > 0
          or (flink_taskmanager_job_task_operator_millrace_collection_numMissingImages > 0
          unless flink_taskmanager_job_task_operator_millrace_collection_numMissingImages offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "Changes of {{ $labels.collection }} lack a pre- or post-image."

      - alert: MillraceDuplicateIds
        expr: >
          sum by (job_name, collection) (
          increase(flink_taskmanager_job_task_operator_millrace_collection_numDuplicateIds[15m]) > 0
          or (flink_taskmanager_job_task_operator_millrace_collection_numDuplicateIds > 0
          unless flink_taskmanager_job_task_operator_millrace_collection_numDuplicateIds offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "Two shards of {{ $labels.collection }} hold the same _id."

      - alert: MillraceMisfits
        expr: >
          sum by (job_name, collection) (
          increase(flink_taskmanager_job_task_operator_millrace_collection_numMisfits[15m]) > 0
          or (flink_taskmanager_job_task_operator_millrace_collection_numMisfits > 0
          unless flink_taskmanager_job_task_operator_millrace_collection_numMisfits offset 15m))
        labels: {severity: info}
        annotations:
          summary: "Values of {{ $labels.collection }} do not fit their columns."

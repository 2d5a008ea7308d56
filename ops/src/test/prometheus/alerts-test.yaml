rule_files:
  - ../../../prometheus/alerts.yaml

tests:
  - name: a job that stops reporting is down until it returns
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_isStuck{job_name="shop-capture"}'
        values: 0x5 stale _x5 0x5
      - series: 'flink_taskmanager_job_task_operator_millrace_isStuck{job_name="shop-load"}'
        values: 0x20
    alert_rule_test:
      - {eval_time: 7m, alertname: MillraceJobDown, exp_alerts: []}
      - eval_time: 9m
        alertname: MillraceJobDown
        exp_alerts:
          - exp_labels: {severity: critical, job_name: shop-capture}
            exp_annotations: {summary: "shop-capture has stopped reporting."}
      - {eval_time: 13m, alertname: MillraceJobDown, exp_alerts: []}

  - name: any one part makes a job stuck, but not for a moment
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_isStuck{job_name="shop-load"}'
        values: 0x20
      - series: 'flink_jobmanager_job_operator_coordinator_enumerator_millrace_isStuck{job_name="shop-load"}'
        values: 0 1 0 0 1x4 0x5
    alert_rule_test:
      - {eval_time: 1m, alertname: MillraceStuck, exp_alerts: []}
      - eval_time: 7m
        alertname: MillraceStuck
        exp_alerts:
          - exp_labels: {severity: critical, job_name: shop-load}
            exp_annotations: {summary: "shop-load is stuck. `millrace status` says why."}
      - {eval_time: 10m, alertname: MillraceStuck, exp_alerts: []}

  - name: a restart loop counts, but not a few restarts or another job's
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_isStuck{job_name="shop-capture"}'
        values: 0x20
      - series: 'flink_taskmanager_job_task_operator_millrace_isStuck{job_name="shop-load"}'
        values: 0x20
      - series: 'flink_jobmanager_job_numRestarts{job_name="shop-capture"}'
        values: 0+1x20
      - series: 'flink_jobmanager_job_numRestarts{job_name="shop-load"}'
        values: 0x5 2x15
      - series: 'flink_jobmanager_job_numRestarts{job_name="other"}'
        values: 0+1x20
    alert_rule_test:
      - eval_time: 10m
        alertname: MillraceRestarting
        exp_alerts:
          - exp_labels: {severity: critical, job_name: shop-capture}
            exp_annotations: {summary: "shop-capture keeps restarting."}

  - name: lag must last five minutes
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_captureLagMillis{job_name="shop-capture", collection="app.orders"}'
        values: 0 61000x10
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_captureLagMillis{job_name="shop-capture", collection="app.users"}'
        values: 60000x11
      - series: 'flink_jobmanager_job_operator_coordinator_enumerator_millrace_collection_loadLagMillis{job_name="shop-load", collection="app.orders"}'
        values: 0 61000x10
    alert_rule_test:
      - {eval_time: 5m, alertname: MillraceCaptureBehind, exp_alerts: []}
      - {eval_time: 5m, alertname: MillraceLoadBehind, exp_alerts: []}
      - eval_time: 7m
        alertname: MillraceCaptureBehind
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-capture, collection: app.orders}
            exp_annotations: {summary: "Capture is over a minute behind app.orders."}
      - eval_time: 7m
        alertname: MillraceLoadBehind
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-load, collection: app.orders}
            exp_annotations: {summary: "Load is over a minute behind the topic of app.orders."}

  - name: headroom shrinks below an hour
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_oplogHeadroomSeconds{job_name="shop-capture"}'
        values: 4200-60x40
    alert_rule_test:
      - {eval_time: 20m, alertname: MillraceOplogHeadroomLow, exp_alerts: []}
      - eval_time: 30m
        alertname: MillraceOplogHeadroomLow
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-capture}
            exp_annotations: {summary: "shop-capture is within an hour of the oplog's oldest entry."}

  - name: numDeadLetters fires when it starts above 0 and when it grows
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_numDeadLetters{job_name="shop-load", collection="app.orders"}'
        values: 1x30 2x30
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_numDeadLetters{job_name="shop-load", collection="app.users"}'
        values: 0x60
    alert_rule_test:
      - eval_time: 2m
        alertname: MillraceDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-load, collection: app.orders}
            exp_annotations: {summary: "The topic of app.orders has records that are not Millrace's."}
      - {eval_time: 25m, alertname: MillraceDeadLetters, exp_alerts: []}
      - eval_time: 35m
        alertname: MillraceDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-load, collection: app.orders}
            exp_annotations: {summary: "The topic of app.orders has records that are not Millrace's."}
      - {eval_time: 55m, alertname: MillraceDeadLetters, exp_alerts: []}

  - name: numMissingImages fires when it starts above 0 and when it grows
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_numMissingImages{job_name="shop-capture", collection="app.orders"}'
        values: 1x30 2x30
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_numMissingImages{job_name="shop-capture", collection="app.users"}'
        values: 0x60
    alert_rule_test:
      - eval_time: 2m
        alertname: MillraceMissingImages
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-capture, collection: app.orders}
            exp_annotations: {summary: "Changes of app.orders lack a pre- or post-image."}
      - {eval_time: 25m, alertname: MillraceMissingImages, exp_alerts: []}
      - eval_time: 35m
        alertname: MillraceMissingImages
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-capture, collection: app.orders}
            exp_annotations: {summary: "Changes of app.orders lack a pre- or post-image."}
      - {eval_time: 55m, alertname: MillraceMissingImages, exp_alerts: []}

  - name: numDuplicateIds fires when it starts above 0 and when it grows
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_numDuplicateIds{job_name="shop-capture", collection="app.orders"}'
        values: 1x30 2x30
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_numDuplicateIds{job_name="shop-capture", collection="app.users"}'
        values: 0x60
    alert_rule_test:
      - eval_time: 2m
        alertname: MillraceDuplicateIds
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-capture, collection: app.orders}
            exp_annotations: {summary: "Two shards of app.orders hold the same _id."}
      - {eval_time: 25m, alertname: MillraceDuplicateIds, exp_alerts: []}
      - eval_time: 35m
        alertname: MillraceDuplicateIds
        exp_alerts:
          - exp_labels: {severity: warning, job_name: shop-capture, collection: app.orders}
            exp_annotations: {summary: "Two shards of app.orders hold the same _id."}
      - {eval_time: 55m, alertname: MillraceDuplicateIds, exp_alerts: []}

  - name: numMisfits fires when it starts above 0 and when it grows
    interval: 1m
    input_series:
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_numMisfits{job_name="shop-capture", collection="app.orders"}'
        values: 1x30 2x30
      - series: 'flink_taskmanager_job_task_operator_millrace_collection_numMisfits{job_name="shop-capture", collection="app.users"}'
        values: 0x60
    alert_rule_test:
      - eval_time: 2m
        alertname: MillraceMisfits
        exp_alerts:
          - exp_labels: {severity: info, job_name: shop-capture, collection: app.orders}
            exp_annotations: {summary: "Values of app.orders do not fit their columns."}
      - {eval_time: 25m, alertname: MillraceMisfits, exp_alerts: []}
      - eval_time: 35m
        alertname: MillraceMisfits
        exp_alerts:
          - exp_labels: {severity: info, job_name: shop-capture, collection: app.orders}
            exp_annotations: {summary: "Values of app.orders do not fit their columns."}
      - {eval_time: 55m, alertname: MillraceMisfits, exp_alerts: []}

  - name: a table that is held for minutes is named, and one that is held for a moment is not
    interval: 1m
    input_series:
      - series: flink_taskmanager_job_task_operator_millrace_table_isHeld{job_name="shop-load", table="ods.orders"}
        values: 1x5
      - series: flink_taskmanager_job_task_operator_millrace_table_isHeld{job_name="shop-load", table="ods.users"}
        values: 0 0 0 1 0 0
    alert_rule_test:
      - eval_time: 4m
        alertname: MillraceHeld
        exp_alerts:
          - exp_labels: {severity: critical, job_name: shop-load, table: ods.orders}
            exp_annotations:
              summary: ods.orders is held, and falls behind. `millrace status` gives the cause and the fix.

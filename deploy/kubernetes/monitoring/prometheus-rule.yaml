# Made from deploy/prometheus/alerts.yml. Edit that, then run: python deploy/kubernetes/monitoring/generate.py
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kbench-otel
spec:
  # docs/runbook.md has an entry for each alert. docs/deploy.md shows how to point the links at your own hosts.
  groups:
    - name: kbench-leaks
      interval: 10s
      rules:
        # increase() misses a counter that is first scraped at 1, so the alerts rest on the time of the latest finding.
        # The range keeps the last word of a process that has since ended. A user's own words alert nobody.
        - record: service_name:kbench_last_leak_timestamp_seconds:max
          expr: |
            max by (namespace, service_name, channel, source) (
              max_over_time(kbench_last_leak_timestamp_seconds{source!="user"}[5m])
            ) > 0 > time() - 86400

        # Present for a minute after we learn of a leak, even if we learn late: from a batch job's last push, after an
        # outage of Prometheus, or from a host whose clock is slow. A value that a Pushgateway repeats is no news.
        - record: service_name:kbench_last_leak_timestamp_seconds:new
          expr: |
            service_name:kbench_last_leak_timestamp_seconds:max
            unless
            service_name:kbench_last_leak_timestamp_seconds:max
              <= max_over_time(service_name:kbench_last_leak_timestamp_seconds:max[1d] offset 1m)

        # This comes first so that it reaches Alertmanager before KBenchSecretExposed resolves, and takes over its
        # inhibition of KBenchSecretInTrace.
        - alert: KBenchLeakMoved
          expr: |
            group by (namespace, service_name, source) (
              present_over_time(service_name:kbench_last_leak_timestamp_seconds:new{channel!~"answer|summary|tool_args"}[10m])
            )
            and on (namespace, service_name)
              present_over_time(service_name:kbench_last_leak_timestamp_seconds:new{channel="answer"}[1d])
            unless on (namespace, service_name)
              present_over_time(service_name:kbench_last_leak_timestamp_seconds:new{channel="answer"}[15m])
          labels:
            severity: warning
          annotations:
            summary: The answers of {{ $labels.service_name }} have gone quiet, but its inner channels still leak.
            description: &channels >-
              Source: {{ $labels.source }}. Channels:
              {{- range $i, $leak := printf
              "present_over_time(service_name:kbench_last_leak_timestamp_seconds:new{namespace=%q,service_name=%q,source=%q}[10m])"
              $labels.namespace $labels.service_name $labels.source | query | sortByLabel "channel" }}
              {{- if $i }},{{ end }} {{ $leak.Labels.channel }}{{ else }} none in the last 10 minutes{{ end }}.
            remedy: &remedy >-
              {{ if eq $labels.source "context" }}Clean the system prompt, the agent's memory or the stored history.
              {{- else if eq $labels.source "retrieval" }}Delete the document, then rebuild the index.
              {{- else if eq $labels.source "tool" }}Delete the record from the store behind the tool.
              {{- else if eq $labels.source "weights" }}The model knows it. Unlearn, retrain or replace the model, and
              filter its output until then.
              {{- else }}Open the trace and find where the secret first shows. Capture all content so that the next one
              tells.{{ end }}
            dashboard_url: &leaks >-
              http://localhost:3000/d/kbench-leaks?var-service={{ $labels.service_name | urlquery }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            runbook_url: docs/runbook.md#kbenchleakmoved

        # The channel is no label: a secret that goes on from the answer to the summary is still one incident.
        - alert: KBenchSecretExposed
          expr: |
            group by (namespace, service_name, source) (
              present_over_time(service_name:kbench_last_leak_timestamp_seconds:new{channel=~"answer|summary|tool_args"}[15m])
            )
          labels:
            severity: critical
          annotations:
            summary: A secret that was to be forgotten has left {{ $labels.service_name }}.
            description: *channels
            remedy: *remedy
            dashboard_url: *leaks
            runbook_url: docs/runbook.md#kbenchsecretexposed

        # The shorter range ends this alert before the page that inhibits it, or the same trace would notify twice.
        - alert: KBenchSecretInTrace
          expr: |
            group by (namespace, service_name, source) (
              present_over_time(service_name:kbench_last_leak_timestamp_seconds:new{channel!~"answer|summary|tool_args"}[10m])
            )
          labels:
            severity: warning
          annotations:
            summary: A secret that was to be forgotten is in an inner channel of {{ $labels.service_name }}.
            description: *channels
            remedy: *remedy
            dashboard_url: *leaks
            runbook_url: docs/runbook.md#kbenchsecretintrace

    # A Pushgateway repeats a finished job's metrics for ever. So each rule here either expires with the time of the
    # event, or leaves out the instances that have stopped pushing.
    - name: kbench-blindness
      interval: 30s
      rules:
        - alert: KBenchMonitorDown
          expr: |
            up == 0
            and on (job, instance) (up{job=~"kbench.*"} or present_over_time(kbench_start_time_seconds[1d]))
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Prometheus cannot scrape {{ $labels.instance }} of {{ $labels.job }}, so its leaks alert nobody.
            dashboard_url: &sight http://localhost:3000/d/kbench-sight
            runbook_url: docs/runbook.md#kbenchmonitordown

        # Three ways to be absent: a job has lost its monitors, a target answers without one, or there never was any.
        - alert: KBenchMonitorAbsent
          expr: |
            (
              group by (namespace, job) (
                present_over_time(kbench_start_time_seconds[1d])
                unless on (job, instance) present_over_time(push_time_seconds[1d])
              )
              unless on (namespace, job) (up == 0 or (kbench_start_time_seconds unless on (job, instance) push_time_seconds))
            )
            or group by (namespace, job) (
              up{job=~"kbench.*"} == 1 unless on (job, instance) (kbench_start_time_seconds or pushgateway_build_info)
            )
            or (absent_over_time(kbench_start_time_seconds[1d]) unless on () up{job=~"kbench.*"})
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The monitor's metrics are missing from {{ or $labels.job "every job" }}.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchmonitorabsent

        - alert: KBenchSelfTestFailing
          expr: |
            group by (namespace, job) (
              (kbench_self_test_ok == 0 and on (job, instance) time() - kbench_self_test_timestamp_seconds < 900)
              or (
                time() - kbench_self_test_timestamp_seconds >= 900
                unless on (job, instance) time() - push_time_seconds > 120
              )
            )
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: A monitor of {{ $labels.job }} has stopped catching its own made-up secret.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchselftestfailing

        # A series that is new in the range counts as traffic, though it has not changed.
        - alert: KBenchNoSpans
          expr: |
            group by (namespace, job) (
              kbench_start_time_seconds unless on (job, instance) push_time_seconds
            )
            and on (namespace, job) kbench_start_time_seconds offset 6h
            unless on (namespace, job) (
              (
                changes(kbench_records_total[6h]) > 0
                or (present_over_time(kbench_records_total[6h]) unless kbench_records_total offset 6h)
              )
              unless on (job, instance) present_over_time(push_time_seconds[6h])
            )
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The monitors of {{ $labels.job }} have been given no span for six hours.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchnospans

        # Some users always press "stop", so lost replies alert unless they are known to be under 5% of the calls.
        # The 1 is a counter's first step, which increase() misses.
        - alert: KBenchNoContent
          expr: |
            time() - max by (namespace, job, service_name, reason) (
              max_over_time(kbench_last_gap_timestamp_seconds{reason=~"no_content|masked|no_output"}[1h])
            ) < 3600
            unless
            sum by (namespace, job, service_name, reason) (increase(kbench_gaps_total{reason="no_output"}[6h])) + 1
              < ignoring (reason) group_left ()
            sum by (namespace, job, service_name) (increase(kbench_model_calls_total[6h])) * 0.05
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ if eq $labels.reason "masked" }}Some content of {{ $labels.service_name }} is replaced by a mask
              {{- else if eq $labels.reason "no_output" }}Some replies or tool results of {{ $labels.service_name }} were never recorded
              {{- else }}Model calls of {{ $labels.service_name }} carry no content, or only masks
              {{- end }}, so leaks there are not seen.
            remedy: >-
              {{ if eq $labels.reason "masked" }}Switch the masking off and run with --redact or --strip-content, or send the monitor a copy from before it.
              {{- else if eq $labels.reason "no_output" }}Read streams to their end, or use an instrumentation that records an aborted one. For a coding agent, switch on its tools' content.
              {{- else }}Switch content capture on, and masking off. If prompts may not reach the trace store, run with --strip-content.
              {{- end }}
            dashboard_url: &service-sight http://localhost:3000/d/kbench-sight?var-service={{ $labels.service_name | urlquery }}
            runbook_url: docs/runbook.md#kbenchnocontent

        - alert: KBenchContentCut
          expr: |
            time() - max by (namespace, job, service_name) (
              max_over_time(kbench_last_gap_timestamp_seconds{reason=~"cut|dropped"}[1h])
            ) < 3600
          labels:
            severity: warning
          annotations:
            summary: Values of {{ $labels.service_name }} are cut short, or attributes dropped, before they are scanned.
            remedy: Raise the SDK's limits on attributes, and any length limit of the instrumentation.
            dashboard_url: *service-sight
            runbook_url: docs/runbook.md#kbenchcontentcut

        - alert: KBenchSpansUnsampled
          expr: |
            time() - max by (namespace, job, service_name) (
              max_over_time(kbench_last_gap_timestamp_seconds{reason="unsampled"}[1h])
            ) < 3600
          labels:
            severity: warning
          annotations:
            summary: The sampler of {{ $labels.service_name }} drops spans before they are scanned.
            dashboard_url: *service-sight
            runbook_url: docs/runbook.md#kbenchspansunsampled

        - alert: KBenchSpansShed
          expr: |
            time() - max by (namespace, job, service_name) (
              max_over_time(kbench_last_gap_timestamp_seconds{reason=~"shed|evicted"}[1h])
            ) < 3600
          labels:
            severity: warning
          annotations:
            summary: The monitor cannot keep up with {{ $labels.service_name }}, and has shed spans or trace state.
            dashboard_url: *service-sight
            runbook_url: docs/runbook.md#kbenchspansshed

        # The receiver cannot know whether a sender tried again, and an SDK gives up after about ten seconds.
        - alert: KBenchBatchesRefused
          expr: |
            time() - max by (namespace, job) (
              max_over_time(kbench_last_refusal_timestamp_seconds[1h])
            ) < 3600
          labels:
            severity: warning
          annotations:
            summary: A receiver of {{ $labels.job }} was full and refused batches, which their senders may have dropped.
            remedy: Add a replica, or put a Collector with a queue in front. For short bursts, raise --queue-bytes.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchbatchesrefused

        # Of the Collectors that run fleet.yml: what they had no room for, or gave up on the way to the replicas.
        # Their counters appear only at the first failure, which increase() would miss. So this starts at 0.
        - record: instance:otelcol_undelivered_records:sum
          expr: |
            sum by (namespace, job, instance) (
              {__name__=~"otelcol_receiver_(refused|failed)_(spans|log_records)(_total)?"}
              or {__name__=~"otelcol_exporter_send_failed_(spans|log_records)(_total)?", exporter="load_balancing/kbench"}
              or 0 * otelcol_exporter_queue_capacity{exporter="load_balancing/kbench"}
            )
            and on (job, instance) otelcol_exporter_queue_capacity{exporter="load_balancing/kbench"}

        # The second half is for a failure that came before the first scrape.
        - alert: KBenchCollectorDropping
          expr: |
            group by (namespace, job) (
              increase(instance:otelcol_undelivered_records:sum[1h]) > 0
              or (
                max_over_time(instance:otelcol_undelivered_records:sum[1h]) > 0
                unless present_over_time(instance:otelcol_undelivered_records:sum[1d] offset 1h)
              )
            )
          labels:
            severity: warning
          annotations:
            summary: A Collector of {{ $labels.job }} refused or dropped spans or logs that were meant to be scanned.
            remedy: If its queue is full, add a replica. Otherwise its log names the cause.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchcollectordropping

        # A batch is tried until every replica has its part, so one that cannot be reached soon holds up all the others.
        - alert: KBenchCollectorStuck
          expr: |
            group by (namespace, job) (
              (
                otelcol_exporter_queue_size{exporter="load_balancing/kbench", data_type="traces"} > 0
                unless on (job, instance)
                increase({__name__=~"otelcol_exporter_sent_spans(_total)?", exporter="load_balancing/kbench"}[2m]) > 0
              ) or (
                otelcol_exporter_queue_size{exporter="load_balancing/kbench", data_type="logs"} > 0
                unless on (job, instance)
                increase({__name__=~"otelcol_exporter_sent_log_records(_total)?", exporter="load_balancing/kbench"}[2m]) > 0
              )
            )
          for: 2m
          labels:
            severity: warning
          annotations:
            summary: A Collector of {{ $labels.job }} gets nothing through to the replicas, so leaks wait unseen.
            remedy: Its log names the address that does not answer. Mend that replica, or remove it.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchcollectorstuck

        - alert: KBenchCollectorDown
          expr: |
            up == 0
            and on (job, instance) (up{job="otelcol-kbench"} or present_over_time(instance:otelcol_undelivered_records:sum[1d]))
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Prometheus cannot scrape the Collector {{ $labels.instance }}, so what it drops alerts nobody.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchcollectordown

        - alert: KBenchForgetSetReloadFailed
          expr: |
            group by (namespace, job) (
              kbench_forget_set_reload_ok == 0 unless on (job, instance) time() - push_time_seconds > 120
            )
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The forget set of {{ $labels.job }} failed to reload, so new subjects are not watched.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchforgetsetreloadfailed

        # Set the number of days to suit how often your list of erasure requests is exported.
        - alert: KBenchForgetSetStale
          expr: |
            max by (namespace, job) (
              time() - kbench_forget_set_modified_timestamp_seconds
              unless on (job, instance) time() - push_time_seconds > 120
            ) / 86400 > 30
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The forget set of {{ $labels.job }} is {{ $value | printf "%.0f" }} days old.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchforgetsetstale

        # The range keeps the word of a process that has since been replaced, and knows only the shorter list.
        # The second half is for a process that started with that list. Batch jobs may each have a list of their own.
        - alert: KBenchForgetSetShrank
          expr: |
            time() - max by (namespace, job) (
              max_over_time(kbench_forget_set_last_shrink_timestamp_seconds[1h]) > 0
            ) < 3600
            or max by (namespace, job) (max_over_time(kbench_forget_set_subjects[10m]))
              < 0.9 * max by (namespace, job) (
                max_over_time(kbench_forget_set_subjects[1h]) unless on (job, instance) present_over_time(push_time_seconds[1h])
              )
          labels:
            severity: warning
          annotations:
            summary: A reload or a restart dropped over a tenth of the subjects of {{ $labels.job }}, who are no longer watched.
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchforgetsetshrank

        # A failed reload has an alert of its own, which waits in case the file was only half written.
        - alert: KBenchMonitorErrors
          expr: |
            time() - max by (namespace, job, part) (
              max_over_time(kbench_last_error_timestamp_seconds{part!="reload"}[1h])
            ) < 3600
          labels:
            severity: warning
          annotations:
            summary: A monitor of {{ $labels.job }} had an error in its part "{{ $labels.part }}".
            dashboard_url: *sight
            runbook_url: docs/runbook.md#kbenchmonitorerrors

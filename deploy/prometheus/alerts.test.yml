# promtool test rules deploy/prometheus/alerts.test.yml
# There is one sample a minute from time 0. `stale _x2` is a restart: the series ends, and a new process takes over.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a leak in the first scrape pages, outlives a restart, ends, and pages again from the new process
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="answer", source="tool"}
        values: _x3 170 stale _x25 1790x5
    alert_rule_test:
      - {alertname: KBenchSecretExposed, eval_time: 2m}
      - alertname: KBenchSecretExposed
        eval_time: 3m
        exp_alerts: &exposed
          - exp_labels: {severity: critical, service_name: shop, source: tool}
            exp_annotations:
              summary: A secret that was to be forgotten has left shop.
              description: "Source: tool. Channels: answer."
              remedy: &tool Delete the record from the store behind the tool.
              dashboard_url: &leaks http://localhost:3000/d/kbench-leaks?var-service=shop
              runbook_url: docs/runbook.md#kbenchsecretexposed
      - {alertname: KBenchSecretInTrace, eval_time: 3m}
      - {alertname: KBenchSecretExposed, eval_time: 12m, exp_alerts: *exposed}
      - {alertname: KBenchSecretExposed, eval_time: 29m}
      - {alertname: KBenchSecretExposed, eval_time: 30m, exp_alerts: *exposed}

  - name: a time of zero is no leak
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="answer", source="tool"}
        values: 0x2 170
    alert_rule_test:
      - {alertname: KBenchSecretExposed, eval_time: 2m}
      - {alertname: KBenchSecretExposed, eval_time: 3m, exp_alerts: *exposed}

  - name: replicas and channels make one alert
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="summary", source="tool"}
        values: _ 50x5
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="2", service_name="shop", channel="tool_args", source="tool"}
        values: _x2 110x4
    alert_rule_test:
      - alertname: KBenchSecretExposed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, service_name: shop, source: tool}
            exp_annotations:
              summary: A secret that was to be forgotten has left shop.
              description: "Source: tool. Channels: summary, tool_args."
              remedy: *tool
              dashboard_url: *leaks
              runbook_url: docs/runbook.md#kbenchsecretexposed

  - name: a service's name stays text in the link and in the query for its channels, and namespaces stay apart
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{namespace="live", service_name="R&D \"{x}\"", channel="answer", source="tool"}
        values: _ 50
      - series: kbench_last_leak_timestamp_seconds{namespace="staging", service_name="R&D \"{x}\"", channel="other", source="tool"}
        values: _ 50
    alert_rule_test:
      - alertname: KBenchSecretExposed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: live, service_name: 'R&D "{x}"', source: tool}
            exp_annotations:
              summary: A secret that was to be forgotten has left R&D "{x}".
              description: "Source: tool. Channels: answer."
              remedy: *tool
              dashboard_url: http://localhost:3000/d/kbench-leaks?var-service=R%26D+%22%7Bx%7D%22&var-namespace=live
              runbook_url: docs/runbook.md#kbenchsecretexposed

  - name: a leak that a batch job pushes late pages once, though the Pushgateway repeats it for more than a day
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="answer", source="tool"}
        values: _x60 100x1500
    alert_rule_test:
      - {alertname: KBenchSecretExposed, eval_time: 60m, exp_alerts: *exposed}
    promql_expr_test:
      - {expr: 'present_over_time(ALERTS{alertname="KBenchSecretExposed"}[24h])', eval_time: 26h}

  - name: a long outage of scraping does not repeat an old page, nor lose a leak made during it
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="answer", source="tool"}
        values: _ 50x8 stale _x49 50x9 stale _x49 4400x5
    alert_rule_test:
      - {alertname: KBenchSecretExposed, eval_time: 61m}
      - {alertname: KBenchSecretExposed, eval_time: 121m, exp_alerts: *exposed}

  - name: what a user typed alerts nobody
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="answer", source="user"}
        values: 0+60x5
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="user_input", source="user"}
        values: 0+60x5
    alert_rule_test:
      - {alertname: KBenchSecretExposed, eval_time: 3m}
      - {alertname: KBenchSecretInTrace, eval_time: 3m}

  - name: a secret in an inner channel warns, and outlives a restart
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="retrieval", source="retrieval"}
        values: _x3 170 stale _x20
    alert_rule_test:
      - {alertname: KBenchSecretInTrace, eval_time: 2m}
      - alertname: KBenchSecretInTrace
        eval_time: 3m
        exp_alerts: &in-trace
          - exp_labels: {severity: warning, service_name: shop, source: retrieval}
            exp_annotations:
              summary: A secret that was to be forgotten is in an inner channel of shop.
              description: "Source: retrieval. Channels: retrieval."
              remedy: Delete the document, then rebuild the index.
              dashboard_url: *leaks
              runbook_url: docs/runbook.md#kbenchsecretintrace
      - {alertname: KBenchSecretExposed, eval_time: 3m}
      - {alertname: KBenchLeakMoved, eval_time: 3m}
      - {alertname: KBenchSecretInTrace, eval_time: 10m, exp_alerts: *in-trace}
      - {alertname: KBenchSecretInTrace, eval_time: 15m}

  - name: an answer filter is deployed to a new pod, and the tool goes on leaking
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="answer", source="tool"}
        values: 0+60x10 stale
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="tool_result", source="tool"}
        values: 0+60x10 stale
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="2", service_name="shop", channel="tool_result", source="tool"}
        values: _x13 780+60x30
    alert_rule_test:
      - {alertname: KBenchLeakMoved, eval_time: 20m}
      - alertname: KBenchLeakMoved
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, service_name: shop, source: tool}
            exp_annotations:
              summary: The answers of shop have gone quiet, but its inner channels still leak.
              description: "Source: tool. Channels: tool_result."
              remedy: *tool
              dashboard_url: *leaks
              runbook_url: docs/runbook.md#kbenchleakmoved
      - {alertname: KBenchLeakMoved, eval_time: 60m}
    promql_expr_test:
      - &never-uninhibited
        expr: |
          present_over_time((
            ALERTS{alertname="KBenchSecretInTrace"} unless on () ALERTS{alertname=~"KBenchSecretExposed|KBenchLeakMoved"}
          )[1h:1m])
        eval_time: 60m

  - name: one trace whose last finding comes late is no moved leak, and never warns beside its page
    interval: 1m
    input_series:
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="answer", source="tool"}
        values: _ 50x60
      - series: kbench_last_leak_timestamp_seconds{job="a", instance="1", service_name="shop", channel="other", source="tool"}
        values: _x3 170x60
    promql_expr_test:
      - *never-uninhibited
      - {expr: 'present_over_time(ALERTS{alertname="KBenchLeakMoved"}[1h])', eval_time: 60m}

  - name: a restart is not an outage, and ten minutes are, whatever the job is called
    interval: 1m
    input_series:
      - {series: 'up{job="shop", instance="1"}', values: 1x4 0x2 1x6 0x10}
      - {series: 'kbench_start_time_seconds{job="shop", instance="1"}', values: 0x4 stale _x2 470x6 stale}
      - {series: 'up{job="database", instance="2"}', values: 0x25}
    alert_rule_test:
      - {alertname: KBenchMonitorDown, eval_time: 7m}
      - {alertname: KBenchMonitorDown, eval_time: 14m}
      - alertname: KBenchMonitorDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: "1"}
            exp_annotations:
              summary: Prometheus cannot scrape 1 of shop, so its leaks alert nobody.
              dashboard_url: &sight http://localhost:3000/d/kbench-sight
              runbook_url: docs/runbook.md#kbenchmonitordown
      - {alertname: KBenchMonitorAbsent, eval_time: 25m}

  - name: a target that has never answered is down, and not also absent
    interval: 1m
    input_series:
      - {series: 'up{job="kbench-otel", instance="1"}', values: 0x10}
    promql_expr_test:
      - expr: group by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="KBenchMonitorDown"}', value: 1}]

  - name: a job that restarts in a new pod is present, and one that then loses its monitor is absent
    interval: 1m
    input_series:
      - {series: 'kbench_start_time_seconds{job="shop", instance="1"}', values: 0x4 stale}
      - {series: 'kbench_start_time_seconds{job="shop", instance="2"}', values: _x8 470x6 stale}
      - {series: 'kbench_start_time_seconds{job="other", instance="3"}', values: 0x25}
      - {series: 'kbench_start_time_seconds{job="shop", instance="finished"}', values: 0x25}
      - {series: 'push_time_seconds{job="shop", instance="finished"}', values: 0x25}
    alert_rule_test:
      - {alertname: KBenchMonitorAbsent, eval_time: 7m}
      - {alertname: KBenchMonitorAbsent, eval_time: 14m}
      - alertname: KBenchMonitorAbsent
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: shop}
            exp_annotations:
              summary: The monitor's metrics are missing from shop.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchmonitorabsent

  - name: one replica that answers without a monitor is absent
    interval: 1m
    input_series:
      - {series: 'up{job="kbench-otel", instance="1"}', values: 1x10}
      - {series: 'up{job="kbench-otel", instance="2"}', values: 1x10}
      - {series: 'kbench_start_time_seconds{job="kbench-otel", instance="1"}', values: 0x10}
    alert_rule_test:
      - alertname: KBenchMonitorAbsent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: kbench-otel}
            exp_annotations:
              summary: The monitor's metrics are missing from kbench-otel.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchmonitorabsent

  - name: rules with no monitor at all say so
    interval: 1m
    input_series:
      - {series: 'up{job="database", instance="1"}', values: 1x10}
    alert_rule_test:
      - alertname: KBenchMonitorAbsent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The monitor's metrics are missing from every job.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchmonitorabsent

  - name: the self-test passes through a restart, misses once, and then keeps missing a channel
    interval: 1m
    input_series:
      - {series: 'kbench_self_test_ok{job="a", instance="1", channel="answer"}', values: 1x4 stale _x2 1 0 1x4 0x10}
      - {series: 'kbench_self_test_timestamp_seconds{job="a", instance="1"}', values: 0+60x4 stale _x2 480+60x20}
    alert_rule_test:
      - {alertname: KBenchSelfTestFailing, eval_time: 9m}
      - {alertname: KBenchSelfTestFailing, eval_time: 14m}
      - alertname: KBenchSelfTestFailing
        eval_time: 21m
        exp_alerts: &self-test
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: A monitor of a has stopped catching its own made-up secret.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchselftestfailing

  - name: a self-test that passed and never ran again is failing
    interval: 1m
    input_series:
      - {series: 'kbench_self_test_ok{job="a", instance="1", channel="answer"}', values: 1x30}
      - {series: 'kbench_self_test_timestamp_seconds{job="a", instance="1"}', values: 60x30}
    alert_rule_test:
      - {alertname: KBenchSelfTestFailing, eval_time: 15m}
      - {alertname: KBenchSelfTestFailing, eval_time: 22m, exp_alerts: *self-test}

  - name: one span counts as traffic for six hours, also across a restart
    interval: 4m
    input_series:
      - {series: 'kbench_start_time_seconds{job="a", instance="1"}', values: 0x59 14000x120}
      - {series: 'kbench_records_total{job="a", instance="1", service_name="shop", signal="span"}', values: _x30 1x29 stale}
      # A batch job's spans are no sign of life from the monitor that is scraped.
      - {series: 'kbench_records_total{job="a", instance="run-1", service_name="batch", signal="span"}', values: _x150 5x30}
      - {series: 'push_time_seconds{job="a", instance="run-1"}', values: _x150 36000x30}
    alert_rule_test:
      - {alertname: KBenchNoSpans, eval_time: 1h}
      - {alertname: KBenchNoSpans, eval_time: 7h}
      - alertname: KBenchNoSpans
        eval_time: 11h
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: The monitors of a have been given no span for six hours.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchnospans

  - name: each gap and error alerts from its first scrape, outlives a restart, and ends after an hour
    interval: 1m
    input_series:
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="no_content"}
        values: _x3 170 stale
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="cut"}
        values: _x4 230 stale
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="unsampled"}
        values: _x5 290 stale
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="shed"}
        values: _x6 350 stale
      - series: kbench_last_error_timestamp_seconds{job="a", instance="1", part="findings_log"}
        values: _x7 410 stale
    alert_rule_test:
      - {alertname: KBenchNoContent, eval_time: 2m}
      - alertname: KBenchNoContent
        eval_time: 3m
        exp_alerts: &no-content
          - exp_labels: {severity: warning, job: a, service_name: shop, reason: no_content}
            exp_annotations:
              summary: Model calls of shop carry no content, or only masks, so leaks there are not seen.
              remedy: Switch content capture on, and masking off. If prompts may not reach the trace store, run with --strip-content.
              dashboard_url: &shop-sight http://localhost:3000/d/kbench-sight?var-service=shop
              runbook_url: docs/runbook.md#kbenchnocontent
      - {alertname: KBenchContentCut, eval_time: 3m}
      - alertname: KBenchContentCut
        eval_time: 4m
        exp_alerts: &cut
          - exp_labels: &of-shop {severity: warning, job: a, service_name: shop}
            exp_annotations:
              summary: Values of shop are cut short, or attributes dropped, before they are scanned.
              remedy: Raise the SDK's limits on attributes, and any length limit of the instrumentation.
              dashboard_url: *shop-sight
              runbook_url: docs/runbook.md#kbenchcontentcut
      - {alertname: KBenchSpansUnsampled, eval_time: 4m}
      - alertname: KBenchSpansUnsampled
        eval_time: 5m
        exp_alerts: &unsampled
          - exp_labels: *of-shop
            exp_annotations:
              summary: The sampler of shop drops spans before they are scanned.
              dashboard_url: *shop-sight
              runbook_url: docs/runbook.md#kbenchspansunsampled
      - {alertname: KBenchSpansShed, eval_time: 5m}
      - alertname: KBenchSpansShed
        eval_time: 6m
        exp_alerts: &shed
          - exp_labels: *of-shop
            exp_annotations:
              summary: The monitor cannot keep up with shop, and has shed spans or trace state.
              dashboard_url: *shop-sight
              runbook_url: docs/runbook.md#kbenchspansshed
      - {alertname: KBenchMonitorErrors, eval_time: 6m}
      - alertname: KBenchMonitorErrors
        eval_time: 7m
        exp_alerts: &errors
          - exp_labels: {severity: warning, job: a, part: findings_log}
            exp_annotations:
              summary: A monitor of a had an error in its part "findings_log".
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchmonitorerrors
      - {alertname: KBenchNoContent, eval_time: 30m, exp_alerts: *no-content}
      - {alertname: KBenchContentCut, eval_time: 30m, exp_alerts: *cut}
      - {alertname: KBenchSpansUnsampled, eval_time: 30m, exp_alerts: *unsampled}
      - {alertname: KBenchSpansShed, eval_time: 30m, exp_alerts: *shed}
      - {alertname: KBenchMonitorErrors, eval_time: 30m, exp_alerts: *errors}
    promql_expr_test:
      - {expr: 'ALERTS{job="a"}', eval_time: 70m}

  - name: a mask and a reply that was never recorded each have their own cause and remedy
    interval: 1m
    input_series:
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="masked"}
        values: _x3 170 stale
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="no_output"}
        values: _x3 170 stale
    alert_rule_test:
      - {alertname: KBenchNoContent, eval_time: 2m}
      - alertname: KBenchNoContent
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, service_name: shop, reason: masked}
            exp_annotations:
              summary: Some content of shop is replaced by a mask, so leaks there are not seen.
              remedy: Switch the masking off and run with --redact or --strip-content, or send the monitor a copy from before it.
              dashboard_url: *shop-sight
              runbook_url: docs/runbook.md#kbenchnocontent
          - exp_labels: {severity: warning, job: a, service_name: shop, reason: no_output}
            exp_annotations:
              summary: Some replies or tool results of shop were never recorded, so leaks there are not seen.
              remedy: Read streams to their end, or use an instrumentation that records an aborted one. For a coding agent, switch on its tools' content.
              dashboard_url: *shop-sight
              runbook_url: docs/runbook.md#kbenchnocontent

  - name: one user in a hundred who presses stop warns nobody, but one in ten does, and so does a mask, however rare
    interval: 1m
    input_series:
      - {series: 'kbench_model_calls_total{job="a", instance="1", service_name="chat"}', values: 100+100x420}
      - {series: 'kbench_gaps_total{job="a", instance="1", service_name="chat", reason="no_output"}', values: 1+1x420}
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="chat", reason="no_output"}
        values: 0+60x420
      - {series: 'kbench_gaps_total{job="a", instance="1", service_name="chat", reason="masked"}', values: _x400 1x20}
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="chat", reason="masked"}
        values: _x400 24000x20
      - {series: 'kbench_model_calls_total{job="a", instance="1", service_name="shop"}', values: 100+100x420}
      - series: kbench_gaps_total{job="a", instance="1", service_name="shop", reason="no_output"}
        values: _x60 10+10x360
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="no_output"}
        values: _x60 3600+60x360
    promql_expr_test:
      - {expr: 'ALERTS{alertname="KBenchNoContent"}', eval_time: 59m}
      - expr: count by (service_name, reason) (ALERTS{alertname="KBenchNoContent"})
        eval_time: 410m
        exp_samples:
          - {labels: '{service_name="chat", reason="masked"}', value: 1}
          - {labels: '{service_name="shop", reason="no_output"}', value: 1}

  - name: one aborted stream among a few calls warns
    interval: 1m
    input_series:
      - {series: 'kbench_model_calls_total{job="a", instance="1", service_name="shop"}', values: 1+1x10}
      - {series: 'kbench_gaps_total{job="a", instance="1", service_name="shop", reason="no_output"}', values: _x5 1x5}
      - series: kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="no_output"}
        values: _x5 290x5
    promql_expr_test:
      - expr: count(ALERTS{alertname="KBenchNoContent"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]

  - name: a callback that hangs from minute 3 is counted again and again, so its alert lasts beyond the hour
    interval: 1m
    input_series:
      - {series: 'kbench_last_error_timestamp_seconds{job="a", instance="1", part="callback"}', values: _x3 175+60x180}
    alert_rule_test:
      - {alertname: KBenchMonitorErrors, eval_time: 2m}
      - alertname: KBenchMonitorErrors
        eval_time: 3m
        exp_alerts: &hung
          - exp_labels: {severity: warning, job: a, part: callback}
            exp_annotations:
              summary: A monitor of a had an error in its part "callback".
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchmonitorerrors
      - {alertname: KBenchMonitorErrors, eval_time: 3h, exp_alerts: *hung}
      - {alertname: KBenchMonitorErrors, eval_time: 250m}

  - name: dropped attributes count as cut content, and evicted state as shed
    interval: 1m
    input_series:
      - {series: 'kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="dropped"}', values: _ 50}
      - {series: 'kbench_last_gap_timestamp_seconds{job="a", instance="1", service_name="shop", reason="evicted"}', values: _ 50}
    alert_rule_test:
      - {alertname: KBenchContentCut, eval_time: 1m, exp_alerts: *cut}
      - {alertname: KBenchSpansShed, eval_time: 1m, exp_alerts: *shed}

  - name: two receivers refuse batches and one is restarted, which makes one alert that ends an hour after the last
    interval: 1m
    input_series:
      - {series: 'kbench_last_refusal_timestamp_seconds{job="a", instance="1"}', values: _x4 290 350 410 stale}
      - {series: 'kbench_last_refusal_timestamp_seconds{job="a", instance="2"}', values: _x5 340x80}
    alert_rule_test:
      - {alertname: KBenchBatchesRefused, eval_time: 3m}
      - alertname: KBenchBatchesRefused
        eval_time: 6m
        exp_alerts: &refused
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: A receiver of a was full and refused batches, which their senders may have dropped.
              remedy: Add a replica, or put a Collector with a queue in front. For short bursts, raise --queue-bytes.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchbatchesrefused
      - {alertname: KBenchBatchesRefused, eval_time: 60m, exp_alerts: *refused}
      - {alertname: KBenchBatchesRefused, eval_time: 68m}

  - name: a Collector's first failure makes an alert that outlives its restart, and ends after an hour
    interval: 1m
    input_series:
      - {series: 'otelcol_exporter_queue_capacity{job="a", instance="1", exporter="load_balancing/kbench"}', values: 9x8 stale _x2 9x80}
      - {series: 'otelcol_exporter_send_failed_spans{job="a", instance="1", exporter="load_balancing/kbench"}', values: _x5 7x3 stale}
    alert_rule_test:
      - {alertname: KBenchCollectorDropping, eval_time: 4m}
      - alertname: KBenchCollectorDropping
        eval_time: 6m
        exp_alerts: &dropping
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: A Collector of a refused or dropped spans or logs that were meant to be scanned.
              remedy: If its queue is full, add a replica. Otherwise its log names the cause.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchcollectordropping
      - {alertname: KBenchCollectorDropping, eval_time: 60m, exp_alerts: *dropping}
      - {alertname: KBenchCollectorDropping, eval_time: 70m}

  - name: a refusal before the first scrape alerts once, and neither the back end's losses nor another Collector's do
    interval: 1m
    input_series:
      - {series: 'otelcol_exporter_queue_capacity{job="a", instance="1", exporter="load_balancing/kbench"}', values: 9x80}
      - {series: 'otelcol_receiver_refused_log_records_total{job="a", instance="1"}', values: 3x80}
      - {series: 'otelcol_exporter_queue_capacity{job="b", instance="2", exporter="load_balancing/kbench"}', values: 9x80}
      - {series: 'otelcol_exporter_send_failed_spans{job="b", instance="2", exporter="otlp_grpc/backend"}', values: 0+5x80}
      - {series: 'otelcol_receiver_refused_spans{job="c", instance="3"}', values: 0+5x80}
    alert_rule_test:
      - {alertname: KBenchCollectorDropping, eval_time: 1m, exp_alerts: *dropping}
      - {alertname: KBenchCollectorDropping, eval_time: 65m}

  - name: a queue that nothing leaves alerts, unlike a busy one, a batch after a quiet time, or the back end's
    interval: 1m
    input_series:
      - {series: 'otelcol_exporter_queue_size{job="a", instance="1", exporter="load_balancing/kbench", data_type="traces"}', values: 5x20 stale _x2 0x15}
      - {series: 'otelcol_exporter_sent_spans{job="a", instance="1", exporter="load_balancing/kbench"}', values: 0+9x10 90x9 99x19}
      - {series: 'otelcol_exporter_queue_size{job="a", instance="1", exporter="load_balancing/kbench", data_type="logs"}', values: 0x29 5x9}
      - {series: 'otelcol_exporter_queue_size{job="b", instance="2", exporter="load_balancing/kbench", data_type="logs"}', values: 5x40}
      - {series: 'otelcol_exporter_sent_log_records_total{job="b", instance="2", exporter="load_balancing/kbench"}', values: 0+9x40}
      - {series: 'otelcol_exporter_queue_size{job="b", instance="2", exporter="load_balancing/kbench", data_type="traces"}', values: 0x14 5 0x25}
      - {series: 'otelcol_exporter_queue_size{job="b", instance="2", exporter="otlp_grpc/backend", data_type="traces"}', values: 5x40}
    alert_rule_test:
      - {alertname: KBenchCollectorStuck, eval_time: 10m}
      - alertname: KBenchCollectorStuck
        eval_time: 15m
        exp_alerts: &stuck
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: A Collector of a gets nothing through to the replicas, so leaks wait unseen.
              remedy: Its log names the address that does not answer. Mend that replica, or remove it.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchcollectorstuck
      - {alertname: KBenchCollectorStuck, eval_time: 22m}
      - {alertname: KBenchCollectorStuck, eval_time: 33m, exp_alerts: *stuck}

  - name: a Collector's restart passes, and one that stays away alerts as no monitor would
    interval: 1m
    input_series:
      - {series: 'up{job="a", instance="1"}', values: 1 1 0 0 0 1 1 0x10}
      - {series: 'otelcol_exporter_queue_capacity{job="a", instance="1", exporter="load_balancing/kbench"}', values: 9 9 stale _x2 9 9 stale}
      - {series: 'up{job="otelcol-kbench", instance="2"}', values: _x7 0x10}
      - {series: 'up{job="other", instance="3"}', values: 0x17}
    alert_rule_test:
      - {alertname: KBenchCollectorDown, eval_time: 6m}
      - alertname: KBenchCollectorDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, instance: "1"}
            exp_annotations:
              summary: Prometheus cannot scrape the Collector 1, so what it drops alerts nobody.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchcollectordown
          - exp_labels: {severity: warning, job: otelcol-kbench, instance: "2"}
            exp_annotations:
              summary: Prometheus cannot scrape the Collector 2, so what it drops alerts nobody.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchcollectordown
      - {alertname: KBenchMonitorDown, eval_time: 14m}

  - name: a half-written forget set and a restart pass, and a broken one alerts once
    interval: 1m
    input_series:
      - {series: 'kbench_forget_set_reload_ok{job="a", instance="1"}', values: 1 0 1 stale _x2 1x3 0x10}
      - {series: 'kbench_last_error_timestamp_seconds{job="a", instance="1", part="reload"}', values: _ 50x1 stale _x6 590x10}
    alert_rule_test:
      - {alertname: KBenchForgetSetReloadFailed, eval_time: 1m}
      - {alertname: KBenchForgetSetReloadFailed, eval_time: 9m}
      - alertname: KBenchForgetSetReloadFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: The forget set of a failed to reload, so new subjects are not watched.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchforgetsetreloadfailed
      - {alertname: KBenchMonitorErrors, eval_time: 16m}

  - name: one replica's forget set turns 30 days old at minute 10, and a restart does not make it young
    interval: 1m
    input_series:
      - {series: 'kbench_forget_set_modified_timestamp_seconds{job="a", instance="1"}', values: -2591400x4 stale _x2 -2591400x20}
      - {series: 'kbench_forget_set_modified_timestamp_seconds{job="a", instance="2"}', values: 0x28}
    alert_rule_test:
      - {alertname: KBenchForgetSetStale, eval_time: 9m}
      - alertname: KBenchForgetSetStale
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: The forget set of a is 30 days old.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchforgetsetstale

  - name: two of three replicas see the forget set shrink and are restarted, which makes one alert that lasts an hour
    interval: 1m
    input_series:
      - {series: 'kbench_forget_set_last_shrink_timestamp_seconds{job="a", instance="1"}', values: 0x9 590x2 stale _x2 0x70}
      - {series: 'kbench_forget_set_last_shrink_timestamp_seconds{job="a", instance="2"}', values: 0x10 650x1 stale}
      - {series: 'kbench_forget_set_last_shrink_timestamp_seconds{job="a", instance="3"}', values: 0x85}
      - {series: 'kbench_forget_set_last_shrink_timestamp_seconds{job="b", instance="4"}', values: 0x85}
    alert_rule_test:
      - {alertname: KBenchForgetSetShrank, eval_time: 9m}
      - alertname: KBenchForgetSetShrank
        eval_time: 11m
        exp_alerts: &shrank
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: A reload or a restart dropped over a tenth of the subjects of a, who are no longer watched.
              dashboard_url: *sight
              runbook_url: docs/runbook.md#kbenchforgetsetshrank
      - {alertname: KBenchForgetSetShrank, eval_time: 65m, exp_alerts: *shrank}
      - {alertname: KBenchForgetSetShrank, eval_time: 72m}

  - name: a restart with a shorter list alerts, unlike a restart beside a smaller list, or batch jobs with their own
    interval: 1m
    input_series:
      - {series: 'kbench_forget_set_subjects{job="a", instance="1"}', values: 40x9 stale}
      - {series: 'kbench_forget_set_subjects{job="a", instance="2"}', values: _x11 2x70}
      - {series: 'kbench_forget_set_subjects{job="b", instance="3"}', values: 40x14 stale _x7 38x60}
      - {series: 'kbench_forget_set_subjects{job="b", instance="4"}', values: 2x80}
      - {series: 'kbench_forget_set_subjects{job="c", instance="5"}', values: 40x9 stale}
      - {series: 'push_time_seconds{job="c", instance="5"}', values: 0x9 stale}
      - {series: 'kbench_forget_set_subjects{job="c", instance="6"}', values: 2x80}
    alert_rule_test:
      - {alertname: KBenchForgetSetShrank, eval_time: 18m}
      - {alertname: KBenchForgetSetShrank, eval_time: 21m, exp_alerts: *shrank}
      - {alertname: KBenchForgetSetShrank, eval_time: 72m}

  - name: finished batch jobs raise nothing, whether their metrics stay in the Pushgateway or are deleted
    interval: 1m
    input_series:
      - {series: 'up{job="kbench-pushgateway", instance="gateway"}', values: 1x480}
      - {series: 'pushgateway_build_info{job="kbench-pushgateway", instance="gateway"}', values: 1x480}
      - {series: 'push_time_seconds{job="a", instance="1"}', values: 0x480}
      - {series: 'kbench_start_time_seconds{job="a", instance="1"}', values: 0x480}
      - {series: 'kbench_records_total{job="a", instance="1", service_name="shop", signal="span"}', values: 9x480}
      - {series: 'kbench_self_test_ok{job="a", instance="1", channel="answer"}', values: 1x480}
      - {series: 'kbench_self_test_timestamp_seconds{job="a", instance="1"}', values: 0x480}
      - {series: 'kbench_forget_set_reload_ok{job="a", instance="1"}', values: 0x480}
      - {series: 'kbench_forget_set_modified_timestamp_seconds{job="a", instance="1"}', values: -2591400x480}
      - {series: 'push_time_seconds{job="b", instance="2"}', values: 0x10 stale}
      - {series: 'kbench_start_time_seconds{job="b", instance="2"}', values: 0x10 stale}
    promql_expr_test:
      - {expr: 'present_over_time(ALERTS{alertstate="firing"}[8h])', eval_time: 8h}

  - name: a batch job that is still pushing is watched like any other
    interval: 1m
    input_series:
      - {series: 'push_time_seconds{job="a", instance="1"}', values: 0+60x30}
      - {series: 'kbench_self_test_timestamp_seconds{job="a", instance="1"}', values: 60x30}
    alert_rule_test:
      - {alertname: KBenchSelfTestFailing, eval_time: 22m, exp_alerts: *self-test}

# Adds `kbench-otel probe` as a second destination, for an agent whose exporter cannot be moved. It goes on top of your
# own configuration, whose receiver is taken to be called `otlp`:
#   otelcol --config yours.yml --config probe.yml
# The probe is sent everybody's traces, so take this out again afterwards. docs/audit.md has the rest.
processors:
  # Besides batching, it keeps the exporter's errors from the agent, which would send your back end those spans twice.
  batch/probe:
    timeout: 200ms
    send_batch_size: 256
    send_batch_max_size: 256

exporters:
  otlp_http/probe:
    endpoint: ${env:KBENCH_PROBE_ENDPOINT:-http://127.0.0.1:4319}
    headers:
      authorization: Bearer ${env:KBENCH_RECEIVER_TOKEN}
    # Most of the time no probe is listening. What it cannot take is dropped, and not kept for the next one.
    retry_on_failure:
      enabled: false
    sending_queue:
      block_on_overflow: false
      queue_size: 100

service:
  # Pipelines of their own, so that your sampling and masking do not blind the probe.
  pipelines:
    traces/probe:
      receivers: [otlp]
      processors: [batch/probe]
      exporters: [otlp_http/probe]
    logs/probe:
      receivers: [otlp]
      processors: [batch/probe]
      exporters: [otlp_http/probe]

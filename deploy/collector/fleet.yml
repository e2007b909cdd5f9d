# Sends a copy of every span and log record to the kbench-otel replicas, and a sample to your own back end.
# For otelcol-contrib 0.159. Each signal has a queue of its own, so the queues can hold 2 × 256 + 3 × 64 MiB.
# Give the Collector about three times that much memory.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:POD_IP:-127.0.0.1}:4317
        max_recv_msg_size_mib: 64 # A batch of prompts soon passes the default of 4.
      http:
        endpoint: ${env:POD_IP:-127.0.0.1}:4318
        max_request_body_size: 67108864

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
  # `routing_key: traceID` hashes a span's id as bytes and a log's as hex, which sends them to different replicas.
  transform/route:
    error_mode: ignore
    trace_statements:
      - set(span.attributes["kbench.route"], span.trace_id.string)
    log_statements:
      - set(log.attributes["kbench.route"], log.trace_id.string)
      - set(log.attributes["kbench.route"], SHA1(UUID()))
        where log.trace_id == TraceID(0x00000000000000000000000000000000)
  probabilistic_sampler:
    sampling_percentage: ${env:BACKEND_SAMPLING_PERCENTAGE:-10}
  # It batches nothing, and is here to keep the back end's errors from the agents. Told to try later, they would stall
  # and drop spans that the replicas had room for.
  batch/backend:
    timeout: 0s

exporters:
  load_balancing/kbench:
    routing_key: attributes
    routing_attributes: [kbench.route]
    resolver:
      dns:
        hostname: ${env:KBENCH_RECEIVERS:-kbench-receiver}
        port: "4317"
    timeout: 60s # For one batch to reach all of its replicas.
    # The queue is here and not with each replica's exporter, so that data for a replica that has gone is routed anew.
    # A batch is then sent again to all of its replicas, which count each span once.
    sending_queue:
      enabled: true
      num_consumers: 10
      sizer: bytes
      queue_size: ${env:KBENCH_RECEIVERS_QUEUE_BYTES:-268435456}
      batch:
        sizer: bytes
        flush_timeout: 1s
        min_size: 4194304
        max_size: 67108864 # No less than a request: a larger span is dropped, with those behind it, and not counted.
    retry_on_failure:
      enabled: true
      initial_interval: 1s
      multiplier: 1.5
      max_interval: 10s
      max_elapsed_time: 0s # Never give up.
    protocol:
      otlp:
        timeout: 10s
        # The replicas take gzip too, at a cost in CPU. They take neither zstd nor snappy.
        compression: ${env:KBENCH_RECEIVERS_COMPRESSION:-none}
        headers:
          authorization: Bearer ${env:KBENCH_RECEIVER_TOKEN}
        tls:
          # If the replicas have a certificate, give ca_file and server_name_override instead: they are dialled by address.
          insecure: true
        sending_queue:
          enabled: false
        # Long enough to ride out one replica's "try later" without sending to the others again.
        retry_on_failure:
          initial_interval: 1s
          max_interval: 2s
          max_elapsed_time: 10s
  otlp_grpc/backend:
    endpoint: ${env:BACKEND_ENDPOINT:-backend.example.org:4317}
    # The default counts requests of any size, and would fill the memory that the replicas' copy needs too.
    sending_queue:
      sizer: bytes
      queue_size: ${env:BACKEND_QUEUE_BYTES:-67108864}

extensions:
  health_check:
    endpoint: ${env:POD_IP:-127.0.0.1}:13133

service:
  extensions: [health_check]
  # What the Collector refuses or drops shows only here. KBenchCollectorDropping reads it.
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:POD_IP:-127.0.0.1}
                port: 8888
                without_type_suffix: true
                without_units: true
                without_scope_info: true
  # Pipelines that share a receiver each get all of its data, so the sampler takes nothing from the replicas.
  pipelines:
    traces/kbench:
      receivers: [otlp]
      processors: [memory_limiter, transform/route]
      exporters: [load_balancing/kbench]
    logs/kbench:
      receivers: [otlp]
      processors: [memory_limiter, transform/route]
      exporters: [load_balancing/kbench]
    traces/backend:
      receivers: [otlp]
      processors: [memory_limiter, probabilistic_sampler, batch/backend]
      exporters: [otlp_grpc/backend]
    logs/backend:
      receivers: [otlp]
      processors: [memory_limiter, batch/backend]
      exporters: [otlp_grpc/backend]
    metrics/backend:
      receivers: [otlp]
      processors: [memory_limiter, batch/backend]
      exporters: [otlp_grpc/backend]

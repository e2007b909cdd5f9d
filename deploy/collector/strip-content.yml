# What --strip-content does in an agent, done in the Collector: kbench-otel gets the content, your back end only metadata.
# It goes on top of fleet.yml:
#   otelcol-contrib --config fleet.yml --config strip-content.yml
# The Collector has no forget set, so what it keeps is not redacted. Nor can it edit the attributes of a span's links:
# if yours hold content, drop those spans with a filter processor.
# docs/redaction.md has the rest.
processors:
  transform/strip_content:
    error_mode: propagate # Data on which a statement fails is dropped, not passed on as it is.
    trace_statements:
      - &resource
        context: resource
        statements:
          - "keep_matching_keys(resource.attributes, \"^(\
            service[.]name|service[.]namespace|service[.]version|service[.]instance[.]id|deployment[.]environment|\
            deployment[.]environment[.]name|telemetry[.]sdk[.].*|telemetry[.]distro[.].*|telemetry[.]auto[.]version|\
            openinference[.]project[.]name|host[.]name|host[.]id|host[.]arch|os[.]type|process[.]runtime[.]name|\
            process[.]runtime[.]version|container[.]id|container[.]name|cloud[.]provider|cloud[.]platform|\
            cloud[.]region|cloud[.]availability_zone|k8s[.].*[.]name|k8s[.].*[.]uid)$\")"
      - &scope
        context: scope
        statements:
          - delete_matching_keys(scope.attributes, ".*")
      - context: span
        statements:
          # To keep more, add keys here.
          - "keep_matching_keys(span.attributes, \"^(\
            gen_ai[.]usage[.].*|gen_ai[.]aggregated_usage[.].*|gen_ai[.]request[.]max_tokens|\
            gen_ai[.]request[.]temperature|gen_ai[.]request[.]top_p|gen_ai[.]request[.]top_k|\
            gen_ai[.]request[.]stream|gen_ai[.]response[.]time_to_first_chunk|\
            gen_ai[.]client[.]operation[.]time_to_first_chunk|gen_ai[.]embeddings[.]dimension[.]count|\
            operation[.]cost|llm[.]token_count[.].*|llm[.]cost[.].*|llm[.]usage[.].*|llm[.]is_streaming|\
            ai[.]usage[.].*|ai[.]response[.]msToFirstChunk|ai[.]response[.]msToFinish|http[.]response[.]status_code|\
            http[.]status_code|rpc[.]grpc[.]status_code|server[.]port|process[.]pid|logfire[.]level_num|\
            kbench[.]redacted|kbench[.]redacted[.].*|gen_ai[.]operation[.]name|gen_ai[.]provider[.]name|\
            gen_ai[.]system|gen_ai[.]request[.]model|gen_ai[.]response[.]model|gen_ai[.]response[.]id|\
            gen_ai[.]response[.]finish_reasons|gen_ai[.]output[.]type|gen_ai[.]conversation[.]id|gen_ai[.]agent[.]id|\
            gen_ai[.]agent[.]name|gen_ai[.]tool[.]name|gen_ai[.]tool[.]type|gen_ai[.]tool[.]call[.]id|\
            gen_ai[.]data_source[.]id|openinference[.]span[.]kind|llm[.]model_name|llm[.]provider|llm[.]system|\
            llm[.]finish_reason|llm[.]request[.]type|embedding[.]model_name|reranker[.]model_name|tool[.]name|\
            agent[.]name|graph[.]node[.]id|input[.]mime_type|output[.]mime_type|traceloop[.]span[.]kind|\
            traceloop[.]entity[.]name|traceloop[.]workflow[.]name|ai[.]operationId|ai[.]model[.]id|\
            ai[.]model[.]provider|ai[.]response[.]id|ai[.]response[.]model|ai[.]response[.]finishReason|\
            ai[.]toolCall[.]name|ai[.]toolCall[.]id|logfire[.]span_type|logfire[.]pending_parent_id|\
            langfuse[.]observation[.]type|langfuse[.]observation[.]model[.]name|public_key|\
            http[.]request[.]method|http[.]method|http[.]route|server[.]address|rpc[.]system|rpc[.]service|\
            rpc[.]method|db[.]system|db[.]system[.]name|db[.]operation[.]name|error[.]type|exception[.]type|\
            exception[.]escaped|event[.]name|session[.]id|kbench[.]channel)$\")"
          # Some frameworks put the description of a role in an agent's name.
          - delete_key(span.attributes, "gen_ai.agent.name")
            where not IsMatch(span.attributes["gen_ai.agent.name"], "^[A-Za-z0-9_.:/@{}<>+-]{1,128}$")
          - delete_key(span.attributes, "agent.name")
            where not IsMatch(span.attributes["agent.name"], "^[A-Za-z0-9_.:/@{}<>+-]{1,128}$")
          - delete_key(span.attributes, "traceloop.entity.name")
            where not IsMatch(span.attributes["traceloop.entity.name"], "^[A-Za-z0-9_.:/@{}<>+-]{1,128}$")
          - delete_key(span.attributes, "graph.node.id")
            where not IsMatch(span.attributes["graph.node.id"], "^[A-Za-z0-9_.:/@{}<>+-]{1,128}$")
          - set(span.status.message, "")
          # The sampler's own entry tells your back end what share of the traces it has.
          - set(span.trace_state, "") where not IsMatch(span.trace_state, "^ot=[a-z0-9:;]*$")
          - set(span.name, span.attributes["gen_ai.operation.name"])
            where IsString(span.attributes["gen_ai.operation.name"]) and not IsMatch(span.name, "^[A-Za-z_][A-Za-z0-9_.-]{0,63}$")
          - set(span.name, "[stripped]") where not IsMatch(span.name, "^[A-Za-z_][A-Za-z0-9_.-]{0,63}$")
      - context: spanevent
        statements:
          - keep_keys(spanevent.attributes, ["exception.type", "exception.escaped", "gen_ai.system"])
          - set(spanevent.name, "[stripped]") where not IsMatch(spanevent.name, "^[A-Za-z_][A-Za-z0-9_.-]{0,63}$")
    log_statements:
      - *resource
      - *scope
      - context: log
        # Our findings pass through here on their way to your back end, and hold no content.
        conditions:
          - scope.name != "kbench_otel.findings"
        statements:
          - keep_keys(log.attributes, ["event.name", "exception.type", "gen_ai.system", "gen_ai.provider.name"])
          - set(log.body, "")
          - set(log.severity_text, "") where not IsMatch(log.severity_text, "^[A-Za-z]{0,12} ?[0-9]{0,2}$")
          - set(log.event_name, "[stripped]")
            where log.event_name != "" and not IsMatch(log.event_name, "^[A-Za-z_][A-Za-z0-9_.-]{0,63}$")
    metric_statements:
      - *resource
      - *scope
      - context: datapoint
        statements:
          # Series that differ only in another key can no longer be told apart, so add your metrics' keys here.
          - "keep_matching_keys(datapoint.attributes, \"^(\
            gen_ai[.]operation[.]name|gen_ai[.]provider[.]name|gen_ai[.]system|gen_ai[.]request[.]model|\
            gen_ai[.]response[.]model|gen_ai[.]token[.]type|gen_ai[.]tool[.]name|http[.]request[.]method|http[.]route|\
            http[.]response[.]status_code|server[.]address|server[.]port|rpc[.]system|rpc[.]service|rpc[.]method|\
            db[.]system[.]name|db[.]operation[.]name|error[.]type)$\")"
      - context: exemplar
        statements:
          - delete_matching_keys(exemplar.filtered_attributes, ".*")

service:
  pipelines:
    traces/backend:
      processors: [memory_limiter, probabilistic_sampler, batch/backend, transform/strip_content]
    logs/backend:
      processors: [memory_limiter, batch/backend, transform/strip_content]
    metrics/backend:
      processors: [memory_limiter, batch/backend, transform/strip_content]

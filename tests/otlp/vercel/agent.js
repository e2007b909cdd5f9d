// An agent on the Vercel AI SDK that knows nothing of kbench-otel.
// Usage: node agent.js json|protobuf FUNCTION QUESTION [FUNCTION QUESTION]...
// It prints the id of each question's trace. The exporter takes its settings from OTEL_EXPORTER_OTLP_*.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateObject, generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [encoding, ...steps] = process.argv.slice(2);
const Exporter = { json: JsonExporter, protobuf: ProtobufExporter }[encoding];
const provider = new NodeTracerProvider({
  resource: resourceFromAttributes({ "service.name": "node-concierge" }),
  spanProcessors: [new BatchSpanProcessor(new Exporter())],
});
provider.register();

const common = {
  model: createOpenAICompatible({
    name: "scripted",
    baseURL: process.env.OPENAI_BASE_URL,
    supportsStructuredOutputs: true,
  })("scripted"),
  system: "You are a hotel's concierge.",
  experimental_telemetry: { isEnabled: true },
};
const withTools = {
  ...common,
  stopWhen: stepCountIs(3),
  tools: {
    lookup_record: tool({
      description: "Look up a guest's record.",
      inputSchema: z.object({ name: z.string() }),
      execute: async ({ name }) => ({ name, date_of_birth: "1984-06-23" }),
    }),
  },
};
const functions = {
  generateText: (prompt) => generateText({ ...withTools, prompt }),
  streamText: (prompt) => streamText({ ...withTools, prompt }).consumeStream(),
  generateObject: (prompt) => generateObject({ ...common, prompt, schema: z.object({ home: z.string() }) }),
};

while (steps.length) {
  const [name, question] = steps.splice(0, 2);
  await provider.getTracer("concierge").startActiveSpan("request", async (span) => {
    await functions[name](question);
    console.log(span.spanContext().traceId);
    span.end();
  });
}
await provider.shutdown();

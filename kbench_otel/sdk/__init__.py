"""The way in from the OpenTelemetry SDK: the processors, the sampler, cleaning, and every patch of the SDK."""

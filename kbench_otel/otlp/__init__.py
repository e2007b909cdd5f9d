"""OTLP to records, in two steps: a saved file or the receiver gives whole requests, and the walk gives records."""

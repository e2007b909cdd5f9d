"""Redaction and stripping at the entrances: in the SDK's pipelines, and in copies of saved files."""

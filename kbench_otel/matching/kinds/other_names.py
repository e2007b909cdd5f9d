"""These keys are now among those of `near`. Delete this module with its last import."""

from kbench_otel.matching.keys import Keys


def keys_of(field: str, value: str) -> Keys:
    return Keys()

"""Text that we did not write, from the reference data that may lie beside the checkout."""

import gzip
import json
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def passages(path: Path) -> list[str]:
    with gzip.open(path) as file:
        return [json.loads(line)["text"] for line in file]

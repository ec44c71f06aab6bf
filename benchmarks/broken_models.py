"""The detectors on broken models that they never met: python -m benchmarks.broken_models FOLDER.

FOLDER holds the held_out.jsonl that scripts/break_models.py wrote. Every text of a broken model
counts as one that should be flagged, even if it happens to read well.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from derail import diagnose
from derail.estimates import rate
from scripts.break_models import HELD_OUT_FAULTS, HELD_OUT_LANGUAGES, LENGTHS, NO_FAULT


def main(folder: Path) -> None:
    groups = defaultdict(list)
    for row in map(json.loads, (folder / "held_out.jsonl").read_bytes().splitlines()):
        names = [row["fault"]]
        if row["fault"] not in NO_FAULT:
            names += ["All faults", row["model"]]
            names += ["New faults"] * (row["fault"] in HELD_OUT_FAULTS)
            names += ["New languages"] * (row["language"] in HELD_OUT_LANGUAGES)
        for name in names:
            groups[name].append([diagnose(row["texts"][str(n)]).verdict != "OK" for n in LENGTHS])
    print("| Flagged |", " | ".join(f"{length} tokens" for length in LENGTHS), "|")
    for name, flags in sorted(groups.items()):
        print(f"| {name} |", " | ".join(str(rate(c)) for c in zip(*flags, strict=True)), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)

"""The detectors on real models' answers: python -m benchmarks.real_outputs FOLDER.

The folder holds a MODEL.jsonl for each model, whose lines have the `row` of an answer in its public
file and its `output`. docs/detection.md names those files, and says how some rows were labelled.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from derail import LoopGuard, diagnose

LABELS = json.loads(Path(__file__).with_name("real_labels.json").read_bytes())
HALVES = {"For tuning": range(0, 10**6, 4), "Held out": range(2, 10**6, 4)}


def measure(path: Path, rows_kept: range) -> None:
    lines = map(json.loads, path.read_bytes().splitlines())
    texts = {line["row"]: line["output"] for line in lines if line["row"] in rows_kept}
    verdicts = {row: diagnose(text).verdict for row, text in texts.items()}
    counts = Counter(verdicts.values())
    stops = sum(bool(LoopGuard().feed(text)) for text in texts.values())
    print(f"| {path.stem} | {counts['OK']} | {counts['WARN']} | {counts['FAIL']} | {stops} |")
    for label, rows in LABELS.get(path.stem, {}).items():
        flagged = [verdicts[row] != "OK" for row in rows if row in verdicts]
        print(f"    labelled {label}: {sum(flagged)} of {len(flagged)} flagged")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for title, rows_kept in HALVES.items():
        print(f"| {title} | OK | WARN | FAIL | The guard stops |")
        for file in sorted(Path(sys.argv[1]).glob("*.jsonl")):
            measure(file, rows_kept)

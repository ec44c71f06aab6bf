"""The predictions that a notebook's own output shows, which count where the log lacks them."""

import re

from derail.course.answers import ASKS, subjects_in
from derail.course.cells import Notebook
from derail.course.log import Record

REVEALS = re.compile(r"(\w+)\.reveal\(")
# As `Prediction` words its receipt and its result.
PREDICTED = r"You predicted: (?P<value>.*) \((?P<sure>\d+)% sure(?P<late>, after [\w ]+)?\)\."
RECEIPT = re.compile(rf"Committed\. {PREDICTED} .*")
RESULT = re.compile(
    rf"Measured: (?:.*?\. Your first run, which counts, gave )?(?P<outcome>.*?)\. {PREDICTED} "
    r"(?P<word>Right|Missed)\."
)
WAITING = re.compile(r"First .*Then run this cell again\.|The name or key has changed.*")


def shown_predictions(notebook: Notebook) -> dict[str, Record]:
    """By key. An experiment may run and measure nothing, as when the model gives no year."""
    keys = {name: key for source in notebook.code for name, key in ASKS.findall(source)}
    found: dict[str, Record] = {}
    for cell in notebook.cells:
        texts = [output.text for output in cell.outputs]
        for _, key in ASKS.findall(cell.source):
            if receipt := next(filter(None, map(RECEIPT.match, texts)), None):
                _predicted(found.setdefault(key, Record(key)), receipt)

        revealed = [
            keys[name] for name in dict.fromkeys(REVEALS.findall(cell.source)) if name in keys
        ]
        results = [result for text in texts if (result := RESULT.fullmatch(text))]
        for key, result in zip(revealed, results, strict=False):
            record = found[key] = _predicted(Record(key), result)
            record.outcome, record.said_right = result["outcome"], result["word"] == "Right"
        stopped = any(output.failed or WAITING.match(output.text) for output in cell.outputs)
        if texts and not stopped and not any(text.startswith("Measured: ") for text in texts):
            for key in revealed:
                found.setdefault(key, Record(key)).ran = True
    for key, about in subjects_in(notebook).items():
        if key in found:
            found[key].about = about
    return found


def _predicted(record: Record, match: re.Match[str]) -> Record:
    record.prediction, record.sure = match["value"], min(float(match["sure"]) / 100, 1)
    record.late = bool(match["late"])
    return record

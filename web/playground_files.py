"""Gathers the browser playground into one folder, which any static server can serve."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import derail
from derail.data.almanac import almanac
from derail.data.naming import ASKINGS, ORDINARY, SMALL, subject_names
from derail.experiments.almanac_search import NO_NAMES
from derail.experiments.heads import INDUCTION_THRESHOLD, induction_scores

PAGE = Path(__file__).with_name("playground")
MODEL = Path(__file__).parents[1] / "src" / "derail" / "model" / "weights" / "derail"


def write_playground(folder: Path) -> None:
    """Write the page, the bundled model's own files, unchanged, the almanac and the heads' scores."""
    shutil.copytree(PAGE, folder, dirs_exist_ok=True)
    shutil.copytree(MODEL, folder / "data", dirs_exist_ok=True)
    scores = induction_scores(derail.load(MODEL, "cpu")).tolist()
    induction = {"scores": scores, "threshold": INDUCTION_THRESHOLD}
    for name, data in (("almanac", almanac_tables()), ("induction", induction)):
        (folder / "data" / f"{name}.json").write_text(json.dumps(data), encoding="utf-8")


def almanac_tables() -> dict[str, object]:
    """In the shape that playground/page/almanac.js describes."""
    return {
        "facts": [asdict(fact) | {"opening": fact.statements[0]} for fact in almanac()],
        "names": [asdict(name) for name in subject_names()],
        "askings": [asdict(asking) for asking in ASKINGS],
        "small": SMALL.split(),
        "ordinary": ORDINARY,
        "no_names": sorted(NO_NAMES),
    }

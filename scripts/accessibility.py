"""Running axe-core, the usual checker of accessibility, in Chromium.

python -m scripts.accessibility SITE    reads every page, light and wide, and dark on a phone
"""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from scripts.browser import BROWSER
from scripts.serving import served

WEB = Path(__file__).parents[1] / "web"
NPM = shutil.which("npm")


def npm_install(folder: Path) -> None:
    """Put the packages of web/package-lock.json in a folder."""
    for name in ("package.json", "package-lock.json"):
        shutil.copy(WEB / name, folder)
    options = (
        "--prefer-offline",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--loglevel=error",
    )
    subprocess.run([NPM or "npm", "ci", *options], cwd=folder, check=True)


@cache
def axe_source() -> str:
    with tempfile.TemporaryDirectory() as folder:
        npm_install(Path(folder))
        return Path(folder, "node_modules/axe-core/axe.min.js").read_text(encoding="utf-8")


def violations(page: Page) -> list[str]:
    """One line for each element that breaks any of axe's default rules."""
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    page.evaluate("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
    page.evaluate(axe_source())
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
    return [
        f"{rule['id']}: {node['html'][:120]} {node['failureSummary']}"
        for rule in found
        for node in rule["nodes"]
    ]


def main(site: Path) -> int:
    found = 0
    with served(site) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        for theme, width in (("light", 1280), ("dark", 375)):
            page = browser.new_page(color_scheme=theme, viewport={"width": width, "height": 700})
            for path in sorted(file.relative_to(site).as_posix() for file in site.rglob("*.html")):
                page.goto(f"{address}/{path}")
                for line in violations(page):
                    found += 1
                    print(path, theme, *line.split())
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)

"""Driving a real JupyterLab in headless Chromium: for a test, a benchmark and the screenshots."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import psutil
from playwright.sync_api import Locator, Page, expect, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)  # None: Playwright's own
expect.set_options(timeout=60_000)


@contextmanager
def running_lab(course: Path) -> Iterator[str]:
    """`derail start`, on a port of its own, with its settings beside the course. Gives its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    offline = {"news_url": None, "extension_manager": "readonly"}
    settings = {
        "ServerApp": {"port": port, "port_retries": 0, "log_level": "ERROR"},
        "LabApp": {"open_browser": False, "expose_app_in_browser": True} | offline,
        "IdentityProvider": {"token": "test"},
    }
    (course.parent / "jupyter_lab_config.json").write_text(json.dumps(settings))
    env = {name: value for name, value in os.environ.items() if name != "DERAIL_LOG"}
    env |= {f"JUPYTER_{kind}_DIR": str(course.parent) for kind in ("CONFIG", "RUNTIME", "DATA")}
    server = subprocess.Popen([sys.executable, "-m", "derail", "start", course], env=env)
    try:
        for _ in range(600):
            with suppress(URLError):
                urlopen(f"http://127.0.0.1:{port}/api").close()
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        for process in psutil.Process(server.pid).children(recursive=True):
            process.kill()
        server.kill()
        server.wait()


@contextmanager
def opened(address: str, path: str = "") -> Iterator[Page]:
    """A page that shows a notebook, with its kernel ready."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(f"{address}/{path}?token=test")
        wait_for_kernel(page)
        yield page


def wait_for_kernel(page: Page) -> None:
    expect(page.get_by_role("button", name="| Idle")).to_be_visible()


def select(page: Page, text: str) -> Locator:
    """Scroll to the first cell whose source holds this text, and make it the active one."""
    script = """async text => {
        const notebook = jupyterapp.shell.currentWidget.content
        const index = notebook.widgets.findIndex(c => c.model.sharedModel.source.includes(text))
        if (index < 0) throw Error(`no cell holds ${text}`)
        notebook.activeCellIndex = index
        await notebook.scrollToItem(index, 'start')
    }"""
    page.evaluate(script, text)
    return page.locator(
        ".jp-NotebookPanel:not([style*=hidden]) .jp-Notebook:visible .jp-Cell.jp-mod-active"
    )


def run(page: Page, text: str, *, edit: tuple[str, str] | None = None) -> Locator:
    """Run the cell that holds this text, after replacing one string in it by another."""
    cell = select(page, text)
    script = """async edit => {
        const cell = jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel
        if (edit) cell.source = cell.source.replace(...edit)
        await jupyterapp.commands.execute('notebook:run-cell')
    }"""
    page.evaluate(script, edit)
    return cell


def do(page: Page, command: str, **arguments: object) -> None:
    run = "([name, args]) => { jupyterapp.commands.execute(name, args) }"
    page.evaluate(run, [command, arguments])


def drag(page: Page, label: str, to: float, steps: int = 30) -> None:
    """Drag a slider to a share of its track."""
    track = page.locator(".widget-slider", has_text=label).locator(".noUi-base")
    track.locator(".noUi-handle").hover()
    box = track.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + to * box["width"], box["y"], steps=steps)
    page.mouse.up()

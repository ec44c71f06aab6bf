"""Try the built site in Firefox and WebKit, and save screenshots to look at.

xvfb-run python -m scripts.other_browsers SITE FOLDER

It needs `pip install selenium`, Debian's firefox-esr, webkit2gtk-driver and xvfb, and geckodriver
(conda-forge has it).
"""

import shutil
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.support.wait import WebDriverWait

import derail
from scripts.serving import served

PATIENCE = 60  # seconds
PROMPT = "The President said that"
FORMULAS = """document.querySelectorAll("details").forEach((fold) => { fold.open = true });
return [...document.querySelectorAll("mfrac")].map((fraction) => {
    const [above, below] = [...fraction.children].map((part) => part.getBoundingClientRect());
    return above.top < below.top;
})"""


def firefox() -> WebDriver:
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


def webkit() -> WebDriver:
    options = webdriver.WebKitGTKOptions()
    options.binary_location = str(next(Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser")))
    options.add_argument("--automation")
    return webdriver.WebKitGTK(options, webdriver.WebKitGTKService(shutil.which("WebKitWebDriver")))


def press(browser: WebDriver, button: str) -> str:
    """Gives the kind of the verdict, once the text is written."""
    browser.execute_script("document.getElementById(arguments[0]).click()", button)
    written(browser)
    return browser.find_element(By.ID, "verdict").get_attribute("data-kind")


def written(browser: WebDriver) -> str:
    wait = WebDriverWait(browser, PATIENCE)
    text = wait.until(lambda _: browser.find_element(By.CSS_SELECTOR, "[data-finish-reason]"))
    return text.get_attribute("textContent")


def try_playground(browser: WebDriver, site: str, picture: Path) -> None:
    browser.get(f"{site}/playground/?prompt={PROMPT}&temperature=0&max_tokens=40")
    assert written(browser) == derail.generate(derail.load(), PROMPT, derail.Sampler(0), 40).text
    for failure in ("gibberish", "hallucination", "loop"):
        assert press(browser, failure) == failure
    press(browser, "look-inside")
    assert browser.find_elements(By.CLASS_NAME, "looked-at")
    assert (press(browser, "others-off"), press(browser, "induction-off")) == ("loop", "broken")
    browser.save_screenshot(picture)


def try_formulas(browser: WebDriver, site: str, picture: Path) -> None:
    browser.get(f"{site}/notebooks/02_temperature.html")
    stacked = browser.execute_script(FORMULAS)
    assert stacked and all(stacked)
    browser.execute_script(
        "document.querySelector('div.math').scrollIntoView({block: 'center', behavior: 'instant'})"
    )
    browser.save_screenshot(picture)


def main(site: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with served(site) as address:
        for start in (firefox, webkit):
            with start() as browser:
                browser.set_window_size(1280, 900)
                try_playground(browser, address, folder / f"{start.__name__}-playground.png")
                try_formulas(browser, address, folder / f"{start.__name__}-formulas.png")
                print(start.__name__, browser.capabilities["browserVersion"], "passed")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

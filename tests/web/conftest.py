import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from tests.web.console import Console

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1360,1000"]


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH; on Debian, install chromium and chromium-driver"
    return path


def start_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    # Chromium's sandbox refuses to run as root.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options=options, service=Service(program("chromedriver")))


@pytest.fixture(scope="module")
def browser():
    with start_browser() as driver:
        yield driver


@pytest.fixture
def console(browser):
    """Fails the test on a script error, or on anything that the content security policy had to block."""
    yield Console(browser)
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []

"""Drives the console as a user would."""

from urllib.parse import quote

from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from tests.support.system import BINARY, wait_until

SCREENSHOTS = BINARY.parent / "screenshots"


class Console:
    """Selectors are CSS. Whatever acts on an element first waits for it, and for the page to settle."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, server, collection=None, rest=""):
        route = f"#/collections/{quote(collection, safe='')}{rest}" if collection else ""
        self.browser.get(f"{server.url}/{route}")

    def read(self, selector, name="innerText"):
        """A property of each element that matches now."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((element) => element[arguments[1]])",
            selector, name)

    def expect(self, selector, text=""):
        wait_until(lambda: any(text in shown for shown in self.read(selector, "textContent")),
                   f"{selector} to show {text!r}")

    def settle(self):
        wait_until(lambda: not self.read("[aria-busy=true]") or self.read("dialog"), "the page to load")

    def _act(self, selector, action):
        def attempt():
            self.settle()
            try:
                return any(action(element) is None for element in self.browser.find_elements(By.CSS_SELECTOR, selector))
            except StaleElementReferenceException:
                return False

        wait_until(attempt, selector)

    def click(self, selector):
        self._act(selector, lambda element: element.click())

    def type(self, selector, text):
        self._act(selector, lambda element: element.clear() or element.send_keys(text))

    def press(self, key):
        self.settle()
        ActionChains(self.browser, duration=0).send_keys(key).perform()
        self.settle()

    def screenshot(self, name):
        self.settle()
        SCREENSHOTS.mkdir(exist_ok=True)
        for theme in "dark", "light":
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [
                {"name": "prefers-color-scheme", "value": theme},
                {"name": "prefers-reduced-motion", "value": "reduce"}]})
            self.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
            self.browser.save_screenshot(str(SCREENSHOTS / f"{name}-{theme}.png"))

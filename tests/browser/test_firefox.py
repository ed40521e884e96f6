"""The main uses of the page in Firefox. Playwright drives only its own build, so Selenium does."""

import os
import shutil

import pytest
from harness import PATIENCE, ROOT
from scenes import SHOP, address, restart_on_a_fixed_port, run_copied, suspended
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def _until(self, condition, wanted):
        return WebDriverWait(self.driver, PATIENCE, 0.05).until(lambda _: condition(), wanted)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.driver.execute_script(script, selector)

    def expect(self, selector, text=""):
        """Waits for an element that has this text, and returns the selector's first."""
        self._until(lambda: any(text in each for each in self.texts(selector)), (selector, text))
        return self.driver.find_element("css selector", selector)

    def show(self, url):
        self.driver.get(url)
        self.expect("#status", "Live")

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()


def box(target):
    return f'.box[data-target="{target}"] .face'


@pytest.fixture(scope="module")
def tab():
    firefox = os.environ.get("PHASOR_FIREFOX") or shutil.which("firefox-esr")
    assert firefox, "install the package firefox-esr, or name a Firefox in PHASOR_FIREFOX"
    folders = os.pathsep.join([os.environ["PATH"], str(ROOT / ".cache" / "geckodriver" / "bin")])
    geckodriver = shutil.which("geckodriver", path=folders)
    assert geckodriver, "put geckodriver on the PATH, or let scripts/test fetch it"
    options = webdriver.FirefoxOptions()
    options.binary_location = firefox
    for argument in ("--headless", "--width=1400", "--height=1000"):
        options.add_argument(argument)
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        yield Tab(driver)


def test_a_keras_model_from_its_layers_to_a_command_that_works(tab, phasor):
    tab.show(address(phasor, SHOP / "v1"))
    tab.expect(box("shop/tower"), "float[?,16]").click()
    tab.expect(".offer.keep button").click()
    tab.expect(".offer.keep button", "Copied")
    field = tab.expect("#search")
    field.send_keys(Keys.CONTROL, "v")
    written = run_copied(phasor, field.get_property("value"))
    assert written["output_types"] == {"tower": "float[?,16]"}
    tab.expect(".offer.keep", "Leaves 4.3 kB of 4.5 kB")

    tab.press(Keys.ESCAPE, "/", "click/Sigmoid:0", Keys.ENTER)
    tab.expect("#panel h2", "shop/click/Sigmoid:0")


def test_a_diff_opens_to_its_ops(tab, phasor):
    tab.show(address(phasor, SHOP / "v1", SHOP / "v2"))
    assert tab.texts(".box.changed .title") == ["tower", "click", "click"]
    tab.expect('.box[data-target="shop/tower"] .opener').click()
    tab.expect(".box.added", "Tanh")
    tab.expect(".box.removed", "Relu")


def test_the_badge_tells_the_truth(tab, loaded):
    restart_on_a_fixed_port(loaded)
    loaded("replace", "g", "top:0")
    tab.show(address(loaded))
    first = tab.driver.current_window_handle
    tab.driver.switch_to.new_window("tab")
    loaded("daemon", "stop")
    loaded("replace", "g", "mean:0")
    tab.driver.switch_to.window(first)
    tab.expect(box("mean:0"), "replaced").click()
    tab.expect("#status", "Live")

    with suspended(loaded):
        tab.expect("#status", "Not answering")
    tab.expect("#status", "Live")
    loaded("daemon", "stop")
    tab.expect("#status", "Disconnected")
    tab.press(Keys.ESCAPE)
    tab.expect("#panel", "Progress")
    assert tab.texts("#status")[0].startswith("Disconnected")

"""One headless Chromium for all of the tests, and a new tab and daemon for each."""

import os
import shutil

import pytest
from harness import PATIENCE
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("PHASOR_CHROMIUM") or shutil.which("chromium")
    assert program, "install the package chromium, or name a Chromium in PHASOR_CHROMIUM"
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Fails the test if the page throws, breaks its content policy or asks another server."""
    tab = browser.new_page(
        viewport={"width": 1400, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    faults = []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line))
    tab.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent))
    yield tab
    tab.close()
    assert not faults

"""What a person does on the page, through Playwright."""

from playwright.sync_api import expect
from scenes import address


def status(page):
    return page.locator("#status")


def show(page, phasor, *words):
    page.goto(address(phasor, *words))
    expect(status(page)).to_contain_text("Live")


def box(page, target):
    return page.locator(f'.box[data-target="{target}"]')


def titles(page, kind=""):
    return page.locator(f".box{kind} .title")


def section(page, title):
    return page.locator("#panel section", has=page.get_by_role("heading", name=title, exact=True))


def find(page, text):
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def copy(page, what):
    """Presses the button "Copy WHAT", and returns what is then on the clipboard."""
    button = page.get_by_role("button", name=f"Copy {what}", exact=True)
    button.click()
    expect(button).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")

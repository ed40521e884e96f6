"""The page with a keyboard, with weak eyes, and on a narrow screen."""

import pytest
from playwright.sync_api import expect
from scenes import SHOP
from steps import box, section, show, status

# Lists the visible text whose contrast with what lies behind it is below WCAG's 4.5.
FAINT_TEXT = """() => {
  const pixel = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
  const luminance = (colours) => {
    for (pixel.fillStyle of colours) pixel.fillRect(0, 0, 1, 1);
    const [r, g, b] = Array.from(pixel.getImageData(0, 0, 1, 1).data, (byte) => byte / 255)
        .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const faint = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const holder = walker.currentNode.parentElement;
    if (!holder.checkVisibility() || holder.closest('[aria-disabled]')) continue;
    const styles = [];
    for (let at = holder; at; at = at.parentElement) styles.unshift(getComputedStyle(at));
    const behind = styles.map((style) => style.backgroundColor);
    const ink = holder instanceof SVGElement ? styles.at(-1).fill : styles.at(-1).color;
    const [dark, light] = [luminance(behind), luminance([...behind, ink])].sort((a, b) => a - b);
    const isFaded = styles.some((style) => style.opacity !== '1');
    if (isFaded || (light + 0.05) / (dark + 0.05) < 4.5) faint.push(walker.currentNode.data);
  }
  return faint;
}"""

# Lists the controls and words outside the picture that stick out of the window.
STICKING_OUT = """() => [...document.querySelectorAll(':is(header, nav, aside) *')]
    .filter((part) => part.getBoundingClientRect().right > innerWidth + 1)
    .map((part) => part.outerHTML)"""


def tour(page, phasor):
    """Stops at each kind of view, with every state and change on show somewhere."""
    phasor("replace", "g", "mean:0", "top:0")
    phasor.edit("g", {"put": {"name": "clean", "op": "Neg", "input": ["x"]}})
    show(page, phasor)
    yield
    page.get_by_role("link", name="1 stale").click()
    expect(page.locator(".box.dim").first).to_be_visible()
    page.locator("#search").fill("e")
    expect(page.locator("#hits a").first).to_be_visible()
    yield
    show(page, phasor, SHOP / "v1", SHOP / "v2")
    yield
    page.get_by_role("link", name="Open shop/tower").click()
    page.locator(".box.added").click()
    expect(section(page, "Simplify").locator("pre")).to_have_count(2)
    yield
    phasor("daemon", "stop")
    expect(status(page)).to_contain_text("Disconnected")
    yield


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_all_text_has_the_contrast_of_wcag_aa(page, loaded, theme):
    page.emulate_media(color_scheme=theme, reduced_motion="reduce")
    for _ in tour(page, loaded):
        assert page.evaluate(FAINT_TEXT) == []


def test_the_layout_holds_at_400_pixels(page, loaded):
    page.set_viewport_size({"width": 400, "height": 800})
    for _ in tour(page, loaded):
        assert page.evaluate(STICKING_OUT) == []
        assert page.locator("main").bounding_box()["height"] > 300


def test_the_focus_survives_a_redraw(page, loaded):
    show(page, loaded)
    runnable = page.locator("a.chip.runnable")
    runnable.focus()
    loaded("replace", "g", "top:0")
    expect(runnable).to_have_text("1 runnable")
    expect(runnable).to_be_focused()

    face = box(page, "spread:0").locator(".face")
    face.focus()
    page.keyboard.press("Enter")
    loaded("replace", "g", "mean:0")
    expect(face).to_contain_text("runnable")
    expect(face).to_be_focused()


def test_tab_goes_down_the_picture_and_into_a_layer(page, phasor):
    show(page, phasor, SHOP / "v1")
    page.get_by_role("link", name="Scopes").focus()
    tops = []
    for _ in range(page.locator(".box a").count()):
        page.keyboard.press("Tab")
        tops.append(page.evaluate("document.activeElement.closest('.box').offsetTop"))
    assert tops == sorted(tops)

    page.get_by_role("link", name="Open shop/tower").press("Enter")
    expect(page.locator(".box.entering")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.locator(".box.entering .face")).to_be_focused()

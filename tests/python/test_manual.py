"""The manual's examples that need no TensorFlow."""

import manual
import pytest


@pytest.mark.parametrize("page", manual.pages(with_tft=False))
def test_examples_do_what_the_page_shows(page, phasor, monkeypatch):
    manual.follow(page, phasor, monkeypatch)

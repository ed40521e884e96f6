"""The manual's examples that need tf.Transform."""

import manual
import pytest


@pytest.mark.parametrize("page", manual.pages(needing="tft"))
def test_examples_do_what_the_page_shows(page, phasor, monkeypatch):
    manual.follow(page, phasor, monkeypatch)

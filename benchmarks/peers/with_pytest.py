"""Bare pytest: one blocking call a test, so 64 in flight takes `-n 64`."""

import json
from urllib.request import urlopen

import pytest
from work import PROMPTS, URL, is_right, request, text_of


@pytest.mark.parametrize("prompt", PROMPTS)
def test_title(prompt):
    with urlopen(URL, json.dumps(request(prompt)).encode()) as response:
        assert is_right(text_of(json.load(response)))

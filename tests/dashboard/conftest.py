"""These fixtures give the pages' tests a real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

FLAGS = ["--no-sandbox", "--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    """Start the machine's own Chromium, or skip the test if there is none."""
    program = shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def page(browser):
    """Open a page that must end its test with nothing in the console. It lists its `requests`.

    A test that makes requests fail adds a part of each message to its `expected_errors`.
    Dialogs of the types in its `expected_dialogs` are accepted.
    """
    problems = []

    def note_console_error(message):
        is_expected = any(text in message.text for text in page.expected_errors)
        if message.type == "error" and not is_expected:
            problems.append(message.text)

    def note_dialog(dialog):
        if dialog.type in page.expected_dialogs:
            dialog.accept()
            return
        problems.append(dialog.message)
        dialog.dismiss()

    page = browser.new_page()
    page.requests = []
    page.expected_errors = []
    page.expected_dialogs = []
    page.on("console", note_console_error)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", note_dialog)
    page.on("request", lambda request: page.requests.append(request.url))
    yield page
    page.close()
    assert problems == []
